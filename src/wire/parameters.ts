/** The types, formats and values that Parse and Bind messages carry. */
import type { Interrupt } from '../runtime/interrupt.ts';
import { defineTask } from '../runtime/pool.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { settingsOf, type FormatContext, type FormatSettings } from '../types/format-context.ts';
import { binaryParser, textParser } from '../types/forms.ts';
import { shareVector } from '../types/shared.ts';
import { oidOf, typeOfOid, needsCatalog, type SqlType } from '../types/sql-type.ts';
import { decodeUtf8 } from '../types/utf8.ts';
import type { Value, SqlArray } from '../types/value.ts';
import { asBuffer, readerOf, vectorOf, type Vector } from '../types/vector.ts';
import type { Bind } from './frontend.ts';

/** Parameters that are larger than this together are read on a worker. */
const WORKER_BYTES = 256 * 1024;
const ITEMS_BETWEEN_TURNS = 16_384;

/** This returns undefined where the client leaves the type to be inferred. */
export function declaredType(oid: number): SqlType | undefined {
  const type = typeOfOid(oid);
  if (!type && oid !== 0) throw unsupported(`a parameter of the type with OID ${oid}`);
  return type?.name === 'unknown' ? undefined : type;
}

/** No format code means text, and a single one applies to all. */
function binaryFlags(codes: readonly number[], count: number): boolean[] {
  const unknown = codes.find((code) => code > 1);
  if (unknown !== undefined) throw new SqlError('22023', `unsupported format code: ${unknown}`);
  return codes.length > 1 ? codes.map(Boolean) : new Array<boolean>(count).fill(codes[0] === 1);
}

export function resultFormats({ resultFormats: codes }: Bind, columns: number): boolean[] {
  if (codes.length > 1 && codes.length !== columns) {
    throw new SqlError('08P01', `bind message has ${codes.length} result formats but query has ${columns} columns`);
  }
  return binaryFlags(codes, columns);
}

function checkCounts({ statement, parameters: { length }, parameterFormats }: Bind, required: number): void {
  if (parameterFormats.length > 1 && parameterFormats.length !== length) {
    throw new SqlError(
      '08P01',
      `bind message has ${parameterFormats.length} parameter formats but ${length} parameters`,
    );
  }
  if (length !== required) {
    const message = `bind message supplies ${length} parameters, but prepared statement "${statement}" requires ${required}`;
    throw new SqlError('08P01', message);
  }
}

function parserOf(type: SqlType, binary: boolean, format: FormatContext): (bytes: Buffer) => Value {
  if (binary) return binaryParser(type, format);
  const parse = textParser(type, format);
  return (bytes) => parse(decodeUtf8(bytes));
}

function parseParameters(bind: Bind, types: readonly SqlType[], format: FormatContext): Value[] {
  checkCounts(bind, types.length);
  const binary = binaryFlags(bind.parameterFormats, types.length);
  const parsers = new Map<number, (bytes: Buffer) => Value>();
  return bind.parameters.map((bytes, index) => {
    if (bytes === null) return null;
    const key = oidOf(types[index]) * (binary[index] ? -1 : 1);
    if (!parsers.has(key)) parsers.set(key, parserOf(types[index], binary[index], format));
    try {
      return parsers.get(key)!(bytes);
    } catch (error) {
      const portal = bind.portal ? `portal "${bind.portal}"` : 'unnamed portal';
      throw error instanceof SqlError ? error.with({ where: `${portal} parameter $${index + 1}` }) : error;
    }
  });
}

interface Reading {
  readonly bind: Bind;
  readonly types: readonly SqlType[];
  readonly format: FormatSettings;
}

/** A long array crosses threads as a vector of its items, since millions of values would be copied one by one. */
type Carried = { readonly value: Value } | { readonly vector: Vector; readonly array?: Omit<SqlArray, 'items'> };

function carried(value: Value, type: SqlType): Carried {
  if (typeof value === 'string' && value.length >= WORKER_BYTES)
    return { vector: shareVector(vectorOf([value], type)) };
  if (value === null || !type.element) return { value };
  const { items, ...array } = value as SqlArray;
  return { vector: shareVector(vectorOf(items, type.element)), array };
}

async function arrived(parameter: Carried, type: SqlType, interrupt: Interrupt): Promise<Value> {
  if ('value' in parameter) return parameter.value;
  const { vector, array } = parameter;
  const read = readerOf(vector, array ? type.element! : type);
  if (!array) return read(0);
  const items = new Array<Value>(vector.length);
  for (let row = 0; row < items.length; row++) {
    items[row] = read(row);
    if (row % ITEMS_BETWEEN_TURNS === 0) await interrupt.yieldIfDue();
  }
  return { ...array, items };
}

export const readParametersTask = defineTask('readParameters', ({ bind, types, format }: Reading) => {
  const parameters = bind.parameters.map((bytes) => bytes && asBuffer(bytes));
  return parseParameters({ ...bind, parameters }, types, format).map((value, at) => carried(value, types[at]));
});

async function readOnWorker(reading: Reading, { pool, interrupt }: StatementContext): Promise<Value[]> {
  const values: Value[] = [];
  for (const parameter of await interrupt.race(pool.run(readParametersTask, reading)))
    values.push(await arrived(parameter, reading.types[values.length], interrupt));
  return values;
}

export function readParameters(
  bind: Bind,
  types: readonly SqlType[],
  context: StatementContext,
): Value[] | Promise<Value[]> {
  // Text is only checked, which takes less time than sending it to a worker does.
  const isCostly = (at: number): boolean => types[at]?.name !== 'text' && types[at]?.name !== 'varchar';
  const bytes = bind.parameters.reduce((sum, value, at) => sum + (value && isCostly(at) ? value.length : 0), 0);
  if (bytes < WORKER_BYTES || types.some(needsCatalog)) return parseParameters(bind, types, context.functions);
  return readOnWorker({ bind, types, format: settingsOf(context.functions) }, context);
}
