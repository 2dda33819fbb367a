import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ColumnCache } from '../../src/storage/column-cache.ts';
import { buildRun } from '../../src/storage/index/build-run.ts';
import { keyRanges } from '../../src/storage/index/key-ranges.ts';
import { compareBytes, encodeKeys } from '../../src/storage/index/keys.ts';
import { Memtable, noneFound, NOT_FOUND } from '../../src/storage/index/memtable.ts';
import { IndexRun } from '../../src/storage/index/run.ts';
import { comparatorOf } from '../../src/types/compare.ts';
import { T } from '../../src/types/sql-type.ts';
import { vectorOf } from '../../src/types/vector.ts';
import { columnsOf, TYPED_VALUES } from '../support/columns.ts';
import { flipBit, temporaryStore } from '../support/folder-store.ts';

const keysOf = (numbers) => {
  const texts = numbers.map((number) => (number === null ? null : 'k'.repeat(number % 3) + number));
  return encodeKeys([vectorOf(texts, T.text)], [T.text]);
};
const entriesOf = (numbers, firstRowId) => ({
  keys: keysOf(numbers),
  rowIds: BigInt64Array.from(numbers, (_, row) => firstRowId + BigInt(row)),
});

async function stored(objects, key, { data, meta }) {
  await objects.put(key, data);
  return new IndexRun(objects, new ColumnCache(3000), key, JSON.parse(JSON.stringify(meta)));
}

async function lookUp(layers, keys) {
  const found = noneFound(keys);
  for (const layer of layers) await layer.lookup(keys, found);
  return [...found];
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

test('memtables and runs agree with a map', async () => {
  const objects = temporaryStore();
  const batch = fc.array(fc.option(fc.nat(1500)), { maxLength: 1200, size: 'max' });
  const wanted = [null, ...Array(1600).keys()];
  const property = fc.asyncProperty(fc.array(batch, { minLength: 1, maxLength: 4 }), async (batches) => {
    const parts = batches.map((numbers, at) => entriesOf(numbers, BigInt(at) << 40n));
    const model = new Map(batches.flatMap((numbers, at) => numbers.map((key, row) => [key, parts[at].rowIds[row]])));
    const expected = wanted.map((key) => (key === null ? NOT_FOUND : (model.get(key) ?? NOT_FOUND)));
    const memtable = new Memtable();
    parts.forEach((part) => memtable.put(part));
    const runs = await Promise.all(parts.map((part, at) => stored(objects, `run${at}`, buildRun(part, true))));
    runs.reverse();
    for (const layers of [[memtable], runs, runs]) expect(await lookUp(layers, keysOf(wanted))).toEqual(expected);
  });
  await fc.assert(property, { seed: 4, numRuns: 15, endOnFailure: true });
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
  const entries = { keys: encodeKeys(vectors, types), rowIds: BigInt64Array.from(rows, (_, row) => BigInt(row)) };
  const run = await stored(temporaryStore(), 'run', buildRun(entries, false));
  const cases = [
    [{ prefixes: [[-3], [2]] }, ([n]) => n === -3 || n === 2],
    [{ prefixes: [[0, 'aa']] }, ([n, text]) => n === 0 && text === 'aa'],
    [{ prefixes: [[]], low: -1 }, ([n]) => n !== null && n >= -1],
    [{ prefixes: [[]], low: 2, high: 1 }, () => false],
    [{ prefixes: [[1]], high: 'aa' }, ([n, text]) => n === 1 && text?.length <= 2],
    [{ prefixes: [[3]], low: 'a' }, ([n, text]) => n === 3 && text?.length >= 1],
  ];
  for (const [limits, isWanted] of cases) {
    const found = await run.find(keyRanges(limits, types), Infinity);
    expect([...found]).toEqual([...rows.keys()].filter((row) => isWanted(rows[row])));
  }
  expect(await run.find(keyRanges({ prefixes: [[]], low: -1 }, types), 500)).toBeUndefined();
});

test('a flipped bit anywhere in a run is XX001', async () => {
  const objects = temporaryStore();
  const entries = entriesOf([...Array(300).keys()], 0n);
  const { meta } = await stored(objects, 'run', buildRun(entries, true));
  for (let bit = 0; bit < 8 * meta.bytes; bit += 67) {
    flipBit(objects.address('run'), bit);
    const run = new IndexRun(objects, new ColumnCache(0), 'run', meta);
    await expect(lookUp([run], entries.keys)).rejects.toMatchObject({ code: 'XX001' });
    flipBit(objects.address('run'), bit);
  }
});
