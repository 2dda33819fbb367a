/** Making json and jsonb from SQL values. */
import { SqlError } from '../../types/errors.ts';
import type { JsonMember } from '../../types/json/scan.ts';
import type { SqlArray, Value } from '../../types/value.ts';
import { defineScalar, type Body, type CallSite, type ScalarFunction } from '../definition.ts';
import { toJson, toJsonKey } from './convert.ts';
import type { Flavour } from './flavours.ts';

function buildArray({ converter }: Flavour, { argTypes, context }: CallSite): Body {
  const converters = argTypes.map((type) => converter(type, context));
  return (...values: Value[]) => `[${values.map((value, index) => converters[index](value)).join(', ')}]`;
}

function nullKey(flavour: Flavour, position: number): SqlError {
  return flavour.type === 'jsonb'
    ? new SqlError('22023', `argument ${position}: key must not be null`)
    : new SqlError('22023', `argument ${position} cannot be null`, { hint: 'Object keys should be text.' });
}

function buildObject(flavour: Flavour, { argTypes, context }: CallSite): Body {
  const converters = argTypes.map((type, index) => (index % 2 === 0 ? toJsonKey : flavour.converter)(type, context));
  return (...values: Value[]) => {
    if (values.length % 2 !== 0) {
      const hint = `The arguments of ${flavour.type}_build_object() must consist of alternating keys and values.`;
      throw new SqlError('22023', 'argument list must have even number of elements', { hint });
    }
    const members: JsonMember[] = [];
    for (let i = 0; i < values.length; i += 2) {
      if (values[i] === null) throw nullKey(flavour, i + 1);
      members.push([converters[i](values[i]), converters[i + 1](values[i + 1])]);
    }
    return flavour.object(members);
  };
}

function textMembers(keys: readonly Value[], values: readonly Value[]): JsonMember[] {
  if (keys.includes(null)) throw new SqlError('22004', 'null value not allowed for object key');
  return keys.map((key, index) => [key as string, JSON.stringify(values[index])]);
}

function membersFromPairs({ items, lengths }: SqlArray): JsonMember[] {
  if (lengths.length > 2) throw new SqlError('2202E', 'wrong number of array subscripts');
  if (lengths.length === 2 && lengths[1] !== 2) throw new SqlError('2202E', 'array must have two columns');
  if (items.length % 2 !== 0) throw new SqlError('2202E', 'array must have even number of elements');
  return textMembers(
    items.filter((_, index) => index % 2 === 0),
    items.filter((_, index) => index % 2 === 1),
  );
}

function membersFromLists(keys: SqlArray, values: SqlArray): JsonMember[] {
  if (keys.lengths.length > 1 || keys.lengths.length !== values.lengths.length)
    throw new SqlError('2202E', 'wrong number of array subscripts');
  if (keys.items.length !== values.items.length) throw new SqlError('2202E', 'mismatched array dimensions');
  return textMembers(keys.items, values.items);
}

export function constructionFunctions(flavour: Flavour): ScalarFunction[] {
  const { type, converter, object } = flavour;
  const builders = [
    { name: `${type}_build_array`, build: buildArray, doc: 'An array of the arguments.' },
    {
      name: `${type}_build_object`,
      build: buildObject,
      doc: 'An object of the arguments: a key, its value, and so on.',
    },
  ];
  return [
    defineScalar({
      name: `to_${type}`,
      args: ['anyelement'],
      returns: type,
      volatility: 'stable',
      doc: 'The value as JSON: arrays become arrays, rows objects, and most other types strings.',
      bind: ({ argTypes, context }) => converter(argTypes[0], context),
    }),
    ...builders.flatMap(({ name, build, doc }) => {
      const common = {
        name,
        returns: type,
        volatility: 'stable',
        strict: false,
        doc,
        bind: (site: CallSite) => build(flavour, site),
      } as const;
      return [defineScalar({ ...common, args: [] }), defineScalar({ ...common, args: ['any'], variadic: true })];
    }),
    defineScalar({
      name: `${type}_object`,
      args: ['text[]'],
      returns: type,
      doc: 'An object of strings from an array in which keys and values take turns.',
      body: (pairs: SqlArray) => object(membersFromPairs(pairs)),
    }),
    defineScalar({
      name: `${type}_object`,
      args: ['text[]', 'text[]'],
      returns: type,
      doc: 'An object of strings from an array of keys and an array of values.',
      body: (keys: SqlArray, values: SqlArray) => object(membersFromLists(keys, values)),
    }),
  ];
}

function containerToJson(name: string, arg: 'anyarray' | 'record', doc: string): ScalarFunction[] {
  const bind = ({ argTypes, context }: CallSite): Body => {
    const compact = toJson(argTypes[0], context);
    const spread = toJson(argTypes[0], context, ',\n ');
    return (value: Value, lineFeeds?: boolean) => (lineFeeds ? spread : compact)(value);
  };
  const common = { name, returns: 'json', volatility: 'stable', bind } as const;
  return [
    defineScalar({ ...common, args: [arg], doc: `${doc}.` }),
    defineScalar({ ...common, args: [arg, 'bool'], doc: `${doc}; if true, with a line for each outermost part.` }),
  ];
}

export const containerFunctions: readonly ScalarFunction[] = [
  ...containerToJson('array_to_json', 'anyarray', 'The array as a JSON array'),
  ...containerToJson('row_to_json', 'record', 'The row as a JSON object'),
];
