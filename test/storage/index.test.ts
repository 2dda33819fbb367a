import fc from 'fast-check';
import { expect, test } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { inlinePool } from '../../src/runtime/pool.ts';
import { ColumnCache } from '../../src/storage/column-cache.ts';
import { bloomOf, passBloom } from '../../src/storage/index/bloom.ts';
import { buildRun } from '../../src/storage/index/build-run.ts';
import { hashesOf, hashKeys, hasRepeats } from '../../src/storage/index/hashed-keys.ts';
import { ALL_TIMES, IndexTree } from '../../src/storage/index/index-tree.ts';
import { keyRanges } from '../../src/storage/index/key-ranges.ts';
import { compareBytes, encodeKeys, everyRow } from '../../src/storage/index/keys.ts';
import { Memtable } from '../../src/storage/index/memtable.ts';
import { chooseMerge } from '../../src/storage/index/merge-policy.ts';
import { mergeRuns } from '../../src/storage/index/merge-runs.ts';
import { RunFile } from '../../src/storage/index/run-file.ts';
import { keysRise, sortByKeys, sortForReading } from '../../src/storage/index/sort-keys.ts';
import { SortedRun } from '../../src/storage/index/sorted-run.ts';
import { Pace } from '../../src/storage/zones/merge/pace.ts';
import { comparatorOf } from '../../src/types/compare.ts';
import { T } from '../../src/types/sql-type.ts';
import { vectorOf } from '../../src/types/vector.ts';
import { columnsOf, TYPED_VALUES } from '../support/columns.ts';
import { flipBit, temporaryStore } from '../support/folder-store.ts';

const keysOf = (numbers) => {
  const texts = numbers.map((number) => (number === null ? null : 'k'.repeat(number % 3) + number));
  return encodeKeys([vectorOf(texts, T.text)], [T.text]);
};
const longKeys = (numbers) => encodeKeys([vectorOf(numbers.map(BigInt), T.int8)], [T.int8]);
const exactly = (keys) => ({ ranges: { lows: keys, highs: keys, hashes: hashesOf(keys) }, span: undefined });

/** Keeps the files in memory, and has a cache of a page or two. */
function stored({ data, meta }) {
  const objects = { address: String, get: async (_key, { offset, length }) => data.subarray(offset, offset + length) };
  return new RunFile(objects, new ColumnCache(6000), 'run', JSON.parse(JSON.stringify(meta)));
}

function runOf(keys, position = 0, written = undefined) {
  return new SortedRun([stored(buildRun(keys, written))], [position], keys.length);
}

async function merged(runs, stepBytes, isLive = () => true) {
  const positions = [];
  const sources = runs.map(({ files, tablets }) => ({
    files,
    renumbering: tablets.map((position) => (isLive(position) ? positions.push(position) - 1 : -1)),
  }));
  const files = [];
  for await (const file of mergeRuns(sources, inlinePool, new Pace(), stepBytes)) if (file) files.push(stored(file));
  const rows = runs.reduce((sum, run) => sum + run.rows, 0);
  return files.length > 0 ? [new SortedRun(files, positions, rows)] : [];
}

/** Each hit as its range, position and offset, sorted. */
async function hitsIn(runs, probe) {
  const all = [];
  for (const { member, rows } of new IndexTree(runs, []).route(probe, everyRow(probe.ranges.lows.length), ALL_TIMES)) {
    const { ranges, positions, offsets } = await member.find(probe, rows, Infinity);
    ranges.forEach((range, at) => all.push(`${range} ${positions[at]} ${offsets[at]}`));
  }
  return all.sort();
}

test('keys are equal, and ordered, as their values are', () => {
  const pairs = fc.array(fc.constantFrom(...TYPED_VALUES), { minLength: 1, maxLength: 2 }).chain(columnsOf);
  const property = fc.property(pairs, (columns) => {
    const keys = encodeKeys(
      columns.map(({ vector }) => vector),
      columns.map(({ type }) => type),
    );
    const shown = columns.some(({ type }) => type.element || type.name === 'jsonb') ? Boolean : Math.sign;
    for (let row = 1; row < keys.length; row++) {
      const order = columns.reduce((sign, { type, values }) => {
        const [a, b] = [values[row - 1], values[row]];
        return sign || (a === null || b === null ? (a === null) - (b === null) : comparatorOf(type)(a, b));
      }, 0);
      expect(shown(compareBytes(keys, row - 1, keys, row))).toBe(shown(order));
      expect(Boolean(keys.nulls?.[row])).toBe(columns.some(({ values }) => values[row] === null));
    }
  });
  fc.assert(property, { seed: 3, numRuns: 600 });
});

test('the sort of keys is stable, and tells of ties', () => {
  const random = seeded(5);
  const makers = [
    (length) => longKeys(Array.from({ length }, () => random.below(2 ** 40) - 2 ** 39)),
    (length) => longKeys(Array.from({ length }, () => random.below(3) * 2 ** 50 + random.below(length))),
    (length) => longKeys(Array.from({ length }, (_, row) => row)),
    (length) =>
      encodeKeys(
        [
          vectorOf(
            Array.from({ length }, () => `a long start ${random.below(length) ** 2}`),
            T.text,
          ),
        ],
        [T.text],
      ),
    (length) => keysOf(Array.from({ length }, () => (random.below(9) ? random.below(length) : null))),
  ];
  for (const keys of makers.flatMap((make) => [0, 1, 20, 700, 33_000].map(make))) {
    const rows = everyRow(keys.length);
    const expected = [...rows].sort((a, b) => compareBytes(keys, a, keys, b));
    const ties = expected.some((row, at) => at > 0 && compareBytes(keys, expected[at - 1], keys, row) === 0);
    expect([sortByKeys(keys, rows), ...rows].join()).toBe([ties, ...expected].join());
    const read = sortForReading(keys, everyRow(keys.length));
    expect([read.ties, ...read.rows.map((row) => read.origins?.[row] ?? row)].join()).toBe([ties, ...expected].join());
    expect(read.rows.every((row, at) => compareBytes(read.keys, row, keys, expected[at]) === 0)).toBe(true);
    expect(keysRise(keys)).toBe(!ties && expected.every((row, at) => row === at));
  }
});

test('a Bloom filter passes all of its keys, and few others', () => {
  const [own, others] = [0, 1].map((odd) => hashesOf(longKeys(Array.from({ length: 50_000 }, (_, n) => 2 * n + odd))));
  expect(passBloom(bloomOf(own), own, everyRow(50_000))).toHaveLength(50_000);
  expect(passBloom(bloomOf(own), others, everyRow(50_000)).length).toBeLessThan(250);
});

test("a memtable and a unique run give each key's newest row", async () => {
  const batch = fc.array(fc.option(fc.nat(1500)), { maxLength: 1200, size: 'max' });
  const wanted = [...Array(1600).keys()];
  const property = fc.asyncProperty(fc.array(batch, { minLength: 1, maxLength: 4 }), async (batches) => {
    if (batches.length === 4) batches = [Array.from({ length: 34_000 }, (_, n) => (n * 7919) % 1400), ...batches];
    const numbers = [7, ...batches.flat()];
    const newest = new Map(numbers.map((key, row) => [key, row]));
    const expected = wanted.flatMap((key) => (newest.has(key) ? [`${key} 0 ${newest.get(key)}`] : [])).sort();
    const [memtable, found] = [new Memtable(), []];
    for (const some of [[7], ...batches]) memtable.put(hashKeys(keysOf(some)));
    memtable.lookUp(hashKeys(keysOf([...wanted, null])), (key, row) => found.push(`${key} 0 ${row}`));
    expect(found.sort()).toEqual(expected);
    for (const some of batches.flatMap((all) => [all, all.slice(0, 45)])) {
      const present = some.filter((key) => key !== null);
      expect(hasRepeats(hashKeys(keysOf(some)))).toBe(new Set(present).size < present.length);
    }
    const run = runOf(keysOf(numbers), 0, everyRow(numbers.length));
    expect(await hitsIn([run], exactly(keysOf(wanted)))).toEqual(expected);
  });
  await fc.assert(property, { seed: 4, numRuns: 15, endOnFailure: true });
});

test('merges in steps keep the entries of the tablets that are left, however often keys repeat', async () => {
  const tablets = fc.array(fc.tuple(fc.nat(3000), fc.constantFrom(1, 3, 2000), fc.integer({ min: 1, max: 1500 })), {
    minLength: 3,
    maxLength: 6,
  });
  const [prefixes, steps] = [fc.constantFrom('', 'p'.repeat(200)), fc.constantFrom(1, 100_000, Infinity)];
  const property = fc.asyncProperty(tablets, prefixes, steps, async (shapes, prefix, stepBytes) => {
    const random = seeded(6);
    const texts = shapes.map(([low, width, length]) =>
      Array.from({ length }, () => prefix + (low + random.below(width))),
    );
    const runs = texts.map((some, at) => runOf(encodeKeys([vectorOf(some, T.text)], [T.text]), at));
    const once = [...(await merged(runs.slice(0, -1), stepBytes)), runs.at(-1)];
    const twice = await merged(once, stepBytes, (position) => position !== 1);
    const [low, high] = [texts[0][0], texts[2][0]].sort();
    for (const limits of [{ prefixes: [[low]] }, { prefixes: [[]], low, high }, { prefixes: [[]], high }]) {
      const isWanted = (text) => (limits.high ? text >= (limits.low ?? '') && text <= high : text === low);
      const expected = texts.flatMap((some, at) =>
        some.flatMap((text, row) => (isWanted(text) ? `0 ${at} ${row}` : [])),
      );
      const probe = { ranges: keyRanges(limits, [T.text]), span: undefined };
      for (const layout of [runs, once]) expect(await hitsIn(layout, probe)).toEqual(expected.sort());
      expect(await hitsIn(twice, probe)).toEqual(expected.filter((hit) => !hit.startsWith('0 1 ')));
    }
  });
  await fc.assert(property, { seed: 7, numRuns: 15, endOnFailure: true });
});

test('a key falls in few runs of many segments, and rising keys need no merge', async () => {
  const random = seeded(8);
  const probe = exactly(longKeys([500_000]));
  const grow = async (keyOf) => {
    let [runs, rewritten, deepest] = [[], 0, 0];
    for (let position = 0; position < 255; position++) {
      const { files } = runOf(longKeys(Array.from({ length: 20 }, (_, row) => keyOf(20 * position + row))));
      runs.push(new SortedRun(files, [position], 5000));
      for (let sources; (sources = chooseMerge(runs, ({ rows }) => rows, 4));) {
        runs = [...runs.filter((run) => !sources.includes(run)), ...(await merged(sources, Infinity))];
        rewritten += runs.at(-1).tablets.length;
      }
      deepest = Math.max(deepest, new IndexTree(runs, []).route(probe, everyRow(1), ALL_TIMES).length);
    }
    return { rewrites: Math.ceil(rewritten / 255), deepest };
  };
  expect(await grow(() => random.below(1_000_000))).toEqual({ rewrites: 3, deepest: 12 });
  expect(await grow((row) => 1000 * row)).toEqual({ rewrites: 0, deepest: 1 });
});

test('a run finds the rows of prefixes and ranges, among repeated keys and NULLs', async () => {
  const types = [T.int4, T.text];
  const rows = Array.from({ length: 3000 }, (_, n) => [n % 13 ? (n % 7) - 3 : null, n % 11 ? 'a'.repeat(n % 5) : null]);
  const vectors = types.map((type, at) =>
    vectorOf(
      rows.map((row) => row[at]),
      type,
    ),
  );
  const run = runOf(encodeKeys(vectors, types));
  const find = (limits, most) => run.find({ ranges: keyRanges(limits, types) }, everyRow(limits.prefixes.length), most);
  const cases = [
    [{ prefixes: [[-3], [2]] }, ([n]) => n === -3 || n === 2],
    [{ prefixes: [[0, 'aa']] }, ([n, text]) => n === 0 && text === 'aa'],
    [{ prefixes: [[]], low: -1 }, ([n]) => n !== null && n >= -1],
    [{ prefixes: [[]], low: 2, high: 1 }, () => false],
    [{ prefixes: [[1]], high: 'aa' }, ([n, text]) => n === 1 && text?.length <= 2],
    [{ prefixes: [[3]], low: 'a' }, ([n, text]) => n === 3 && text?.length >= 1],
  ];
  for (const [limits, isWanted] of cases) {
    const { offsets } = await find(limits, Infinity);
    expect(offsets.sort((a, b) => a - b)).toEqual([...rows.keys()].filter((row) => isWanted(rows[row])));
  }
  expect(await find({ prefixes: [[]], low: -1 }, 500)).toBeUndefined();
});

test('a flipped bit anywhere in a run is XX001', async () => {
  const objects = temporaryStore();
  const keys = keysOf([...Array(600).keys()]);
  const { data, meta } = buildRun(keys);
  await objects.put('run', data);
  for (let bit = 0; bit < 8 * meta.bytes; bit += 397) {
    flipBit(objects.address('run'), bit);
    const run = new SortedRun([new RunFile(objects, new ColumnCache(0), 'run', meta)], [0], 600);
    await expect(hitsIn([run], exactly(keys))).rejects.toMatchObject({ code: 'XX001' });
    flipBit(objects.address('run'), bit);
  }
});
