/**
 * Tables whose columns a protocol decides. The first writer creates them. Users may then give them options, indexes and
 * more columns, but a writer fails with 55000, which its sender retries, if something that it needs has gone.
 */
import type { Index, Relation, Table, TableColumn } from '../catalog/objects.ts';
import { requirePrivilege } from '../catalog/privileges.ts';
import { findLocked, lockName } from '../ddl/objects.ts';
import type { StatementContext } from '../statements/context.ts';
import type { MergeRule } from '../txn/merge-rows.ts';
import { SqlError } from '../types/errors.ts';
import type { Batch } from '../types/vector.ts';
import { changeSchema, defaultRows, mergeBatch, requireColumns } from './writing.ts';

export interface FixedTable {
  readonly table: Table;
  /** The protocol's columns, in its order. */
  readonly columns: readonly TableColumn[];
  readonly key: Index;
}

export function relationIn(schemaName: string, name: string, { session }: StatementContext): Relation | undefined {
  const schema = session.catalog.schema(session.database, schemaName);
  if (!schema) return undefined;
  requirePrivilege(session, schema, 'USAGE');
  return session.catalog.relation(schema.oid, name);
}

/** Runs the statements, and creates their schema if need be, unless the relation exists. */
export async function createIfAbsent(
  schema: string,
  name: string,
  statements: readonly string[],
  context: StatementContext,
): Promise<void> {
  if (relationIn(schema, name, context)) return;
  const { session } = context;
  await lockName(context, session.database, schema);
  if (relationIn(schema, name, context)) return;
  try {
    if (!session.catalog.schema(session.database, schema)) await changeSchema(`CREATE SCHEMA ${schema}`, context);
    for (const statement of statements) await changeSchema(statement, context);
  } catch (error) {
    if (!(error instanceof SqlError && error.code === '42P07')) throw error;
    throw new SqlError('55000', `"${schema}.${name}" is missing, and cannot be created: ${error.message}`);
  }
}

/** `role` is the one that needs INSERT. */
export async function lockFixedTable(
  schema: string,
  name: string,
  types: Readonly<Record<string, string>>,
  role: number,
  context: StatementContext,
): Promise<FixedTable> {
  context.requireWritable('INSERT');
  const find = (): Table => {
    const table = relationIn(schema, name, context);
    if (table?.kind !== 'table') throw new SqlError('55000', `the table "${schema}.${name}" is missing`);
    const { catalog, database } = context.session;
    requirePrivilege({ catalog, database, currentRole: role }, table, 'INSERT');
    return table;
  };
  const table = await findLocked(context, find, 'shared');
  const key = table.indexes.find(({ unique }) => unique);
  if (!key) throw new SqlError('55000', `the table "${schema}.${name}" has lost its key`);
  return { table, columns: requireColumns(table, types), key };
}

/** The batch has the protocol's columns. Returns the rows that would need more `changes` of the row with their key. */
export async function mergeInto(
  { table, columns, key }: FixedTable,
  batch: Batch,
  changes: MergeRule['changes'],
  context: StatementContext,
): Promise<number[]> {
  const isWhole = table.columns.every((column, at) => column === columns[at]);
  const rows = isWhole ? batch : await defaultRows(context, table, columns, batch);
  const defaulted = table.columns.map((column) =>
    columns.includes(column) ? undefined : new Uint8Array(batch.length).fill(1),
  );
  return mergeBatch(context, { table, key, identity: [], changes }, rows, defaulted);
}
