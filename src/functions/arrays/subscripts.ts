/** What the subscript syntax stands for. */
import { itemCount, shapedArray } from '../../types/containers/array-shape.ts';
import { SqlError } from '../../types/errors.ts';
import { sqlArray, type SqlArray, type Value } from '../../types/value.ts';
import { defineScalar, type ScalarFunction } from '../definition.ts';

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
  const lower = Math.min(oldLower, position);
  const length = Math.max(oldLower + items.length, position + 1) - lower;
  const grown = Array.from(
    { length: itemCount([length], [lower]) },
    (_, index) => items[index + lower - oldLower] ?? null,
  );
  grown[position - lower] = value;
  return sqlArray(grown, lower);
}

function assign(array: SqlArray | null, value: Value, ...written: (number | null)[]): SqlArray {
  if (written.includes(null)) throw new SqlError('22004', 'array subscript in assignment must not be null');
  const subscripts = written as number[];
  if (!array?.items.length)
    return shapedArray(
      [value],
      subscripts.map(() => 1),
      subscripts,
    );
  if (subscripts.length !== array.lengths.length) throw new SqlError('2202E', 'wrong number of array subscripts');
  const offset = offsetOf(array, subscripts);
  if (offset !== undefined) return { ...array, items: array.items.with(offset, value) };
  if (subscripts.length > 1) throw new SqlError('2202E', 'array subscript out of range');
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
];
