/** TimescaleDB's retention functions. Its chunks are UTC days here: a day's rows stay or go together. */
import { isInOtherDatabase } from '../../catalog/names.ts';
import type { RollupView, Table } from '../../catalog/objects.ts';
import { requireOwner } from '../../catalog/privileges.ts';
import { periodText, retentionColumn } from '../../catalog/retention.ts';
import { isRetainable, retentionOf, storedTable } from '../../catalog/rollups.ts';
import { DAY, floorToGrid } from '../../types/datetime/calendar.ts';
import { addToTimestamptz, negateInterval } from '../../types/datetime/interval.ts';
import { sessionZone } from '../../types/datetime/zone.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import { textParser } from '../../types/forms.ts';
import { quoteIdent } from '../../types/identifiers.ts';
import { T, typeName, type SqlType } from '../../types/sql-type.ts';
import { INT64_MAX, INT64_MIN, type Interval, type Value } from '../../types/value.ts';
import { castBody } from '../casts.ts';
import type { FunctionContext, SessionServices, TimeSpan } from '../context.ts';
import { defineScalar, defineSet, type FunctionDefinition } from '../definition.ts';
import { ON_SESSION } from './define.ts';

function startOfDay(time: bigint): bigint {
  return floorToGrid(time, DAY, 0n);
}

/** The days that lie wholly between two times. NULL sets no limit. */
export function wholeDays(from: bigint | null, before: bigint | null): TimeSpan {
  const isFinite = (time: bigint | null): time is bigint => time !== null && time !== INT64_MIN && time !== INT64_MAX;
  return {
    low: isFinite(from) ? startOfDay(from + DAY - 1n) : (from ?? INT64_MIN),
    high: before === null ? INT64_MAX : (isFinite(before) ? startOfDay(before) : before) - 1n,
  };
}

function ownRelation(session: SessionServices, oid: number | null, command: string): Table | RollupView {
  session.server.requireWritable(`${command}()`);
  if (oid === null) throw new SqlError('22023', 'relation cannot be NULL');
  const relation = session.catalog.get(oid);
  if (!isRetainable(relation) || isInOtherDatabase(session.catalog, session.database, oid))
    throw new SqlError('42809', `${command}() takes only a table or a continuous aggregate`);
  requireOwner(session, relation);
  if (storedTable(session.catalog, relation).layout.timeColumn === undefined)
    throw new SqlError('42P16', `${relation.kind} "${relation.name}" has no time column`);
  return relation;
}

function refuseGiven(command: string, values: Readonly<Record<string, Value>>): void {
  const given = Object.keys(values).find((name) => values[name] !== null);
  if (given) throw unsupported(`the argument ${given} of ${command}`);
}

/** As a value of the table's time column. An interval counts back from now. */
function timeArgument(table: Table, value: Value, type: SqlType, context: FunctionContext): bigint | null {
  if (value === null) return null;
  const wanted = T[retentionColumn(table).type.name as 'timestamp'];
  if (type.name === 'text' || type.name === 'unknown') return textParser(wanted, context)(value as string) as bigint;
  if (type.name === 'interval') {
    const ago = negateInterval(value as Interval);
    const instant = addToTimestamptz(context.now, ago, sessionZone(context));
    return timeArgument(table, instant, T.timestamptz, context);
  }
  if (!['date', 'timestamp', 'timestamptz'].includes(type.name))
    throw new SqlError('22023', `invalid time argument type "${typeName(type)}"`);
  return (type.name === wanted.name ? value : castBody(type, wanted, true, context)(value)) as bigint;
}

function intervalText(value: Value, type: SqlType, context: FunctionContext): string {
  if (value === null || !['interval', 'text', 'unknown'].includes(type.name))
    throw new SqlError('22023', 'invalid value for parameter drop_after', { hint: 'Give an interval.' });
  const interval = type.name === 'interval' ? value : textParser(T.interval, context)(value as string);
  return periodText(interval as Interval);
}

const dropChunks = defineSet({
  ...ON_SESSION,
  name: 'drop_chunks',
  args: ['regclass', 'any', 'any', 'bool', 'any', 'any'],
  argNames: ['relation', 'older_than', 'newer_than', 'verbose', 'created_before', 'created_after'],
  defaults: [null, null, 'false', null, null],
  returns: 'text',
  doc: 'Drops the rows of the UTC days wholly before `older_than` and after `newer_than`, and names their segments.',
  bind:
    ({ context, argTypes }) =>
    async (oid: number | null, older: Value, newer: Value, verbose: boolean, created_before: Value, created_after: Value) => {
      const session = context.session!;
      const table = ownRelation(session, oid, 'drop_chunks');
      if (table.kind === 'view') throw unsupported('drop_chunks on a continuous aggregate');
      refuseGiven('drop_chunks', { created_before, created_after });
      const [before, from] = [older, newer].map((value, at) => timeArgument(table, value, argTypes[at + 1], context));
      if (before === null ? from === null : from !== null && from >= before) {
        const hint = 'Give older_than or newer_than. With both, older_than must be the later time.';
        throw new SqlError('22023', 'invalid time range for dropping chunks', { hint });
      }
      const span = wholeDays(from, before);
      const schema = quoteIdent(session.catalog.get(table.parent)!.name);
      const tablets = session.server.retention.tabletsIn(table, span);
      const names = tablets.map((tablet) => `${schema}.${quoteIdent(`${table.name}_${tablet}`)}`);
      if (verbose) for (const name of names) session.notice(`dropping chunk ${name}`);
      await session.server.retention.expire(table, span);
      return names;
    },
});

const addPolicy = defineScalar({
  ...ON_SESSION,
  name: 'add_retention_policy',
  args: ['regclass', 'any', 'bool', 'interval', 'timestamptz', 'text', 'interval'],
  argNames: 'relation drop_after if_not_exists schedule_interval initial_start timezone drop_created_before'.split(' '),
  defaults: [null, 'false', null, null, null, null],
  returns: 'int4',
  doc: "Sets a table's or a rollup's retention, which is applied every few seconds whatever the schedule. Returns its OID.",
  bind:
    ({ context, argTypes }) =>
    async (oid: number | null, dropAfter: Value, ifNotExists: boolean, ...rest: Value[]) => {
      const session = context.session!;
      const table = ownRelation(session, oid, 'add_retention_policy');
      refuseGiven('add_retention_policy', { initial_start: rest[1], drop_created_before: rest[3] });
      const retention = intervalText(dropAfter, argTypes[1], context);
      if (retentionOf(table) === undefined) {
        await session.server.retention.setPolicy(table.oid, retention);
        return table.oid;
      }
      const exists = `retention policy already exists for hypertable "${table.name}"`;
      if (!ifNotExists) throw new SqlError('42710', exists);
      session.notice(`${exists}, skipping`);
      return -1;
    },
});

const removePolicy = defineScalar({
  ...ON_SESSION,
  name: 'remove_retention_policy',
  args: ['regclass', 'bool'],
  argNames: ['relation', 'if_exists'],
  defaults: ['false'],
  returns: 'void',
  doc: 'Lets a table or a rollup keep its rows for ever.',
  bind:
    ({ context }) =>
    async (oid: number | null, ifExists: boolean) => {
      const session = context.session!;
      const table = ownRelation(session, oid, 'remove_retention_policy');
      const missing = `retention policy not found for hypertable "${table.name}"`;
      if (retentionOf(table) !== undefined)
        await session.server.retention.setPolicy(table.oid, undefined);
      else if (ifExists) session.notice(`${missing}, skipping`);
      else throw new SqlError('42704', missing);
      return '';
    },
});

export const retentionFunctions: readonly FunctionDefinition[] = [dropChunks, addPolicy, removePolicy];
