import { describe, expect, test } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { FakeDisk } from '../support/fake-disk.ts';
import {
  batchFor,
  commitCatalog,
  committedRows,
  inTransaction,
  newTable,
  openStore,
  rowIdsOf,
  scan,
} from './harness.ts';

const rowsFrom = (first, count) => Array.from({ length: count }, (_, at) => [first + at, 0n, `note ${first + at}`]);
const insert = (store, table, rows) =>
  inTransaction(store, (statement) => statement.insert(table, batchFor(table, rows)));

const REMOVALS = {
  DROP: (_, table) => ({ drop: table.oid }),
  TRUNCATE: (store, table) => ({ put: { ...table, filenode: store.allocateOid() } }),
};

/** A store that has been started again on a disk without a byte to spare. */
async function fullStore({ flushed }) {
  const first = new FakeDisk(seeded(1).next);
  const before = await openStore(first);
  const [large, small] = [newTable(before, 'large'), newTable(before, 'small')];
  await commitCatalog(before, large, small);
  await insert(before, small, rowsFrom(0, 3));
  await insert(before, large, rowsFrom(0, 20_000));
  if (flushed) await before.checkpoint();
  first.capacity = first.used;
  const disk = first.afterKill();
  const store = await openStore(disk);
  await expect(insert(store, small, rowsFrom(3, 1))).rejects.toMatchObject({ code: '53100' });
  return { disk, store, large, small };
}

describe.each(Object.keys(REMOVALS))('on a full disk, %s', (kind) => {
  test.each([
    ['segments', true],
    ['the log', false],
  ])('works and frees the room of rows in %s', async (_, flushed) => {
    const { disk, store, large, small } = await fullStore({ flushed });
    const remove = () => inTransaction(store, (_, txn) => txn.changeCatalog([REMOVALS[kind](store, large)]));
    // The first insert is under way alone, so the removal shares its group with the second.
    const outcomes = await Promise.allSettled([
      insert(store, small, rowsFrom(100, 5000)),
      insert(store, small, rowsFrom(100, 5000)),
      remove(),
    ]);
    expect(outcomes.map(({ reason }) => reason?.code)).toEqual(['53100', '53100', undefined]);
    await store.checkpoint();
    await insert(store, small, rowsFrom(3, 100));
    expect(await committedRows(await openStore(disk.afterPowerLoss()), small)).toEqual(rowsFrom(0, 103));
  });
});

test('deletes work on a full disk, but leave enough room to drop a table', async () => {
  const { disk, store, large, small } = await fullStore({ flushed: true });
  const deleteOne = () =>
    inTransaction(store, async (statement) =>
      statement.delete(small, rowIdsOf(await scan(statement, small)).slice(0, 1)),
    );
  await deleteOne();
  const reserve = new Map(disk.files()).get('/data/RESERVE');
  reserve.bytes = reserve.bytes.subarray(0, reserve.bytes.length / 3);
  disk.capacity = disk.used;
  await expect(deleteOne()).rejects.toMatchObject({ code: '53100' });
  await inTransaction(store, (_, transaction) => transaction.changeCatalog([{ drop: large.oid }]));
});
