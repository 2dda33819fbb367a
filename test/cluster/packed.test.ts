import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pack, unpack } from '../../src/cluster/net/packed.ts';
import { arrayOf, T } from '../../src/types/sql-type.ts';
import { sliceVector } from '../../src/types/vector-ops.ts';
import { dictionaryVector, rowsOf, vectorOf } from '../../src/types/vector.ts';

const ROWS = 40;

function plain(type, value) {
  const values = fc.oneof(...[value, fc.option(value), fc.constant(null)].map((each) => many(each)));
  return values.map((all) => ({ type, vector: vectorOf(all, type) }));
}

function many(value) {
  return fc.array(value, { minLength: ROWS, maxLength: ROWS });
}

const coded = fc
  .tuple(fc.array(fc.string(), { minLength: 1, maxLength: 5 }), many(fc.nat()), fc.option(many(fc.nat(1))))
  .map(([entries, picks, nulls]) => ({
    type: T.text,
    vector: dictionaryVector(
      Int32Array.from(picks, (pick) => pick % entries.length),
      vectorOf(entries, T.text),
      nulls && Uint8Array.from(nulls),
    ),
  }));

const column = fc.oneof(
  plain(T.bool, fc.boolean()),
  plain(T.int4, fc.integer()),
  plain(T.int8, fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n })),
  plain(T.float8, fc.oneof(fc.double(), fc.constantFrom(NaN, -0))),
  plain(T.text, fc.string({ unit: 'grapheme' })),
  plain(arrayOf(T.int4), fc.array(fc.integer())),
  coded,
);

test('any range of any columns comes back as it was, with what else its batch has', () => {
  const range = fc.tuple(fc.nat(ROWS), fc.nat(ROWS)).map((ends) => ends.sort((a, b) => a - b));
  const property = fc.property(fc.array(column, { maxLength: 6 }), range, (columns, [from, to]) => {
    const types = columns.map(({ type }) => type);
    const batch = { length: to - from, columns: columns.map(({ vector }) => sliceVector(vector, from, to)), bytes: 7 };
    const back = unpack(structuredClone(pack(batch)));
    expect(rowsOf(back, types)).toEqual(rowsOf(batch, types));
    expect([back.bytes, ...back.columns.map(({ length }) => length)]).toEqual([7, ...columns.map(() => to - from)]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
