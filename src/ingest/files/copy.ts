/** Sends a file's rows to the server with COPY. */
import { pipeline } from 'node:stream/promises';
import type { ClientBase, DatabaseError } from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { quoteIdent, quoteLiteral } from '../../types/identifiers.ts';
import type { Zone } from '../../types/datetime/zone.ts';
import { acrossClockChanges } from './clock-changes.ts';
import {
  asItStands,
  ImportError,
  shown,
  type CellReader,
  type ReadOptions,
  type Row,
  type Source,
  type SourceColumn,
} from './source.ts';
import type { TargetColumn } from './target.ts';

const ESCAPES: Readonly<Record<string, string>> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };
const SPECIAL = /[\\\t\n\r]/;
/** Every value of these types has been looked at, and none needs an escape. */
const SIMPLE_TYPE = /^(?:bigint|double precision)$/;

function escaping(read: CellReader, column: SourceColumn, type: string): CellReader {
  if (type === column.type && SIMPLE_TYPE.test(type)) return read;
  return (cell, line) => {
    const text = read(cell, line);
    return text !== undefined && SPECIAL.test(text) ? text.replace(/[\\\t\n\r]/g, (special) => ESCAPES[special]) : text;
  };
}

function copyText(rows: readonly Row[], positions: readonly number[], readers: readonly CellReader[]): string {
  let text = '';
  for (const { cells, line } of rows) {
    for (let field = 0; field < readers.length; field++) {
      const cell = cells[positions[field]];
      text += (cell === undefined ? undefined : readers[field](cell, line)) ?? '\\N';
      text += field + 1 < readers.length ? '\t' : '\n';
    }
  }
  return text;
}

/** Keeping every row's line would take memory, so the file is read again for the one that the server refused. */
async function lineOfRow(source: Source, number: number): Promise<number> {
  for await (const rows of source.rows()) {
    if (number <= rows.length) return rows[number - 1].line;
    number -= rows.length;
  }
  return number;
}

async function located(error: DatabaseError, source: Source, isVerbatim: boolean): Promise<unknown> {
  const [, row, column] = /^COPY .*?, line (\d+)(?:, column (.*?)(?:: "|$))?/s.exec(error.where ?? '') ?? [];
  if (!row) return error;
  const place = `${source.unit} ${isVerbatim ? row : await lineOfRow(source, Number(row))}${column ? `, column ${shown(column)}` : ''}`;
  const advice =
    source.unit === 'line' ? ' Correct it, give the value to --null, or give the line to --skip-lines.' : '';
  return new ImportError(`${place}: ${error.message}.${advice}`);
}

/** `table` is SQL text. Returns the number of rows. */
export async function copyRows(
  client: ClientBase,
  table: string,
  source: Source,
  pairs: readonly (readonly [SourceColumn, TargetColumn])[],
  zone: Zone,
  { clockChange }: ReadOptions,
): Promise<number> {
  if (pairs.length === 0) throw new ImportError('no column is left to load.');
  const positions = pairs.map(([{ position }]) => position);
  const readers = pairs.map(([column, { type }]) => {
    const read = column.readerFor(type);
    const mayChange = zone.fixedOffset === undefined && /^timestamp.* with time zone$/.test(type);
    return mayChange ? acrossClockChanges(read, zone, clockChange) : read;
  });
  const verbatim =
    pairs.length === source.columns.length && readers.every((read) => read === asItStands)
      ? source.verbatim
      : undefined;
  async function* respelled(): AsyncIterable<Buffer> {
    const fields = pairs.map(([column, { type }], at) => escaping(readers[at], column, type));
    for await (const rows of source.rows()) if (rows.length > 0) yield Buffer.from(copyText(rows, positions, fields));
  }
  const names = pairs.map(([, { name }]) => quoteIdent(name)).join(', ');
  const format = verbatim ? ` (FORMAT csv, HEADER, DELIMITER ${quoteLiteral(verbatim.delimiter)})` : '';
  const copy = client.query(copyFrom(`COPY ${table} (${names}) FROM STDIN${format}`));
  try {
    await pipeline(verbatim?.bytes() ?? respelled(), copy);
    return copy.rowCount;
  } catch (error) {
    throw await located(error as DatabaseError, source, verbatim !== undefined);
  }
}
