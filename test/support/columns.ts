// Generators of columns of every storable type, with NULLs, repeats and extremes.
import fc from 'fast-check';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';
import { textParser } from '../../src/types/forms.ts';
import { withModifiers } from '../../src/types/modifiers.ts';
import { arrayOf, T } from '../../src/types/sql-type.ts';
import { INT64_MAX, INT64_MIN, sqlArray } from '../../src/types/value.ts';
import { dictionaryVector, vectorOf } from '../../src/types/vector.ts';
import { sliceVector } from '../../src/types/vector-ops.ts';

const parsed = (type, texts) => [type, texts.map(textParser(type, DEFAULT_FORMAT))];
const spelled = (type, ...texts) => parsed(type, fc.constantFrom(...texts));
const text = fc.oneof(
  fc.string({ unit: fc.constantFrom(...'ab \t\n\r\\,"\'.N\x01é🧪'), maxLength: 6 }),
  fc.constantFrom('\\.', '\\N', 'x'.repeat(300)),
);
const decimals = (digits, scale) =>
  fc.record({ digits: fc.bigInt(1n - 10n ** digits, 10n ** digits - 1n), scale }, { noNullPrototype: true });
const times = fc.oneof(
  fc.bigInt(-210_866_803_200_000_000n, 9_000_000_000_000_000_000n),
  fc.bigInt(-(2n ** 53n), 2n ** 53n),
  fc.integer().map((seconds) => BigInt(seconds) * 1_000_000n),
  fc.constantFrom(INT64_MIN, INT64_MAX, -1n, 0n),
);
const floats = fc.oneof(
  fc.integer(),
  fc.tuple(fc.integer(), fc.nat(12)).map(([digits, scale]) => digits / 10 ** scale),
  fc.constantFrom(NaN, 0, -0, Infinity, -Infinity, 1e6, 999_999),
);

const NUMERIC_KINDS = [
  decimals(2n, fc.nat(2)),
  decimals(7n, fc.constant(2)),
  decimals(9n, fc.nat(6)),
  fc.record({ digits: fc.bigInt(8n * 10n ** 15n, 2n ** 53n - 1n), scale: fc.constant(6) }, { noNullPrototype: true }),
  decimals(15n, fc.constant(0)),
  fc.oneof(decimals(17n, fc.nat(24)), spelled(T.numeric, 'NaN', 'Infinity', '0.5')[1]),
];
/** Numerics on both sides of what fits the flat form. */
export const NUMERICS = fc.oneof(...NUMERIC_KINDS);
export const NUMERIC_COLUMNS = fc.oneof(
  ...NUMERIC_KINDS.map((values) => fc.array(fc.option(values, { freq: 8 }), { maxLength: 40, size: 'max' })),
);

export const TYPED_VALUES = [
  [T.bool, fc.boolean()],
  [T.int2, fc.integer({ min: -32768, max: 32767 })],
  [T.int4, fc.integer()],
  [T.int8, fc.oneof(fc.bigInt(INT64_MIN, INT64_MAX), fc.bigInt(-(2n ** 50n), 2n ** 50n), fc.integer().map(BigInt))],
  [T.oid, fc.nat(2 ** 32 - 1)],
  [T.float4, fc.oneof(fc.float(), floats.map(Math.fround))],
  [T.float8, fc.oneof(fc.double(), floats)],
  [T.date, fc.oneof(fc.integer({ min: -2_440_588, max: 3_000_000 }), fc.constantFrom(-(2 ** 31), 2 ** 31 - 1))],
  [T.time, fc.bigInt(0n, 86_400_000_000n)],
  [T.timestamp, times],
  [T.timestamptz, times],
  [T.text, text],
  [T.bpchar, text],
  [T.bytea, fc.uint8Array({ maxLength: 5, max: 2 })],
  [T.uuid, fc.uuid()],
  [T.numeric, decimals(3n, fc.nat(4))],
  [withModifiers(T.numeric, [18, 2]), decimals(18n, fc.constant(2))],
  [withModifiers(T.numeric, [38, 9]), decimals(38n, fc.constant(9))],
  spelled(withModifiers(T.numeric, [5, 1]), 'NaN', '1', '-0.5'),
  spelled(T.numeric, 'NaN', 'Infinity', '-Infinity', '1', '1.00', '10', '-1', '-1.01', '0.00', '0', '1e300'),
  spelled(T.interval, '1 mon', '30 days', '720:00:00', '-1 day +1 us', '0', '178000000 years', '-2562047788 hours'),
  spelled(T.jsonb, '{"a": 1}', '{"a": 1.0}', '[]', 'null', '"x"', '10', '9'),
  spelled(T.json, '{ "a":1 }', '[]'),
  spelled(T.char, 'a', '', '\\303'),
  spelled(T.name, 'a', 'b'),
  [arrayOf(T.text), fc.array(fc.option(text), { maxLength: 3 }).map((items) => sqlArray(items))],
  spelled(arrayOf(T.float8), '{}', '{0}', '{-0}', '{{1,NaN},{NULL,0.1}}', '[0:0]={0}'),
];

/** Holds the values as a view into a longer vector, and text perhaps as a dictionary. */
function disguise(values, type, asDictionary) {
  const vector = sliceVector(vectorOf([values[0], ...values], type), 1, values.length + 1);
  if (vector.kind !== 'bytes' || !asDictionary) return vector;
  const codes = Int32Array.from(values, (value) => values.indexOf(value));
  return dictionaryVector(codes, { ...vector, nulls: null }, vector.nulls);
}

/** `{ type, values, vector }` with `length` rows. */
function columnOf([type, value], length) {
  return fc
    .tuple(
      fc.array(fc.option(value), { minLength: 1, maxLength: 12 }),
      fc.array(fc.nat(), { minLength: length, maxLength: length }),
      fc.boolean(),
    )
    .map(([pool, picks, asDictionary]) => {
      const values = picks.map((pick) => pool[pick % pool.length]);
      return { type, values, vector: disguise(values, type, asDictionary) };
    });
}

/** A column of each of the given types, all of one length. */
export function columnsOf(typed = TYPED_VALUES) {
  return fc.integer({ min: 1, max: 40 }).chain((length) => fc.tuple(...typed.map((entry) => columnOf(entry, length))));
}

export function batchFrom(columns) {
  return { length: columns[0].values.length, columns: columns.map(({ vector }) => vector) };
}
