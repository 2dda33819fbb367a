// Varve's Parquet pages against parquet-wasm's, in both directions, and the kernels that code floats.
import { expect, test } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { codeFloats } from '../../src/runtime/chunk-kernels.ts';
import { decodeChunk, encodeChunk } from '../../src/storage/parquet/chunk.ts';
import { expandFloats } from '../../src/storage/parquet/coded-floats.ts';
import { FORMS } from '../../src/storage/parquet/forms.ts';
import { BYTE_STREAM_SPLIT, RLE_DICTIONARY } from '../../src/storage/parquet/pages.ts';
import { codeRepeats } from '../../src/storage/segment/dictionary.ts';
import { T } from '../../src/types/sql-type.ts';
import { sliceVector } from '../../src/types/vector-ops.ts';
import { valuesOf, vectorOf } from '../../src/types/vector.ts';
import { readWithParquetWasm, writeWithParquetWasm } from '../support/parquet-wasm.ts';

const random = seeded(1);
const ODD_FLOATS = [0, -0, NaN, Infinity, -Infinity, 0.5];
const anyLong = () => (BigInt(random.below(2 ** 32)) << 32n) | BigInt(random.below(2 ** 32));

/** Each makes values of about so many bits. */
const MAKERS = {
  int4: (bits) => Number(BigInt.asIntN(Math.min(bits, 32), anyLong())),
  int8: (bits) => BigInt.asIntN(bits, anyLong()),
  float4: () => (random.below(4) ? Math.fround(random.normal()) : random.pick(ODD_FLOATS)),
  float8: () => (random.below(4) ? random.normal() : random.pick(ODD_FLOATS)),
  bool: () => random.below(2) === 0,
  text: (bits) => random.pick(['', 'a', `żółw ${anyLong()}`.repeat(bits % 5)]),
  uuid: () => `a0eebc99-9c0b-4ef8-bb6d-${anyLong().toString(16).padStart(16, '0').slice(4)}`,
};
const EXTREMES = { int4: [-(2 ** 31), 2 ** 31 - 1, 0], int8: [-(2n ** 63n), 2n ** 63n - 1n, 0n] };

const FORMAT_1_ENCODINGS = {
  int32: 'DELTA_BINARY_PACKED',
  int64: 'DELTA_BINARY_PACKED',
  float: 'BYTE_STREAM_SPLIT',
  double: 'BYTE_STREAM_SPLIT',
};

/** Values that may be drawn from a pool, come in runs, and have NULLs among them. */
function someValues(form, bits, length) {
  const make = () => (bits > 64 && EXTREMES[form] ? random.pick(EXTREMES[form]) : MAKERS[form](Math.min(bits, 64)));
  const pool = Array.from({ length: random.pick([0, 0, 1, 3, 20, 300, 600]) }, make);
  const [nullShare, runShare] = [random.pick([0, 0, 0, 0.1, 0.9, 1]), random.pick([0, 0, 0.9, 0.99])];
  const next = () => (random.next() < nullShare ? null : pool.length > 0 ? random.pick(pool) : make());
  let last = next();
  return Array.from({ length }, () => (random.next() < runShare ? last : (last = next())));
}

function firstDifference(vector, type, values) {
  const read = valuesOf(vector, type);
  return read.length === values.length ? read.findIndex((value, row) => !Object.is(value, values[row])) : read.length;
}

function checkBothWays(form, values) {
  const [type, { length }] = [T[form], values];
  const { physical, store = (same) => same, restore = (same) => same } = FORMS[form];
  // A slice starts at an offset, as the pages of a long chunk do.
  const plain = sliceVector(vectorOf([values.at(-1), ...values], type), 1, length + 1);
  const vector = codeRepeats(plain);
  for (const effort of ['quick', 'small']) {
    const chunk = encodeChunk(vector, { type, form }, effort);
    const decoded = decodeChunk(chunk, length, { type, form }, true);
    expect(chunk.details.encodings).not.toContain(BYTE_STREAM_SPLIT);
    expect(decoded.kind).toBe(vector.kind);
    expect(firstDifference(decoded, type, values)).toBe(-1);
    expect(firstDifference(restore(readWithParquetWasm(chunk, length, physical), type), type, values)).toBe(-1);
  }
  const isCoded = vector.kind === 'dictionary' && form === 'text';
  const encoding = isCoded ? 'RLE_DICTIONARY' : (FORMAT_1_ENCODINGS[physical] ?? 'PLAIN');
  const stored = isCoded ? vector : store(vectorOf(values, type), type);
  const old = writeWithParquetWasm(stored, physical, encoding, random.pick(['ZSTD', 'LZ4_RAW']));
  expect(firstDifference(decodeChunk(old, length, { type, form }, isCoded), type, values)).toBe(-1);
}

test.each(Object.keys(MAKERS))('parquet-wasm reads our chunks of %s, and we read its', (form) => {
  for (let bits = 0; bits <= 66; bits++)
    checkBothWays(form, someValues(form, bits, random.pick([1, 2, 33, 129, 130, 1 + random.below(2000)])));
  checkBothWays(form, someValues(form, 23, 70_000));
});

test('a dictionary that gave way to plain pages, and text too long for the standing arena, read back', () => {
  const texts = Array.from({ length: 3000 }, (_, at) => `${at}`.padEnd(3000, `${anyLong()}`));
  checkBothWays('text', [...texts, null, ...texts]);
  checkBothWays('text', [...texts, 'x'.repeat(5_000_000), null]);
});

test('floats with two decimals take a dictionary, and under three bytes each', () => {
  const values = Array.from({ length: 30_000 }, () => Math.round(2000 + 400 * random.normal()) / 100);
  const { bytes, details } = encodeChunk(vectorOf(values, T.float8), { type: T.float8, form: 'float8' }, 'small');
  expect(details.encodings).toContain(RLE_DICTIONARY);
  expect(bytes.length).toBeLessThan(3 * values.length);
});

test.each([
  ['in runs', (row) => row >> 2, 'dictionary'],
  ['in a long cycle', (row) => row % 9000, 'dictionary'],
  ['at random', () => random.below(25_000), 'dictionary'],
  ['never', (row) => row, 'bytes'],
])('texts that repeat %s are coded accordingly', (_, numberOf, kind) => {
  const texts = Array.from({ length: 60_000 }, (_, row) => `t${numberOf(row)}`);
  expect(codeRepeats(vectorOf(texts, T.text)).kind).toBe(kind);
});

test('coded floats keep their values and order, and each block lists only its own', () => {
  for (let round = 0; round < 40; round++) {
    const pool = [null, ...ODD_FLOATS, ...Array.from({ length: 250 }, (_, at) => at + 1)].slice(random.pick([0, 1, 7]));
    const parts = [1, 2, 3].map(() => Array.from({ length: 1 + random.below(900) }, () => random.pick(pool)));
    const all = parts.flat();
    const blocks = [1, 20, 1500].map((length) => Int32Array.from({ length }, () => random.below(all.length)));
    const vectors = parts.map((part) => vectorOf(part, T.float8));
    codeFloats(vectors, blocks).forEach((coded, block) => {
      const values = Array.from(blocks[block], (row) => all[row]);
      const present = values.filter((value) => value !== null);
      const expanded = expandFloats(coded);
      expect(valuesOf(expanded, T.float8)).toEqual(values);
      expect(coded.dictionary.length).toBe(new Set(present.map((value) => (Object.is(value, -0) ? '-0' : value))).size);
      expect(coded.sum).toBe(present.reduce((sum, value) => sum + value, -0));
      const { base, steps } = expanded.narrow ?? {};
      if (steps) expect([...steps]).toEqual(values.map((value) => (value === null ? 0 : value - base)));
    });
  }
});

test('floats are coded up to 256 distinct values', () => {
  const distinct = (length) => [
    vectorOf(
      Array.from({ length }, (_, at) => at / 3),
      T.float8,
    ),
  ];
  expect(codeFloats(distinct(256))[0].dictionary).toHaveLength(256);
  expect(codeFloats(distinct(257))).toBeUndefined();
});

test('uneven times that many series share take few bytes', () => {
  const scrapes = Array.from({ length: 301 }, (_, at) => BigInt(5_000_000 * at + 1000 * random.below(50)));
  const times = [...Array(200).fill(scrapes).flat(), null, 2n ** 63n - 1n];
  const column = { type: T.timestamptz, form: 'timestamptz' };
  const chunk = encodeChunk(vectorOf(times, column.type), column, 'small');
  expect(chunk.bytes.length / times.length).toBeLessThan(0.1);
  expect(valuesOf(decodeChunk(chunk, times.length, column, false), column.type)).toEqual(times);
});
