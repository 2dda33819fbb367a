import { expect, test, vi } from 'vitest';
import { OverlayStore } from '../../src/storage/overlay-store.ts';
import { CheckpointWriter, loadCheckpoint } from '../../src/txn/checkpoint-files.ts';

const NO_DELETES = [];
const tabletsFrom = (first, count) =>
  Array.from({ length: count }, (_, at) => ({ stored: { id: first + at }, deleted: NO_DELETES }));

/** One table of 20,000 segments among 5,000 that have one each. */
function largeCheckpoint() {
  const catalog = Array.from({ length: 5000 }, (_, at) => ({ kind: 'table', oid: 20_000 + at, filenode: 20_000 + at }));
  const manifests = catalog.map(({ filenode }, at) => {
    const tablets = tabletsFrom(1, at === 7 ? 20_000 : 1);
    return { filenode, nextTablet: tablets.length + 1, tablets, merged: [] };
  });
  return { format: 2, number: 1, flushedThrough: 1, nextOid: 30_000, sequences: [], catalog, manifests };
}

test('a checkpoint writes only the pages that have changed, and leaves no other behind', async () => {
  const objects = new OverlayStore({ address: (key) => key });
  const [writer, first] = [new CheckpointWriter(objects), largeCheckpoint()];
  await writer.save(first);
  expect(await loadCheckpoint(objects)).toEqual(first);
  const { size } = objects.objects;
  expect(size).toBeGreaterThan(30);

  const large = first.manifests[7];
  const tablets = [...large.tablets.toSpliced(9000, 1), ...tabletsFrom(20_001, 1)];
  const second = { ...first, number: 2, manifests: first.manifests.with(7, { ...large, nextTablet: 20_002, tablets }) };
  const puts = vi.spyOn(objects, 'put');
  await writer.save(second);
  expect(puts).toHaveBeenCalledTimes(3);
  expect(await loadCheckpoint(objects)).toEqual(second);
  expect(objects.objects.size).toBe(size);

  const [page] = await objects.list('manifests/');
  await objects.delete(page);
  await expect(loadCheckpoint(objects)).rejects.toMatchObject({
    code: 'XX001',
    message: expect.stringContaining(page),
  });
});
