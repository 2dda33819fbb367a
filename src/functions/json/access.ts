/** Reading parts of json and jsonb. */
import { SqlError } from '../../types/errors.ts';
import {
  elementAt,
  elementsOf,
  isContainer,
  jsonAsText,
  kindOf,
  membersOf,
  type JsonMember,
} from '../../types/json/scan.ts';
import type { SqlArray, Value } from '../../types/value.ts';
import { defineScalar, defineSet, type FunctionDefinition } from '../definition.ts';
import type { Flavour } from './flavours.ts';

/** The array index that a step of a path spells, if it spells one. */
export function stepIndex(step: string): number | undefined {
  const index = /^[ \t-\r]*[+-]?\d+$/.test(step) ? Number(step) : NaN;
  return (index | 0) === index ? index : undefined;
}

function follow({ decodable, field }: Flavour, value: string, path: readonly Value[]): string | undefined {
  let json: string | undefined = decodable(value);
  for (const step of path as readonly (string | null)[]) {
    if (step === null || json === undefined) return undefined;
    const index: number | undefined = json[0] === '[' ? stepIndex(step) : undefined;
    json = index === undefined ? field(json, step) : elementAt(json, index);
  }
  return json;
}

function refuse(message: string): never {
  throw new SqlError('22023', message);
}

function members({ type, decodable }: Flavour, value: string, caller: string): JsonMember[] {
  const json = decodable(value);
  if (json[0] === '{') return membersOf(json);
  const found = isContainer(json) ? 'an array' : 'a scalar';
  if (caller.endsWith('keys')) refuse(`cannot call ${caller} on ${found}`);
  if (type === 'jsonb') refuse(`cannot call ${caller} on a non-object`);
  refuse(isContainer(json) ? 'cannot deconstruct an array as an object' : 'cannot deconstruct a scalar');
}

function elements({ type, bare }: Flavour, value: string, caller: string): string[] {
  const json = bare(value);
  if (json[0] === '[') return elementsOf(json);
  if (type === 'jsonb') refuse(`cannot extract elements from ${isContainer(json) ? 'an object' : 'a scalar'}`);
  refuse(`cannot call ${caller} on ${isContainer(json) ? 'a non-array' : 'a scalar'}`);
}

/** Each of these comes in two forms: one gives parts as JSON, and the other as text. */
function partFunctions(flavour: Flavour, asText: boolean): FunctionDefinition[] {
  const { type, decodable, field, element } = flavour;
  const [returns, arrow, suffix, as] = asText ? (['text', '>', '_text', ', as text.'] as const) : [type, '', '', '.'];
  const result = (part: string | undefined): string | null =>
    part === undefined ? null : asText ? jsonAsText(part) : part;
  const each = `${type}_each${suffix}`;
  const arrayElements = `${type}_array_elements${suffix}`;
  return [
    ...[`->${arrow}`, `${type}_object_field${suffix}`].map((name) =>
      defineScalar({
        name,
        args: [type, 'text'],
        returns,
        doc: `The object's value under a key${as}`,
        body: (value: string, key: string) => result(field(decodable(value), key)),
      }),
    ),
    ...[`->${arrow}`, `${type}_array_element${suffix}`].map((name) =>
      defineScalar({
        name,
        args: [type, 'int4'],
        returns,
        doc: `The array's element, counted from 0 or back from -1${as}`,
        body: (value: string, index: number) => result(element(decodable(value), index)),
      }),
    ),
    defineScalar({
      name: `#>${arrow}`,
      args: [type, 'text[]'],
      returns,
      doc: `What lies at a path of keys and indexes${as}`,
      body: (value: string, path: SqlArray) => result(follow(flavour, value, path.items)),
    }),
    defineScalar({
      name: `${type}_extract_path${suffix}`,
      args: [type, 'text'],
      variadic: true,
      returns,
      doc: `What lies at a path of keys and indexes${as}`,
      body: (value: string, ...path: string[]) => result(follow(flavour, value, path)),
    }),
    defineSet({
      name: each,
      args: [type],
      returns: 'record',
      columns: [
        { name: 'key', type: 'text' },
        { name: 'value', type: returns },
      ],
      doc: `A row for each key of the object, with its value${as}`,
      body: (value: string) => members(flavour, value, each).map(([key, part]) => [key, result(part)]),
    }),
    defineSet({
      name: arrayElements,
      args: [type],
      returns,
      columns: [{ name: 'value', type: returns }],
      doc: `A row for each element of the array${as}`,
      body: (value: string) => elements(flavour, asText ? decodable(value) : value, arrayElements).map(result),
    }),
  ];
}

export function accessFunctions(flavour: Flavour): FunctionDefinition[] {
  const { type, bare } = flavour;
  return [
    ...partFunctions(flavour, false),
    ...partFunctions(flavour, true),
    defineSet({
      name: `${type}_object_keys`,
      args: [type],
      returns: 'text',
      doc: 'A row for each key of the object.',
      body: (value: string) => members(flavour, value, `${type}_object_keys`).map(([key]) => key),
    }),
    defineScalar({
      name: `${type}_array_length`,
      args: [type],
      returns: 'int4',
      doc: 'How many elements the array has.',
      body(value: string) {
        const json = bare(value);
        if (json[0] !== '[') refuse(`cannot get array length of ${isContainer(json) ? 'a non-array' : 'a scalar'}`);
        return elementsOf(json).length;
      },
    }),
    defineScalar({
      name: `${type}_typeof`,
      args: [type],
      returns: 'text',
      doc: 'One of object, array, string, number, boolean and null.',
      body: (value: string) => kindOf(bare(value)),
    }),
  ];
}
