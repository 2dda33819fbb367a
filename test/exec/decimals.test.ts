// Flat numerics against the arbitrary-precision code that they stand in for.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileExpr } from '../../src/exec/expr/compile.ts';
import { compilePredicate } from '../../src/exec/expr/predicate.ts';
import { KeyTable } from '../../src/exec/hash/key-table.ts';
import { castBody } from '../../src/functions/casts.ts';
import { bodyOf } from '../../src/functions/definition.ts';
import { functionByKey } from '../../src/functions/registry.ts';
import { holds } from '../../src/planner/operators.ts';
import { compareDecimals } from '../../src/types/compare.ts';
import { formatDecimal, parseDecimal } from '../../src/types/decimal.ts';
import { DecimalBuilder } from '../../src/types/decimal-text.ts';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';
import { textParser } from '../../src/types/forms.ts';
import { withModifiers } from '../../src/types/modifiers.ts';
import { T } from '../../src/types/sql-type.ts';
import { concatVectors } from '../../src/types/vector-ops.ts';
import { batchOf, boxedVector, valuesOf, vectorOf } from '../../src/types/vector.ts';
import { NUMERIC_COLUMNS, NUMERICS } from '../support/columns.ts';

const scope = { functions: DEFAULT_FORMAT, parameters: [], failures: new Map() };
const check = (...args) => fc.assert(fc.property(...args), { seed: 1, numRuns: 200 });

const column = (id, type = T.numeric) => ({ kind: 'column', id, name: `c${id}`, type });
const constant = (value, type = T.numeric) => ({ kind: 'constant', type, value });
const call = (name, ...args) => ({
  kind: 'call',
  fn: `${name}(${args.map(({ type }) => type.name)})`,
  type: T.numeric,
  args,
});
const cast = (arg, type) => ({ kind: 'cast', type, explicit: true, args: [arg] });
const [a, b, float] = [column(0), column(1), column(0, T.float8)];
const MONEY = withModifiers(T.numeric, [9, 2]);

function scalarValue(expr, row) {
  if (expr.kind === 'column' || expr.kind === 'constant') return expr.kind === 'column' ? row[expr.id] : expr.value;
  const args = expr.args.map((arg) => scalarValue(arg, row));
  if (args.includes(null)) return null;
  if (expr.kind === 'compare') return holds(expr.operator, compareDecimals(...args));
  if (expr.kind === 'cast') return castBody(expr.args[0].type, expr.type, true, DEFAULT_FORMAT)(...args);
  return bodyOf(functionByKey(expr.fn), {})(...args);
}

function outcome(compute) {
  try {
    return compute();
  } catch (error) {
    if (!error.code) throw error;
    return 'an error';
  }
}

/** Returns the kind of the result's vector. */
function expectLikeScalar(expr, columns, rows) {
  const types = columns.map(({ type }) => type);
  const vector = outcome(() => compileExpr(expr, columns, scope)(batchOf(rows, types), null));
  expect(vector.kind ? valuesOf(vector, expr.type) : vector).toEqual(
    outcome(() => rows.map((row) => scalarValue(expr, row))),
  );
  return vector.kind;
}

const pairs = fc.tuple(NUMERIC_COLUMNS, NUMERIC_COLUMNS).map(([x, y]) => x.map((value, at) => [value, y[at] ?? null]));
const places = fc.integer({ min: -2, max: 7 }).map((count) => constant(count, T.int4));

test.each(['+', '-', '*', '%'])('a %s b', (name) => {
  check(pairs, NUMERICS, (rows, value) => {
    for (const expr of [call(name, a, b), call(name, a, constant(value)), call(name, constant(value), b)])
      expectLikeScalar(expr, [a, b], rows);
  });
});

test.each(['floor', 'ceil', 'round', 'trunc', 'abs', '-'])('%s of a value and of a quotient', (name) => {
  check(pairs, NUMERICS, places, (rows, value, kept) => {
    const nonZero = rows.filter(([, divisor]) => divisor?.digits !== 0n);
    for (const arg of [a, call('/', a, b), call('/', a, constant(value))]) {
      expectLikeScalar(call(name, arg), [a, b], nonZero);
      if (name === 'round' || name === 'trunc') expectLikeScalar(call(name, arg, kept), [a, b], rows);
    }
  });
});

test('a rounded quotient of times is computed without a scalar division', () => {
  const { body } = functionByKey('/(numeric,numeric)');
  let divisions = 0;
  functionByKey('/(numeric,numeric)').body = (...args) => (divisions++, body(...args));
  const epochs = vectorOf(['1700000099.999999', '1700000100.000000'].map(parseDecimal), T.numeric);
  const bucket = call('floor', call('/', a, constant(parseDecimal('300'))));
  const result = compileExpr(bucket, [a], scope)({ length: 2, columns: [epochs] }, null);
  functionByKey('/(numeric,numeric)').body = body;
  expect([divisions, ...valuesOf(result, T.numeric).map(formatDecimal)]).toEqual([0, '5666666', '5666667']);
});

test('casts from numeric', () => {
  check(pairs, (rows) => {
    for (const type of [T.int2, T.int4, T.int8, T.float8, T.text, MONEY, withModifiers(T.numeric, [4, -1])])
      for (const arg of [a, call('/', a, b), call('*', a, b)]) expectLikeScalar(cast(arg, type), [a, b], rows);
  });
});

test('casts to numeric', () => {
  const readings = fc.tuple(fc.integer(), fc.nat(5)).map(([digits, scale]) => digits / 10 ** scale);
  const nearHalves = fc
    .tuple(fc.nat(9999), fc.integer({ min: -9, max: 9 }))
    .map(([n, off]) => (n + 0.5) / 100 + off * 1e-15);
  const floats = [readings, nearHalves, fc.double({ min: -1e6, max: 1e6 }), fc.double()];
  const columnOf = (values) => fc.array(fc.tuple(fc.option(values)), { maxLength: 40 });
  check(fc.oneof(...floats.map(columnOf)), places, (rows, kept) => {
    for (const expr of [cast(float, T.numeric), cast(float, MONEY), call('round', cast(float, T.numeric), kept)])
      expectLikeScalar(expr, [float], rows);
  });
  const long = column(0, T.int8);
  check(fc.oneof(columnOf(fc.integer().map(BigInt)), columnOf(fc.bigInt(-(2n ** 54n), 2n ** 54n))), (rows) => {
    for (const type of [T.numeric, MONEY]) expectLikeScalar(cast(long, type), [long], rows);
  });
});

test('comparisons and filters', () => {
  check(pairs, NUMERICS, fc.constantFrom('<', '<=', '=', '<>', '>=', '>'), (rows, value, operator) => {
    for (const right of [b, constant(value), constant(rows[0]?.[0] ?? null)]) {
      const expr = { kind: 'compare', type: T.bool, operator, args: [a, right] };
      expectLikeScalar(expr, [a, b], rows);
      const selected = compilePredicate(expr, [a, b], scope)(batchOf(rows, [T.numeric, T.numeric]), null);
      expect([...selected]).toEqual(rows.flatMap((row, at) => (scalarValue(expr, row) ? [at] : [])));
    }
  });
});

test('a key has one id whatever the scale and the form of its vector', () => {
  check(NUMERIC_COLUMNS, NUMERIC_COLUMNS, fc.nat(9), (first, second, zeros) => {
    const padded = first.map(
      (value) => value && { ...value, digits: value.digits * 10n ** BigInt(zeros), scale: value.scale + zeros },
    );
    const vectors = [first, second, padded].map((values) => vectorOf(values, T.numeric)).concat(boxedVector(first));
    const table = new KeyTable([T.numeric]);
    const ids = vectors.flatMap((vector) => [...table.insert([vector], vector.length)]);
    const all = [first, second, padded, first].flat();
    const same = (x, y) => (x && y ? compareDecimals(x, y) === 0 : x === y);
    expect(ids.map((id) => ids.indexOf(id))).toEqual(all.map((x) => all.findIndex((y) => same(x, y))));
    expect(valuesOf(concatVectors(vectors), T.numeric)).toEqual(all);
  });
});

test('text is read as the type reads it', () => {
  const odd = fc.constantFrom('-0.0', '.5', '5.', '-', '', '1e3', ' 1', '1.2.3', '007.10', 'NaN');
  const texts = fc.array(fc.oneof(NUMERICS.map(formatDecimal), odd), { maxLength: 12 });
  check(texts, fc.constantFrom(T.numeric, MONEY, withModifiers(T.numeric, [2, 4])), (all, type) => {
    const parse = textParser(type, DEFAULT_FORMAT);
    const builder = new DecimalBuilder(type, all.length);
    const built = outcome(() => {
      all.forEach(
        (text, row) => builder.setText(row, Buffer.from(text), 0, text.length) || builder.set(row, parse(text)),
      );
      return valuesOf(builder.finish(null), type);
    });
    expect(built).toEqual(outcome(() => all.map(parse)));
  });
});

test('ordinary prices stay flat', () => {
  const rows = ['19.99', '5', '0.125'].map((text) => [parseDecimal(text)]);
  expect(expectLikeScalar(call('*', call('-', a, a), a), [a], rows)).toBe('decimal');
});
