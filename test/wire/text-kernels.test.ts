// The kernels that print columns, against the scalar text forms.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { frameRows, printColumn } from '../../src/runtime/text-kernels.ts';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';
import { textFormatter } from '../../src/types/forms.ts';
import { T } from '../../src/types/sql-type.ts';
import { takeBatch } from '../../src/types/vector-ops.ts';
import { dictionaryVector, narrowVector, valuesOf, vectorOf } from '../../src/types/vector.ts';
import { encodeDataRows } from '../../src/wire/rows/encode.ts';
import { textSource } from '../../src/formats/text-columns.ts';

/** Of messages with one column. */
function cellsOf(messages) {
  const cells = [];
  for (let at = 0; at < messages.length; at += 1 + messages.readInt32BE(at + 1)) {
    const size = messages.readInt32BE(at + 7);
    cells.push(size < 0 ? null : messages.toString('utf8', at + 11, at + 11 + size));
  }
  return cells;
}

function expectLikeScalar(type, values, timeZone = 'UTC') {
  const format = { ...DEFAULT_FORMAT, timeZone };
  const expected = values.map(textFormatter(type, format));
  const source = textSource(vectorOf(values, type), type, format);
  expect(valuesOf(printColumn(source), T.text)).toEqual(expected);
  expect(cellsOf(frameRows([source], values.length))).toEqual(expected);
}

const sample = (arbitrary) => fc.sample(arbitrary, { seed: 1, numRuns: 20_000 });
const range = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index);
const decimals = sample(fc.tuple(fc.integer({ min: -99_999, max: 99_999 }), fc.integer({ min: -30, max: 30 }))).map(
  ([digits, power]) => Number(`${digits}e${power}`),
);
const SPECIAL = [-0, NaN, Infinity, -Infinity, ...range(-2, 1001), ...range(1, 2000).map((sum) => sum / 360)];

test('float8', () => {
  const powers = [
    ...range(-1074, 1023).map((power) => 2 ** power),
    ...range(-323, 308).map((power) => Number(`1e${power}`)),
  ];
  expectLikeScalar(T.float8, [...SPECIAL, ...powers, ...decimals, ...sample(fc.double({ noNaN: true }))]);
});

test('float4', () => {
  const powers = range(-149, 127).map((power) => 2 ** power);
  expectLikeScalar(T.float4, [
    ...SPECIAL.map(Math.fround),
    ...powers,
    ...decimals.map(Math.fround),
    ...sample(fc.float({ noNaN: true })),
  ]);
});

test('integers', () => {
  expectLikeScalar(T.int4, [...range(-200, 1100), ...sample(fc.integer())]);
  expectLikeScalar(T.int8, [-(2n ** 63n), 2n ** 63n - 1n, ...sample(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n))]);
});

test('coded text', () => {
  const entries = vectorOf(['', 'é', 'long'.repeat(100)], T.text);
  const coded = dictionaryVector(Int32Array.of(2, 0, 1, 2, 1), entries, Uint8Array.of(0, 0, 0, 1, 0));
  expect(cellsOf(frameRows([textSource(coded, T.text, DEFAULT_FORMAT)], coded.length))).toEqual(
    valuesOf(coded, T.text),
  );
});

test('timestamps', () => {
  const times = sample(fc.bigInt(-62_000_000_000_000_000n, 253_000_000_000_000_000n));
  expectLikeScalar(T.timestamp, times);
  const recent = times
    .slice(0, 2000)
    .map((time, at) => (time % 4_000_000_000n) * 1_000_000n + BigInt(at % 3) * 120_000n)
    .sort();
  for (const zone of ['UTC', 'Asia/Kathmandu', 'America/St_Johns']) expectLikeScalar(T.timestamptz, recent, zone);
});

test.each([
  ['FAR-99:59', '1970-01-05 03:59:00+99:59'],
  ['FAR-100', '1970-01-05 04:00:00+100'],
  ['FAR+150:30', '1969-12-25 17:30:00-150:30'],
])('the offset of the zone %s', (timeZone, expected) => {
  const batch = { length: 1, columns: [vectorOf([0n], T.timestamptz)] };
  expect(cellsOf(encodeDataRows(batch, [T.timestamptz], [], { ...DEFAULT_FORMAT, timeZone }))).toEqual([expected]);
});

test('a selection of narrow and other columns is framed as its gathered rows are', () => {
  const length = 300;
  const cells = (arbitrary, hasNulls) =>
    fc.array(hasNulls ? fc.option(arbitrary) : arbitrary, { minLength: length, maxLength: length });
  const narrow = fc
    .tuple(
      fc.constantFrom(T.int4, T.float4, T.float8),
      fc.oneof(fc.nat(900), fc.constantFrom(0, -3, 1792, 1793, 999_900, -(2 ** 24))),
      fc.oneof({ arbitrary: cells(fc.nat(255), false), weight: 5 }, cells(fc.nat(255), true)),
    )
    .map(([type, base, steps]) => {
      const values = steps.map((step) => (step === null ? null : base + step));
      return [type, narrowVector(vectorOf(values, type), base, Uint8Array.from(steps, Number))];
    });
  const plain = (type, arbitrary) => cells(arbitrary, true).map((values) => [type, vectorOf(values, type)]);
  const other = fc.oneof(
    plain(T.float8, fc.double()),
    plain(T.text, fc.string()),
    plain(T.bool, fc.boolean()),
    plain(T.timestamptz, fc.bigInt(0n, 10n ** 15n)),
    cells(fc.nat(1), false).map((codes) => [
      T.text,
      dictionaryVector(Int32Array.from(codes), vectorOf(['', 'long'.repeat(20)], T.text)),
    ]),
  );
  const columns = fc.array(fc.oneof({ arbitrary: narrow, weight: 5 }, other), {
    minLength: 1,
    maxLength: 12,
    size: 'max',
  });
  const picks = fc
    .constantFrom(3, 40, length)
    .chain((maxLength) => fc.subarray(range(0, length - 1), { minLength: 1, maxLength }));
  const format = { ...DEFAULT_FORMAT, timeZone: 'Europe/Paris' };
  fc.assert(
    fc.property(columns, picks, (typed, picked) => {
      const batch = { length, columns: typed.map(([, vector]) => vector) };
      const encode = (selection) =>
        encodeDataRows(
          selection,
          typed.map(([type]) => type),
          [],
          format,
        ).toString('latin1');
      const gathered = (rows) => encode(takeBatch(batch, Int32Array.from(rows)));
      expect(encode({ ...batch, rows: Int32Array.from(picked) })).toBe(gathered(picked));
      expect(encode(batch)).toBe(gathered(range(0, length - 1)));
    }),
    { seed: 1, numRuns: 80 },
  );
});
