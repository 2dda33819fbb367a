// The first start on a folder of release 0.1 loses nothing, wherever the power fails during it.
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { FolderStore } from '../../src/storage/object-store.ts';
import { FakeDisk } from '../support/fake-disk.ts';
import { filesIn } from '../support/site.ts';
import { committedRows, DATA_DIR, openStore } from '../txn/harness.ts';

const SAVED = fileURLToPath(new URL('folders/format-1', import.meta.url));

async function savedDisk(seed) {
  const disk = new FakeDisk(seeded(seed).next);
  const folder = new FolderStore(disk, DATA_DIR);
  for (const [file, bytes] of filesIn(SAVED)) await folder.put(path.relative(SAVED, file), bytes);
  return disk;
}

async function contents(disk) {
  const store = await openStore(disk);
  const rows = await committedRows(
    store,
    store.catalog.all('table').find(({ name }) => name === 'readings'),
  );
  disk.afterKill();
  return rows;
}

test('a power cut at any step of the upgrade leaves every row', async () => {
  const expected = await contents(await savedDisk(0));
  expect(expected).toHaveLength(945);
  let cuts = 0;
  // The folder's format is raised in the first steps, so each of those is tried, and then every fifth.
  for (let step = 0, isCut = true; isCut; step += step < 12 ? 1 : 5) {
    const disk = await savedDisk(step);
    let spared = step;
    disk.fault = () => (spared-- === 0 ? 'POWER' : undefined);
    await openStore(disk)
      .then((store) => store.close())
      .catch(() => {});
    isCut = disk.powerLost;
    cuts += Number(isCut);
    expect(await contents(disk.afterPowerLoss()), `step ${step}`).toEqual(expected);
  }
  expect(cuts).toBeGreaterThan(15);
});
