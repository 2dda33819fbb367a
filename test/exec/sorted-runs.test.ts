// The short cuts through sorted blocks against plain loops over their rows.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { gridsOf } from '../../src/exec/aggregate/sorted-runs.ts';
import { dense } from '../../src/exec/batches.ts';
import { compilePredicate } from '../../src/exec/expr/predicate.ts';
import { passingRuns } from '../../src/exec/scan/passing-runs.ts';
import { MorselReader } from '../../src/exec/scan/morsel-reader.ts';
import { cutToRange } from '../../src/exec/scan/time-search.ts';
import { compare, constant } from '../../src/planner/build.ts';
import { columnRef } from '../../src/planner/columns.ts';
import { momentsOfRuns, reduceRuns } from '../../src/runtime/run-kernels.ts';
import { CacheSlot, ColumnCache } from '../../src/storage/column-cache.ts';
import { codeFloats } from '../../src/runtime/chunk-kernels.ts';
import { expandFloats } from '../../src/storage/parquet/coded-floats.ts';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';
import { T } from '../../src/types/sql-type.ts';
import { INT64_MAX, INT64_MIN } from '../../src/types/value.ts';
import { sliceVector, takeVector, vectorBytes } from '../../src/types/vector-ops.ts';
import { fixedVector, valuesOf, vectorOf } from '../../src/types/vector.ts';

const check = (...args) => fc.assert(fc.property(...args), { seed: 1, numRuns: 300 });

test('cutting series to a range of times', () => {
  const step = fc.oneof({ weight: 8, arbitrary: fc.constant(10n) }, fc.bigInt(0n, 1n), fc.bigInt(0n, 500n));
  const origin = fc.constantFrom(0n, -700n, 2n ** 32n - 300n, 2n ** 52n - 300n, 2n ** 60n, INT64_MIN + 200n);
  const series = fc.array(fc.array(step, { minLength: 1, maxLength: 70, size: 'max' }), { minLength: 1 });
  const bound = fc.option(fc.bigInt(-100n, 1500n));
  check(origin, series, bound, bound, (start, steps, from, to) => {
    const each = steps.map((gaps) => gaps.map((_, at) => gaps.slice(0, at + 1).reduce((sum, gap) => sum + gap, start)));
    const range = { low: from === null ? INT64_MIN : start + from, high: to === null ? INT64_MAX : start + to };
    const [times, whole, expected] = [[], [], []];
    for (const run of each) {
      const inside = run.flatMap((time, at) => (time >= range.low && time <= range.high ? [times.length + at] : []));
      if (inside.length > 0) expected.push(inside[0], inside.at(-1) + 1);
      whole.push(times.length, times.push(...run));
    }
    const [first, last] = [0, -1].map((at) => BigInt64Array.from(each, (run) => run.at(at)));
    const runs = Int32Array.from(each.keys());
    const cut = cutToRange(Int32Array.from(whole), runs, { first, last }, BigInt64Array.from(times), range);
    expect([...cut]).toEqual(expected);
  });
});

function cached(values) {
  return expandFloats(codeFloats([vectorOf(values, T.float8)])[0]);
}

const repeated = (pattern) => Array.from({ length: 1500 }, (_, row) => pattern[row % pattern.length]);

test('sums, extremes and deviations of whole numbers in their narrow form', () => {
  const steps = fc.array(fc.option(fc.oneof(fc.nat(255), fc.constant(255))), { maxLength: 40 });
  const base = fc.constantFrom(0, -100, -(2 ** 31), 2 ** 31 - 256);
  check(steps, base, fc.uniqueArray(fc.nat(1500), { minLength: 2 }), (pattern, least, cuts) => {
    const values = repeated([0, ...pattern].map((step) => (step === null ? null : least + step)));
    const vector = cached(values);
    expect(vector.narrow.base).toBe(least);
    expect(valuesOf(vector, T.float8)).toEqual(values);
    const bounds = Int32Array.from(cuts.slice(cuts.length % 2)).sort();
    const runs = Array.from({ length: bounds.length / 2 }, (_, run) =>
      values.slice(bounds[2 * run], bounds[2 * run + 1]).filter((value) => value !== null),
    );
    const sumOf = (run) => run.reduce((sum, value) => sum + value, 0);
    const ofRuns = (resultOf) => runs.map((run, at) => (run.length > 0 ? resultOf(run, at) : null));
    const oracles = { sum: sumOf, min: (run) => Math.min(...run), max: (run) => Math.max(...run) };
    for (const [reduction, oracle] of Object.entries(oracles)) {
      const { results, counts } = reduceRuns(reduction, [{ vector, bounds }]);
      expect([...counts.subarray(0, runs.length)]).toEqual(runs.map((run) => run.length));
      expect(ofRuns((_, at) => results[at])).toEqual(ofRuns(oracle));
    }
    const deviations = ofRuns((run) => {
      const steps = run.map((value) => value - least);
      return expect.closeTo(sumOf(steps.map((step) => step * step)) - sumOf(steps) ** 2 / run.length, 4);
    });
    for (const form of [vector, fixedVector(vector.values, vector.nulls)]) {
      const { squares } = momentsOfRuns(form, bounds);
      expect(ofRuns((_, at) => squares[at])).toEqual(deviations);
    }
  });
});

test('the deviations of a full block of the greatest steps', () => {
  const vector = cached(Array.from({ length: 65_536 }, (_, row) => (row > 0 ? 255 : 0)));
  expect(momentsOfRuns(vector, Int32Array.of(0, 65_536)).squares[0]).toBe((255 * 255 * 65_535) / 65_536);
});

test.each([NaN, Infinity, 1e200])('deviations with %s are left to scalar code', (value) => {
  expect(momentsOfRuns(vectorOf([1, -0, value], T.float8), Int32Array.of(0, 3))).toBeUndefined();
});

test('the cache gives up narrow forms for a large scan, and for no other', () => {
  const vector = cached(repeated([1, 2]));
  const cache = new ColumnCache(125 * vectorBytes(vector));
  const slots = Array.from({ length: 100 }, () => new CacheSlot(cache.counts.data));
  for (const slot of slots) cache.admit(slot, vector);
  cache.makeRoom(4000, { scale: 2, progress: 0 });
  expect(slots.every((slot) => slot.vector.narrow)).toBe(true);
  cache.makeRoom(4000, { scale: 1000, progress: 0 });
  expect(cache.hasRoom(4000)).toBe(true);
  expect(slots.every((slot) => slot.vector.values === vector.values)).toBe(true);
  expect(slots.some((slot) => slot.vector.narrow)).toBe(true);
});

test('filters on the narrow form', () => {
  const column = { kind: 'column', id: 0, name: 'v', type: T.float8 };
  const scope = { functions: DEFAULT_FORMAT, parameters: [], failures: new Map() };
  const bounds = fc.oneof(
    fc.integer({ min: -210, max: 320 }).map((half) => half / 2),
    fc.double(),
  );
  const operators = fc.constantFrom('<', '<=', '=', '<>', '>=', '>');
  const whole = cached(repeated([null, ...Array.from({ length: 256 }, (_, step) => step - 100)]));
  check(bounds, operators, fc.nat(1499), (value, operator, start) => {
    const expr = {
      kind: 'compare',
      type: T.bool,
      operator,
      args: [column, { kind: 'constant', type: T.float8, value }],
    };
    const passing = (vector) => {
      const rows = compilePredicate(expr, [column], scope)({ length: vector.length, columns: [vector] }, null);
      return [[...rows], valuesOf(takeVector(vector, rows), T.float8)];
    };
    const slice = sliceVector(whole, start, Math.min(start + 300, whole.length));
    expect(slice.narrow).toBeDefined();
    expect(passing(slice)).toEqual(passing(fixedVector(slice.values, slice.nulls)));
  });
});

test.each([-0, 0.5, 257, NaN, Infinity, -Infinity])('%s beside 1 has no narrow form', (value) => {
  const vector = cached(repeated([1, value]));
  expect(vector.narrow).toBeUndefined();
  expect(valuesOf(vector, T.float8)).toEqual(repeated([1, value]));
});

test('the rows that pass a filter and are not hidden, as runs within their series', () => {
  const column = { kind: 'column', id: 0, name: 'v', type: T.float8 };
  const scope = { functions: DEFAULT_FORMAT, parameters: [], failures: new Map() };
  const filter = {
    kind: 'compare',
    type: T.bool,
    operator: '>',
    args: [column, { kind: 'constant', type: T.float8, value: 0 }],
  };
  const length = 20_000;
  const values = Array.from({ length }, (_, row) => (row % 1013 === 0 ? null : row > 9000 && row % 211 < 9 ? 0 : 1));
  const batch = { length, columns: [cached(values)] };
  const series = fc.array(fc.tuple(fc.constantFrom(0, 0, 3), fc.constantFrom(30, 900, 1024, 9000)), { minLength: 1 });
  const property = fc.property(
    series,
    fc.constantFrom(0, 97, 15_000),
    fc.boolean(),
    (sizes, hiddenEvery, isFiltered) => {
      const hidden = hiddenEvery ? new Uint8Array(length).map((_, row) => row % hiddenEvery === 1) : null;
      const bounds = [];
      for (const [gap, size] of sizes) {
        const start = (bounds.at(-1) ?? 0) + gap;
        if (start + size <= length) bounds.push(start, start + size);
      }
      const listed = (pairs, counts) => {
        const rows = [];
        for (let at = 0; at < pairs.length; at += 2) {
          const owner = bounds.findLastIndex((start, place) => place % 2 === 0 && start <= pairs[at]);
          for (let row = pairs[at]; row < pairs[at + 1]; row++) if (counts(row)) rows.push(owner * length + row);
        }
        return rows.join();
      };
      const morsel = {
        batch,
        bounds: Int32Array.from(bounds),
        ordered: true,
        hidden,
        filters: isFiltered ? [filter] : [],
      };
      expect(listed(passingRuns([column], scope)(morsel), () => true)).toBe(
        listed(bounds, (row) => !hidden?.[row] && (!isFiltered || values[row] > 0)),
      );
    },
  );
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test('a filter that is tested across the gaps between ranges passes no row of a gap', () => {
  const length = 20_000;
  const column = { id: 1, name: 'x', type: T.int4 };
  const values = Int32Array.from({ length }, (_, row) => (row >> 4) % 7);
  const batch = { length, columns: [fixedVector(values), fixedVector(values.map((_, row) => row))] };
  const columns = [column, { ...column, id: 2 }];
  const gaps = fc.array(fc.tuple(fc.oneof(fc.nat(length), fc.constantFrom(0, 8190, 8192)), fc.nat(400)), {
    maxLength: 30,
  });
  const property = fc.property(gaps, fc.nat(7), fc.boolean(), (cuts, least, hides) => {
    const wanted = new Uint8Array(length).fill(1);
    for (const [start, size] of cuts) wanted.fill(0, start, start + size);
    const bounds = [];
    for (let row = 0; row <= length; row++) if ((wanted[row] ?? 0) !== (wanted[row - 1] ?? 0)) bounds.push(row);
    const hidden = hides ? wanted.map((_, row) => Number(row % 11 === 0)) : null;
    const filters = [compare('>=', columnRef(column), constant(least, T.int4))];
    const reader = new MorselReader(columns, { functions: DEFAULT_FORMAT, parameters: [], failures: new Map() });
    const morsel = { batch, bounds: Int32Array.from(bounds), ordered: true, hidden, filters };
    const found = [...reader.read(morsel), ...reader.flush()].flatMap((selection) => [
      ...dense(selection).columns[1].values,
    ]);
    const expected = batch.columns[1].values.filter((row) => wanted[row] && !hidden?.[row] && values[row] >= least);
    expect(found.join()).toBe(expected.join());
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test('the runs of several blocks are reduced together as each block is alone', () => {
  const cell = fc.oneof({ weight: 9, arbitrary: fc.nat(255) }, fc.constant(null));
  const part = fc
    .tuple(
      fc.array(cell, { maxLength: 9 }),
      fc.constantFrom(0, 7, -300, 7, 0.5),
      fc.uniqueArray(fc.nat(1500), { minLength: 2 }),
    )
    .map(([pattern, base, cuts]) => ({
      vector: cached(repeated([0, ...pattern].map((step) => (step === null ? null : base + step)))),
      bounds: Int32Array.from(cuts.slice(cuts.length % 2)).sort(),
    }));
  check(fc.array(part, { minLength: 2, maxLength: 4 }), fc.constantFrom('sum', 'min', 'max'), (parts, reduction) => {
    const reduce = (some) => {
      const { results, counts } = reduceRuns(reduction, some);
      const length = some.reduce((sum, { bounds }) => sum + bounds.length / 2, 0);
      return Array.from({ length }, (_, run) => counts[run] && [results[run], counts[run]]);
    };
    expect(reduce(parts)).toEqual(parts.flatMap((one) => reduce([one])));
  });
});

test('buckets are found by search when a kept plan takes their width from a parameter', () => {
  const time = { id: 1, name: 'ts', type: T.timestamptz };
  const scan = { kind: 'scan', columns: [time], sources: [1], table: { layout: { seriesKey: [], timeColumn: 1 } } };
  const args = [{ kind: 'parameter', type: T.interval, index: 0 }, columnRef(time)];
  const expr = { kind: 'call', type: time.type, fn: 'time_bucket(interval,timestamptz)', args };
  const plan = { kind: 'aggregate', input: scan, keys: [{ expr }], aggregates: [] };
  const widthsFor = (width) =>
    gridsOf(plan, scan, { functions: DEFAULT_FORMAT, parameters: [width], failures: new Map() })?.widths;
  expect(widthsFor({ months: 0, days: 0, micros: 60n })).toEqual([60]);
  expect(widthsFor({ months: 0, days: 0, micros: 7n })).toEqual([7]);
  expect(widthsFor({ months: 1, days: 0, micros: 0n })).toBeUndefined();
  expect(widthsFor(null)).toBeUndefined();
});
