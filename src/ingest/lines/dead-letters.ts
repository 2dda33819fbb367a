/**
 * Keeps the lines that were not stored. Their table belongs to the database's owner, whoever's line is the first, and
 * is written without regard to the writer's privileges: a role that may only insert has bad lines too, and must not
 * read those of others.
 */
import { findRelationOrIndex } from '../../catalog/lookup.ts';
import type { Table } from '../../catalog/objects.ts';
import { appendColumn } from '../../ddl/columns.ts';
import { emptyDraft } from '../../ddl/create-table.ts';
import { currentDatabase, findLocked, lockName, pin } from '../../ddl/objects.ts';
import type { StatementContext } from '../../statements/context.ts';
import { SqlError } from '../../types/errors.ts';
import { T } from '../../types/sql-type.ts';
import { insertDeadLetters, storableReason } from '../dead-letters.ts';
import { userSchemas } from '../writing.ts';
import type { Precision } from './parse.ts';

export const DEAD_LETTERS = 'line_protocol_dead_letters';
const COLUMNS = { time: 'timestamptz', writer: 'text', time_unit: 'text', reason: 'text', line: 'bytea' } as const;
const RETENTION = '30 days';

export interface DeadLine {
  /** It counts from 1 in its request. */
  readonly number: number;
  readonly text: Uint8Array;
  readonly reason: string;
}

function find(context: StatementContext): Table | undefined {
  const found = findRelationOrIndex(userSchemas(context), { name: DEAD_LETTERS });
  if (found && ('index' in found || found.kind !== 'table'))
    throw new SqlError('55000', `"${DEAD_LETTERS}" must be a table`);
  return found;
}

async function create(context: StatementContext): Promise<void> {
  const schema = userSchemas(context).searchPath.at(0);
  if (schema === undefined) throw new SqlError('55000', `no schema has been selected to create "${DEAD_LETTERS}" in`);
  await lockName(context, schema, DEAD_LETTERS);
  if (find(context)) return;
  const { owner } = currentDatabase(context);
  for (const oid of [schema, owner]) await pin(context, oid);
  const draft = emptyDraft(context, DEAD_LETTERS, schema, owner);
  for (const [name, type] of Object.entries(COLUMNS)) appendColumn(draft, name, T[type]);
  draft.change({ options: { retention: RETENTION } });
  await draft.finish();
}

export async function keepDeadLines(
  lines: readonly DeadLine[],
  precision: Precision,
  context: StatementContext,
): Promise<void> {
  context.requireWritable('INSERT');
  let table: Table | undefined;
  while (!(table = await findLocked(context, () => find(context), 'shared'))) await create(context);
  context.refreshStatement();
  const writer = context.transaction.catalog.get(context.session.currentRole)!.name;
  const rows = lines.map(({ text, reason }) => [context.startedAt, writer, precision, storableReason(reason), text]);
  await insertDeadLetters(context, table, COLUMNS, rows);
}
