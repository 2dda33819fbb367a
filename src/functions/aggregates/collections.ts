/** Aggregates that gather their input into a string, an array or JSON. */
import { shapedArray } from '../../types/containers/array-shape.ts';
import { SqlError } from '../../types/errors.ts';
import { jsonbObject } from '../../types/json/jsonb.ts';
import type { JsonMember } from '../../types/json/scan.ts';
import type { SqlArray, Value } from '../../types/value.ts';
import { defineAggregate, type AggregateFunction, type CallSite, type Reducer } from '../definition.ts';
import { toJson, toJsonb, toJsonKey } from '../json/convert.ts';
import { appendAll, collecting } from './reducers.ts';

/** Holds each value after its delimiter. The very first delimiter is left out in the end. */
function delimited<Piece>(empty: Piece, concatenate: (pieces: Piece[]) => Value): Reducer<Piece[]> {
  return {
    start: () => [],
    add(pieces: Piece[], value: Piece | null, delimiter: Piece | null): Piece[] {
      if (value !== null) pieces.push(delimiter ?? empty, value);
      return pieces;
    },
    merge: appendAll,
    finish: (pieces) => (pieces.length === 0 ? null : concatenate(pieces.slice(1))),
  };
}

function present(array: SqlArray | null): SqlArray {
  if (array === null) throw new SqlError('22004', 'cannot accumulate null arrays');
  return array;
}

function stack(arrays: readonly SqlArray[]): SqlArray {
  const [{ lengths, lowerBounds }] = arrays;
  if (lengths.length === 0) throw new SqlError('2202E', 'cannot accumulate empty arrays');
  const shapeOf = (array: SqlArray): string => `${array.lengths}:${array.lowerBounds}`;
  const shape = shapeOf(arrays[0]);
  if (arrays.some((array) => shapeOf(array) !== shape)) {
    throw new SqlError('2202E', 'cannot accumulate arrays of different dimensionality');
  }
  const items = arrays.flatMap((array) => array.items);
  return shapedArray(items, [arrays.length, ...lengths], [1, ...lowerBounds]);
}

/** In json, each array or row after the first starts a new line. */
function jsonArray({ argTypes: [type], context }: CallSite): Reducer {
  const gap = type.element || type.name === 'record' ? '\n ' : '';
  return collecting(
    toJson(type, context),
    (items) => `[${items.map((item, at) => (at === 0 || item === 'null' ? item : gap + item)).join(', ')}]`,
  );
}

function memberOf(
  flavour: 'json' | 'jsonb',
  { argTypes, context }: CallSite,
): (key: Value, value: Value) => JsonMember {
  const keyText = toJsonKey(argTypes[0], context);
  const valueText = (flavour === 'json' ? toJson : toJsonb)(argTypes[1], context);
  return (key, value) => {
    if (key === null) throw new SqlError('22023', 'field name must not be null');
    return [keyText(key), valueText(value)];
  };
}

const gathering = { strict: false, orderSensitive: true, keepsInput: true } as const;
const asJson = { ...gathering, volatility: 'stable' } as const;
const joinDoc = 'The values that are not NULL, each after the first preceded by its delimiter.';

export const collectionFunctions: readonly AggregateFunction[] = [
  defineAggregate({
    ...gathering,
    name: 'string_agg',
    args: ['text', 'text'],
    returns: 'text',
    reducer: () => delimited('', (pieces) => pieces.join('')),
    doc: joinDoc,
  }),
  defineAggregate({
    ...gathering,
    name: 'string_agg',
    args: ['bytea', 'bytea'],
    returns: 'bytea',
    reducer: () => delimited(new Uint8Array(), (pieces) => new Uint8Array(Buffer.concat(pieces))),
    doc: joinDoc,
  }),
  defineAggregate({
    ...gathering,
    name: 'array_agg',
    args: ['anynonarray'],
    returns: 'anyarray',
    reducer: () =>
      collecting(
        (value: Value) => value,
        (items) => shapedArray(items.slice(), [items.length]),
      ),
    doc: 'An array of the values, NULLs included.',
  }),
  defineAggregate({
    ...gathering,
    name: 'array_agg',
    args: ['anyarray'],
    returns: 'anyarray',
    reducer: () => collecting(present, stack),
    doc: 'The arrays, which must have one shape, stacked along a new first dimension.',
  }),
  defineAggregate({
    ...asJson,
    name: 'json_agg',
    args: ['anyelement'],
    returns: 'json',
    reducer: jsonArray,
    doc: 'A JSON array of the values, NULLs included.',
  }),
  defineAggregate({
    ...asJson,
    name: 'jsonb_agg',
    args: ['anyelement'],
    returns: 'jsonb',
    reducer: ({ argTypes, context }) => collecting(toJsonb(argTypes[0], context), (items) => `[${items.join(', ')}]`),
    doc: 'A JSON array of the values, NULLs included.',
  }),
  defineAggregate({
    ...asJson,
    name: 'json_object_agg',
    args: ['any', 'any'],
    returns: 'json',
    reducer: (site) =>
      collecting(
        memberOf('json', site),
        (members) => `{ ${members.map(([key, value]) => `${JSON.stringify(key)} : ${value}`).join(', ')} }`,
      ),
    doc: 'A JSON object of the keys and values.',
  }),
  defineAggregate({
    ...asJson,
    name: 'jsonb_object_agg',
    args: ['any', 'any'],
    returns: 'jsonb',
    reducer: (site) => collecting(memberOf('jsonb', site), jsonbObject),
    doc: 'A JSON object of the keys and values. Of equal keys, the last counts.',
  }),
];
