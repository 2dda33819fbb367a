/** Rows from JSON objects. The columns are the fields of the call's result type. */
import { checkDimensionCount, shapedArray } from '../../types/containers/array-shape.ts';
import { SqlError } from '../../types/errors.ts';
import type { FormatContext } from '../../types/format-context.ts';
import { textParser } from '../../types/forms.ts';
import { elementsOf, isContainer, jsonAsText, membersOf } from '../../types/json/scan.ts';
import type { Field, SqlType } from '../../types/sql-type.ts';
import type { SqlArray, Value } from '../../types/value.ts';
import { defineScalar, defineSet, type CallSite, type FunctionDefinition } from '../definition.ts';
import type { Flavour } from './flavours.ts';

type Row = readonly Value[];
/** `base` is the value that a nested record had, for the fields that the JSON leaves out. */
type Reader = (json: string, base: Value) => Value;

/** The first element at each depth says whether there is another dimension. */
function readArray(json: string, readItem: Reader): SqlArray {
  const lengths: number[] = [];
  let parts = [json];
  do {
    if (parts.some((part) => part[0] !== '[')) throw new SqlError('22P02', 'expected JSON array');
    const rows = parts.map(elementsOf);
    checkDimensionCount(lengths.push(rows[0].length));
    if (rows.some((row) => row.length !== rows[0].length)) {
      const detail = 'Multidimensional arrays must have sub-arrays with matching dimensions.';
      throw new SqlError('22P02', 'malformed JSON array', { detail });
    }
    parts = rows.flat();
  } while (parts[0]?.[0] === '[');
  return shapedArray(
    parts.map((part) => readItem(part, null)),
    lengths,
  );
}

function recordReader(fields: readonly Field[], context: FormatContext): (json: string, base: Value) => Row {
  const readers = fields.map((field) => readerOf(field.type, context));
  return (json, base) => {
    if (json[0] !== '{')
      throw new SqlError('22023', `cannot call populate_composite on ${isContainer(json) ? 'an array' : 'a scalar'}`);
    const members = new Map(membersOf(json));
    return fields.map(({ name }, index) => {
      const member = members.get(name);
      const before = base && (base as Row)[index];
      return member === undefined ? before : readers[index](member, before);
    });
  };
}

function structureReader({ element, fields }: SqlType, context: FormatContext): Reader | undefined {
  if (!element) return fields && recordReader(fields, context);
  const readItem = readerOf(element, context);
  return (json) => readArray(json, readItem);
}

function readerOf(type: SqlType, context: FormatContext): Reader {
  const parse = textParser(type, context);
  const readStructure = structureReader(type, context);
  const keepsJson = type.name === 'json' || type.name === 'jsonb';
  return (json, base) => {
    if (json === 'null') return null;
    if (readStructure && json[0] !== '"') return readStructure(json, base);
    return parse(keepsJson ? json : jsonAsText(json)!);
  };
}

function rowReader(name: string, { returnType, context }: CallSite): (json: string, base: Value) => Row {
  if (returnType.fields) return recordReader(returnType.fields, context);
  if (returnType.name !== 'record') throw new SqlError('42804', `first argument of ${name} must be a row type`);
  const hint =
    'Provide a non-null record argument, or call the function in the FROM clause using a column definition list.';
  throw new SqlError('0A000', `could not determine row type for result of ${name}`, { hint });
}

function objectsOf(name: string, json: string): string[] {
  if (json[0] !== '[') throw new SqlError('22023', `cannot call ${name} on a non-array`);
  const objects = elementsOf(json);
  if (objects.some((object) => object[0] !== '{'))
    throw new SqlError('22023', `argument of ${name} must be an array of objects`);
  return objects;
}

export function recordFunctions({ type, bare }: Flavour): FunctionDefinition[] {
  const forms = [
    { name: `${type}_to_record`, args: [type], returns: 'record', shape: 'with the columns listed after AS' },
    {
      name: `${type}_populate_record`,
      args: ['anyelement', type],
      returns: 'anyelement',
      shape: 'like the given one, which supplies the missing values',
    },
  ] as const;
  return forms.flatMap(({ name, args, returns, shape }) => {
    const common = { args, returns, volatility: 'stable', strict: false } as const;
    const split = (values: Value[]): [string | null, Value] => [values.at(-1) as string | null, values.at(-2) ?? null];
    return [
      defineScalar({
        ...common,
        name,
        doc: `The object as a row ${shape}.`,
        bind(site) {
          const read = rowReader(name, site);
          return (...values: Value[]) => {
            const [json, base] = split(values);
            return json === null ? base : read(bare(json), base);
          };
        },
      }),
      defineSet({
        ...common,
        name: `${name}set`,
        doc: `Each object of the array as a row ${shape}.`,
        bind(site) {
          const read = rowReader(`${name}set`, site);
          return (...values: Value[]) => {
            const [json, base] = split(values);
            return json === null ? [] : objectsOf(`${name}set`, bare(json)).map((object) => read(object, base));
          };
        },
      }),
    ];
  });
}
