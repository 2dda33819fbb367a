/** What the subscript syntax stands for. */
import { itemCount, shapedArray } from '../../types/containers/array-shape.ts';
import { SqlError } from '../../types/errors.ts';
import { sqlArray, type SqlArray, type Value } from '../../types/value.ts';
import { defineScalar, type ScalarFunction } from '../definition.ts';

/** These stand for the bounds that a slice leaves out. */
export const LOWEST_BOUND = -0x80000000;
export const HIGHEST_BOUND = 0x7fffffff;

/** The position in `items`, or undefined outside the bounds. */
function offsetOf({ lengths, lowerBounds }: SqlArray, subscripts: readonly number[]): number | undefined {
  let offset = 0;
  for (let dimension = 0; dimension < lengths.length; dimension++) {
    const step = subscripts[dimension] - lowerBounds[dimension];
    if (step < 0 || step >= lengths[dimension]) return undefined;
    offset = offset * lengths[dimension] + step;
  }
  return offset;
}

function subscript(array: SqlArray, ...subscripts: number[]): Value {
  const offset = subscripts.length === array.lengths.length ? offsetOf(array, subscripts) : undefined;
  return offset === undefined ? null : array.items[offset];
}

/** `bounds` holds a lower and an upper bound for each of the first dimensions. The result counts from 1. */
export function slice({ items, lengths, lowerBounds }: SqlArray, ...bounds: number[]): SqlArray {
  if (bounds.length > 2 * lengths.length) return sqlArray([]);
  let offsets = [0];
  const kept = lengths.map((length, dimension) => {
    const start = Math.max((bounds[2 * dimension] ?? -Infinity) - lowerBounds[dimension], 0);
    const end = Math.min((bounds[2 * dimension + 1] ?? Infinity) - lowerBounds[dimension] + 1, length);
    const count = Math.max(end - start, 0);
    offsets = offsets.flatMap((offset) => Array.from({ length: count }, (_, step) => offset * length + start + step));
    return count;
  });
  return shapedArray(
    offsets.map((offset) => items[offset]),
    kept,
  );
}

/** A one-dimensional array grows to reach the subscript, with NULLs in the gap. */
function extend({ items, lowerBounds: [oldLower] }: SqlArray, value: Value, position: number): SqlArray {
  if (position === oldLower + items.length && itemCount([items.length + 1], [oldLower]) > 0)
    return sqlArray(items.concat([value]), oldLower);
  const lower = Math.min(oldLower, position);
  const length = Math.max(oldLower + items.length, position + 1) - lower;
  const grown = Array.from(
    { length: itemCount([length], [lower]) },
    (_, index) => items[index + lower - oldLower] ?? null,
  );
  grown[position - lower] = value;
  return sqlArray(grown, lower);
}

function subscriptError(message: string): SqlError {
  return new SqlError('2202E', message);
}

function withoutNulls(subscripts: readonly (number | null)[]): readonly number[] {
  if (subscripts.includes(null)) throw new SqlError('22004', 'array subscript in assignment must not be null');
  return subscripts as number[];
}

function firstItems({ items }: SqlArray, lengths: readonly number[], lowerBounds: readonly number[]): Value[] {
  const count = itemCount(lengths, lowerBounds);
  if (items.length < count) throw subscriptError('source array too small');
  return items.slice(0, count);
}

function newSlice(source: SqlArray, bounds: readonly number[]): SqlArray {
  if (bounds.includes(LOWEST_BOUND) || bounds.includes(HIGHEST_BOUND))
    throw subscriptError('array slice subscript must provide both boundaries');
  const lowers = bounds.filter((_, at) => at % 2 === 0);
  const lengths = lowers.map((lower, dimension) => bounds[2 * dimension + 1] - lower + 1);
  return shapedArray(firstItems(source, lengths, lowers), lengths, lowers);
}

function assignSlice(array: SqlArray | null, source: SqlArray | null, ...written: (number | null)[]): SqlArray {
  const bounds = withoutNulls(written);
  if (!source) return array ?? sqlArray([]);
  if (!array?.items.length) return newSlice(source, bounds);
  if (bounds.length > 2 * array.lengths.length) throw subscriptError('wrong number of array subscripts');
  const ranges = array.lowerBounds.map((first, dimension) => {
    const last = first + array.lengths[dimension] - 1;
    const [from = LOWEST_BOUND, to = HIGHEST_BOUND] = bounds.slice(2 * dimension);
    const [lower, upper] = [from === LOWEST_BOUND ? first : from, to === HIGHEST_BOUND ? last : to];
    if (lower > upper) throw subscriptError('upper bound cannot be less than lower bound');
    if (array.lengths.length > 1 && (lower < first || upper > last))
      throw subscriptError('array subscript out of range');
    return { lower, upper, length: upper - lower + 1 };
  });
  const values = firstItems(
    source,
    ranges.map(({ length }) => length),
    ranges.map(({ lower }) => lower),
  );
  const target = ranges.length > 1 ? array : extend(extend(array, null, ranges[0].lower), null, ranges[0].upper);
  // Slicing an array of its own positions tells where each value goes.
  const positions = slice(
    { ...target, items: [...target.items.keys()] },
    ...ranges.flatMap(({ lower, upper }) => [lower, upper]),
  );
  const items = [...target.items];
  for (const [at, position] of positions.items.entries()) items[position as number] = values[at];
  return { ...target, items };
}

function assign(array: SqlArray | null, value: Value, ...written: (number | null)[]): SqlArray {
  const subscripts = withoutNulls(written);
  if (!array?.items.length)
    return shapedArray(
      [value],
      subscripts.map(() => 1),
      subscripts,
    );
  if (subscripts.length !== array.lengths.length) throw subscriptError('wrong number of array subscripts');
  const offset = offsetOf(array, subscripts);
  if (offset !== undefined) return { ...array, items: array.items.with(offset, value) };
  if (subscripts.length > 1) throw subscriptError('array subscript out of range');
  return extend(array, value, subscripts[0]);
}

export const subscriptFunctions: readonly ScalarFunction[] = [
  defineScalar({
    name: 'array_subscript',
    args: ['anyarray', 'int4'],
    variadic: true,
    returns: 'anyelement',
    doc: 'Written a[i]: the element, or NULL outside the bounds.',
    body: subscript,
  }),
  defineScalar({
    name: 'array_slice',
    args: ['anyarray', 'int4'],
    variadic: true,
    returns: 'anyarray',
    doc: 'Written a[lower:upper]: the elements between the bounds.',
    body: slice,
  }),
  defineScalar({
    name: 'array_assign',
    args: ['anyarray', 'anyelement', 'int4'],
    variadic: true,
    returns: 'anyarray',
    strict: false,
    doc: 'Written SET a[i] = x: the array with one element replaced or added.',
    body: assign,
  }),
  defineScalar({
    name: 'array_assign_slice',
    args: ['anyarray', 'anyarray', 'int4'],
    variadic: true,
    returns: 'anyarray',
    strict: false,
    doc: 'Written SET a[lower:upper] = x: the array with the elements between the bounds replaced or added.',
    body: assignSlice,
  }),
];
