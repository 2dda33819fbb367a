/** Longer, shorter and new arrays. */
import { itemCount, shapedArray } from '../../types/containers/array-shape.ts';
import { SqlError } from '../../types/errors.ts';
import { sqlArray, type SqlArray, type Value } from '../../types/value.ts';
import { defineScalar, type ScalarFunction } from '../definition.ts';
import { slice } from './subscripts.ts';

function addElement(array: SqlArray | null, element: Value, atEnd: boolean): SqlArray {
  const { items, lengths, lowerBounds } = array ?? sqlArray([]);
  if (lengths.length > 1) throw new SqlError('22000', 'argument must be empty or one-dimensional array');
  return shapedArray(items.toSpliced(atEnd ? items.length : 0, 0, element), [items.length + 1], [lowerBounds[0] ?? 1]);
}

function incompatible(detail: string): SqlError {
  return new SqlError('2202E', 'cannot concatenate incompatible arrays', { detail });
}

/** An array with one dimension fewer than the other counts as one element of it. */
function concatenate(a: SqlArray | null, b: SqlArray | null): SqlArray | null {
  if (!a?.items.length) return b ?? a;
  if (!b?.items.length) return a;
  const [outer, inner] = a.lengths.length >= b.lengths.length ? [a, b] : [b, a];
  const gap = outer.lengths.length - inner.lengths.length;
  if (gap > 1)
    throw incompatible(
      `Arrays of ${a.lengths.length} and ${b.lengths.length} dimensions are not compatible for concatenation.`,
    );
  const shapeFrom = ({ lengths, lowerBounds }: SqlArray, first: number): string =>
    `${lengths.slice(first)}:${lowerBounds.slice(first)}`;
  if (outer.lengths.length > 1 && shapeFrom(outer, 1) !== shapeFrom(inner, 1 - gap))
    throw incompatible(
      `Arrays with differing ${gap === 0 ? 'element ' : ''}dimensions are not compatible for concatenation.`,
    );
  const lengths = [...outer.lengths];
  lengths[0] += gap === 0 ? inner.lengths[0] : 1;
  return shapedArray(a.items.concat(b.items), lengths, outer.lowerBounds);
}

function dimensionList(list: SqlArray | null): readonly number[] {
  if (list === null) throw new SqlError('22004', 'dimension array or low bound array cannot be null');
  if (list.lengths.length > 1)
    throw new SqlError('2202E', 'wrong number of array subscripts', {
      detail: 'Dimension array must be one dimensional.',
    });
  if (list.items.includes(null)) throw new SqlError('22004', 'dimension values cannot be null');
  return list.items as readonly number[];
}

function fill(value: Value, sizes: SqlArray | null, starts?: SqlArray | null): SqlArray {
  const lengths = dimensionList(sizes);
  const lowerBounds = starts === undefined ? lengths.map(() => 1) : dimensionList(starts);
  if (lowerBounds.length !== lengths.length) {
    const detail = 'Low bound array has different size than dimensions array.';
    throw new SqlError('2202E', 'wrong number of array subscripts', { detail });
  }
  return shapedArray(new Array<Value>(itemCount(lengths, lowerBounds)).fill(value), lengths, lowerBounds);
}

function trim(array: SqlArray, count: number): SqlArray {
  const length = array.lengths[0] ?? 0;
  if (count < 0 || count > length)
    throw new SqlError('2202E', `number of elements to trim must be between 0 and ${length}`);
  return slice(array, -Infinity, array.lowerBounds[0] + length - count - 1);
}

const joining = { returns: 'anycompatiblearray', strict: false } as const;
const filling = { name: 'array_fill', returns: 'anyarray', strict: false, body: fill } as const;

export const buildingFunctions: readonly ScalarFunction[] = [
  ...['||', 'array_cat'].map((name) =>
    defineScalar({
      ...joining,
      name,
      args: ['anycompatiblearray', 'anycompatiblearray'],
      doc: 'Joins two arrays along the first dimension.',
      body: concatenate,
    }),
  ),
  ...['||', 'array_append'].map((name) =>
    defineScalar({
      ...joining,
      name,
      args: ['anycompatiblearray', 'anycompatible'],
      doc: 'Adds an element at the end.',
      body: (array: SqlArray | null, element: Value) => addElement(array, element, true),
    }),
  ),
  ...['||', 'array_prepend'].map((name) =>
    defineScalar({
      ...joining,
      name,
      args: ['anycompatible', 'anycompatiblearray'],
      doc: 'Adds an element at the start.',
      body: (element: Value, array: SqlArray | null) => addElement(array, element, false),
    }),
  ),
  defineScalar({
    ...filling,
    args: ['anyelement', 'int4[]'],
    doc: 'An array of the given lengths, full of one value.',
  }),
  defineScalar({
    ...filling,
    args: ['anyelement', 'int4[]', 'int4[]'],
    doc: 'An array of the given lengths and lower bounds, full of one value.',
  }),
  defineScalar({
    name: 'trim_array',
    args: ['anyarray', 'int4'],
    returns: 'anyarray',
    doc: 'Drops so many elements from the end of the first dimension.',
    body: trim,
  }),
];
