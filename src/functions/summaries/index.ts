/** The summaries of TimescaleDB's toolkit, and the functions that take several kinds of summary or sketch. */
import { sqlArray, type SqlArray } from '../../types/value.ts';
import type { JointMoments } from '../aggregates/moments.ts';
import { defineAggregate, defineScalar, type FunctionDefinition, type Reducer } from '../definition.ts';
import { decodeDistinct, encodeDistinct, mergeDistinct } from '../sketches/distinct.ts';
import { invalidSketch, SKETCH_KINDS as KINDS, unlikeSketches } from '../sketches/format.ts';
import {
  countOfValues,
  decodePercentiles,
  encodePercentiles,
  mergePercentiles,
  percentileOf,
  rankOf,
} from '../sketches/percentiles.ts';
import { candlestickFunctions, candlesticks } from './candlesticks.ts';
import { wholeNumber } from './codec.ts';
import { counterFold, counterFunctions, decodeMetric, gaugeFold } from './counters.ts';
import { accessor, type Mergeable, type Point } from './define.ts';
import { digestFunctions, digestPercentile, digestRank, digests } from './digests.ts';
import { downsamplingFunctions } from './downsampling.ts';
import { heartbeatFunctions, heartbeats } from './heartbeats.ts';
import { closeStored, joining, mergingOpen, type Fold } from './ordered.ts';
import { integerFold, stateFunctions, textFold } from './states.ts';
import { correlationOf, interceptOf, meanOf, oneVariable, slopeOf, statsFunctions, twoVariables } from './stats.ts';
import { decodeWeighted, linearFold, locfFold, timeWeightFunctions, weightedMean } from './time-weights.ts';

const FOLDS: readonly Fold[] = [counterFold, gaugeFold, linearFold, locfFold, textFold, integerFold];

const MERGEABLE = new Map<number, Mergeable>([
  [KINDS.percentiles, { decode: decodePercentiles, merge: mergePercentiles, encode: encodePercentiles }],
  [KINDS.distinct, { decode: decodeDistinct, merge: mergeDistinct, encode: encodeDistinct }],
  [KINDS.stats, oneVariable],
  [KINDS.jointStats, twoVariables],
  [KINDS.candlestick, candlesticks],
  [KINDS.heartbeats, heartbeats],
  [KINDS.digest, digests],
  ...FOLDS.map((fold) => [fold.kind, joining(fold)] as const),
]);

function found<Item>(item: Item | undefined): Item {
  if (item === undefined) throw invalidSketch();
  return item;
}

type Merged = { readonly kind: number; value: unknown } | null;

function mergeInto(state: NonNullable<Merged>, { kind, value }: NonNullable<Merged>): Merged {
  if (state.kind !== kind) throw unlikeSketches();
  state.value = MERGEABLE.get(kind)!.merge(state.value, value);
  return state;
}

const rollingUp: Reducer<Merged> = {
  start: () => null,
  add(state, bytes: Uint8Array) {
    const other = { kind: bytes[0], value: found(MERGEABLE.get(bytes[0])).decode(bytes) };
    return state ? mergeInto(state, other) : other;
  },
  merge: (state, other) => (state && other ? mergeInto(state, other) : (state ?? structuredClone(other))),
  finish: (state) => state && MERGEABLE.get(state.kind)!.encode(state.value),
};

const merging = [
  ...['rollup', 'rolling'].map((name) =>
    defineAggregate({
      name,
      args: ['bytea'],
      returns: 'bytea',
      reducer: () => rollingUp,
      doc: 'Merges sketches or summaries into the one that all their values together would give.',
    }),
  ),
  defineAggregate({
    name: 'merge_readings',
    schema: 'varve',
    args: ['bytea'],
    returns: 'bytea',
    keepsInput: true,
    reducer: () => mergingOpen,
    doc: 'Merges the readings that a rollup has stored.',
  }),
  defineScalar({
    name: 'summary_of',
    schema: 'varve',
    args: ['bytea'],
    returns: 'bytea',
    body: (bytes: Uint8Array) => closeStored(bytes, (wanted) => found(FOLDS.find(({ kind }) => kind === wanted))),
    doc: 'The summary of those readings.',
  }),
];

function totalsOf(bytes: Uint8Array): { count: number; sum: number } {
  if (bytes[0] === KINDS.digest) return digests.decode(bytes);
  if (bytes[0] === KINDS.stats) return oneVariable.decode(bytes);
  if (bytes[0] === KINDS.jointStats) return twoVariables.decode(bytes).y;
  const sketch = decodePercentiles(bytes);
  return { count: countOfValues(sketch), sum: sketch.sum };
}

function percentilesOf(bytes: Uint8Array): (fraction: number) => number {
  if (bytes[0] !== KINDS.digest) return percentileOf.bind(undefined, decodePercentiles(bytes));
  return digestPercentile.bind(undefined, digests.decode(bytes));
}

const OF_SKETCH = { args: ['bytea'], argNames: ['sketch'], returns: 'float8' } as const;

const ofDistributions = [
  defineScalar({
    name: 'approx_percentile',
    args: ['float8', 'bytea'],
    argNames: ['percentile', 'sketch'],
    returns: 'float8',
    body: (fraction: number, bytes: Uint8Array) => percentilesOf(bytes)(fraction),
    doc: "What percentile_disc gives, to within the sketch's error.",
  }),
  defineScalar({
    name: 'approx_percentile_array',
    args: ['float8[]', 'bytea'],
    argNames: ['percentiles', 'sketch'],
    returns: 'float8[]',
    body({ items }: SqlArray, bytes: Uint8Array) {
      const read = percentilesOf(bytes);
      return sqlArray(items.map((fraction) => (fraction === null ? null : read(fraction as number))));
    },
    doc: 'The same for each of several percentiles.',
  }),
  defineScalar({
    name: 'approx_percentile_rank',
    args: ['float8', 'bytea'],
    argNames: ['value', 'sketch'],
    returns: 'float8',
    body: (value: number, bytes: Uint8Array) =>
      bytes[0] === KINDS.digest ? digestRank(digests.decode(bytes), value) : rankOf(decodePercentiles(bytes), value),
    doc: 'About what share of the values is no greater than this one.',
  }),
  defineScalar({
    ...OF_SKETCH,
    name: 'num_vals',
    body: (bytes: Uint8Array) => totalsOf(bytes).count,
    doc: 'How many values went into a percentile sketch or a stats_agg.',
  }),
  defineScalar({
    ...OF_SKETCH,
    name: 'mean',
    body: (bytes: Uint8Array) => meanOf(totalsOf(bytes)),
    doc: 'The mean of those values.',
  }),
];

function isMetric(bytes: Uint8Array): boolean {
  return bytes[0] === KINDS.counter || bytes[0] === KINDS.gauge;
}

function lineOf(bytes: Uint8Array): JointMoments {
  return isMetric(bytes) ? decodeMetric(bytes).line : twoVariables.decode(bytes);
}

function endsOf(bytes: Uint8Array): { first: Point; last: Point } {
  return isMetric(bytes) ? decodeMetric(bytes) : decodeWeighted(bytes);
}

const OF_LINE = 'of the regression in a stats_agg of two variables, or of a counter or a gauge on seconds since 2000';

const ofSeveralKinds = [
  accessor(
    'average',
    'float8',
    (bytes) => (bytes[0] === KINDS.stats ? meanOf(oneVariable.decode(bytes)) : weightedMean(decodeWeighted(bytes))),
    'The mean of a stats_agg, or the mean over time of a time_weight.',
  ),
  accessor('slope', 'float8', (bytes) => slopeOf(lineOf(bytes)), `The slope ${OF_LINE}.`),
  accessor('intercept', 'float8', (bytes) => interceptOf(lineOf(bytes)), 'Its value where x is zero.'),
  accessor('corr', 'float8', (bytes) => correlationOf(lineOf(bytes)), 'Its correlation.'),
  ...(['first', 'last'] as const).flatMap((end) => [
    accessor(
      `${end}_val`,
      'float8',
      (bytes) => endsOf(bytes)[end].value,
      `The ${end} reading of a counter, a gauge or a time_weight.`,
    ),
    accessor(
      `${end}_time`,
      'timestamptz',
      (bytes) => wholeNumber(endsOf(bytes)[end].time),
      'The time of that reading.',
    ),
  ]),
];

export const summaryFunctions: readonly FunctionDefinition[] = [
  ...merging,
  ...ofDistributions,
  ...ofSeveralKinds,
  ...statsFunctions,
  ...counterFunctions,
  ...timeWeightFunctions,
  ...candlestickFunctions,
  ...stateFunctions,
  ...heartbeatFunctions,
  ...digestFunctions,
  ...downsamplingFunctions,
];
