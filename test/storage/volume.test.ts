// Files follow the volume of a table, and not the clock.
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { TimeTree } from '../../src/storage/zones/time-tree.ts';
import { FakeDisk } from '../support/fake-disk.ts';
import { batchFor, commitCatalog, committedRows, inTransaction, newTable, openStore } from '../txn/harness.ts';

const DAY = 86_400_000_000n;

async function setUp({ partitions = undefined, masterKeys = undefined } = {}) {
  const disk = new FakeDisk(seeded(1).next);
  const store = await openStore(disk, { masterKeys, memory: 2 ** 29 });
  const table = newTable(store, 't', { options: { partitions } });
  await commitCatalog(store, table);
  const written = [];
  const flush = async (rows) => {
    await inTransaction(store, (statement) => statement.insert(table, batchFor(table, rows)));
    for (const row of rows) written.push(row);
    await store.checkpoint();
  };
  const partitionsUsed = () => [...new Set(store.segments(table).map(({ partition }) => partition))].sort();
  return { disk, store, table, written, flush, partitionsUsed };
}

const rowsOn = (day, count, first = 0) =>
  Array.from({ length: count }, (_, at) => [first + at, BigInt(day) * DAY, 'private note']);

test.each([undefined, { current: 'a key of sixteen or more' }])('a small flush is one object', async (masterKeys) => {
  const { disk, table, written, flush } = await setUp({ masterKeys });
  await flush(rowsOn(0, 50));
  const files = disk.files('/data/storage/segments');
  expect(files).toHaveLength(1);
  expect(files[0][1].bytes.includes('private note')).toBe(!masterKeys);
  expect(await committedRows(await openStore(disk.afterPowerLoss(), { masterKeys }), table)).toEqual(written);
});

test('a table has one partition until it is large', async () => {
  const { flush, partitionsUsed } = await setUp();
  await flush(rowsOn(0, 1000));
  expect(partitionsUsed()).toEqual([0]);
  await flush(rowsOn(1, 140_000).map(([id, ...rest]) => [id % 100, ...rest]));
  expect(partitionsUsed()).toEqual([0, 1]);
});

describe('days with few rows', () => {
  // These fall in two closed spans of 512 days (one of them before 1970), one of 64, one of 8, and two single days.
  const DAYS = [-400, -3, 0, 100, 511, 512, 570, 576, 583, 584, 585];

  test.each([
    [undefined, 6],
    ['2', 12],
  ])('merge into longer windows, with partitions = %s', async (partitions, files) => {
    const { store, table, written, flush } = await setUp({ partitions });
    for (const day of DAYS) await flush(rowsOn(day, 20, written.length));
    await store.vacuum(table);
    expect(store.segments(table)).toHaveLength(files);
    expect(await committedRows(store, table)).toEqual(written);
  });

  test('are not closed by a stray time in the future', async () => {
    const { store, table, written, flush } = await setUp();
    const ahead = Math.floor(Date.now() / 86_400_000) + 10;
    for (const day of [ahead, ahead + 1, ahead + 2, ahead + 5000]) await flush(rowsOn(day, 5, written.length));
    await store.vacuum(table);
    expect(store.segments(table)).toHaveLength(4);
  });
});

test('a start reads no segment, and rows are right before and after their table is opened', async () => {
  const { disk: first, table, written, flush } = await setUp();
  for (const day of [0, 1]) await flush(rowsOn(day, 50, written.length));
  const disk = first.afterPowerLoss();
  const opens = vi.spyOn(disk, 'open');
  const store = await openStore(disk);
  expect(store.segments(table).map(({ rows }) => rows)).toEqual([50, 50]);
  expect(opens.mock.calls.filter(([name]) => name.includes('segments'))).toEqual([]);
  expect(await committedRows(store, table)).toEqual(written);

  const again = await openStore(disk.afterPowerLoss());
  const firstTime = () =>
    inTransaction(again, (statement) => statement.read(table).parts[1].blocks[0].block.synopsis(2)?.min);
  expect(await firstTime()).toBeUndefined();
  await again.openSegments([table]);
  expect(await firstTime()).toBe(DAY);
  expect(again.openSegments([table])).toBeUndefined();
});

test('a stop leaves in the log the rows that it has no time to flush', async () => {
  const { disk, store } = await setUp();
  const tables = Array.from({ length: 40 }, (_, at) => newTable(store, `t${at}`));
  await commitCatalog(store, ...tables);
  for (const table of tables)
    await inTransaction(store, (statement) => statement.insert(table, batchFor(table, rowsOn(0, 1))));
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  disk.fault = (operation, name) =>
    void (operation === 'rename' && name.includes('segments') && vi.advanceTimersByTime(1000));
  await store.close();
  const again = await openStore(disk.afterPowerLoss());
  expect(new Set(tables.map((table) => again.segments(table)[0].zone))).toEqual(new Set(['pre-shared', 'log']));
  for (const table of tables) expect(await committedRows(again, table)).toEqual(rowsOn(0, 1));
});

test('the tree of times finds exactly the segments that a range meets', () => {
  const random = seeded(3);
  const times = Array.from({ length: 3000 }, (_, at) => {
    const min = random.below(50) ? 10 * at : random.below(30_000);
    return random.below(200) ? { min: `${min}`, max: `${min + random.below(25)}` } : undefined;
  });
  const tree = new TimeTree(times.map((time) => ({ tablet: { entry: { segment: { time } } } })));
  for (let round = 0; round < 200; round++) {
    const low = random.below(31_000) - 500;
    const high = low + random.below(300);
    const expected = [...times.keys()].filter((at) => !times[at] || (times[at].min <= high && times[at].max >= low));
    expect(tree.search(low, high)).toEqual(expected);
  }
});

test('a query of a few days of a table with many segments gets only those', async () => {
  const { store, table, flush } = await setUp();
  for (let day = 0; day < 45; day += 15) await flush([...Array(15).keys()].flatMap((at) => rowsOn(day + at, 1)));
  const near = await inTransaction(store, (statement) => statement.read(table).partsNear(20n * DAY, 21n * DAY));
  expect(near.map(({ times }) => times.low / DAY)).toEqual([20n, 21n]);
});
