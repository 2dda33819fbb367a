/** Approximate percentiles and distinct counts, under TimescaleDB's names. */
import { sqlArray, type SqlArray, type Value } from '../../types/value.ts';
import {
  defineAggregate,
  defineScalar,
  type CallSite,
  type FunctionDefinition,
  type Reducer,
  type TypeSpec,
} from '../definition.ts';
import {
  addHash,
  decodeDistinct,
  distinctCount,
  emptyDistinct,
  encodeDistinct,
  hasherOf,
  mergeDistinct,
  standardError,
  type DistinctSketch,
} from './distinct.ts';
import { SKETCH_KINDS, unlikeSketches } from './format.ts';
import {
  addToPercentiles,
  countOfValues,
  decodePercentiles,
  emptyPercentiles,
  encodePercentiles,
  mergePercentiles,
  percentileOf,
  rankOf,
  relativeError,
  type PercentileSketch,
} from './percentiles.ts';

type Sketch = PercentileSketch | DistinctSketch;

export const DEFAULT_REGISTERS = 32_768;
const DEFAULT_BUCKETS = 2048;
const DEFAULT_ERROR = 0.001;

function merge(sketch: Sketch | null, other: Sketch | null): Sketch | null {
  if (!sketch || !other) return sketch ?? structuredClone(other);
  if (sketch.kind === 'percentiles' && other.kind === 'percentiles') return mergePercentiles(sketch, other);
  if (sketch.kind === 'distinct' && other.kind === 'distinct') return mergeDistinct(sketch, other);
  throw unlikeSketches();
}

function encode(sketch: Sketch | null): Value {
  return sketch && (sketch.kind === 'percentiles' ? encodePercentiles(sketch) : encodeDistinct(sketch));
}

function decode(bytes: Uint8Array): Sketch {
  return bytes[0] === SKETCH_KINDS.percentiles ? decodePercentiles(bytes) : decodeDistinct(bytes);
}

/** The first row's settings make the sketch. NULL when there are no rows. */
function sketching<Kind extends Sketch>(add: (sketch: Kind | null, ...args: never[]) => Kind | null): Reducer {
  return { start: () => null, add, merge, finish: encode };
}

function addPercentile(sketch: PercentileSketch | null, size: number, error: number, value: number): PercentileSketch {
  return addToPercentiles(sketch ?? emptyPercentiles(size, error), value);
}

function countingDistinct({ argTypes }: CallSite): Reducer {
  const hash = hasherOf(argTypes.at(-1)!);
  return sketching((sketch: DistinctSketch | null, registers: number, value: Value) =>
    addHash(sketch ?? emptyDistinct(registers), hash(value)),
  );
}

const aggregates = [
  defineAggregate({
    name: 'percentile_agg',
    args: ['float8'],
    returns: 'bytea',
    reducer: () =>
      sketching((sketch: PercentileSketch | null, value: number) =>
        addPercentile(sketch, DEFAULT_BUCKETS, DEFAULT_ERROR, value),
      ),
    doc: `A sketch for approx_percentile, as uddsketch(${DEFAULT_BUCKETS}, ${DEFAULT_ERROR}, value) makes it.`,
  }),
  defineAggregate({
    name: 'uddsketch',
    args: ['int4', 'float8', 'float8'],
    argNames: ['size', 'max_error', 'value'],
    returns: 'bytea',
    reducer: () => sketching(addPercentile),
    doc: 'A sketch for approx_percentile. Its relative error is max_error for as long as size buckets are enough.',
  }),
  defineAggregate({
    name: 'hyperloglog',
    args: ['int4', 'any'],
    argNames: ['buckets', 'value'],
    returns: 'bytea',
    reducer: countingDistinct,
    doc: 'A sketch for distinct_count, with a standard error of 1.04 over the square root of buckets.',
  }),
  defineAggregate({
    name: 'approx_count_distinct',
    args: ['any'],
    returns: 'int8',
    reducer(site: CallSite): Reducer {
      const reducer = countingDistinct(site);
      return {
        ...reducer,
        add: (sketch, value: never) => reducer.add(sketch, DEFAULT_REGISTERS as never, value),
        finish: (sketch) => BigInt(sketch ? distinctCount(sketch as DistinctSketch) : 0),
      };
    },
    doc: 'The number of distinct values: exact up to 4,096, and beyond that with a standard error of 0.6%.',
  }),
  defineAggregate({
    name: 'rollup',
    args: ['bytea'],
    returns: 'bytea',
    reducer: () =>
      sketching((sketch: Sketch | null, bytes: Uint8Array) => (sketch ? merge(sketch, decode(bytes)) : decode(bytes))),
    doc: 'Merges sketches into the one that all their values together would give.',
  }),
];

/** `leading` is the argument before the sketch, if there is one. */
function ofPercentiles(
  name: string,
  leading: Readonly<Record<string, TypeSpec>>,
  returns: TypeSpec,
  read: (sketch: PercentileSketch, argument: never) => Value,
  doc: string,
): FunctionDefinition {
  const [args, argNames] = [
    [...Object.values(leading), 'bytea' as const],
    [...Object.keys(leading), 'sketch'],
  ];
  const body = (...values: never[]): Value => read(decodePercentiles(values.at(-1)!), values[0]);
  return defineScalar({ name, args, argNames, returns, body, doc });
}

const accessors = [
  ofPercentiles(
    'approx_percentile',
    { percentile: 'float8' },
    'float8',
    percentileOf,
    "What percentile_disc gives, to within the sketch's relative error.",
  ),
  ofPercentiles(
    'approx_percentile_array',
    { percentiles: 'float8[]' },
    'float8[]',
    (sketch, { items }: SqlArray) =>
      sqlArray(items.map((at) => (at === null ? at : percentileOf(sketch, at as number)))),
    'The same for each of several percentiles.',
  ),
  ofPercentiles(
    'approx_percentile_rank',
    { value: 'float8' },
    'float8',
    rankOf,
    'About what share of the values is no greater than this one.',
  ),
  ofPercentiles('error', {}, 'float8', relativeError, 'The greatest relative error of a percentile from the sketch.'),
  ofPercentiles('num_vals', {}, 'float8', countOfValues, 'How many values went into a percentile sketch.'),
  ofPercentiles('mean', {}, 'float8', (sketch) => sketch.sum / countOfValues(sketch), 'The mean of those values.'),
  defineScalar({
    name: 'distinct_count',
    args: ['bytea'],
    returns: 'int8',
    body: (bytes: Uint8Array) => BigInt(distinctCount(decodeDistinct(bytes))),
    doc: 'About how many distinct values went into a hyperloglog.',
  }),
  defineScalar({
    name: 'distinct_count',
    args: ['int8'],
    returns: 'int8',
    body: (count: bigint) => count,
    doc: "The count itself, for TimescaleDB's spelling distinct_count(approx_count_distinct(value)).",
  }),
  defineScalar({
    name: 'stderror',
    args: ['bytea'],
    returns: 'float8',
    body: (bytes: Uint8Array) => standardError(decodeDistinct(bytes)),
    doc: 'The relative standard error of the count from a hyperloglog.',
  }),
];

export const sketchFunctions: readonly FunctionDefinition[] = [...aggregates, ...accessors];
