import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { SqlError } from '../../src/types/errors.ts';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';
import { binaryFormatter, binaryParser, textFormatter, textParser } from '../../src/types/forms.ts';
import { parseJsonb } from '../../src/types/json/jsonb.ts';
import { formatType, withModifiers } from '../../src/types/modifiers.ts';
import { arrayOf, recordOf, T } from '../../src/types/sql-type.ts';
import { sqlArray } from '../../src/types/value.ts';

const runs = { seed: 1, numRuns: 300 };

const text = fc.oneof(
  fc.string({ unit: 'binary' }).filter((value) => !value.includes('\0')),
  fc.string({ unit: fc.constantFrom('"', '\\', ',', '{', '}', '(', ')', ' ', '\n', 'NULL') }),
);
const decimal = fc.record({ digits: fc.bigInt(), scale: fc.nat(90) }, { noNullPrototype: true });
const micros = fc.bigInt(-(10n ** 17n), 10n ** 18n);
const grid = fc.array(fc.integer({ min: 1, max: 3 }), { minLength: 1, maxLength: 3 }).chain((lengths) => {
  const exactly = (item, length) => fc.array(item, { minLength: length, maxLength: length });
  const items = exactly(
    fc.option(text),
    lengths.reduce((a, b) => a * b),
  );
  return fc.record({
    items,
    lengths: fc.constant(lengths),
    lowerBounds: exactly(fc.integer({ min: -2, max: 2 }), lengths.length),
  });
});
const pair = recordOf([
  { name: 'a', type: T.text },
  { name: 'b', type: arrayOf(T.text) },
]);

const SAMPLES = [
  [T.bool, fc.boolean()],
  [T.int2, fc.integer({ min: -32768, max: 32767 })],
  [T.int4, fc.integer()],
  [T.int8, fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)],
  [T.oid, fc.nat(2 ** 32 - 1)],
  [T.float4, fc.float()],
  [T.float8, fc.double()],
  [T.numeric, decimal],
  [T.text, text],
  [T.bytea, fc.uint8Array()],
  [T.uuid, fc.uuid()],
  [T.json, fc.json()],
  [T.jsonb, fc.json().map(parseJsonb)],
  [T.date, fc.integer({ min: -2_000_000, max: 2_000_000 })],
  [T.time, fc.bigInt(0n, 86_400_000_000n)],
  [T.timestamp, micros],
  [T.timestamptz, micros],
  [T.interval, fc.record({ months: fc.integer(), days: fc.integer(), micros })],
  [T.oidvector, fc.array(fc.nat()).map((items) => sqlArray(items, 0))],
  [arrayOf(T.text), grid],
  [arrayOf(pair), fc.array(fc.tuple(fc.option(text), fc.option(grid))).map((items) => sqlArray(items))],
];

/** Anything but an error meant for the client is passed on. */
function codeOf(attempt) {
  try {
    attempt();
    return 'accepted';
  } catch (error) {
    if (error instanceof SqlError) return error.code;
    throw error;
  }
}

describe.each(SAMPLES.map(([type, values]) => [formatType(type), type, values]))('%s', (_, type, values) => {
  const parse = textParser(type, DEFAULT_FORMAT);
  const format = textFormatter(type, DEFAULT_FORMAT);
  const read = binaryParser(type, DEFAULT_FORMAT);
  const write = (value) => Buffer.from(binaryFormatter(type, DEFAULT_FORMAT)(value));

  test('reads back both of its forms', () => {
    const roundTrip = (value) => {
      expect(parse(format(value))).toEqual(value);
      expect(read(write(value))).toEqual(value);
    };
    fc.assert(fc.property(values, roundTrip), runs);
  });

  test('accepts a damaged form, or refuses it with a data error', () => {
    const damage = (value, at, cut, byte) => {
      const splice = (bytes) => Buffer.from([...bytes].toSpliced(at % (bytes.length + 1), cut, byte));
      expect(codeOf(() => format(parse(splice(Buffer.from(format(value))).toString())))).toMatch(/^(accepted|22|54)/);
      expect(codeOf(() => format(read(splice(write(value)))))).toMatch(/^(accepted|22|54|42804|08P01)/);
    };
    fc.assert(fc.property(values, fc.nat(), fc.nat(2), fc.nat(255), damage), runs);
  });
});

test.each([
  [T.text, '61ff', '22021'],
  [T.text, '6100', '22021'],
  [T.text, 'eda080', '22021'],
  [T.int4, '0000000001', '22P03'],
  [T.int4, '0001', '08P01'],
  [T.numeric, '00010000000000002710', '22P03'],
  [T.jsonb, '0231', '22P03'],
  [arrayOf(T.int4), '000000000000000000000019', '42804'],
  [arrayOf(T.int4), '0000000100000000000000177fffffff00000001', '54000'],
  [withModifiers(T.varchar, [1]), '6162', '22001'],
])('refuses bad binary input %#', (type, hex, code) => {
  expect(codeOf(() => binaryParser(type, DEFAULT_FORMAT)(Buffer.from(hex, 'hex')))).toBe(code);
});

test.each([
  [T.numeric, '-12345.678', '0003000140000003000109291a7c'],
  [T.timestamp, '2000-01-01 00:00:01', '00000000000f4240'],
  [T.date, '1999-12-31', 'ffffffff'],
  [arrayOf(T.int2), '[0:1]={7,NULL}', '0000000100000001000000150000000200000000000000020007ffffffff'],
])('writes the bytes that PostgreSQL does %#', (type, literal, hex) => {
  const bytes = binaryFormatter(type, DEFAULT_FORMAT)(textParser(type, DEFAULT_FORMAT)(literal));
  expect(Buffer.from(bytes).toString('hex')).toBe(hex);
});

test.each([
  [arrayOf(T.varchar), [3], 'character varying(3)[]'],
  [T.numeric, [5, -2], 'numeric(5,-2)'],
  [T.timestamptz, [9], 'timestamp(6) with time zone'],
  [T.interval, [0x1c08, 2], 'interval day to second(2)'],
  [T.bpchar, [], 'bpchar'],
])('spells a modifier %#', (type, args, spelling) => {
  expect(formatType(withModifiers(type, args))).toBe(spelling);
});
