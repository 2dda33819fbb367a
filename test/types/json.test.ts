import fc from 'fast-check';
import { expect, test } from 'vitest';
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
