/** The views of statistics about objects. Rows are counted, and every other counter is NULL. */
import type { Relation } from '../../catalog/objects.ts';
import type { StatementContext } from '../../statements/context.ts';
import { databasesOf } from './server.ts';
import { indexesOf, nameOf, relationsOf, type Producers, type Row } from './shared.ts';
import { tableUsage } from './storage.ts';

function relationNames(context: StatementContext, { oid, parent, name }: Relation): Row {
  return { relid: oid, schemaname: nameOf(context, parent), relname: name };
}

function userTables(context: StatementContext): Row[] {
  return relationsOf(context, 'table').map((table) => ({
    ...relationNames(context, table),
    n_live_tup: () => BigInt(tableUsage(context, table).liveRows),
    n_dead_tup: () => BigInt(tableUsage(context, table).deadRows),
  }));
}

function systemTables(context: StatementContext): Row[] {
  const tables = relationsOf(context, 'system').filter(({ presentedAs }) => presentedAs === 'table');
  return tables.map((table) => relationNames(context, table));
}

function userIndexes(context: StatementContext): Row[] {
  return indexesOf(context).map(({ table, index }) => ({
    ...relationNames(context, table),
    indexrelid: index.oid,
    indexrelname: index.name,
  }));
}

function userSequences(context: StatementContext): Row[] {
  return relationsOf(context, 'sequence').map((sequence) => relationNames(context, sequence));
}

function family(
  prefix: string,
  objects: string,
  user: typeof userTables,
  system: typeof userTables = () => [],
): Producers {
  return {
    [`${prefix}_all_${objects}`]: (context) => [...system(context), ...user(context)],
    [`${prefix}_sys_${objects}`]: system,
    [`${prefix}_user_${objects}`]: user,
  };
}

/** Monitoring tools expect exactly one row of these. */
const oneRow = (): Row[] => [{}];

export const STATISTICS_ROWS: Producers = {
  ...family('pg_stat', 'tables', userTables, systemTables),
  ...family('pg_stat_xact', 'tables', userTables, systemTables),
  ...family('pg_statio', 'tables', userTables, systemTables),
  ...family('pg_stat', 'indexes', userIndexes),
  ...family('pg_statio', 'indexes', userIndexes),
  ...family('pg_statio', 'sequences', userSequences),
  pg_stat_archiver: oneRow,
  pg_stat_bgwriter: oneRow,
  pg_stat_wal: oneRow,
  pg_stat_recovery_prefetch: oneRow,
  pg_stat_database_conflicts: (context) => databasesOf(context).map(({ oid, name }) => ({ datid: oid, datname: name })),
};
