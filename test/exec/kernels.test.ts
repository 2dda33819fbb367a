// The vectorised paths against the scalar bodies that they stand in for.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileExpr } from '../../src/exec/expr/compile.ts';
import { compilePredicate } from '../../src/exec/expr/predicate.ts';
import { KeyTable } from '../../src/exec/hash/key-table.ts';
import { split } from '../../src/exec/partition/split.ts';
import { sortedRows, sortWordsOf } from '../../src/exec/sort/sort-words.ts';
import { bodyOf } from '../../src/functions/definition.ts';
import { functionByKey } from '../../src/functions/registry.ts';
import { holds } from '../../src/planner/operators.ts';
import { findRuns, sumWords } from '../../src/runtime/kernels.ts';
import { reduceRuns } from '../../src/runtime/run-kernels.ts';
import { startTask } from '../../src/runtime/task-memory.ts';
import { comparatorOf } from '../../src/types/compare.ts';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';
import { T } from '../../src/types/sql-type.ts';
import { batchOf, dictionaryVector, valuesOf, vectorOf } from '../../src/types/vector.ts';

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
      const { results, counts } = reduceRuns(reduction, [
        { vector: vectorOf(cells, T.float8), bounds: Int32Array.from(bounds) },
      ]);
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

const stringOf = (maxLength, ...units) => fc.string({ unit: fc.constantFrom(...units), maxLength, size: 'max' });
const longTexts = columnOf(stringOf(40, 'a', 'a', 'a', 'B', 'b', 'é', '🌧')).map((values) =>
  values.map((value) => [value]),
);
const text = column(0, T.text);

test.each(['~~', '!~~', '~~*', '~', '!~'])('%s on text', (operator) => {
  const wild = operator.includes('~~') ? ['%', '%', '_'] : ['.*', 'b?', '(a|é)', '$'];
  check(longTexts, stringOf(6, 'a', 'aa', 'b', 'é', ...wild), (rows, pattern) =>
    expectLikeBody(`${operator}(text,text)`, [text, constant(pattern, T.text)], [text], rows),
  );
});

test.each(['length', 'octet_length', 'upper'])('%s of text', (name) => {
  check(longTexts, (rows) => expectLikeBody(`${name}(text)`, [text], [text], rows));
  expectLikeBody(
    `${name}(text)`,
    [text],
    [text],
    [['é'.repeat(100_000)], ['a'.repeat(100_000)], ['é'.repeat(200_000)]],
  );
});

test('fields and shifts of times', () => {
  const time = column(0, T.timestamptz);
  const times = fc.oneof({ weight: 200, arbitrary: fc.bigInt(-(2n ** 38n), 2n ** 38n) }, fc.constant(2n ** 63n - 1n));
  const units = fc.constantFrom('minute', 'hour', 'dow', 'month', 'second');
  check(columnOf(times), units, fc.integer({ min: -3, max: 3 }), fc.bigInt(), (values, unit, days, micros) => {
    const rows = values.map((value) => [value]);
    expectLikeBody('extract(text,timestamptz)', [constant(unit, T.text), time], [time], rows);
    const interval = constant({ months: 0, days, micros: BigInt.asIntN(58, micros) }, T.interval);
    expectLikeBody('-(timestamptz,interval)', [time, interval], [time], rows);
  });
});

test.each(['int4', 'int8'])('sums of %s', (name) => {
  check(fc.array(VALUES[name], { maxLength: 90, size: 'max' }), (values) => {
    const { low, high } = sumWords(vectorOf(values, T[name]).values);
    expect(BigInt(low) + (BigInt(high) << 32n)).toBe(values.reduce((sum, value) => sum + BigInt(value), 0n));
  });
});

test('dense keys get the ids that hashing gives them', () => {
  const dictionary = vectorOf(['a', 'b', 'a', ''], T.text);
  const row = fc.tuple(fc.nat(3), fc.option(fc.bigInt(-4n, 4n)), fc.option(fc.boolean()));
  const batch = fc.tuple(fc.array(row, { minLength: 100, maxLength: 200 }), fc.boolean(), fc.bigInt(0n, 9n));
  fc.assert(
    fc.property(fc.array(batch, { maxLength: 5 }), (batches) => {
      const [table, ids] = [new KeyTable([T.text, T.int8, T.bool]), new Map()];
      for (const [drawn, inserts, shift] of batches) {
        const rows = drawn.map(([code, number, flag]) => [code, number === null ? null : number + shift, flag]);
        const [codes, ...rest] = batchOf(rows, [T.int4, T.int8, T.bool]).columns;
        const found = table[inserts ? 'insert' : 'find'](
          [dictionaryVector(codes.values, dictionary), ...rest],
          rows.length,
        );
        const keys = rows.map(([code, number, flag]) => `${code === 2 ? 0 : code} ${number} ${flag}`);
        for (const key of inserts ? keys : []) if (!ids.has(key)) ids.set(key, ids.size);
        expect([...found]).toEqual(keys.map((key) => ids.get(key) ?? -1));
      }
    }),
    { seed: 1, numRuns: 40 },
  );
});

test.each(Object.keys(VALUES))('splitting keeps equal %s keys together and in order', (name) => {
  const type = T[name];
  const keyOf = (value) => (value === 0 ? 0 : value);
  check(columnOf(VALUES[name]), columnOf(VALUES[name]), (first, second) => {
    const rows = [...first, ...second].map((value, row) => [value, row]);
    const batches = [rows.slice(0, first.length), rows.slice(first.length)].map((part) =>
      batchOf(part, [type, T.int4]),
    );
    const { columns, starts } = split(batches, { types: [type], depth: 0, keysOf: (batch) => [batch.columns[0]] });
    const numbers = [...columns[1].values];
    expect(valuesOf(columns[0], type)).toEqual(numbers.map((row) => rows[row][0]));
    const parts = Array.from(starts.subarray(1), (end, at) => numbers.slice(starts[at], end));
    const expected = parts.map((part) => {
      const keys = new Set(part.map((row) => keyOf(rows[row][0])));
      return rows.filter(([value]) => keys.has(keyOf(value))).map(([, row]) => row);
    });
    expect([parts, numbers.length]).toEqual([expected, rows.length]);
  });
});

test('tables in the memory of the kernels number keys as a Map does, also when they outgrow it', () => {
  const types = [T.text, T.int8, T.text];
  const row = fc.tuple(fc.option(stringOf(40, 'a')), fc.option(VALUES.int8), VALUES.text);
  const batches = fc.array(fc.tuple(fc.array(row, { maxLength: 200, size: 'max' }), fc.boolean()));
  const agrees = fc.property(batches, fc.nat(20), (all, outgrowsAt) => {
    startTask();
    const [table, ids] = [new KeyTable(types), new Map()];
    for (const [at, [rows, inserts]] of [...all, ...all].entries()) {
      if (at === outgrowsAt) table.reserve(2 ** 21);
      const found = table[inserts ? 'insert' : 'find'](batchOf(rows, types).columns, rows.length);
      const keys = rows.map((values) => values.map(String).join());
      for (const key of inserts ? keys : []) if (!ids.has(key)) ids.set(key, ids.size);
      expect([...found]).toEqual(keys.map((key) => ids.get(key) ?? -1));
    }
  });
  fc.assert(agrees, { seed: 1, numRuns: 25 });
});
