import fs from 'node:fs';
import { DuckDBInstance } from '@duckdb/node-api';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { inlinePool } from '../../src/runtime/pool.ts';
import { ColumnCache } from '../../src/storage/column-cache.ts';
import { summarize } from '../../src/storage/column-synopsis.ts';
import { buildSegments } from '../../src/storage/segment/build.ts';
import { SegmentStore } from '../../src/storage/segment/store.ts';
import { comparatorOf } from '../../src/types/compare.ts';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';
import { textParser } from '../../src/types/forms.ts';
import { withModifiers } from '../../src/types/modifiers.ts';
import { keysSortAsValues } from '../../src/storage/index/key-ranges.ts';
import { T } from '../../src/types/sql-type.ts';
import { batchOf, valuesOf } from '../../src/types/vector.ts';
import { batchFrom, columnsOf, TYPED_VALUES } from '../support/columns.ts';
import { flipBit, temporaryStore } from '../support/folder-store.ts';

const DAY = 86_400_000_000n;
const UNSORTED = { seriesKey: [], partitions: 1 };
const describeColumns = (types) => types.map((type, at) => ({ id: at + 1, name: `c${at + 1}`, type }));

function build(columns, batch, layout, more = {}) {
  const sources = [{ batch, hidden: null }];
  return buildSegments({ columns, layout, zone: 'shared', sources, keepColumns: false, ...more });
}

function segmentStore(cacheBytes = 0) {
  const objects = temporaryStore();
  return { objects, store: new SegmentStore(objects, inlinePool, new ColumnCache(cacheBytes)) };
}

function nullsLast(type) {
  const compare = comparatorOf(type);
  return (a, b) => (a === null || b === null ? (a === null) - (b === null) : compare(a, b));
}

/** Readings of 100 series in time order, within one day. */
function readings(rows) {
  const columns = describeColumns([T.timestamptz, T.text, T.float8]);
  const values = Array.from({ length: rows }, (_, row) => [BigInt(row), `host ${row % 100}`, row / 4]);
  const batch = batchOf(values, [T.timestamptz, T.text, T.float8]);
  return { columns, batch, layout: { timeColumn: 1, seriesKey: [2], partitions: 1 } };
}

test('every visible row comes back once, sorted, with true runs and bounds', async () => {
  const { store } = segmentStore();
  const timeAt = TYPED_VALUES.findIndex(([type]) => type === T.timestamptz);
  const keysAt = fc.subarray(
    [...TYPED_VALUES.keys()].filter((at) => keysSortAsValues(TYPED_VALUES[at][0])),
    { maxLength: 2 },
  );
  const shape = [columnsOf(), keysAt, fc.integer({ min: 1, max: 3 }), fc.constantFrom('shared', 'pre-shared')];
  const property = fc.asyncProperty(...shape, async (data, keys, partitions, zone) => {
    const columns = describeColumns(data.map(({ type }) => type));
    const batch = batchFrom(data);
    const hidden = Uint8Array.from(data[0].values, (_, row) => row % 3 === 0);
    const sources = [hidden, null].map((flags) => ({ batch, hidden: flags }));
    const layout = { timeColumn: timeAt + 1, seriesKey: keys.map((at) => at + 1), partitions };
    const seen = [];
    for (const built of build(columns, batch, layout, { zone, sources })) {
      await store.write('s', built, 0n);
      const [block] = (await store.open('s', JSON.parse(JSON.stringify(built.meta)), 0n)).blocks;
      const vectors = await block.load(columns);
      const values = vectors.map((vector, at) => valuesOf(vector, data[at].type));
      const rows = [...built.sourceRows];
      seen.push(...rows);
      columns.forEach(({ id, type }, at) => {
        expect(values[at]).toEqual(rows.map((row) => data[at].values[row % batch.length]));
        expect(vectors[at].nulls === null).toBe(!values[at].includes(null));
        const { distinct, sum, ...bounds } = block.synopsis(id) ?? {};
        expect(bounds).toEqual({ ...summarize(vectors[at], type) });
        if (!type.element && type.name.startsWith('float')) {
          const total = valuesOf(vectors[at], type).reduce((soFar, value) => soFar + (value ?? -0), -0);
          expect(sum).toBe(Number.isFinite(total) ? total : undefined);
        }
      });
      const order = (by, a, b) =>
        by.reduce((sign, at) => sign || nullsLast(data[at].type)(values[at][a], values[at][b]), 0);
      const starts = [0];
      for (let row = 1; row < rows.length; row++) {
        expect(order([...keys, timeAt], row - 1, row) || rows[row - 1] - rows[row]).toBeLessThan(0);
        if (order(keys, row - 1, row) !== 0) starts.push(row);
      }
      expect([...block.runs.starts]).toEqual([...starts, rows.length]);
      keys.forEach((at, key) =>
        expect(valuesOf(block.runs.keys[key], data[at].type)).toEqual(starts.map((row) => values[at][row])),
      );
      const lastTimes = [...starts.slice(1), rows.length].map((end) => values[timeAt][end - 1]);
      expect(block.runs.times && [...block.runs.times.last]).toEqual(lastTimes[0] === null ? undefined : lastTimes);
    }
    const visible = [...Array(2 * batch.length).keys()].filter((row) => !hidden[row]);
    expect(seen.sort((a, b) => a - b)).toEqual(visible);
  });
  await fc.assert(property, { seed: 2, numRuns: 25, endOnFailure: true });
});

test('small integer keys go to the same partitions, in the same order, as when they are hashed', () => {
  const columns = describeColumns([T.int4]);
  const small = Array.from({ length: 100 }, (_, row) => [(row * 7) % 13]);
  const arranged = (rows) =>
    build(columns, batchOf(rows, [T.int4]), { seriesKey: [1], partitions: 3 })
      .sort((a, b) => a.meta.partition - b.meta.partition)
      .map(({ sourceRows }) => [...sourceRows].filter((row) => row < small.length));
  expect(arranged(small)).toEqual(arranged([...small, [-1]]));
});

test('a window is a day, or wider where days would be tiny', () => {
  const windows = (times) =>
    build(
      describeColumns([T.timestamp]),
      batchOf(
        times.map((time) => [time]),
        [T.timestamp],
      ),
      { ...UNSORTED, timeColumn: 1 },
    ).map(({ meta }) => `${meta.window}: ${meta.rows}`);
  const edges = [null, DAY, DAY - 1n, 0n, -1n, 2n ** 63n - 1n, -(2n ** 63n)];
  expect(windows(edges)).toEqual(['-infinity: 1', '-1+1: 1', '0+1: 2', '1+1: 1', 'infinity: 1', 'null: 1']);
  const daily = Array.from({ length: 1100 }, (_, day) => BigInt(day) * DAY);
  expect(windows(daily)).toEqual(['0+512: 512', '512+512: 512', '1024+512: 76']);
});

test('series run on across blocks, and the cache shares loads and keeps its limit', async () => {
  const { columns, batch, layout } = readings(140_000);
  const { store } = segmentStore(500_000);
  const segment = await store.write('s', build(columns, batch, layout)[0], 1000n);
  const { blocks } = segment;
  expect(blocks.map(({ firstRowId }) => firstRowId)).toEqual([1000n, 47_667n, 94_334n]);
  const [before, after] = blocks.map(({ runs }) => valuesOf(runs.keys[0], T.text));
  expect(before.at(-1)).toBe(after[0]);
  expect(blocks[1].runs.times.first[0]).toBe(blocks[0].runs.times.last.at(-1) + 100n);
  expect(blocks[0].synopsis(2).distinct).toBe(34);

  const [[first], [second]] = await Promise.all([blocks[0].load([columns[1]]), blocks[0].load([columns[1]])]);
  expect(first.codes.buffer).toBeInstanceOf(SharedArrayBuffer);
  expect(second).toBe(first);
  expect(blocks[0].peek(columns[1])).toBe(first);
  expect(store.cache.counts.data).toMatchObject({ hits: 1, misses: 1 });
  for (const block of blocks) await block.load(columns);
  expect(store.cache.bytes).toBeLessThanOrEqual(500_000);
  segment.evict();
  expect(store.cache.bytes).toBe(0);
});

test('a seeded segment is read without its file', async () => {
  const { columns, batch, layout } = readings(300);
  const { objects, store } = segmentStore(1e6);
  const { blocks } = await store.write('s', build(columns, batch, layout, { keepColumns: true })[0], 0n);
  await objects.delete('s.parquet');
  expect(valuesOf((await blocks[0].load([columns[2]]))[0], T.float8).slice(0, 4)).toEqual([0, 25, 50, 0.25]);
});

test('a flipped bit or a missing file is XX001 with the name of the file', async () => {
  const { columns, batch, layout } = readings(40);
  const { objects, store } = segmentStore();
  const [built] = build(columns, batch, layout);
  await store.write('s', built, 0n);
  const footerBytes = Buffer.from(built.data).readUInt32LE(built.data.length - 8) + 8;
  const read = async () => (await store.open('s', built.meta, 0n)).blocks[0].load(columns);
  const stretches = [
    ['s.parquet', 4, built.data.length - footerBytes],
    ['s.synopsis', 0, built.synopsis.length],
  ];
  for (const [key, start, end] of stretches) {
    const file = objects.address(key);
    const failure = { code: 'XX001', message: expect.stringContaining(file) };
    for (let bit = 8 * start; bit < 8 * end; bit += 41) {
      flipBit(file, bit);
      await expect(read()).rejects.toMatchObject(failure);
      flipBit(file, bit);
    }
    expect(await read()).toHaveLength(3);
    fs.rmSync(file);
    await expect(read()).rejects.toMatchObject(failure);
    await store.write('s', built, 0n);
  }
  await expect(store.open('s', { ...built.meta, format: 99 }, 0n)).rejects.toMatchObject({ code: '0A000' });
});

test('DuckDB reads the names, types and values', async () => {
  const cases = [
    [T.bool, 'BOOLEAN', 'true'],
    [T.int2, 'SMALLINT', '-32768'],
    [T.int4, 'INTEGER', '7'],
    [T.int8, 'BIGINT', '-9223372036854775808'],
    [T.oid, 'UINTEGER', '4294967295'],
    [T.float4, 'FLOAT', '0.1'],
    [T.float8, 'DOUBLE', 'nan'],
    [T.date, 'DATE', '1969-12-31'],
    [T.date, 'DATE', '-infinity'],
    [T.time, 'TIME', '01:02:03.000004'],
    [T.timestamp, 'TIMESTAMP', '-infinity'],
    [T.timestamptz, 'TIMESTAMP WITH TIME ZONE', '2024-01-02 03:04:05.000006+00'],
    [T.text, 'VARCHAR', 'naïve'],
    [T.bytea, 'BLOB', '\\x00'],
    [T.jsonb, 'JSON', '{"a": 1}'],
    [T.uuid, 'UUID', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
    [withModifiers(T.numeric, [10, 2]), 'DECIMAL(10,2)', '-12.30'],
    [withModifiers(T.numeric, [30, 2]), 'DECIMAL(30,2)', '-123456789012345678901234.56'],
    [T.numeric, 'VARCHAR', '1.500'],
    [T.interval, 'VARCHAR', '1 mon 2 days'],
  ];
  const types = cases.map(([type]) => type);
  const row = cases.map(([type, , text]) => textParser(type, DEFAULT_FORMAT)(text));
  const columns = describeColumns(types);
  const { objects, store } = segmentStore();
  const duck = await (await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' })).connect();
  const query = async (sql) => (await duck.runAndReadAll(sql)).getRows();
  for (const zone of ['pre-shared', 'shared']) {
    const [built] = build(columns, batchOf([row, row.map(() => null), row], types), UNSORTED, { zone });
    const file = `read_parquet('${(await store.write(zone, built, 0n)).address}')`;
    const described = (await query(`DESCRIBE FROM ${file}`)).map(([name, type]) => [name, type]);
    expect(described).toEqual(cases.map(([, duckType], at) => [columns[at].name, duckType]));
    const tests = cases.map(([, duckType, text], at) => `${columns[at].name} = '${text}'::${duckType}`);
    expect(await query(`SELECT ${tests} FROM ${file}`)).toEqual([true, null, true].map((is) => cases.map(() => is)));
  }

  const large = readings(140_000);
  const { address } = await store.write('large', build(large.columns, large.batch, large.layout)[0], 0n);
  expect(await query(`SELECT count(DISTINCT c2), sum(c3) FROM '${address}'`)).toEqual([[100n, 2_449_982_500]]);
  const synopsis = `read_parquet('${objects.address('large.synopsis')}')`;
  expect(await query(`SELECT count(block), sum(run_end - run_start) FROM ${synopsis}`)).toEqual([[9n, 140_000n]]);
});

test('floats come back bit for bit on either side of 256 distinct values', async () => {
  const { store } = segmentStore();
  const types = [T.float8, T.float4];
  const columns = describeColumns(types);
  const special = [0, -0, NaN, Infinity, -Infinity, null];
  for (const distinct of [1, 251, 252]) {
    const pool = [...Array.from({ length: distinct }, (_, at) => at + 0.5), ...special];
    // The first block has few values although the column has many, and the last has none.
    const valueAt = (row) => (row < 50_000 ? pool[row % pool.length] : row < 100_000 ? row % (2 * distinct) : null);
    const values = Array.from({ length: 150_000 }, (_, row) => valueAt(row));
    const batch = batchOf(
      values.map((value) => [value, value]),
      types,
    );
    const { blocks } = await store.write('s', build(columns, batch, UNSORTED)[0], 0n);
    const loaded = await Promise.all(blocks.map((block) => block.load(columns)));
    types.forEach((type, at) => {
      const read = loaded.flatMap((vectors) => valuesOf(vectors[at], type));
      expect(values.findIndex((value, row) => !Object.is(value, read[row]))).toBe(-1);
    });
  }
});

test.each([10, 30])('a NaN leaves a numeric(%i, 2) a DECIMAL, in which other readers see NULL', async (precision) => {
  const type = withModifiers(T.numeric, [precision, 2]);
  const columns = describeColumns([type]);
  const { store } = segmentStore();
  const duck = await (await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' })).connect();
  for (const texts of [['1.50', 'NaN', null, '-2.00', 'NaN'], ['NaN']]) {
    const values = texts.map((text) => text && textParser(type, DEFAULT_FORMAT)(text));
    const batch = batchOf(
      values.map((value) => [value]),
      [type],
    );
    const { address, blocks } = await store.write('s', build(columns, batch, UNSORTED)[0], 0n);
    expect(valuesOf((await blocks[0].load(columns))[0], type)).toEqual(values);
    const read = await duck.runAndReadAll(`SELECT typeof(c1), c1::text FROM '${address}'`);
    expect(read.getRows()).toEqual(texts.map((text) => [`DECIMAL(${precision},2)`, text === 'NaN' ? null : text]));
  }
});
