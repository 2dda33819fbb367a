/** The views of connections and of their settings, statements and cursors. */
import { mayInspect } from '../../statements/backends.ts';
import type { Backend, StatementContext } from '../../statements/context.ts';
import { ABBREVIATIONS, SUMMER_ABBREVIATIONS } from '../../types/datetime/abbreviations.ts';
import { zoneNamed } from '../../types/datetime/zone.ts';
import { oidOf } from '../../types/sql-type.ts';
import { sqlArray } from '../../types/value.ts';
import { databasesOf } from './server.ts';
import { nameOf, type Producers, type Row } from './shared.ts';

const QUARTER_SECONDS = 91 * 86_400;

/** Every role sees who is connected where; `details` are for those who may inspect the connection. */
function backendRow(context: StatementContext, backend: Backend, details: Row, withheld: Row = {}): Row {
  return {
    pid: backend.pid,
    datid: backend.database,
    datname: nameOf(context, backend.database),
    usesysid: backend.role,
    usename: nameOf(context, backend.role),
    application_name: backend.applicationName,
    ...(mayInspect(context, backend) ? details : withheld),
  };
}

function zoneRow(name: string, now: number): Row {
  const offset = (at = now): number => zoneNamed(name).offsetAt(at);
  const seasons = [1, 2, 3].map((quarter) => now + quarter * QUARTER_SECONDS);
  return {
    name,
    abbrev: () => zoneNamed(name).abbreviationAt(now),
    utc_offset: () => ({ months: 0, days: 0, micros: BigInt(offset()) * 1_000_000n }),
    is_dst: () => seasons.some((at) => offset(at) < offset()),
  };
}

export const ACTIVITY_ROWS: Producers = {
  pg_stat_activity: (context) =>
    [...context.backends.values()].map((backend) => {
      const isIdle = backend.state !== 'active';
      const details = {
        client_addr: backend.client?.address,
        client_port: backend.client?.port,
        backend_start: backend.backendStart,
        xact_start: backend.transactionStart,
        query_start: backend.queryStart,
        state_change: backend.stateChange,
        wait_event_type: isIdle ? 'Client' : null,
        wait_event: isIdle ? 'ClientRead' : null,
        state: backend.state,
        query: backend.query,
        backend_type: 'client backend',
      };
      return backendRow(context, backend, details, { query: '<insufficient privilege>' });
    }),
  pg_stat_ssl: (context) =>
    [...context.backends.values()].map((backend) =>
      backendRow(context, backend, { ssl: backend.client?.tls ?? false }),
    ),
  pg_stat_gssapi: (context) =>
    [...context.backends.values()].map((backend) =>
      backendRow(context, backend, { gss_authenticated: false, encrypted: false }),
    ),
  pg_stat_progress_copy: (context) =>
    [...context.backends.values()].flatMap((backend) => {
      if (!backend.copy) return [];
      const { relation, command, bytes, rows } = backend.copy;
      const counts = {
        bytes_processed: BigInt(bytes),
        bytes_total: 0n,
        tuples_processed: BigInt(rows),
        tuples_excluded: 0n,
      };
      return [backendRow(context, backend, { relid: relation, command, type: 'PIPE', ...counts })];
    }),
  pg_stat_database: (context) =>
    databasesOf(context).map(({ oid, name }) => ({
      datid: oid,
      datname: name,
      numbackends: [...context.backends.values()].filter(({ database }) => database === oid).length,
    })),
  pg_settings: (context) =>
    context.settings.rows().map((setting) => ({
      name: setting.name,
      setting: setting.setting,
      unit: setting.unit,
      category: setting.context === 'internal' ? 'Preset Options' : 'Client Connection Defaults',
      short_desc: setting.description,
      context: setting.context,
      vartype: setting.type,
      source: setting.source,
      min_val: setting.min?.toString(),
      max_val: setting.max?.toString(),
      enumvals: setting.choices && sqlArray(setting.choices),
      boot_val: setting.bootValue,
      reset_val: setting.resetValue,
      pending_restart: false,
    })),
  pg_timezone_names: ({ functions }) =>
    ['UTC', ...Intl.supportedValuesOf('timeZone')].map((name) => zoneRow(name, Number(functions.now / 1_000_000n))),
  pg_timezone_abbrevs: ({ functions }) =>
    Array.from(ABBREVIATIONS.keys(), (abbrev) => ({
      ...zoneRow(abbrev, Number(functions.now / 1_000_000n)),
      abbrev,
      is_dst: SUMMER_ABBREVIATIONS.has(abbrev),
    })),
  pg_prepared_statements: (context) =>
    context.preparedStatements
      .named()
      .map(([name, { source: text, preparedAt, parameterTypes = [], fromSql, lastBound }]) => ({
        name,
        statement: text,
        prepare_time: preparedAt,
        parameter_types: sqlArray(parameterTypes.map(oidOf)),
        from_sql: fromSql,
        generic_plans: BigInt(lastBound?.plans.counts.generic ?? 0),
        custom_plans: BigInt(lastBound?.plans.counts.custom ?? 0),
      })),
  pg_cursors: (context) =>
    context.cursorRows().map(({ name, text, holdable, binary, scrollable, createdAt }) => ({
      name,
      statement: text,
      is_holdable: holdable,
      is_binary: binary,
      is_scrollable: scrollable,
      creation_time: createdAt,
    })),
};
