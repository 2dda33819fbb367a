/** Variance, correlation and linear regression. */
import {
  DECIMAL_NAN,
  DECIMAL_ZERO,
  decimalFromInteger,
  divideDecimals,
  exactProduct,
  exactSum,
  negateDecimal,
  signOf,
  sqrtDecimal,
} from '../../types/decimal.ts';
import type { Decimal, Value } from '../../types/value.ts';
import {
  defineAggregate,
  defineScalar,
  type AggregateFunction,
  type FunctionDefinition,
  type Reducer,
} from '../definition.ts';
import {
  addJointMoment,
  addMoment,
  mergeJointMoments,
  mergeMoments,
  noMoments,
  type JointMoments,
  type Moments,
} from './moments.ts';
import { counting } from './reducers.ts';

interface Spread {
  readonly names: readonly string[];
  /** The degrees of freedom that the mean uses up: 1 for a sample, 0 for a population. */
  readonly lost: number;
  readonly isRoot: boolean;
  readonly doc: string;
}

export const SPREADS: readonly Spread[] = [
  { names: ['var_samp', 'variance'], lost: 1, isRoot: false, doc: 'The variance of a sample.' },
  { names: ['var_pop'], lost: 0, isRoot: false, doc: 'The variance of a whole population.' },
  { names: ['stddev_samp', 'stddev'], lost: 1, isRoot: true, doc: 'The standard deviation of a sample.' },
  { names: ['stddev_pop'], lost: 0, isRoot: true, doc: 'The standard deviation of a whole population.' },
];

function floatSpread({ lost, isRoot }: Spread): Reducer<Moments> {
  return {
    start: noMoments,
    add: addMoment,
    merge: mergeMoments,
    finish({ count, squares }: Moments): Value {
      if (count <= lost) return null;
      const variance = squares / (count - lost);
      return isRoot ? Math.sqrt(variance) : variance;
    },
  };
}

interface PowerSums {
  count: number;
  sum: Decimal;
  squares: Decimal;
  /** Small integers are added up here, for as long as doubles hold them exactly. */
  smallSum?: number;
  smallSquares?: number;
}

function totalOf(exact: Decimal, small = 0): Decimal {
  return small === 0 ? exact : exactSum(exact, decimalFromInteger(small));
}

function addPowerSums(sums: PowerSums, other: PowerSums): PowerSums {
  sums.count += other.count;
  sums.sum = exactSum(sums.sum, totalOf(other.sum, other.smallSum));
  sums.squares = exactSum(sums.squares, totalOf(other.squares, other.smallSquares));
  return sums;
}

function addValue(sums: PowerSums, value: Decimal | number | bigint): PowerSums {
  const small = typeof value === 'object' ? Infinity : Number(value);
  if (sums.smallSquares! + small * small <= Number.MAX_SAFE_INTEGER) {
    sums.count++;
    sums.smallSum! += small;
    sums.smallSquares! += small * small;
    return sums;
  }
  const sum = typeof value === 'object' ? value : decimalFromInteger(value);
  return addPowerSums(sums, { count: 1, sum, squares: exactProduct(sum, sum) });
}

function exactSpread({ lost, isRoot }: Spread): Reducer<PowerSums> {
  return {
    start: () => ({ count: 0, sum: DECIMAL_ZERO, squares: DECIMAL_ZERO, smallSum: 0, smallSquares: 0 }),
    add: addValue,
    merge: addPowerSums,
    finish(sums: PowerSums): Value {
      const [{ count }, sum, squares] = [
        sums,
        totalOf(sums.sum, sums.smallSum),
        totalOf(sums.squares, sums.smallSquares),
      ];
      if (count <= lost) return null;
      if (sum.special) return DECIMAL_NAN;
      const excess = exactSum(exactProduct(decimalFromInteger(count), squares), negateDecimal(exactProduct(sum, sum)));
      if (signOf(excess) <= 0) return DECIMAL_ZERO;
      const variance = divideDecimals(excess, decimalFromInteger(BigInt(count) * BigInt(count - lost)));
      return isRoot ? sqrtDecimal(variance, variance.scale) : variance;
    },
  };
}

function spreadFunctions(spread: Spread): AggregateFunction[] {
  const { names, doc } = spread;
  return names.flatMap((name) => [
    ...(['int2', 'int4', 'int8', 'numeric'] as const).map((type) =>
      defineAggregate({ name, args: [type], returns: 'numeric', reducer: () => exactSpread(spread), doc }),
    ),
    ...(['float4', 'float8'] as const).map((type) =>
      defineAggregate({
        name,
        args: [type],
        returns: 'float8',
        moments: 'plain',
        reducer: () => floatSpread(spread),
        doc,
      }),
    ),
  ]);
}

/** Takes Y, then X. `result` is asked only when there is a pair. */
function ofPairs(name: string, doc: string, result: (moments: JointMoments) => number | null): AggregateFunction {
  const reducer: Reducer<JointMoments> = {
    start: () => ({ x: noMoments(), y: noMoments(), products: 0 }),
    add: addJointMoment,
    merge: mergeJointMoments,
    finish: (moments) => (moments.x.count === 0 ? null : result(moments)),
  };
  return defineAggregate({
    name,
    args: ['float8', 'float8'],
    returns: 'float8',
    moments: 'joint',
    reducer: () => reducer,
    doc,
  });
}

const squaredDeviations: Reducer<Moments> = {
  start: noMoments,
  add: addMoment,
  merge: mergeMoments,
  finish: ({ count, squares }) => (count === 0 ? null : squares),
};

/** With these, a rollup stores the variances of its rows, merges them and finishes them. */
const pooling = [
  defineAggregate({
    name: 'squared_deviations',
    schema: 'varve',
    args: ['float8'],
    returns: 'float8',
    moments: 'plain',
    reducer: () => squaredDeviations,
    doc: 'The sum of the squared deviations from the mean.',
  }),
  defineAggregate({
    name: 'pooled_squares',
    schema: 'varve',
    args: ['float8', 'float8', 'float8'],
    returns: 'float8',
    moments: 'pooled',
    reducer: (): Reducer<Moments> => ({
      ...squaredDeviations,
      add: (moments, squares: number, count: number, sum: number) => mergeMoments(moments, { count, sum, squares }),
    }),
    doc: "The sum of squared deviations of several sets together, from each set's own, its count and its sum.",
  }),
  ...(['float8', 'numeric'] as const).map((type) =>
    defineScalar({
      name: 'spread_of',
      schema: 'varve',
      args: ['text', 'float8', type, type],
      returns: type,
      body(name: string, count: number, sum: never, squares: never): Value {
        const spread = SPREADS.find(({ names }) => names.includes(name));
        return spread
          ? (type === 'float8' ? floatSpread : exactSpread)(spread).finish({
              count: Math.trunc(count) || 0,
              sum,
              squares,
            })
          : null;
      },
      doc: 'The named variance or standard deviation, from a count, a sum and a sum of squares (for floats, of deviations).',
    }),
  ),
];

export const statisticalFunctions: readonly FunctionDefinition[] = [
  ...pooling,
  ...SPREADS.flatMap(spreadFunctions),
  defineAggregate({
    name: 'regr_count',
    args: ['float8', 'float8'],
    returns: 'int8',
    reducer: counting,
    doc: 'The number of rows in which neither Y nor X is NULL.',
  }),
  ofPairs('regr_avgx', 'The mean of X, the second argument.', ({ x }) => x.sum / x.count),
  ofPairs('regr_avgy', 'The mean of Y, the first argument.', ({ y }) => y.sum / y.count),
  ofPairs('regr_sxx', 'The sum of the squared deviations of X.', ({ x }) => x.squares),
  ofPairs('regr_syy', 'The sum of the squared deviations of Y.', ({ y }) => y.squares),
  ofPairs('regr_sxy', 'The sum of the products of the deviations of X and Y.', ({ products }) => products),
  ofPairs('covar_pop', 'The covariance of a whole population.', ({ x, products }) => products / x.count),
  ofPairs('covar_samp', 'The covariance of a sample.', ({ x, products }) =>
    x.count < 2 ? null : products / (x.count - 1),
  ),
  ofPairs('corr', "Pearson's correlation coefficient.", ({ x, y, products }) =>
    x.squares === 0 || y.squares === 0 ? null : products / Math.sqrt(x.squares * y.squares),
  ),
  ofPairs('regr_r2', 'The share of the variance of Y that the least-squares line explains.', ({ x, y, products }) => {
    if (x.squares === 0) return null;
    return y.squares === 0 ? 1 : (products * products) / (x.squares * y.squares);
  }),
  ofPairs('regr_slope', 'The slope of the least-squares line of Y against X.', ({ x, products }) =>
    x.squares === 0 ? null : products / x.squares,
  ),
  ofPairs('regr_intercept', 'The Y of the least-squares line where X is 0.', ({ x, y, products }) =>
    x.squares === 0 ? null : (y.sum - (x.sum * products) / x.squares) / x.count,
  ),
];
