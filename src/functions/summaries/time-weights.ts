/** time_weight: the area under readings that come at uneven times. */
import { SqlError } from '../../types/errors.ts';
import { defineScalar, type FunctionDefinition } from '../definition.ts';
import { rememberLast } from '../remember.ts';
import { SKETCH_KINDS } from '../sketches/format.ts';
import { decodeSummary, encodeSummary, MICROS_PER_SECOND } from './codec.ts';
import { chosen, onLine, outOfOrder, overBucket, type Point } from './define.ts';
import { addReading, defineOrdered, type Fold, type Pending } from './ordered.ts';

interface Weighted {
  readonly first: Point;
  last: Point;
  /** In the value's unit times microseconds. */
  area: number;
}

type WeightFold = Fold<Weighted, number>;

function weightFold(kind: number): WeightFold {
  const isLinear = kind === SKETCH_KINDS.linearWeight;
  const extend: WeightFold['extend'] = (summary, times, values, from, to) => {
    let { time, value } = summary.last;
    let { area } = summary;
    for (let at = from; at < to; at++) {
      area += (isLinear ? (value + values[at]) / 2 : value) * (times[at] - time);
      time = times[at];
      value = values[at];
    }
    summary.area = area;
    summary.last = { time, value };
  };
  return {
    kind,
    start: (time, value) => ({ first: { time, value }, last: { time, value }, area: 0 }),
    extend,
    join(summary, later) {
      extend(summary, [later.first.time], [later.first.value], 0, 1);
      summary.area += later.area;
      summary.last = later.last;
    },
    span: ({ first, last }) => [first.time, last.time],
    encode: ({ first, last, area }) => encodeSummary(kind, [first.time, first.value, last.time, last.value, area]),
    decode(bytes) {
      const [firstTime, firstValue, time, value, area] = decodeSummary(bytes, kind, 5).numbers;
      return { first: { time: firstTime, value: firstValue }, last: { time, value }, area };
    },
  };
}

export const linearFold = weightFold(SKETCH_KINDS.linearWeight);
export const locfFold = weightFold(SKETCH_KINDS.locfWeight);

function foldOf(bytes: Uint8Array): WeightFold {
  return bytes[0] === SKETCH_KINDS.locfWeight ? locfFold : linearFold;
}

export function decodeWeighted(bytes: Uint8Array): Weighted {
  return foldOf(bytes).decode(bytes);
}

/** NULL for a single reading, which lasts no time. */
export function weightedMean({ first, last, area }: Weighted): number | null {
  return first.time === last.time ? null : area / (last.time - first.time);
}

const UNITS = Object.fromEntries(
  (
    [
      [1, 'us usec usecs usecond useconds microsecond microseconds'],
      [1000, 'ms msec msecs msecond mseconds millisecond milliseconds'],
      [MICROS_PER_SECOND, 's sec secs second seconds'],
      [60 * MICROS_PER_SECOND, 'm min mins minute minutes'],
      [3600 * MICROS_PER_SECOND, 'h hr hrs hour hours'],
    ] as const
  ).flatMap(([micros, names]) => names.split(' ').map((name) => [name, micros])),
);

function integralOf({ area }: Weighted, unit: string): number {
  return area / chosen('unit', UNITS, unit);
}

/** Extends the summary to the ends of its bucket. A value that is carried forward needs no later neighbour for that. */
function interpolated(
  bytes: Uint8Array,
  [start, end]: readonly number[],
  prev: Uint8Array | null,
  next: Uint8Array | null,
): Weighted {
  const fold = foldOf(bytes);
  const own = fold.decode(bytes);
  if (start > own.first.time || end <= own.last.time)
    throw new SqlError('22023', "the interval must hold all of the summary's readings");
  const valueAt = (time: number, from: Point, to: Point): number => {
    if (to.time <= from.time) throw outOfOrder();
    return fold === locfFold ? from.value : onLine(from, to, time).value;
  };
  let summary = own;
  if (prev && start < own.first.time) {
    summary = fold.start(start, valueAt(start, decodeWeighted(prev).last, own.first));
    fold.join(summary, own);
  }
  if (next) fold.extend(summary, [end], [valueAt(end, own.last, decodeWeighted(next).first)], 0, 1);
  else if (fold === locfFold) fold.extend(summary, [end], [own.last.value], 0, 1);
  return summary;
}

function defineInterpolated(
  name: string,
  withUnit: boolean,
  read: (summary: Weighted, unit: string) => number | null,
): FunctionDefinition {
  return defineScalar({
    name: `interpolated_${name}`,
    args: ['bytea', 'timestamptz', 'interval', 'bytea', 'bytea', ...(withUnit ? (['text'] as const) : [])],
    argNames: ['tws', 'start', withUnit ? 'interval' : 'duration', 'prev', 'next', ...(withUnit ? ['unit'] : [])],
    defaults: [null, null, ...(withUnit ? ['second'] : [])],
    returns: 'float8',
    volatility: 'stable',
    strict: false,
    doc: `The ${name} over a whole bucket, given the summaries of the buckets before and after it.`,
    bind: overBucket(interpolated, read),
  });
}

const methodNamed = rememberLast((method: string) =>
  chosen('method', { linear: linearFold, trapezoidal: linearFold, locf: locfFold }, method),
);

export const timeWeightFunctions: readonly FunctionDefinition[] = [
  ...defineOrdered(
    {
      name: 'time_weight',
      args: ['text', 'timestamptz', 'float8'],
      argNames: ['method', 'ts', 'value'],
      doc: "A summary for average and integral. Between readings the value follows a line ('linear') or stays ('locf').",
    },
    [linearFold, locfFold],
    (state: Pending | null, method: string, time: bigint, value: number) =>
      addReading(state, methodNamed(method), time, value),
  ),
  defineScalar({
    name: 'integral',
    args: ['bytea', 'text'],
    argNames: ['tws', 'unit'],
    defaults: ['second'],
    returns: 'float8',
    doc: 'The area under a time_weight, in a unit of time from microsecond to hour.',
    body: (bytes: Uint8Array, unit: string) => integralOf(decodeWeighted(bytes), unit),
  }),
  defineInterpolated('average', false, weightedMean),
  defineInterpolated('integral', true, integralOf),
];
