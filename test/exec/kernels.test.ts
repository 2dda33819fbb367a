// The vectorised paths against the scalar bodies that they stand in for.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { holds } from '../../src/exec/expr/comparison.ts';
import { compileExpr } from '../../src/exec/expr/compile.ts';
import { compilePredicate } from '../../src/exec/expr/predicate.ts';
import { KeyTable } from '../../src/exec/hash/key-table.ts';
import { sortedRows } from '../../src/exec/sort/radix-sort.ts';
import { sortWordsOf } from '../../src/exec/sort/sort-words.ts';
import { bodyOf } from '../../src/functions/definition.ts';
import { functionByKey } from '../../src/functions/registry.ts';
import { findRuns, reduceRuns } from '../../src/runtime/kernels.ts';
import { comparatorOf } from '../../src/types/compare.ts';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';
import { T } from '../../src/types/sql-type.ts';
import { batchOf, valuesOf, vectorOf } from '../../src/types/vector.ts';

const scope = { functions: DEFAULT_FORMAT, parameters: [], failures: new Map() };
const check = (...args) => fc.assert(fc.property(...args), { seed: 1, numRuns: 300 });

const VALUES = {
  int4: fc.oneof(fc.integer({ min: -5, max: 5 }), fc.integer()),
  int8: fc.oneof(fc.bigInt(-5n, 5n), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)),
  float8: fc.oneof(fc.constantFrom(0, -0, 1, NaN, Infinity, -Infinity), fc.double()),
  text: fc.string({ unit: fc.constantFrom('a', 'b', 'é', 'ｚ', '🌧'), maxLength: 6 }),
};
const columnOf = (values) => fc.array(fc.option(values, { freq: 8 }), { maxLength: 90, size: 'max' });
const column = (id, type) => ({ kind: 'column', id, name: `c${id}`, type });
const constant = (value, type) => ({ kind: 'constant', type, value });

function outcome(compute) {
  try {
    return compute();
  } catch (error) {
    return error.code ?? error;
  }
}

function expectLikeBody(fn, args, columns, rows) {
  const definition = functionByKey(fn);
  const type = T[definition.returns];
  const body = bodyOf(definition, { argTypes: args.map((arg) => arg.type), returnType: type, context: DEFAULT_FORMAT });
  const evaluate = compileExpr({ kind: 'call', fn, type, args }, columns, scope);
  const scalar = (row) =>
    row.includes(null) ? null : body(...args.map((arg) => (arg.kind === 'column' ? row[arg.id] : arg.value)));
  const batch = batchOf(
    rows,
    columns.map((each) => each.type),
  );
  expect(outcome(() => valuesOf(evaluate(batch, null), type))).toEqual(outcome(() => rows.map(scalar)));
}

test.each(Object.keys(VALUES))('filters on %s', (name) => {
  const [type, compare] = [T[name], comparatorOf(T[name])];
  check(
    columnOf(VALUES[name]),
    VALUES[name],
    fc.constantFrom('<', '<=', '=', '<>', '>=', '>'),
    (values, bound, operator) => {
      const expr = { kind: 'compare', type: T.bool, operator, args: [column(0, type), constant(bound, type)] };
      const selected = compilePredicate(
        expr,
        [column(0, type)],
        scope,
      )({ length: values.length, columns: [vectorOf(values, type)] }, null);
      expect([...selected]).toEqual(
        values.flatMap((value, row) => (value !== null && holds(operator, compare(value, bound)) ? [row] : [])),
      );
    },
  );
});

test.each(['int4', 'int8', 'float8'])('arithmetic on %s', (name) => {
  const operators = name === 'float8' ? ['+', '-', '*', '/'] : ['+', '-', '*', '/', '%'];
  const columns = [column(0, T[name]), column(1, T[name])];
  const rows = fc.array(fc.tuple(fc.option(VALUES[name]), VALUES[name]), { maxLength: 4 });
  check(rows, fc.constantFrom(...operators), (pairs, operator) =>
    expectLikeBody(`${operator}(${name},${name})`, columns, columns, pairs),
  );
});

test('time buckets', () => {
  const times = fc.oneof({ weight: 200, arbitrary: fc.bigInt(-(2n ** 52n), 2n ** 52n) }, fc.constant(2n ** 63n - 1n));
  const time = column(0, T.timestamptz);
  check(columnOf(times), fc.bigInt(1n, 2n ** 50n), fc.bigInt(-(2n ** 52n), 2n ** 52n), (values, micros, origin) => {
    const args = [constant({ months: 0, days: 0, micros }, T.interval), time, constant(origin, T.timestamptz)];
    expectLikeBody(
      'date_bin(interval,timestamptz,timestamptz)',
      args,
      [time],
      values.map((value) => [value]),
    );
  });
});

test('finding runs', () => {
  check(
    fc.array(fc.tuple(fc.integer({ min: 0, max: 2 }), fc.integer({ min: 1, max: 40 })), { minLength: 1 }),
    (runs) => {
      const keys = runs.flatMap(([key, length]) => Array(length).fill(key));
      const heads = keys.flatMap((key, row) => (key === keys[row - 1] ? [] : [row]));
      for (const values of [
        Uint8Array.from(keys),
        Int32Array.from(keys, (key) => key << 24),
        Float64Array.from(keys),
      ]) {
        expect([...findRuns([values], keys.length, keys.length)]).toEqual(heads);
      }
      expect(findRuns([Int32Array.from(keys)], keys.length, heads.length - 1)).toBeUndefined();
    },
  );
});

test('reducing runs', () => {
  const oracles = {
    sum: (all) => all.reduce((sum, value) => sum + value, -0),
    min: (all) => Math.min(...all),
    max: (all) => Math.max(...all),
  };
  check(
    fc.array(columnOf(fc.integer()), { minLength: 1 }),
    fc.constantFrom('sum', 'min', 'max'),
    fc.nat(300),
    (runs, reduction, gap) => {
      const [cells, bounds] = [[], []];
      for (const run of runs) bounds.push(cells.push(...Array(gap).fill(1e99)), cells.push(...run));
      const { values, nulls } = vectorOf(cells, T.float8);
      const { results, counts } = reduceRuns(reduction, values, nulls, Int32Array.from(bounds));
      const present = runs.map((run) => run.filter((value) => value !== null));
      expect([...results.subarray(0, runs.length)]).toEqual(present.map(oracles[reduction]));
      expect([...counts.subarray(0, runs.length)]).toEqual(present.map((run) => run.length));
    },
  );
});

test.each(Object.keys(VALUES))('sorting and hashing %s', (name) => {
  const [type, compare] = [T[name], comparatorOf(T[name])];
  check(columnOf(VALUES[name]), fc.boolean(), fc.boolean(), (values, descending, nullsFirst) => {
    const vector = vectorOf(values, type);
    const order = (a, b) =>
      a === null || b === null
        ? (Number(a === null) - Number(b === null)) * (nullsFirst ? -1 : 1)
        : compare(a, b) * (descending ? -1 : 1);
    const sorted = sortedRows(sortWordsOf([{ vector, type, descending, nullsFirst }]), values.length);
    expect([...sorted]).toEqual([...values.keys()].sort((a, b) => order(values[a], values[b])));

    const ids = [...new KeyTable([type]).insert([vector], values.length)];
    expect(ids.map((id) => ids.indexOf(id))).toEqual(
      values.map((value) => values.findIndex((other) => order(value, other) === 0)),
    );
  });
});
