import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { inlinePool } from '../../src/runtime/pool.ts';
import { ColumnCache } from '../../src/storage/column-cache.ts';
import { buildSegments } from '../../src/storage/segment/build.ts';
import { SegmentStore } from '../../src/storage/segment/store.ts';
import { Bitmap } from '../../src/storage/zones/bitmap.ts';
import { chooseCompaction } from '../../src/storage/zones/compaction-policy.ts';
import { appendRows, MemoryTablet, noRows } from '../../src/storage/zones/memory-rows.ts';
import { storedRows } from '../../src/storage/zones/stored-tablet.ts';
import { encodeBlocks } from '../../src/storage/zones/merge/encode-blocks.ts';
import { partOf } from '../../src/storage/zones/table-version.ts';
import { TabletFiles } from '../../src/storage/zones/tablet-files.ts';
import { identifiesSeries } from '../../src/ddl/layout.ts';
import { DueTables } from '../../src/maintenance/due-tables.ts';
import { Compactor } from '../../src/maintenance/compactor.ts';
import { limitsFor } from '../../src/txn/limits.ts';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';
import { textParser } from '../../src/types/forms.ts';
import { T } from '../../src/types/sql-type.ts';
import { batchOf, constantVector, valuesOf } from '../../src/types/vector.ts';
import { batchFrom, columnsOf, TYPED_VALUES } from '../support/columns.ts';
import { temporaryStore } from '../support/folder-store.ts';

const MB = 2 ** 20;

function tableOf(types, layout) {
  const columns = types.map((type, at) => ({ id: at + 1, name: `c${at + 1}`, type }));
  return { name: 't', filenode: 1, columns, layout: { partitions: 1, ...layout }, indexes: [] };
}

async function contentsOf({ columns, layout }, { blocks }) {
  const keyTypes = layout.seriesKey.map((id) => columns[id - 1].type);
  const contents = [];
  for (const block of blocks) {
    const { keys, starts, times } = block.runs;
    const values = (await block.load(columns)).map((vector, at) => valuesOf(vector, columns[at].type));
    const runs = [...keys.map((key, at) => valuesOf(key, keyTypes[at])), starts, times?.first ?? [], times?.last ?? []];
    // Comparing long arrays is slow, unless they are text.
    contents.push([...values, ...runs].map((list) => (block.rows > 1000 ? list.join() : [...list])));
  }
  return contents;
}

/** Flushes the batches, which all fall in one window, and merges them. That must give what sorting them does. */
async function checkMerge(table, batches, isDeleted, cacheBytes) {
  let next = 1;
  const namer = async (_, count) => ({ first: (next += count) - count });
  const files = new TabletFiles(temporaryStore(), inlinePool, new ColumnCache(cacheBytes), namer);
  const [states, sources] = [[], []];
  for (const batch of batches) {
    const fresh = appendRows(noRows(new MemoryTablet(-1, 0)), [{ columns: table.columns, batch }]);
    const [tablet] = (await files.rewrite(table, [fresh], 'pre-shared')).tablets;
    const deleted = Bitmap.of([...Array(batch.length).keys()].filter((row) => isDeleted(states.length, row)));
    states.push({ ...storedRows(tablet), deleted });
    for (const { block, hidden } of partOf(states.at(-1)).blocks)
      sources.push({ batch: { length: block.rows, columns: await block.load(table.columns) }, hidden });
  }
  const { tablets, moves } = await files.rewrite(table, states, 'shared');
  const [sorted] = buildSegments({ ...table, zone: 'pre-shared', sources, keepColumns: false });
  const places = new Int32Array(states.reduce((sum, { rows }) => sum + rows, 0)).fill(-1);
  sorted.sourceRows.forEach((row, place) => (places[row] = place));
  expect(moves.map((move) => move.places.join()).join()).toBe(places.join());
  const expected = await new SegmentStore(temporaryStore(), inlinePool, new ColumnCache(MB * 64)).write(
    's',
    sorted,
    0n,
  );
  expect(await contentsOf(table, tablets[0].segment)).toEqual(await contentsOf(table, expected));
}

test('a merge gives the rows, runs and TSN map that a sort gives, for every type', async () => {
  const keysAt = fc.subarray(
    [...TYPED_VALUES.keys()].filter((at) => identifiesSeries(TYPED_VALUES[at][0])),
    { maxLength: 2 },
  );
  const cacheBytes = fc.constantFrom(1, 64 * MB);
  const property = fc.asyncProperty(fc.tuple(columnsOf(), columnsOf()), keysAt, cacheBytes, (sets, keys, bytes) => {
    const table = tableOf(
      sets[0].map(({ type }) => type),
      { seriesKey: keys.map((at) => at + 1) },
    );
    const batches = [...sets, sets[0]].map(batchFrom);
    return checkMerge(table, batches, (source, row) => (source + row) % 3 === 2, bytes);
  });
  await fc.assert(property, { seed: 3, numRuns: 6, endOnFailure: true });
});

test('a merge goes through many blocks, with overlapping times and long stretches of deleted rows', async () => {
  const random = seeded(1);
  const types = [T.float8, T.timestamptz, T.text];
  const row = () => [random.pick([0.5, NaN, null]), BigInt(random.below(5000)), random.pick(['a', 'b', 'c', null])];
  const batches = [140_000, 70_000, 5].map((length) => batchOf(Array.from({ length }, row), types));
  const isDeleted = (source, at) => (source === 0 ? at > 40_000 && at < 100_000 : at % 7 === 0);
  await checkMerge(tableOf(types, { seriesKey: [3], timeColumn: 2 }), batches, isDeleted, 1);
});

test.each([
  [1, [3]],
  [200, [1, 1, 1]],
])('a merge of a text of %i bytes that repeats takes so many blocks in its steps: %j', async (bytes, steps) => {
  const texts = (length) => ({ length, columns: [constantVector('x'.repeat(bytes), T.text, length)] });
  const run = vi.spyOn(inlinePool, 'run');
  onTestFinished(() => run.mockRestore());
  await checkMerge(tableOf([T.text], { seriesKey: [] }), [60_000, 60_000, 1, 20_000].map(texts), () => false, 64 * MB);
  const encodings = run.mock.calls.filter(([task]) => task === encodeBlocks);
  expect(encodings.map(([, { sources }]) => sources.length)).toEqual(steps);
});

test('numerics that one source could only print are merged with those that another stored as decimals', async () => {
  const type = TYPED_VALUES.map(([type]) => type).find(({ name, typmod }) => name === 'numeric' && typmod >= 0);
  const batches = ['1.5', 'NaN'].map((text) => batchOf([[textParser(type, DEFAULT_FORMAT)(text)]], [type]));
  await checkMerge(tableOf([type], { seriesKey: [] }), batches, () => false, 1);
});

/** A table of which only the sizes of the files are known. Rows are 5 bytes on disk, or 12 before they are merged. */
class Sizes {
  segments = [];
  flushed = 0;
  rewritten = 0;

  add(zone, window, rows, createdAt = 0) {
    const bytes = rows * (zone === 'shared' ? 5 : 12);
    const shape = { decodedBytes: 96 * rows, blockRows: Math.min(rows, 65_536), columns: Array(12) };
    const segment = {
      partition: 0,
      window: `${window}`,
      zone,
      rows,
      bytes,
      seriesRuns: Math.min(rows, 1000),
      ...shape,
    };
    this.segments.push({
      kind: 'stored',
      rows,
      deleted: { count: 0 },
      tablet: { createdAt, objectKeys: [], entry: { segment, runs: {} } },
    });
  }

  flush(window, rows, now) {
    this.flushed += rows;
    this.add('pre-shared', window, rows, now);
  }

  compact(idleSince) {
    const rules = { table: { options: {} }, limits: limitsFor(2048 * MB).merge, fanIn: 8, idleSince };
    for (let chosen; (chosen = chooseCompaction(this.segments, rules));) {
      const rows = chosen.reduce((sum, state) => sum + state.rows - state.deleted.count, 0);
      this.segments = this.segments.filter((state) => !chosen.includes(state));
      if (rows > 0) this.add('shared', chosen[0].tablet.entry.segment.window, rows);
      this.rewritten += rows;
    }
  }
}

test.each([
  ['busy', -Infinity],
  ['idle', Infinity],
])('a trickle of writes to a table that is %s rewrites each row only a few times', (_, idleSince) => {
  const table = new Sizes();
  for (let flush = 0; flush < 4000; flush++) {
    table.flush(0, 3000, 0);
    table.compact(idleSince);
  }
  expect(table.rewritten / table.flushed).toBeLessThan(12);
  expect(table.segments.length).toBeLessThan(25);
});

test('weeks of small, late and repeated writes leave a few files a day, most of the rows in ones of about 64 MB', () => {
  const [days, flushesADay, random, table] = [21, 400, seeded(1), new Sizes()];
  for (let now = 1; now <= days * flushesADay; now++) {
    const today = Math.floor((now - 1) / flushesADay);
    table.flush(today, 100_000, now);
    const old = random.pick(table.segments);
    const repeated = Math.min(random.below(2000), old.rows - old.deleted.count);
    old.deleted.count += repeated;
    table.flush(old.tablet.entry.segment.window, repeated + 1 + random.below(100), now);
    table.compact(now - 3);
  }
  const sizes = table.segments.map(({ tablet }) => tablet.entry.segment.bytes);
  const total = (list) => list.reduce((sum, bytes) => sum + bytes, 0);
  expect(table.rewritten / table.flushed).toBeLessThan(8);
  expect(sizes.length / days).toBeLessThan(12);
  expect(Math.max(...sizes)).toBeLessThan(96 * MB);
  expect(total(sizes.filter((bytes) => bytes > 40 * MB)) / total(sizes)).toBeGreaterThan(0.7);
});

function compactorOf(table) {
  const version = { stored: table.segments, stateOf: (tablet) => tablet };
  const history = {
    tables: new Map([[1, version]]),
    version: () => version,
    unflushed: new Set(),
    definition: () => ({ options: {} }),
    pin() {},
    unpin() {},
  };
  const rewrite = vi.fn();
  return [new Compactor({ history, rewriter: { rewrite } }, limitsFor(2048 * MB)), rewrite, new DueTables(history)];
}

test('the window with the most files merges first, and holds new ones back once too many have gathered', async () => {
  const table = new Sizes();
  for (let file = 0; file < 45; file++) table.flush(file < 10 ? 0 : 1, 1000, 0);
  const [compactor, rewrite, due] = compactorOf(table);
  let [sources, fail, admitted] = [[], undefined, false];
  rewrite.mockImplementation((_, states) => new Promise((_, reject) => ([sources, fail] = [states, reject])));
  const merging = expect(compactor.compactDue(due, performance.now(), () => false)).rejects.toThrow('no space');
  await setImmediate();
  await compactor.admit();
  for (let file = 0; file < 3; file++) table.flush(1, 1000, 0);
  const admission = compactor.admit().then(() => (admitted = true));
  await setImmediate();
  expect([sources.length, admitted]).toEqual([35, false]);
  fail(new Error('no space'));
  await Promise.all([merging, admission]);
});

test('a load that has moved on to another window does not keep the old one from merging', async () => {
  const table = new Sizes();
  for (let file = 0; file < 30; file++) table.flush(file < 10 ? 0 : 1, 1000, file < 10 ? -60_000 : Infinity);
  const [compactor, rewrite, due] = compactorOf(table);
  rewrite.mockRejectedValue(new Error('no space'));
  await expect(compactor.compactDue(due, performance.now(), () => false)).rejects.toThrow('no space');
  expect(rewrite.mock.calls[0][1]).toEqual(table.segments.slice(0, 10).map(({ tablet }) => tablet));
});

test.each([1, 64 * MB])(
  'floats that are few in each source and many in all merge, with a cache of %i',
  async (cacheBytes) => {
    const random = seeded(2);
    const types = [T.float8, T.timestamptz, T.float8, T.float4];
    const some = (from, count) => (random.below(9) ? from + random.below(count) / 2 : null);
    const batchFor = (from, count) =>
      batchOf(
        Array.from({ length: 900 }, () => [some(0, 3), BigInt(random.below(5000)), some(from, count), some(0, 99)]),
        types,
      );
    const batches = [batchFor(0, 200), batchFor(1000, 200), batchFor(0, 9000)];
    const table = tableOf(types, { seriesKey: [1], timeColumn: 2 });
    await checkMerge(table, batches, (source, at) => source === 1 && at % 3 === 0, cacheBytes);
  },
);
