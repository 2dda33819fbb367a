/** lttb picks the few points of a series that keep the shape of its chart: Steinarsson's Largest Triangle Three Buckets. */
import { SqlError } from '../../types/errors.ts';
import { appendAll } from '../aggregates/reducers.ts';
import { defineAggregate, defineSet, type FunctionDefinition, type Reducer } from '../definition.ts';
import { SKETCH_KINDS } from '../sketches/format.ts';
import { decodeSummary, encodeSummary, timeIn, wholeNumber } from './codec.ts';
import { inTimeOrder } from './ordered.ts';

interface Series {
  resolution: number;
  readonly times: number[];
  readonly values: number[];
}

/** The ends stay. From each bucket between them comes the point that makes the largest triangle with its neighbours. */
function pickPoints(times: readonly number[], values: readonly number[], resolution: number): number[] {
  if (times.length <= resolution) return [...times.keys()];
  const width = (times.length - 2) / (resolution - 2);
  const edge = (bucket: number): number => Math.min(Math.floor(bucket * width) + 1, times.length);
  const picked = [0];
  for (let bucket = 0; bucket < resolution - 2; bucket++) {
    const [start, end, nextEnd] = [edge(bucket), edge(bucket + 1), edge(bucket + 2)];
    const [fromTime, fromValue] = [times[picked[bucket]], values[picked[bucket]]];
    let [run, rise] = [0, 0];
    for (let at = end; at < nextEnd; at++) {
      run += times[at] - fromTime;
      rise += values[at] - fromValue;
    }
    let [best, largest] = [start, -1];
    for (let at = start; at < end; at++) {
      const area = Math.abs(run * (values[at] - fromValue) - (times[at] - fromTime) * rise);
      if (area > largest) [best, largest] = [at, area];
    }
    picked.push(best);
  }
  return [...picked, times.length - 1];
}

const downsampling: Reducer<Series> = {
  start: () => ({ resolution: 0, times: [], values: [] }),
  add(series, time: bigint, value: number, resolution: number) {
    if (resolution <= 2) throw new SqlError('22023', 'resolution must be greater than 2');
    series.resolution ||= resolution;
    series.times.push(timeIn(time));
    series.values.push(value);
    return series;
  },
  merge: (series, other) => ({
    resolution: series.resolution || other.resolution,
    times: appendAll(series.times, other.times),
    values: appendAll(series.values, other.values),
  }),
  finish(series) {
    if (series.times.length === 0) return null;
    const [times, values] = inTimeOrder(series.times, series.values);
    const points = pickPoints(times, values, series.resolution).flatMap((at) => [times[at], values[at]]);
    return encodeSummary(SKETCH_KINDS.points, points);
  },
};

export const downsamplingFunctions: readonly FunctionDefinition[] = [
  defineAggregate({
    name: 'lttb',
    args: ['timestamptz', 'float8', 'int4'],
    argNames: ['ts', 'value', 'resolution'],
    returns: 'bytea',
    keepsInput: true,
    bytesPerRow: 24,
    reducer: () => downsampling,
    doc: 'So many of the points as keep the shape of their chart, for unnest.',
  }),
  defineSet({
    name: 'unnest',
    args: ['bytea'],
    returns: 'record',
    columns: [
      { name: 'time', type: 'timestamptz' },
      { name: 'value', type: 'float8' },
    ],
    takesSummary: true,
    doc: 'The points that lttb has picked, in order.',
    body(bytes: Uint8Array) {
      const { numbers } = decodeSummary(bytes, SKETCH_KINDS.points, 0, 2);
      return Array.from({ length: numbers.length / 2 }, (_, at) => [wholeNumber(numbers[2 * at]), numbers[2 * at + 1]]);
    },
  }),
];
