/** stats_agg: the count, sum and central moments of one variable or two. */
import type { Value } from '../../types/value.ts';
import {
  addJointMoment,
  addMoment,
  mergeJointMoments,
  mergeMoments,
  type JointMoments,
  type Moments,
} from '../aggregates/moments.ts';
import { defineAggregate, defineScalar, type FunctionDefinition } from '../definition.ts';
import { SKETCH_KINDS } from '../sketches/format.ts';
import { decodeSummary, encodeSummary } from './codec.ts';
import { accessor, chosen, summarising, type Mergeable } from './define.ts';

/** With the sums of the third and fourth powers of the deviations from the mean. */
export interface Stats extends Moments {
  cubes: number;
  fourths: number;
}

interface JointStats extends JointMoments {
  readonly x: Stats;
  readonly y: Stats;
}

const FIELDS = 5;

function statsFrom([count = 0, sum = 0, squares = 0, cubes = 0, fourths = 0]: Iterable<number> = []): Stats {
  return { count, sum, squares, cubes, fourths };
}

function numbersOf({ count, sum, squares, cubes, fourths }: Stats): number[] {
  return [count, sum, squares, cubes, fourths];
}

/** Pébay's formulas for the higher moments of two sets together. Call it before the lower moments are merged. */
function mergeHigher(stats: Stats, count: number, sum: number, squares = 0, cubes = 0, fourths = 0): void {
  const [a, b, total] = [stats.count, count, stats.count + count];
  const gap = a === 0 || b === 0 ? 0 : (sum / b - stats.sum / a) / total;
  const weight = gap * gap * a * b * total;
  stats.fourths +=
    fourths +
    weight * gap * gap * (a * a - a * b + b * b) +
    6 * gap * gap * (a * a * squares + b * b * stats.squares) +
    4 * gap * (a * cubes - b * stats.cubes);
  stats.cubes += cubes + weight * gap * (a - b) + 3 * gap * (a * squares - b * stats.squares);
}

function mergeHigherOf(stats: Stats, { count, sum, squares, cubes, fourths }: Stats): void {
  mergeHigher(stats, count, sum, squares, cubes, fourths);
}

export const oneVariable: Mergeable<Stats> = {
  decode: (bytes) => statsFrom(decodeSummary(bytes, SKETCH_KINDS.stats, FIELDS).numbers),
  merge(stats, other) {
    mergeHigherOf(stats, other);
    return mergeMoments(stats, other) as Stats;
  },
  encode: (stats) => encodeSummary(SKETCH_KINDS.stats, numbersOf(stats)),
};

export const twoVariables: Mergeable<JointStats> = {
  decode(bytes) {
    const { numbers } = decodeSummary(bytes, SKETCH_KINDS.jointStats, 2 * FIELDS + 1);
    return { x: statsFrom(numbers), y: statsFrom(numbers.subarray(FIELDS)), products: numbers[2 * FIELDS] };
  },
  merge(stats, other) {
    mergeHigherOf(stats.x, other.x);
    mergeHigherOf(stats.y, other.y);
    return mergeJointMoments(stats, other) as JointStats;
  },
  encode: ({ x, y, products }) => encodeSummary(SKETCH_KINDS.jointStats, [...numbersOf(x), ...numbersOf(y), products]),
};

function addOne(state: Stats | null, value: number | null): Stats {
  const stats = state ?? statsFrom();
  if (value === null) return stats;
  mergeHigher(stats, 1, value);
  return addMoment(stats, value) as Stats;
}

function addTwo(state: JointStats | null, y: number | null, x: number | null): JointStats {
  const stats = state ?? { x: statsFrom(), y: statsFrom(), products: 0 };
  if (y === null || x === null) return stats;
  mergeHigher(stats.x, 1, x);
  mergeHigher(stats.y, 1, y);
  return addJointMoment(stats, y, x) as JointStats;
}

export function meanOf({ count, sum }: Pick<Moments, 'count' | 'sum'>): number | null {
  return count === 0 ? null : sum / count;
}

export function slopeOf({ x, products }: JointMoments): number | null {
  return x.count === 0 || x.squares === 0 ? null : products / x.squares;
}

export function interceptOf({ x, y, products }: JointMoments): number | null {
  return x.count === 0 || x.squares === 0 ? null : (y.sum - (x.sum * products) / x.squares) / x.count;
}

export function correlationOf({ x, y, products }: JointMoments): number | null {
  return x.count === 0 || x.squares === 0 || y.squares === 0 ? null : products / Math.sqrt(x.squares * y.squares);
}

export function xInterceptOf(moments: JointMoments): number | null {
  const { x, y } = moments;
  if (x.count > 1 && x.squares === 0) return meanOf(x);
  return y.squares === 0 || x.squares === 0 ? null : -interceptOf(moments)! / slopeOf(moments)!;
}

/** Each is given the count that the sums are divided by. */
const SHAPES: Readonly<Record<string, (stats: Stats, divisor: number) => number>> = {
  variance: ({ squares }, divisor) => squares / divisor,
  stddev: ({ squares }, divisor) => Math.sqrt(squares / divisor),
  skewness: ({ squares, cubes }, divisor) => cubes / divisor / Math.sqrt(squares / divisor) ** 3,
  kurtosis: ({ squares, fourths }, divisor) => fourths / divisor / (squares / divisor) ** 2,
};

/** What each method takes from the count. */
const METHODS = { population: 0, pop: 0, sample: 1, samp: 1 };

function byMethod(name: string, read: (bytes: Uint8Array, lost: number) => Value, doc: string): FunctionDefinition {
  return defineScalar({
    name,
    args: ['bytea', 'text'],
    argNames: ['summary', 'method'],
    defaults: ['sample'],
    returns: 'float8',
    takesSummary: true,
    doc,
    body: (bytes: Uint8Array, method: string) => read(bytes, chosen('method', METHODS, method)),
  });
}

/** As in TimescaleDB, a sample of one value has a spread of NaN for one variable, and of NULL for two. */
function accessorsOf(suffix: string, read: (bytes: Uint8Array) => Stats, of: string): FunctionDefinition[] {
  const shaped = Object.entries(SHAPES).map(([name, shape]) =>
    byMethod(
      `${name}${suffix}`,
      (bytes, lost) => {
        const stats = read(bytes);
        return stats.count <= (suffix ? lost : 0) ? null : shape(stats, stats.count - lost);
      },
      `The ${name} of ${of}, as a 'sample' or as a 'population'.`,
    ),
  );
  const sumOf = ({ count, sum }: Stats): Value => (count === 0 ? null : sum);
  return [accessor(`sum${suffix}`, 'float8', (bytes) => sumOf(read(bytes)), `The sum of ${of}.`), ...shaped];
}

function determinationOf({ x, y, products }: JointMoments): number | null {
  if (x.count === 0 || x.squares === 0) return null;
  return y.squares === 0 ? 1 : (products * products) / (x.squares * y.squares);
}

const joint = twoVariables.decode;

export const statsFunctions: readonly FunctionDefinition[] = [
  defineAggregate({
    name: 'stats_agg',
    args: ['float8'],
    argNames: ['value'],
    returns: 'bytea',
    strict: false,
    reducer: () => summarising(oneVariable, addOne),
    doc: 'A summary for average, sum, num_vals, stddev, variance, skewness and kurtosis.',
  }),
  defineAggregate({
    name: 'stats_agg',
    args: ['float8', 'float8'],
    argNames: ['y', 'x'],
    returns: 'bytea',
    strict: false,
    reducer: () => summarising(twoVariables, addTwo),
    doc: 'A summary for the same functions with _x or _y, and for the regression of y on x.',
  }),
  ...accessorsOf('', oneVariable.decode, 'the values of a stats_agg'),
  ...(['x', 'y'] as const).flatMap((axis) => [
    accessor(`average_${axis}`, 'float8', (bytes) => meanOf(joint(bytes)[axis]), `The mean of ${axis} in a stats_agg.`),
    ...accessorsOf(`_${axis}`, (bytes) => joint(bytes)[axis], `${axis} in a stats_agg`),
  ]),
  accessor('x_intercept', 'float8', (bytes) => xInterceptOf(joint(bytes)), 'Where the regression line has y = 0.'),
  accessor('determination_coeff', 'float8', (bytes) => determinationOf(joint(bytes)), "The regression's R squared."),
  byMethod(
    'covariance',
    (bytes, lost) => {
      const { x, products } = joint(bytes);
      return x.count <= lost ? null : products / (x.count - lost);
    },
    "The covariance of x and y, as a 'sample' or as a 'population'.",
  ),
];
