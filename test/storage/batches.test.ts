import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeBatch, encodeBatch } from '../../src/storage/batch-codec.ts';
import { MemoryBlock } from '../../src/storage/memory-block.ts';
import { comparatorOf } from '../../src/types/compare.ts';
import { shareBatch } from '../../src/types/shared.ts';
import { T } from '../../src/types/sql-type.ts';
import { batchOf, valuesOf } from '../../src/types/vector.ts';
import { batchFrom, columnsOf } from '../support/columns.ts';

fc.configureGlobal({ seed: 1, numRuns: 60 });

test('a batch survives encoding at any alignment, and sharing', () => {
  fc.assert(
    fc.property(columnsOf(), fc.nat(8), (columns, shift) => {
      const bytes = Buffer.concat([Buffer.alloc(shift), ...encodeBatch(batchFrom(columns))]).subarray(shift);
      const { columns: vectors } = shareBatch(decodeBatch(bytes));
      columns.forEach(({ type, values }, at) => expect(valuesOf(vectors[at], type)).toEqual(values));
    }),
  );
});

test('a synopsis holds the extremes in SQL order', () => {
  fc.assert(
    fc.property(columnsOf(), (columns) => {
      const ids = columns.map(({ type }, at) => ({ id: at + 2, type }));
      const block = new MemoryBlock(batchFrom(columns), ids, 0n);
      columns.forEach(({ type, values }, at) => {
        const synopsis = block.synopsis(at + 2);
        if (!synopsis) return expect(type.name).toMatch(/array|json|text|bpchar/);
        const compare = comparatorOf(type);
        const present = values.filter((value) => value !== null).sort(compare);
        expect(synopsis.nulls).toBe(values.length - present.length);
        if (present.length === 0) return expect([synopsis.min, synopsis.max]).toEqual([null, null]);
        expect([compare(synopsis.min, present[0]), compare(synopsis.max, present.at(-1))]).toEqual([0, 0]);
      });
    }),
  );
});

test('a column added later holds its backfill', () => {
  const block = new MemoryBlock(batchOf([[1], [2]], [T.int4]), [{ id: 1, type: T.int4 }], 0n);
  expect(valuesOf(block.peek({ id: 2, type: T.int8, backfill: '7' }), T.int8)).toEqual([7n, 7n]);
  expect(valuesOf(block.peek({ id: 3, type: T.text }), T.text)).toEqual([null, null]);
  expect(block.synopsis(2)).toBeUndefined();
});
