/** The types, formats and values that Parse and Bind messages carry. */
import { defineTask } from '../runtime/pool.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { settingsOf, type FormatContext, type FormatSettings } from '../types/format-context.ts';
import { binaryParser, textParser } from '../types/forms.ts';
import { oidOf, typeOfOid, needsCatalog, type SqlType } from '../types/sql-type.ts';
import { decodeUtf8 } from '../types/utf8.ts';
import type { Value } from '../types/value.ts';
import { asBuffer } from '../types/vector.ts';
import type { Bind } from './frontend.ts';

/** Parameters that are larger than this together are read on a worker. */
const WORKER_BYTES = 256 * 1024;

/** Undefined where the client leaves the type to be inferred. */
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

export const readParametersTask = defineTask(
  'readParameters',
  ({ bind, types, format }: { bind: Bind; types: readonly SqlType[]; format: FormatSettings }) =>
    parseParameters({ ...bind, parameters: bind.parameters.map((bytes) => bytes && asBuffer(bytes)) }, types, format),
);

export function readParameters(
  bind: Bind,
  types: readonly SqlType[],
  { functions, pool, interrupt }: StatementContext,
): Value[] | Promise<Value[]> {
  // Text is only checked, which takes less time than sending it to a worker does.
  const isCostly = (at: number): boolean => types[at]?.name !== 'text' && types[at]?.name !== 'varchar';
  const bytes = bind.parameters.reduce((sum, value, at) => sum + (value && isCostly(at) ? value.length : 0), 0);
  if (bytes < WORKER_BYTES || types.some(needsCatalog)) return parseParameters(bind, types, functions);
  return interrupt.race(pool.run(readParametersTask, { bind, types, format: settingsOf(functions) }));
}
