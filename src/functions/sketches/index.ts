/** Approximate percentiles and distinct counts, under TimescaleDB's names. */
import type { Value } from '../../types/value.ts';
import { defineAggregate, defineScalar, type CallSite, type FunctionDefinition, type Reducer } from '../definition.ts';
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
import { unlikeSketches } from './format.ts';
import {
  addToPercentiles,
  decodePercentiles,
  emptyPercentiles,
  encodePercentiles,
  mergePercentiles,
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
];

/** Those that also read other kinds of summary are in functions/summaries/index.ts. */
const accessors = [
  defineScalar({
    name: 'error',
    args: ['bytea'],
    argNames: ['sketch'],
    returns: 'float8',
    body: (bytes: Uint8Array) => relativeError(decodePercentiles(bytes)),
    doc: 'The greatest relative error of a percentile from the sketch.',
  }),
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
