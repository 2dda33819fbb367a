/** counter_agg and gauge_agg. A counter only rises, so a fall means that it started again from zero. */
import { POSTGRES_EPOCH } from '../../types/datetime/calendar.ts';
import { SqlError } from '../../types/errors.ts';
import type { Value } from '../../types/value.ts';
import { mergeJointMoments, type JointMoments, type Moments } from '../aggregates/moments.ts';
import { defineScalar, type FunctionDefinition } from '../definition.ts';
import { SKETCH_KINDS } from '../sketches/format.ts';
import { decodeSummary, encodeSummary, MICROS_PER_SECOND, timeIn, wholeNumber } from './codec.ts';
import { accessor, chosen, onLine, outOfOrder, overBucket, type Point } from './define.ts';
import { addReading, defineOrdered, type Fold, type Pending } from './ordered.ts';
import { xInterceptOf } from './stats.ts';

export interface Metric {
  readonly first: Point;
  second: Point;
  penultimate: Point;
  last: Point;
  /** The sum of the values from which the counter started again. */
  carried: number;
  resets: number;
  changes: number;
  /** The regression of the value, with what is carried, on seconds since 2000, from which TimescaleDB counts. */
  readonly line: JointMoments;
  /** The span to extrapolate to. Its end is not included. Both are NaN when it has none. */
  bounds: readonly [number, number];
}

const EPOCH = Number(POSTGRES_EPOCH);
const FIELDS = 19;

/**
 * Gives the regression over some readings, of which the first has `carried` added. Its sums are of the distances from
 * that reading, which are small enough to be squared without losing the variance.
 */
function lineOf(
  times: readonly number[],
  values: readonly number[],
  from: number,
  to: number,
  carried: number,
  resets: boolean,
): JointMoments {
  const [count, time, value] = [to - from, times[from], values[from]];
  let [offset, xSum, ySum, xSquares, ySquares, products] = [-value, 0, 0, 0, 0, 0];
  for (let at = from + 1; at < to; at++) {
    if (resets && values[at] < values[at - 1]) offset += values[at - 1];
    const x = (times[at] - time) / MICROS_PER_SECOND;
    const y = values[at] + offset;
    xSum += x;
    ySum += y;
    xSquares += x * x;
    ySquares += y * y;
    products += x * y;
  }
  const moments = (origin: number, sum: number, squares: number): Moments => ({
    count,
    sum: origin * count + sum,
    squares: Number.isFinite(origin) ? Math.max(0, squares - (sum * sum) / count) : NaN,
  });
  return {
    x: moments((time - EPOCH) / MICROS_PER_SECOND, xSum, xSquares),
    y: moments(value + carried, ySum, ySquares),
    products: products - (xSum * ySum) / count,
  };
}

function metricFold(kind: number): Fold<Metric, number> {
  const resets = kind === SKETCH_KINDS.counter;
  const noteStep = (metric: Metric, before: number, value: number): void => {
    if (value !== before) metric.changes++;
    if (!resets || !(value < before)) return;
    metric.carried += before;
    metric.resets++;
  };
  return {
    kind,
    start(time, value) {
      const [first, line] = [{ time, value }, lineOf([time], [value], 0, 1, 0, resets)];
      const ends = { first, second: first, penultimate: first, last: first };
      return { ...ends, carried: 0, resets: 0, changes: 0, line, bounds: [NaN, NaN] };
    },
    extend(metric, times, values, from, to) {
      const pointAt = (at: number): Point => ({ time: times[at], value: values[at] });
      if (metric.line.x.count === 1) metric.second = pointAt(from);
      noteStep(metric, metric.last.value, values[from]);
      mergeJointMoments(metric.line, lineOf(times, values, from, to, metric.carried, resets));
      for (let at = from + 1; at < to; at++) noteStep(metric, values[at - 1], values[at]);
      metric.penultimate = to - from === 1 ? metric.last : pointAt(to - 2);
      metric.last = pointAt(to - 1);
    },
    join(metric, later) {
      noteStep(metric, metric.last.value, later.first.value);
      if (metric.line.x.count === 1) metric.second = later.first;
      metric.penultimate = later.line.x.count === 1 ? metric.last : later.penultimate;
      metric.last = later.last;
      const { y } = later.line;
      mergeJointMoments(metric.line, { ...later.line, y: { ...y, sum: y.sum + y.count * metric.carried } });
      metric.carried += later.carried;
      metric.resets += later.resets;
      metric.changes += later.changes;
      const [own, other] = [metric.bounds, later.bounds];
      if (!Number.isNaN(other[0]))
        metric.bounds = Number.isNaN(own[0]) ? other : [Math.min(own[0], other[0]), Math.max(own[1], other[1])];
    },
    span: ({ first, last }) => [first.time, last.time],
    encode({ first, second, penultimate, last, carried, resets, changes, line: { x, y, products }, bounds }) {
      const points = [first, second, penultimate, last].flatMap(({ time, value }) => [time, value]);
      const line = [x.count, x.sum, x.squares, y.sum, y.squares, products];
      return encodeSummary(kind, [...points, carried, resets, changes, ...line, ...bounds]);
    },
    decode(bytes) {
      const { numbers } = decodeSummary(bytes, kind, FIELDS);
      const [first, second, penultimate, last] = [0, 2, 4, 6].map((at) => ({
        time: numbers[at],
        value: numbers[at + 1],
      }));
      const [carried, resets, changes, count, xSum, xSquares, ySum, ySquares, products, low, high] =
        numbers.subarray(8);
      const line = { x: { count, sum: xSum, squares: xSquares }, y: { count, sum: ySum, squares: ySquares }, products };
      return { first, second, penultimate, last, carried, resets, changes, line, bounds: [low, high] };
    },
  };
}

export const counterFold = metricFold(SKETCH_KINDS.counter);
export const gaugeFold = metricFold(SKETCH_KINDS.gauge);

function foldOf(bytes: Uint8Array): Fold<Metric, number> {
  return bytes[0] === SKETCH_KINDS.gauge ? gaugeFold : counterFold;
}

export function decodeMetric(bytes: Uint8Array): Metric {
  return foldOf(bytes).decode(bytes);
}

function secondsBetween(from: Point, to: Point): number {
  return (to.time - from.time) / MICROS_PER_SECOND;
}

function deltaOf({ first, last, carried }: Metric): number {
  return last.value + carried - first.value;
}

function perSecond(change: number, from: Point, to: Point): number | null {
  return from.time === to.time ? null : change / secondsBetween(from, to);
}

function rateOf(metric: Metric): number | null {
  return perSecond(deltaOf(metric), metric.first, metric.last);
}

/** The point from which the line to `next` begins. A counter that falls was at zero there. */
function startOfStep(fold: Fold<Metric, number>, point: Point, next: Point): Point {
  return fold === counterFold && next.value < point.value ? { time: point.time, value: 0 } : point;
}

/** Extends the summary to the ends of its bucket, along the lines to its neighbours' nearest readings. */
function interpolated(
  bytes: Uint8Array,
  [start, end]: readonly number[],
  prev: Uint8Array | null,
  next: Uint8Array | null,
): Metric {
  const fold = foldOf(bytes);
  let metric = fold.decode(bytes);
  const pointAt = (time: number, from: Point, to: Point): number => onLine(startOfStep(fold, from, to), to, time).value;
  if (prev && start < metric.first.time) {
    const own = metric;
    metric = fold.start(start, pointAt(start, fold.decode(prev).last, own.first));
    fold.join(metric, own);
  }
  if (next && end < metric.last.time) throw outOfOrder();
  if (next && end > metric.last.time)
    fold.extend(metric, [end], [pointAt(end, metric.last, fold.decode(next).first)], 0, 1);
  return metric;
}

/** Prometheus's range includes its end, which it counts in milliseconds. */
const MILLISECOND = 1000;
/** A gap at an end that is longer than this many of the usual steps means that the series was not there. */
const LONGEST_GAP = 1.1;

/** What Prometheus's `increase` gives over the summary's bounds. */
function extrapolatedDelta(metric: Metric): number | null {
  const { first, last, line, bounds } = metric;
  if (Number.isNaN(bounds[0])) throw new SqlError('22023', 'the summary has no bounds', { hint: 'Use with_bounds.' });
  if (line.x.count === 1) return null;
  const [delta, sampled] = [deltaOf(metric), secondsBetween(first, last)];
  const step = sampled / (line.x.count - 1);
  const toZero = delta > 0 && first.value >= 0 ? sampled * (first.value / delta) : Infinity;
  const before = Math.min((first.time - bounds[0]) / MICROS_PER_SECOND, toZero);
  const after = (bounds[1] - last.time - MILLISECOND) / MICROS_PER_SECOND;
  const reach = (gap: number): number => (gap < step * LONGEST_GAP ? gap : step / 2);
  return delta * ((sampled + reach(before) + reach(after)) / sampled);
}

function extrapolatedRate(metric: Metric): number | null {
  const [delta, micros] = [extrapolatedDelta(metric), metric.bounds[1] - metric.bounds[0] - MILLISECOND];
  return delta === null || micros <= 0 ? null : delta / (micros / MICROS_PER_SECOND);
}

function zeroTime({ line }: Metric): Value {
  const time = Math.trunc((xInterceptOf(line) ?? NaN) * MICROS_PER_SECOND) + EPOCH;
  return Math.abs(time) < 2 ** 57 ? BigInt(time) : null;
}

function ofMetric(
  name: string,
  returns: 'float8' | 'int8' | 'timestamptz',
  read: (metric: Metric) => Value,
  doc: string,
): FunctionDefinition {
  return accessor(name, returns, (bytes) => read(decodeMetric(bytes)), doc);
}

const ENDS = [
  ['left', 'first', ({ first, second }: Metric) => [first, second]],
  ['right', 'last', ({ penultimate, last }: Metric) => [penultimate, last]],
] as const;

const instantaneous = ENDS.flatMap(([side, which, pair]) => {
  const step = (bytes: Uint8Array): [change: number, from: Point, to: Point] => {
    const [from, to] = pair(decodeMetric(bytes));
    return [to.value - startOfStep(foldOf(bytes), from, to).value, from, to];
  };
  return [
    accessor(`idelta_${side}`, 'float8', (bytes) => step(bytes)[0], `The change between the ${which} two readings.`),
    accessor(`irate_${side}`, 'float8', (bytes) => perSecond(...step(bytes)), 'The same for each second.'),
  ];
});

const CHANGES = [
  ['delta', deltaOf, extrapolatedDelta],
  ['rate', rateOf, extrapolatedRate],
] as const;

const changes = CHANGES.flatMap(([name, read, extrapolate]) => [
  ofMetric(name, 'float8', read, `The change of a counter or a gauge${name === 'rate' ? ' for each second' : ''}.`),
  defineScalar({
    name: `interpolated_${name}`,
    args: ['bytea', 'timestamptz', 'interval', 'bytea', 'bytea'],
    argNames: ['summary', 'start', 'interval', 'prev', 'next'],
    defaults: [null, null],
    returns: 'float8',
    volatility: 'stable',
    strict: false,
    doc: 'The same over a whole bucket, given the summaries of the buckets before and after it.',
    bind: overBucket(interpolated, read),
  }),
  defineScalar({
    name: `extrapolated_${name}`,
    args: ['bytea', 'text'],
    argNames: ['summary', 'method'],
    returns: 'float8',
    doc: "The same over the summary's bounds, by the method 'prometheus'.",
    body: (bytes: Uint8Array, method: string) =>
      chosen('method', { prometheus: extrapolate }, method)(decodeMetric(bytes)),
  }),
]);

export const counterFunctions: readonly FunctionDefinition[] = [
  ...[counterFold, gaugeFold].flatMap((fold) =>
    defineOrdered(
      {
        name: fold === counterFold ? 'counter_agg' : 'gauge_agg',
        args: ['timestamptz', 'float8'],
        argNames: ['ts', 'value'],
        doc: `A summary for delta and rate. A fall in the value is ${fold === counterFold ? 'a reset to zero' : 'a change like any other'}.`,
      },
      [fold],
      (state: Pending | null, time: bigint, value: number) => addReading(state, fold, time, value),
    ),
  ),
  ...changes,
  ...instantaneous,
  ofMetric(
    'time_delta',
    'float8',
    ({ first, last }) => secondsBetween(first, last),
    'The seconds from the first reading to the last.',
  ),
  ofMetric(
    'num_elements',
    'int8',
    ({ line }) => wholeNumber(line.x.count),
    'How many readings at distinct times there were.',
  ),
  ofMetric('num_changes', 'int8', (metric) => wholeNumber(metric.changes), 'How often the value changed.'),
  ofMetric('num_resets', 'int8', ({ resets }) => wholeNumber(resets), 'How often the counter started again.'),
  ...['counter', 'gauge'].map((name) =>
    ofMetric(`${name}_zero_time`, 'timestamptz', zeroTime, 'When the regression line was at zero.'),
  ),
  defineScalar({
    name: 'with_bounds',
    args: ['bytea', 'timestamptz', 'timestamptz'],
    argNames: ['summary', 'start', 'finish'],
    returns: 'bytea',
    doc: 'The summary with the span to extrapolate to, from start up to finish.',
    body(bytes: Uint8Array, start: bigint, finish: bigint) {
      const metric: Metric = { ...decodeMetric(bytes), bounds: [timeIn(start), timeIn(finish)] };
      if (metric.first.time < start || metric.last.time >= finish)
        throw new SqlError('22023', "the bounds must hold all of the summary's readings");
      return foldOf(bytes).encode(metric);
    },
  }),
];
