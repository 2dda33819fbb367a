import fc from 'fast-check';
import { expect, test } from 'vitest';
import { quickJsonb } from '../../src/formats/copy/quick-jsonb.ts';
import { ByteWriter } from '../../src/types/byte-writer.ts';
import { parseJsonb } from '../../src/types/json/jsonb.ts';
import { compareJsonb, jsonbKey } from '../../src/types/json/order.ts';
import { MAX_JSON_DEPTH } from '../../src/types/json/parse.ts';
import { elementAt, jsonbField, jsonField } from '../../src/types/json/scan.ts';

const check = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: 300 });
const value = fc.json().map((text) => JSON.parse(text));
const jsonbOf = (data) => parseJsonb(JSON.stringify(data));

test('the canonical text keeps the meaning and ignores the layout', () => {
  check(value, (data) => {
    expect(JSON.parse(jsonbOf(data))).toEqual(data);
    expect(parseJsonb(JSON.stringify(data, null, '\t'))).toBe(jsonbOf(data));
  });
});

test('scanning finds each field and element', () => {
  check(fc.dictionary(fc.string(), value), (object) => {
    const values = Object.values(object);
    Object.entries(object).forEach(([key, data], index) => {
      expect(jsonbField(jsonbOf(object), JSON.stringify(key))).toBe(jsonbOf(data));
      expect(JSON.parse(jsonField(JSON.stringify(object, null, 1), key))).toEqual(data);
      expect(JSON.parse(elementAt(JSON.stringify(values, null, 1), index))).toEqual(data);
    });
    expect(elementAt(jsonbOf(values), values.length)).toBeUndefined();
  });
});

test('keys are equal exactly when values compare as equal', () => {
  const scalar = fc.constantFrom('1', '1.0', '1.50', '1.5', '10', '"1.0"', '"1"', 'null');
  const jsonb = fc.oneof(
    scalar,
    scalar.map((item) => `[${item}]`),
    scalar.map((item) => `{"a.0": ${item}}`),
  );
  check(jsonb, jsonb, (a, b) => {
    expect(jsonbKey(a) === jsonbKey(b)).toBe(compareJsonb(a, b) === 0);
    expect(Math.sign(compareJsonb(a, b)) + Math.sign(compareJsonb(b, a))).toBe(0);
  });
});

test('nesting is accepted up to the limit, and refused past it', () => {
  const nested = (depth, core) => '{"a": '.repeat(depth) + core + '}'.repeat(depth);
  expect(compareJsonb(parseJsonb(nested(MAX_JSON_DEPTH, '1')), nested(MAX_JSON_DEPTH, '2'))).toBeLessThan(0);
  expect(() => parseJsonb(nested(MAX_JSON_DEPTH + 1, '1'))).toThrow(expect.objectContaining({ code: '54001' }));
});

test('rewriting bytes gives what the parser does, or declines', () => {
  const scalar = fc.constantFrom(
    '0',
    '-0',
    '-0.0',
    '-0.10',
    '12.50',
    '1e2',
    'true',
    'false',
    'null',
    '"é"',
    '"a\\n"',
    '"\\/"',
  );
  const key = fc.constantFrom('"a"', '"b"', '"ab"', '"é"', '""', '"z"', '"\\u0061"');
  const list = (items, [open, close]) =>
    fc
      .tuple(fc.array(items, { maxLength: 4 }), fc.constantFrom(',', ' ,\n'))
      .map(([all, comma]) => open + all.join(comma) + close);
  const { json } = fc.letrec((tie) => ({
    json: fc.oneof(
      { maxDepth: 3 },
      scalar,
      list(tie('json'), '[]'),
      list(
        fc.tuple(key, tie('json')).map((pair) => pair.join(':')),
        '{}',
      ),
    ),
  }));
  const damage = fc.option(fc.tuple(fc.nat(40), fc.constantFrom(...' "\\,:.-0e[]{}\x01x', '')), { freq: 2 });
  let accepted = 0;
  for (const [clean, change] of fc.sample(fc.tuple(json, damage), { seed: 1, numRuns: 5000 })) {
    const text = change ? clean.slice(0, change[0]) + change[1] + clean.slice(change[0] + 1) : clean;
    const [bytes, out] = [Buffer.from(`1${text}"1`), new ByteWriter()];
    const isTaken = quickJsonb(bytes, 1, bytes.length - 2, out);
    expect(out.finish().toString(), text).toBe(isTaken ? parseJsonb(text) : '');
    accepted += Number(isTaken);
  }
  expect(accepted).toBeGreaterThan(1000);
});
