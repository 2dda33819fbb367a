/** The table that files go into: finding or creating it, and matching a file's columns to its own. */
import type { ClientBase } from 'pg';
import { quoteIdent } from '../../types/identifiers.ts';
import { distinctNames, plainName } from './names.ts';
import { ImportError, shown, type Source, type SourceColumn } from './source.ts';

export interface TargetColumn {
  readonly name: string;
  readonly type: string;
}

export interface ColumnChoices {
  /** Types for the columns of a new table, by plain name, as `format_type` prints them. */
  readonly types: ReadonlyMap<string, string>;
  /** Plain names of the columns to leave out. */
  readonly ignored: readonly string[];
}

/** In each list, a type holds the values of those before it. */
const WIDENINGS = [
  ['smallint', 'integer', 'bigint', 'numeric'],
  ['smallint', 'integer', 'bigint', 'double precision', 'numeric'],
  ['real', 'double precision', 'numeric'],
  ['date', 'timestamp without time zone', 'timestamp with time zone'],
];

function commonType(a: string | undefined, b: string | undefined): string | undefined {
  if (a === undefined || b === undefined || a === b) return a ?? b;
  return (
    WIDENINGS.find((list) => list.includes(a) && list.includes(b))?.findLast((type) => type === a || type === b) ??
    'text'
  );
}

function namedColumns({ columns }: Source, { ignored }: ColumnChoices): (readonly [string, SourceColumn])[] {
  const names = distinctNames(columns.map(({ name, position }) => plainName(name) || `column_${position + 1}`));
  return columns.map((column, at) => [names[at], column] as const).filter(([name]) => !ignored.includes(name));
}

/** `table` is SQL text. Undefined when there is no such table. */
export async function existingColumns(client: ClientBase, table: string): Promise<TargetColumn[] | undefined> {
  const [{ oid }] = (await client.query('SELECT to_regclass($1)::oid AS oid', [table])).rows;
  if (oid === null) return undefined;
  const sql = `SELECT attname AS name, format_type(atttypid, atttypmod) AS type FROM pg_catalog.pg_attribute
    WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum`;
  return (await client.query<TargetColumn>(sql, [oid])).rows;
}

/** Makes a table that has the columns of all the sources. */
export async function createTable(
  client: ClientBase,
  table: string,
  sources: readonly Source[],
  choices: ColumnChoices,
): Promise<TargetColumn[]> {
  const types = new Map<string, string | undefined>();
  for (const source of sources)
    for (const [name, { type }] of namedColumns(source, choices)) types.set(name, commonType(types.get(name), type));
  const columns = [...types].map(([name, type = 'text']) => ({ name, type: choices.types.get(name) ?? type }));
  await client.query(
    `CREATE TABLE ${table} (${columns.map(({ name, type }) => `${quoteIdent(name)} ${type}`).join(', ')})`,
  );
  return columns;
}

/** By exact name, else by plain name; by order in a file that has no header. */
export function matchColumns(
  source: Source,
  targets: readonly TargetColumn[],
  choices: ColumnChoices,
): (readonly [SourceColumn, TargetColumn])[] {
  const byName = new Map(targets.map((target) => [target.name, target]));
  const byPlainName = new Map(targets.map((target) => [plainName(target.name), target]));
  const taken = new Set<TargetColumn | undefined>([undefined]);
  return namedColumns(source, choices).map(([name, column], at) => {
    const candidates = source.named
      ? [byName.get(column.name), byName.get(name), byPlainName.get(name)]
      : [targets.at(at)];
    const target = candidates.find((candidate) => !taken.has(candidate));
    if (!target)
      throw new ImportError(
        `the table has no column ${shown(name)}. Add it with ALTER TABLE, or give --ignore ${name}.`,
      );
    taken.add(target);
    return [column, target];
  });
}
