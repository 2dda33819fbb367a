// The pages that Varve writes itself, read back by parquet-wasm, and the kernels that code floats.
import { expect, test } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { codeFloats } from '../../src/runtime/chunk-kernels.ts';
import { decodeChunk, encodeChunk } from '../../src/storage/parquet/chunk.ts';
import { expandFloats } from '../../src/storage/parquet/coded-floats.ts';
import { UNCOMPRESSED } from '../../src/storage/parquet/pages.ts';
import { T } from '../../src/types/sql-type.ts';
import { valuesOf, vectorOf } from '../../src/types/vector.ts';

const random = seeded(1);
const ODD_FLOATS = [0, -0, NaN, Infinity, -Infinity, 0.5];
const anyLong = () => (BigInt(random.below(2 ** 32)) << 32n) | BigInt(random.below(2 ** 32));

/** Each makes values of about so many bits. */
const MAKERS = {
  int4: (bits) => Number(BigInt.asIntN(Math.min(bits, 32), anyLong())),
  int8: (bits) => BigInt.asIntN(bits, anyLong()),
  float4: () => random.pick(ODD_FLOATS),
  float8: () => (random.below(4) ? random.normal() : random.pick(ODD_FLOATS)),
  bool: () => random.below(2) === 0,
  text: () => random.pick(['', 'a', 'żółw']),
};
const EXTREMES = { int4: [-(2 ** 31), 2 ** 31 - 1, 0], int8: [-(2n ** 63n), 2n ** 63n - 1n, 0n] };

test.each(Object.keys(MAKERS))('a bare chunk of %s reads back', (form) => {
  const type = T[form];
  for (let bits = 0; bits <= 66; bits++) {
    const length = random.pick([1, 2, 33, 129, 130, 1 + random.below(600)]);
    const nullShare = random.pick([0, 0, 0, 0.1, 0.9, 1]);
    const make = () => (bits > 64 && EXTREMES[form] ? random.pick(EXTREMES[form]) : MAKERS[form](Math.min(bits, 64)));
    const values = Array.from({ length }, () => (random.next() < nullShare ? null : make()));
    const chunk = encodeChunk(vectorOf(values, type), { type, form }, 'quick');
    expect(chunk.codec).toBe(UNCOMPRESSED);
    expect(valuesOf(decodeChunk(chunk, length, { type, form }, false), type)).toEqual(values);
  }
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
