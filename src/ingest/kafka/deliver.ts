/** Writes messages to a subscription's target, and those that it cannot take to its dead letters. */
import { DEAD_LETTER_COLUMNS, type Subscription, type Table } from '../../catalog/objects.ts';
import { lockForLoad } from '../../statements/copy-from.ts';
import { SqlError } from '../../types/errors.ts';
import { settingsOf } from '../../types/format-context.ts';
import { shareVector } from '../../types/shared.ts';
import { needsCatalog, T } from '../../types/sql-type.ts';
import { sliceBatch } from '../../types/vector-ops.ts';
import { batchOf, vectorOf, type BytesVector } from '../../types/vector.ts';
import { reasonOf } from '../json-object.ts';
import { insertBatch } from '../writing.ts';
import { decodeMessages, decodeMessagesTask, type Group, type Message, type Rejection } from './messages.ts';
import type { StatementContext } from '../../statements/context.ts';

const MAX_REASON_CHARACTERS = 1000;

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

/** Rows that break a constraint are found by halving, so that one of them does not hold up the topic for ever. */
async function insertGroup(
  { columns, batch, messages }: Group,
  table: Table,
  execution: StatementContext,
  rejections: Rejection[],
): Promise<void> {
  const { transaction, interrupt } = execution;
  const targets = columns.map((at) => table.columns[at]);
  const insert = async (start: number, end: number): Promise<void> => {
    const savepoint = transaction.savepoint();
    try {
      await insertBatch(execution, table, targets, sliceBatch(batch, start, end));
    } catch (error) {
      // A sequence that has run out is not the message's fault.
      if (!(error instanceof SqlError && /^2[23]/.test(error.code) && error.code !== '2200H')) throw error;
      transaction.rollbackTo(savepoint);
      execution.release();
      if (end - start === 1) return void rejections.push([messages[start], reasonOf(error)]);
      await interrupt.breathe();
      const middle = (start + end) >> 1;
      await insert(start, middle);
      await insert(middle, end);
    }
  };
  await insert(0, batch.length);
}

async function insertDeadLetters(
  rejections: readonly Rejection[],
  messages: readonly Message[],
  subscription: Subscription,
  execution: StatementContext,
): Promise<void> {
  const table = await lockTable(subscription.deadLetters, execution);
  const columns = Object.entries(DEAD_LETTER_COLUMNS).map(([name, type]) => {
    const column = table.columns.find((candidate) => candidate.name === name && candidate.type.name === type);
    if (!column) throw new SqlError('42703', `table "${table.name}" needs the column "${name}" of type ${type}`);
    return column;
  });
  const rows = rejections.map(([at, fault]) => {
    const { partition, offset, key, value } = messages[at];
    const reason = fault.slice(0, MAX_REASON_CHARACTERS).toWellFormed().replaceAll('\0', '');
    return [execution.startedAt, subscription.name, subscription.topic, partition, BigInt(offset), reason, key, value];
  });
  await insertBatch(
    execution,
    table,
    columns,
    batchOf(
      rows,
      columns.map(({ type }) => type),
    ),
  );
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
  if (rejections.length > 0) await insertDeadLetters(rejections, messages, subscription, execution);
  return rejections.length;
}
