// The kernels that take only large batches, against scalar code.
import { expect, test } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { CountAccumulator } from '../../src/exec/aggregate/count.ts';
import { FloatAccumulator } from '../../src/exec/aggregate/floats.ts';
import { IntegerExtremeAccumulator, IntegerSumAccumulator } from '../../src/exec/aggregate/integers.ts';
import { positionsOf } from '../../src/exec/expr/evaluator.ts';
import { firstRows, KeyTable } from '../../src/exec/hash/key-table.ts';
import { compareRows, sortedRows } from '../../src/exec/sort/sort-words.ts';
import { selectRange } from '../../src/runtime/kernels.ts';
import { gatherVector } from '../../src/runtime/row-kernels.ts';
import { startTask } from '../../src/runtime/task-memory.ts';
import { T } from '../../src/types/sql-type.ts';
import { sliceVector } from '../../src/types/vector-ops.ts';
import { dictionaryVector, valuesOf, vectorOf } from '../../src/types/vector.ts';

const random = seeded(1);
const listOf = (length, draw) => Array.from({ length }, (_, at) => draw(at));
const someLength = () => 256 + random.below(400);

const ORDINARY = {
  bool: () => random.below(2) === 0,
  int4: () => random.below(40) - 20,
  int8: () => BigInt(random.below(40) - 20),
  float8: () => random.below(400) / 10 - 20,
  text: () => 'ab'.repeat(random.below(20)) + random.below(9),
};
const EXTREME = {
  bool: [true],
  int4: [-(2 ** 31), 2 ** 31 - 1],
  int8: [-(2n ** 63n), 2n ** 63n - 1n, 2n ** 32n, -(2n ** 31n) - 1n],
  float8: [-0, NaN, Infinity, -Infinity, 1.7e308],
  text: [''],
};

/** With or without NULLs, and with or without extreme values. */
function columnOf(name, length) {
  const [nulls, extremes] = [random.pick([0, 0.2]), random.pick([0, 0, 0.05])];
  return listOf(length, () =>
    random.next() < nulls ? null : random.next() < extremes ? random.pick(EXTREME[name]) : ORDINARY[name](),
  );
}

test.each(Object.keys(ORDINARY))('gathering %s', (name) => {
  for (let round = 0; round < 20; round++) {
    const values = columnOf(name, 100);
    const rows = listOf(someLength(), () => random.below(100));
    const gathered = gatherVector(vectorOf(values, T[name]), Int32Array.from(rows));
    expect(valuesOf(gathered, T[name])).toEqual(rows.map((row) => values[row]));
  }
});

test.each(['int4', 'int8', 'float8'])('selecting long stretches of %s', (name) => {
  const convert = name === 'int8' ? BigInt : Number;
  for (let round = 0; round < 20; round++) {
    const values = listOf(someLength(), (row) => convert(row >> 7));
    const range = { low: convert(1), high: convert(random.below(5)), outside: round % 2 === 0 };
    const passes = (row) => (values[row] >= range.low && values[row] <= range.high) !== range.outside;
    expect([...selectRange(vectorOf(values, T[name]).values, range)]).toEqual([...values.keys()].filter(passes));
  }
});

test('the positions of flags', () => {
  for (let round = 0; round < 50; round++) {
    const flags = columnOf('bool', someLength());
    const { values, nulls } = vectorOf(flags, T.bool);
    const wanted = round % 2;
    expect([...positionsOf(values, wanted, nulls)]).toEqual([...flags.keys()].filter((row) => flags[row] === !!wanted));
  }
});

test.each([
  ['count', 'int4', T.int8, () => new CountAccumulator()],
  ['avg', 'float8', T.float8, () => new FloatAccumulator('avg')],
  ['sum', 'float8', T.float8, () => new FloatAccumulator('sum')],
  ...['int4', 'int8'].flatMap((name) => [
    ['sum', name, T.numeric, () => new IntegerSumAccumulator('sum', T.numeric)],
    ['avg', name, T.numeric, () => new IntegerSumAccumulator('avg', T.numeric)],
    ['min', name, T[name], () => new IntegerExtremeAccumulator('min', T[name])],
    ['max', name, T[name], () => new IntegerExtremeAccumulator('max', T[name])],
  ]),
])('%s of %s by groups is the same in large batches as in small', (_, name, type, start) => {
  for (let round = 0; round < 20; round++) {
    const batches = listOf(3, () => {
      const [length, first] = [someLength(), random.below(100)];
      const groups = Int32Array.from({ length }, () => first + random.below(100));
      return { groups, vector: vectorOf(columnOf(name, length), T[name]) };
    });
    const inSteps = (step) => {
      const accumulator = start();
      accumulator.reserve(200);
      try {
        for (const { groups, vector } of batches) {
          for (let from = 0; from < groups.length; from += step) {
            const to = Math.min(from + step, groups.length);
            accumulator.add([sliceVector(vector, from, to)], { groups: groups.subarray(from, to), bounds: null });
          }
        }
      } catch (error) {
        return error.code ?? expect.unreachable(error.message);
      }
      return valuesOf(accumulator.finish(200), type);
    };
    expect(inSteps(Infinity)).toEqual(inSteps(50));
  }
});

test('keys of any shape are numbered as a Map does', () => {
  const spell = (value) => (value === 0 ? '0' : String(value));
  for (let round = 0; round < 80; round++) {
    // The first rounds run as on the main thread, with no memory lent.
    if (round >= 30) startTask();
    const names = listOf(1 + random.below(4), () => random.pick(Object.keys(ORDINARY)));
    const [table, ids] = [new KeyTable(names.map((name) => T[name])), new Map()];
    let dictionary;
    for (let batch = 0; batch < 6; batch++) {
      if (batch % 3 === 0) dictionary = vectorOf(listOf(30, ORDINARY.text), T.text);
      const [length, inserts, before] = [someLength(), random.below(4) > 0, ids.size];
      const columns = names.map((name) => {
        const vector = vectorOf(columnOf(name, length), T[name]);
        if (name !== 'text' || random.below(4) === 0) return vector;
        return dictionaryVector(
          Int32Array.from({ length }, () => random.below(30)),
          dictionary,
          vector.nulls,
        );
      });
      const values = columns.map((column, at) => valuesOf(column, T[names[at]]));
      const keys = listOf(length, (row) => values.map((column) => spell(column[row])).join());
      for (const key of inserts ? keys : []) if (!ids.has(key)) ids.set(key, ids.size);
      const found = table[inserts ? 'insert' : 'find'](columns, length);
      expect([...found]).toEqual(keys.map((key) => ids.get(key) ?? -1));
      expect([...firstRows(found, before, table.size)]).toEqual(
        listOf(ids.size - before, (at) => found.indexOf(before + at)),
      );
    }
  }
});

test('sorting by several words is stable', () => {
  const draws = [
    () => random.below(2 ** 32),
    () => random.below(3) << 30,
    () => random.below(5) - 2,
    () => Math.floor(2 ** (32 * random.next())),
    (row) => row >> 3,
    () => 7,
  ];
  for (let round = 0; round < 60; round++) {
    const length = random.below(3000);
    const words = listOf(1 + random.below(4), () => Int32Array.from(listOf(length, random.pick(draws))));
    const expected = [...Array(length).keys()].sort((a, b) => compareRows(words, a, b));
    expect(sortedRows(words, length)).toEqual(Int32Array.from(expected));
  }
});
