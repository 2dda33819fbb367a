/** CREATE MATERIALIZED VIEW ... WITH (timescaledb.continuous), and REFRESH. */
import type { AlterTableCmd, CallStmt, CreateTableAsStmt, Node, RefreshMatViewStmt } from '@pgsql/types';
import { isTemporary } from '../catalog/lookup.ts';
import { BOOTSTRAP_ROLE, type RollupView, type Table, type View } from '../catalog/objects.ts';
import { requireOwner } from '../catalog/privileges.ts';
import { isRollup, rollupsOn } from '../catalog/rollups.ts';
import { isTimestampType } from '../catalog/time-column.ts';
import { bindStatement } from '../planner/binder/index.ts';
import { stringsOf, unwrap, unwrapAll } from '../planner/binder/nodes.ts';
import type { Expr } from '../planner/expr.ts';
import { defineRollup, TAG_COLUMN, type RollupDefinition } from '../planner/rollups/definition.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { settingsOf } from '../types/format-context.ts';
import { T, type SqlType } from '../types/sql-type.ts';
import { checkAccess } from '../statements/access.ts';
import { countRows } from '../statements/rows.ts';
import { refreshRollup } from '../statements/rollups/refresh.ts';
import { lockRollupsOf } from '../statements/rollups/retire.ts';
import type { StatementContext } from '../statements/context.ts';
import { checkColumnType } from './columns.ts';
import { claimName, creationSchema, nameOf, put, requireMember } from './objects.ts';
import { checkTablespace, nameOfRange, optionFlag } from './syntax.ts';
import { bindLocked, columnsOf, newView, queryText } from './views.ts';

/** The others ask for an answer that is no newer than the last refresh, or say how TimescaleDB is to store it. */
const OPTIONS = /^(timescaledb|tsdb)\.(continuous|materialized_only|create_group_indexes|finalized)$/;

/** Returns the value of `continuous`, if it is given. */
function readContinuous(options: readonly Node[] | undefined): boolean | undefined {
  let isContinuous: boolean | undefined;
  for (const option of unwrapAll(options, 'DefElem')) {
    const name = [option.defnamespace, option.defname].filter(Boolean).join('.');
    if (!OPTIONS.test(name)) throw unsupported(`the materialized view option ${name}`);
    const flag = optionFlag(option);
    if (name.endsWith('.continuous')) isContinuous = flag;
  }
  return isContinuous;
}

export function setRollupOptions({ def }: AlterTableCmd): void {
  if (readContinuous(unwrap(def, 'List').items) === false) throw unsupported('switching off timescaledb.continuous');
}

function checkOptions({ into }: CreateTableAsStmt): void {
  if (!readContinuous(into!.options)) throw unsupported('CREATE MATERIALIZED VIEW without timescaledb.continuous');
  if (into!.rel!.relpersistence === 'u') throw new SqlError('0A000', 'materialized views cannot be unlogged');
  checkTablespace(into!.tableSpaceName);
}

/** A table that belongs to the view. It is in no schema, so no statement can name it. */
function ownTable(
  context: StatementContext,
  view: View,
  name: string,
  columns: readonly { name: string; type: SqlType }[],
): Table {
  const oid = context.store.allocateOid();
  const all = [{ name: 'segment', type: T.text }, ...columns];
  return {
    kind: 'table',
    oid,
    storage: oid,
    name,
    parent: view.oid,
    owner: BOOTSTRAP_ROLE,
    layout: { seriesKey: [], partitions: 1 },
    columns: all.map((column, at) => ({ ...column, id: TAG_COLUMN + at, notNull: false })),
    nextColumnId: TAG_COLUMN + all.length,
    indexes: [],
    checks: [],
    options: {},
  };
}

/** Sorted like the table, so that a condition on a series or a time finds its rows by search. */
function tableOfPartials(
  context: StatementContext,
  view: View,
  table: Table,
  { keys, partials }: RollupDefinition,
): Table {
  const columns = [
    ...keys.map((key, at) => ({ name: key.kind === 'column' ? key.name : `key_${at + 1}`, type: key.type })),
    ...partials.map(({ stored }, at) => ({ name: `partial_${at + 1}`, type: stored })),
  ];
  for (const { name, type } of columns) checkColumnType(name, type);
  const idsWhere = (test: (key: Expr) => boolean): number[] =>
    keys.flatMap((key, at) => (test(key) ? [TAG_COLUMN + 1 + at] : []));
  const series = idsWhere((key) => key.kind === 'column' && table.layout.seriesKey.includes(key.id));
  const [timeColumn] = idsWhere(({ type }) => isTimestampType(type)).filter((id) => !series.includes(id));
  const layout = { timeColumn, seriesKey: [TAG_COLUMN, ...series], partitions: 1 };
  return { ...ownTable(context, view, 'rollup_partials', columns), layout };
}

export async function createRollup(statement: CreateTableAsStmt, context: StatementContext): Promise<void> {
  checkOptions(statement);
  const { transaction, session } = context;
  const { rel, colNames, skipData } = statement.into!;
  // Errors from this first binding point into the client's text.
  checkAccess(bindStatement(statement.query!, context.bindContext).accesses, session);
  const sql = queryText({ view: rel }, context);
  const bound = await bindLocked(context, sql);
  const table = transaction.catalog.getAs('table', bound.viewSources[0]?.oid);
  if (!table || bound.viewSources.length > 1 || bound.writes || bound.query.ctes.length > 0)
    throw unsupported('a continuous aggregate that is not a GROUP BY over one table');
  requireOwner(session, table);
  await lockRollupsOf(context, table, 'exclusive');
  context.refreshStatement();
  const schema = await creationSchema(context, rel!);
  if (schema.temporary ?? isTemporary(transaction.catalog, table.oid))
    throw new SqlError('0A000', 'materialized views must not be temporary or use temporary tables');
  if (!(await claimName(context, schema.oid, rel!.relname!, statement.if_not_exists))) return;

  const plain = newView(context, schema.oid, rel!.relname!, sql, bound, columnsOf({ aliases: colNames }, bound));
  const { now, ...settings } = settingsOf(context.functions);
  const partials = tableOfPartials(context, plain, table, defineRollup(plain, settings, transaction.catalog));
  const tags = ownTable(context, plain, 'rollup_segments', []);
  const view = { ...plain, rollup: { partials: partials.oid, tags: tags.oid, settings } };
  put(context, view, partials, tags);
  if (!skipData) await refreshRollup(context, view);
}

/** The view's answer is current without this, so an older snapshot, which cannot see what is stored, stores nothing. */
export async function refreshNow(context: StatementContext, view: RollupView): Promise<void> {
  if (context.transaction.isolation === 'read committed') await refreshRollup(context, view);
}

export async function refreshView(
  { relation, skipData }: RefreshMatViewStmt,
  context: StatementContext,
): Promise<void> {
  const view = requireMember(context, nameOfRange(relation!));
  if ('index' in view || !isRollup(view)) throw new SqlError('42809', `"${nameOf(view)}" is not a materialized view`);
  requireOwner(context.session, view);
  if (skipData) throw unsupported('REFRESH MATERIALIZED VIEW ... WITH NO DATA');
  await refreshNow(context, view);
}

/** The one procedure is declared as a function, so a call of it is a query. */
export async function callProcedure({ funccall }: CallStmt, context: StatementContext): Promise<void> {
  const name = stringsOf(funccall!.funcname).at(-1);
  if (name !== 'refresh_continuous_aggregate') throw unsupported(`CALL of ${name}`);
  const targetList = [{ ResTarget: { val: { FuncCall: funccall! } } }];
  const { query, accesses } = bindStatement(
    { SelectStmt: { targetList } },
    context.bindContext,
    context.parameterTypes,
  );
  checkAccess(accesses, context.session);
  await countRows(context.run(query));
}

/** The tables in which the table's rollups keep their rows, locked. */
export async function lockRollupTables(context: StatementContext, table: Table): Promise<Table[]> {
  const oids = rollupsOn(context.transaction.catalog, table.oid).flatMap(({ rollup }) => [
    rollup.partials,
    rollup.tags,
  ]);
  for (const oid of oids) await context.lock(oid, 'exclusive');
  return oids.flatMap((oid) => context.transaction.catalog.getAs('table', oid) ?? []);
}
