/** Writes messages to a subscription's target, and those that it cannot take to its dead letters. */
import { DEAD_LETTER_COLUMNS, type Subscription, type Table } from '../../catalog/objects.ts';
import { lockForLoad } from '../../statements/copy-from.ts';
import { SqlError } from '../../types/errors.ts';
import { settingsOf } from '../../types/format-context.ts';
import { shareVector } from '../../types/shared.ts';
import { needsCatalog, T } from '../../types/sql-type.ts';
import { sliceBatch } from '../../types/vector-ops.ts';
import { vectorOf, type BytesVector } from '../../types/vector.ts';
import { insertDeadLetters, storableReason, writeOrReject } from '../dead-letters.ts';
import { reasonOf } from '../json-object.ts';
import { insertBatch } from '../writing.ts';
import { decodeMessages, decodeMessagesTask, type Group, type Message, type Rejection } from './messages.ts';
import type { StatementContext } from '../../statements/context.ts';

function lockTable(oid: number, execution: StatementContext): Promise<Table> {
  return lockForLoad(() => {
    const table = execution.transaction.catalog.getAs('table', oid);
    if (!table) throw new SqlError('42P01', `relation with OID ${oid} does not exist`);
    return table;
  }, execution);
}

async function decode(
  messages: readonly Message[],
  table: Table,
  { settings }: Subscription,
  execution: StatementContext,
): Promise<ReturnType<typeof decodeMessages>> {
  const { functions, pool } = execution;
  const timeColumn = table.columns.findIndex(({ id }) => id === table.layout.timeColumn);
  if (timeColumn < 0) throw new SqlError('42P16', `table "${table.name}" has no timestamp column`);
  const shape = {
    columns: table.columns.map(({ name, type, default: sql }) => ({ name, type, hasDefault: sql !== undefined })),
    timeColumn,
    settings: { timestamp_field: settings.timestamp_field, timestamp_format: settings.timestamp_format },
  };
  const values = shareVector(
    vectorOf(
      messages.map(({ value }) => value),
      T.bytea,
    ),
  ) as BytesVector;
  if (table.columns.some(({ type }) => needsCatalog(type))) return decodeMessages(values, shape, functions);
  return pool.run(decodeMessagesTask, { values, shape, format: settingsOf(functions) });
}

function insertGroup(
  { columns, batch, messages }: Group,
  table: Table,
  execution: StatementContext,
  rejections: Rejection[],
): Promise<void> {
  const targets = columns.map((at) => table.columns[at]);
  return writeOrReject(
    execution,
    batch.length,
    (start, end) => insertBatch(execution, table, targets, sliceBatch(batch, start, end)),
    (row, error) => rejections.push([messages[row], reasonOf(error)]),
  );
}

async function keepRejected(
  rejections: readonly Rejection[],
  messages: readonly Message[],
  { name, topic, deadLetters }: Subscription,
  execution: StatementContext,
): Promise<void> {
  const rows = rejections.map(([at, reason]) => {
    const { partition, offset, key, value } = messages[at];
    return [execution.startedAt, name, topic, partition, BigInt(offset), storableReason(reason), key, value];
  });
  await insertDeadLetters(execution, await lockTable(deadLetters, execution), DEAD_LETTER_COLUMNS, rows);
}

/** Returns the number of dead letters. */
export async function deliver(
  messages: readonly Message[],
  subscription: Subscription,
  execution: StatementContext,
): Promise<number> {
  const table = await lockTable(subscription.target, execution);
  const { groups, rejections } = await decode(messages, table, subscription, execution);
  for (const group of groups) await insertGroup(group, table, execution, rejections);
  if (rejections.length > 0) await keepRejected(rejections, messages, subscription, execution);
  return rejections.length;
}
