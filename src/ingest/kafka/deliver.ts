/** Writes messages to a subscription's target, and those that it cannot take to its dead letters. */
import { writableColumnsOf } from '../../catalog/columns.ts';
import type { Subscription, Table } from '../../catalog/objects.ts';
import { DEAD_LETTER_COLUMNS, isDebezium } from '../../catalog/subscriptions.ts';
import type { StatementContext } from '../../statements/context.ts';
import { lockForLoad } from '../../statements/copy-from.ts';
import { SqlError } from '../../types/errors.ts';
import { settingsOf } from '../../types/format-context.ts';
import { needsCatalog } from '../../types/sql-type.ts';
import { sliceBatch } from '../../types/vector-ops.ts';
import { insertDeadLetters, storableReason, writeOrReject } from '../dead-letters.ts';
import { reasonOf } from '../json-object.ts';
import { applyChanges, keyColumnsOf } from './apply.ts';
import { decodeMessages, type Decoded } from './formats/decode.ts';
import { bytesAt, type Delivery, type Rejection, type Written } from './messages.ts';
import { deliverPoints } from './points.ts';
import { decodeTask } from './tasks.ts';

function lockTable(oid: number, context: StatementContext): Promise<Table> {
  return lockForLoad(() => {
    const table = context.transaction.catalog.getAs('table', oid);
    if (!table) throw new SqlError('42P01', `relation with OID ${oid} does not exist`);
    return table;
  }, context);
}

async function decode(delivery: Delivery, table: Table, { functions, pool }: StatementContext): Promise<Decoded> {
  const timeColumn = writableColumnsOf(table).findIndex(({ id }) => id === table.layout.timeColumn);
  if (timeColumn < 0 && !isDebezium(delivery.settings))
    throw new SqlError('42P16', `table "${table.name}" has no timestamp column`);
  const target = {
    columns: writableColumnsOf(table).map(({ name, type, default: sql }) => ({
      name,
      type,
      hasDefault: sql !== undefined,
    })),
    timeColumn,
    key: keyColumnsOf(table).map((column) => writableColumnsOf(table).indexOf(column)),
  };
  return writableColumnsOf(table).some(({ type }) => needsCatalog(type))
    ? decodeMessages({ ...delivery, target, context: functions })
    : pool.run(decodeTask, { ...delivery, target, context: settingsOf(functions) });
}

async function deliverRows(delivery: Delivery, target: number, context: StatementContext): Promise<Written> {
  const table = await lockTable(target, context);
  const { groups, rejections, ignored } = await decode(delivery, table, context);
  let rows = 0;
  for (const { action, columns, batch, messages, events } of groups) {
    const targets = columns.map((at) => writableColumnsOf(table)[at]);
    const before = rejections.length;
    await writeOrReject(
      context,
      batch.length,
      (start, end) => applyChanges(action, table, targets, sliceBatch(batch, start, end), context),
      (row, error) => rejections.push({ message: messages[row], event: events[row], reason: reasonOf(error) }),
    );
    if (action !== 'delete') rows += batch.length - (rejections.length - before);
    await context.interrupt.yieldIfDue();
  }
  return { rows, rejections, ignored };
}

/** A message has one letter, which says which of its events are missing, and why the first of them is. */
function reasonsByMessage(rejections: readonly Rejection[], noun: string): Map<number, string> {
  const faults = new Map<number, Rejection[]>();
  for (const rejection of rejections.toSorted((a, b) => a.message - b.message || a.event - b.event))
    (faults.get(rejection.message) ?? faults.set(rejection.message, []).get(rejection.message)!).push(rejection);
  const describe = ([{ event, reason }, ...others]: readonly Rejection[]): string => {
    if (event === 0) return storableReason(reason);
    const more = others.length > 0 ? ` (also not stored: ${others.map((other) => other.event).join(', ')})` : '';
    return `${noun} ${event}: ${storableReason(reason)}${more}`;
  };
  return new Map(Array.from(faults, ([message, list]) => [message, describe(list)]));
}

export async function deliver(
  delivery: Delivery,
  { name, topic, target, deadLetters }: Subscription,
  context: StatementContext,
): Promise<Omit<Written, 'rejections'> & { readonly deadLetters: number }> {
  const { partitions, offsets, keys, values, unreadable } = delivery.messages;
  const { rejections, ...written } =
    target === undefined ? await deliverPoints(delivery, context) : await deliverRows(delivery, target, context);
  const reasons = [...unreadable, ...reasonsByMessage(rejections, target === undefined ? 'line' : 'event')];
  const letters = reasons.map(([at, reason]) => {
    return [
      context.startedAt,
      name,
      topic,
      partitions[at],
      offsets[at],
      reason,
      bytesAt(keys, at),
      bytesAt(values, at),
    ];
  });
  if (letters.length > 0)
    await insertDeadLetters(context, await lockTable(deadLetters, context), DEAD_LETTER_COLUMNS, letters);
  return { ...written, deadLetters: letters.length };
}
