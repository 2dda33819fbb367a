// Accumulators that hold their state in vectors, against the scalar reducers of the same aggregates.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DecimalSumAccumulator } from '../../src/exec/aggregate/decimals.ts';
import { MOMENTS_ACCUMULATORS } from '../../src/exec/aggregate/moments.ts';
import { PercentileAccumulator } from '../../src/exec/aggregate/percentiles.ts';
import { PickAccumulator } from '../../src/exec/aggregate/picks.ts';
import { functionByKey } from '../../src/functions/registry.ts';
import { compareNumbers } from '../../src/types/compare.ts';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';
import { arrayOf, T } from '../../src/types/sql-type.ts';
import { sqlArray } from '../../src/types/value.ts';
import { batchOf, constantVector, valuesOf } from '../../src/types/vector.ts';
import { NUMERIC_COLUMNS, TYPED_VALUES } from '../support/columns.ts';

const GROUPS = 4;
const check = (...args) => fc.assert(fc.property(...args), { seed: 1, numRuns: 150 });
const ALL_GROUPS = Int32Array.from({ length: GROUPS }, (_, group) => group);

/** Batches of rows, each with its group first. The later ones are added by a second accumulator and merged in. */
function batchesOf(rowLists) {
  const batch = fc.tuple(rowLists, fc.infiniteStream(fc.nat(GROUPS - 2)));
  const withGroups = batch.map(([rows, groups]) => rows.map((row) => [groups.next().value, ...row]));
  return fc.record({ batches: fc.array(withGroups, { maxLength: 5 }), split: fc.nat(5) });
}

function accumulated(make, types, returnType, { batches, split }, direct = []) {
  const [first, second] = [make(), make()];
  [first, second].forEach((accumulator) => accumulator.reserve(GROUPS));
  batches.forEach((rows, at) => {
    const [groups, ...args] = batchOf(rows, [T.int4, ...types]).columns;
    (at < split ? first : second).add(args, { groups: groups.values, bounds: null });
  });
  first.merge(second.state(GROUPS), ALL_GROUPS);
  return valuesOf(first.finish(GROUPS, direct), returnType);
}

function reduced(definition, site, { batches }, arrange = (rows) => rows, ...direct) {
  const reducer = definition.reducer(site);
  return Array.from(ALL_GROUPS, (group) => {
    const rows = batches.flat().filter((row) => row[0] === group && (definition.strict === false || row[1] !== null));
    const state = arrange(rows).reduce((before, [, ...args]) => reducer.add(before, ...args), reducer.start());
    return reducer.finish(state, ...direct);
  });
}

test.each(['sum', 'avg'])('%s of numerics', (name) => {
  const definition = functionByKey(`${name}(numeric)`);
  check(batchesOf(NUMERIC_COLUMNS.map((values) => values.map((value) => [value]))), (input) => {
    const results = accumulated(() => new DecimalSumAccumulator(name), [T.numeric], T.numeric, input);
    expect(results).toEqual(reduced(definition, {}, input));
  });
});

test('a sum of numerics stays exact when large batches take it past what a double holds', () => {
  const price = { digits: 999_999_999_999n, scale: 2 };
  const input = { batches: new Array(30).fill(new Array(1000).fill([0, price])), split: 20 };
  const [sum] = accumulated(() => new DecimalSumAccumulator('sum'), [T.numeric], T.numeric, input);
  expect(sum).toEqual({ digits: 30_000n * price.digits, scale: 2 });
});

test.each(['corr', 'regr_slope', 'regr_intercept', 'covar_samp'])('%s over long runs', (name) => {
  const definition = functionByKey(`${name}(float8,float8)`);
  const pairs = fc.sample(fc.tuple(fc.option(fc.integer()), fc.option(fc.integer())), { seed: 1, numRuns: 3000 });
  // The second group's X never changes, and the third has an infinite Y.
  const rows = pairs.map(([y, x], row) => [
    Math.floor(row / 1000),
    row === 2500 ? Infinity : y,
    row >= 1000 && row < 2000 ? 0.5 : (x ?? 1),
  ]);
  const site = { argTypes: [T.float8, T.float8], returnType: T.float8 };
  const accumulator = new MOMENTS_ACCUMULATORS.joint(definition, site);
  accumulator.reserve(GROUPS);
  const [, ...args] = batchOf(rows, [T.int4, ...site.argTypes]).columns;
  accumulator.add(args, { groups: Int32Array.of(0, 1, 2), bounds: Int32Array.of(0, 1000, 1000, 2000, 2000, 3000) });
  expect(valuesOf(accumulator.finish(GROUPS, []), T.float8)).toEqual(reduced(definition, site, { batches: [rows] }));
});

test.each(TYPED_VALUES.filter(([{ name }]) => name !== 'json'))(
  'first, last, min and max by a key of %j',
  (type, keys) => {
    const extremes = ['numeric', 'interval', 'text', 'bpchar'].includes(type.name) ? ['min', 'max'] : [];
    for (const name of ['first', 'last', ...extremes]) {
      const isBookend = name === 'first' || name === 'last';
      const definition = functionByKey(isBookend ? `${name}(anyelement,any)` : `${name}(${type.name})`);
      const types = isBookend ? [T.int4, type] : [type];
      const row = isBookend ? fc.tuple(fc.option(fc.integer()), fc.option(keys)) : fc.tuple(fc.option(keys));
      const agrees = fc.property(batchesOf(fc.array(row)), (input) => {
        const results = accumulated(() => new PickAccumulator(definition.picks, types), types, types[0], input);
        expect(results).toEqual(reduced(definition, { argTypes: types }, input));
      });
      fc.assert(agrees, { seed: 1, numRuns: 15 });
    }
  },
);

test.each(['percentile_cont(float8[],float8)', 'percentile_disc(float8[],anyelement)'])('%s', (key) => {
  const definition = functionByKey(key);
  const values = fc.oneof(fc.integer({ min: 1, max: 9 }), fc.double({ min: 1 }), fc.constantFrom(NaN, -Infinity, null));
  const fractions = fc.array(fc.option(fc.double({ min: 0, max: 1, noNaN: true })), { maxLength: 6 }).map(sqlArray);
  const rows = fc.array(fc.tuple(values), { maxLength: 150, size: 'max' });
  check(batchesOf(rows), fractions, fc.boolean(), (input, wanted, descending) => {
    const returnType = arrayOf(T.float8);
    const site = { argTypes: [returnType, T.float8], returnType, context: DEFAULT_FORMAT, order: [{ descending }] };
    const direct = [constantVector(wanted, returnType, GROUPS)];
    const sorted = (all) => all.toSorted((x, y) => compareNumbers(x[1], y[1]) * (descending ? -1 : 1));
    const results = accumulated(
      () => new PercentileAccumulator(definition, site),
      [T.float8],
      returnType,
      input,
      direct,
    );
    expect(results).toEqual(reduced(definition, site, input, sorted, wanted));
  });
});
