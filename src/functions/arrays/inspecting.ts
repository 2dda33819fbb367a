/** An array's shape and content. */
import { formatBounds } from '../../types/containers/array-shape.ts';
import { textFormatter } from '../../types/forms.ts';
import type { SqlArray } from '../../types/value.ts';
import { defineScalar, defineSet, type Body, type CallSite, type FunctionDefinition } from '../definition.ts';

function ofDimension(
  name: string,
  doc: string,
  measure: (lower: number, length: number) => number,
): FunctionDefinition {
  return defineScalar({
    name,
    args: ['anyarray', 'int4'],
    returns: 'int4',
    doc,
    body: ({ lengths, lowerBounds }: SqlArray, dimension: number) =>
      dimension >= 1 && dimension <= lengths.length
        ? measure(lowerBounds[dimension - 1], lengths[dimension - 1])
        : null,
  });
}

function joiner({ argTypes, context }: CallSite): Body {
  const format = textFormatter(argTypes[0].element!, context);
  return (array: SqlArray | null, delimiter: string | null, forNull?: string | null) =>
    array === null || delimiter === null
      ? null
      : array.items.flatMap((item) => (item === null ? (forNull ?? []) : format(item))).join(delimiter);
}

function subscripts({ lengths, lowerBounds }: SqlArray, dimension: number, reverse = false): number[] {
  const rising = Array.from({ length: lengths[dimension - 1] ?? 0 }, (_, index) => lowerBounds[dimension - 1] + index);
  return reverse ? rising.reverse() : rising;
}

const joining = { name: 'array_to_string', returns: 'text', volatility: 'stable', bind: joiner } as const;
const listing = { name: 'generate_subscripts', returns: 'int4', body: subscripts } as const;

export const inspectingFunctions: readonly FunctionDefinition[] = [
  defineScalar({
    name: 'cardinality',
    args: ['anyarray'],
    returns: 'int4',
    doc: 'How many elements there are in all.',
    body: ({ items }: SqlArray) => items.length,
  }),
  defineScalar({
    name: 'array_ndims',
    args: ['anyarray'],
    returns: 'int4',
    doc: 'How many dimensions there are; NULL for an empty array.',
    body: ({ lengths }: SqlArray) => lengths.length || null,
  }),
  defineScalar({
    name: 'array_dims',
    args: ['anyarray'],
    returns: 'text',
    doc: 'The bounds, as in [1:2][1:3].',
    body: (array: SqlArray) => formatBounds(array) || null,
  }),
  ofDimension('array_length', 'The length of a dimension.', (_, length) => length),
  ofDimension('array_lower', 'The first subscript of a dimension.', (lower) => lower),
  ofDimension('array_upper', 'The last subscript of a dimension.', (lower, length) => lower + length - 1),
  defineScalar({
    ...joining,
    args: ['anyarray', 'text'],
    doc: 'Joins the elements that are not NULL with a delimiter.',
  }),
  defineScalar({
    ...joining,
    args: ['anyarray', 'text', 'text'],
    strict: false,
    doc: 'Joins the elements with a delimiter, writing the last argument for NULL.',
  }),
  defineSet({
    name: 'unnest',
    args: ['anyarray'],
    returns: 'anyelement',
    doc: 'A row for each element.',
    body: ({ items }: SqlArray) => items,
  }),
  defineSet({ ...listing, args: ['anyarray', 'int4'], doc: 'A row for each subscript of a dimension.' }),
  defineSet({
    ...listing,
    args: ['anyarray', 'int4', 'bool'],
    doc: 'A row for each subscript of a dimension; backwards if true.',
  }),
  defineSet({
    schema: 'information_schema',
    name: '_pg_expandarray',
    args: ['anyarray'],
    returns: 'record',
    columns: [
      { name: 'x', type: 'anyelement' },
      { name: 'n', type: 'int4' },
    ],
    doc: 'A row for each element, with its position from 1.',
    body: ({ items }: SqlArray) => items.map((item, index) => [item, index + 1]),
  }),
];
