/** CREATE MATERIALIZED VIEW ... WITH (timescaledb.continuous), and REFRESH. */
import type { CallStmt, CreateTableAsStmt, Node, RefreshMatViewStmt } from '@pgsql/types';
import type { Catalog } from '../catalog/catalog.ts';
import { isTemporary } from '../catalog/lookup.ts';
import type { Relation, RollupView, Table } from '../catalog/objects.ts';
import { requireOwner } from '../catalog/privileges.ts';
import { isRetainable, isRollup, rollupsOn, storageOf } from '../catalog/rollups.ts';
import { bindStatement, type BoundStatement } from '../planner/binder/index.ts';
import { unwrap } from '../planner/binder/nodes.ts';
import { defineRollup, tableUnder } from '../planner/rollups/definition.ts';
import { checkAccess } from '../statements/access.ts';
import type { StatementContext } from '../statements/context.ts';
import { withJobsAfterwards } from '../statements/jobs/services.ts';
import { checkRetention } from '../statements/retention/apply.ts';
import { lockRollupsOf } from '../statements/rollups/history.ts';
import { refreshRollup } from '../statements/rollups/refresh.ts';
import { countRows } from '../statements/rows.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { settingsOf } from '../types/format-context.ts';
import { claimName, creationSchema, nameOf, put, requireMember } from './objects.ts';
import { readRollupOptions } from './rollup-options.ts';
import { historyTable, partialsTable, tagsTable } from './rollup-tables.ts';
import { checkTablespace, nameOfRange } from './syntax.ts';
import { bindLocked, columnsOf, newView, queryText } from './views.ts';

function checkPlace({ into }: CreateTableAsStmt): void {
  if (into!.rel!.relpersistence === 'u') throw new SqlError('0A000', 'materialized views cannot be unlogged');
  checkTablespace(into!.tableSpaceName);
}

/** Over one table a rollup may group in a subquery. With more, it must be one plain SELECT over named relations. */
function checkSources(query: Node, { viewSources, writes, query: { ctes } }: BoundStatement, catalog: Catalog): void {
  const relations = viewSources.map(({ oid }) => catalog.get(oid)!);
  if (
    !relations.some(isRetainable) ||
    relations.some(({ kind }) => kind !== 'table' && kind !== 'view') ||
    writes ||
    ctes.length > 0
  )
    throw unsupported('a continuous aggregate over anything but a table or another, joined to tables and views');
  if (relations.length === 1 && relations[0].kind === 'table') return;
  const { fromClause = [], distinctClause, withClause, larg } = unwrap(query, 'SelectStmt');
  const isNamed = (item: Node): boolean =>
    'JoinExpr' in item ? isNamed(item.JoinExpr.larg!) && isNamed(item.JoinExpr.rarg!) : 'RangeVar' in item;
  if ((distinctClause ?? withClause ?? larg) !== undefined || !fromClause.every(isNamed))
    throw unsupported('DISTINCT, WITH, UNION or a subquery in a continuous aggregate with joins or on another');
}

export async function createRollup(statement: CreateTableAsStmt, context: StatementContext): Promise<void> {
  const options = readRollupOptions(statement.into!.options);
  if (!options.continuous) throw unsupported('CREATE MATERIALIZED VIEW without timescaledb.continuous');
  checkPlace(statement);
  const { transaction, session } = context;
  const { rel, colNames, skipData } = statement.into!;
  // Errors from this first binding point into the client's text.
  checkAccess(bindStatement(statement.query!, context.bindContext).accesses, session);
  const sql = queryText({ view: rel }, context);
  const bound = await bindLocked(context, sql);
  // Replacing the function would change what the stored rows should have been.
  if (bound.accesses.some(({ privilege }) => privilege === 'EXECUTE'))
    throw unsupported("a user's function in a continuous aggregate");
  checkSources(statement.query!, bound, transaction.catalog);
  const schema = await creationSchema(context, rel!);
  if (schema.temporary ?? bound.viewSources.some(({ oid }) => isTemporary(transaction.catalog, oid)))
    throw new SqlError('0A000', 'materialized views must not be temporary or use temporary tables');
  if (!(await claimName(context, schema.oid, rel!.relname!, statement.if_not_exists))) return;

  const plain = newView(context, schema.oid, rel!.relname!, sql, bound, columnsOf({ aliases: colNames }, bound));
  const { now, ...present } = settingsOf(context.functions);
  const settings = { ...present, ...options.settings };
  const definition = defineRollup(plain, settings, transaction.catalog);
  const { source, shape } = definition;
  const table = tableUnder(source, transaction.catalog);
  requireOwner(session, transaction.catalog.relationByOid(source)!);
  if (table.history) throw unsupported("a continuous aggregate over a rollup's history");
  if (shape === 'derived' && source === table.oid) {
    const hint = 'Aggregate only the columns of one table, and use the joined columns in a query on the view.';
    context.notice({
      message: `"${plain.name}" aggregates columns of joined tables, so each read computes it afresh`,
      hint,
    });
  }
  await lockRollupsOf(context, table, 'exclusive');
  context.refreshStatement();
  const partials = partialsTable(context, plain, table, definition);
  const [tags, history] = [tagsTable(context, plain), historyTable(context, plain, partials)];
  const { retention, horizon, policies } = options;
  const view = {
    ...plain,
    rollup: {
      source,
      partials: partials.oid,
      tags: tags.oid,
      history: history.oid,
      settings,
      retention,
      horizon,
      policies,
    },
  };
  put(context, view, partials, tags, history);
  // A dump always names the rollup's zone. It gives the table its time column and unit only after this statement.
  if (options.settings?.timeZone === undefined) checkRetention(view, transaction.catalog);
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

/** TimescaleDB's procedures are declared as functions, so a call of one is a query. */
export async function callProcedure({ funccall }: CallStmt, context: StatementContext): Promise<void> {
  const targetList = [{ ResTarget: { val: { FuncCall: funccall! } } }];
  const { query, accesses } = bindStatement(
    { SelectStmt: { targetList } },
    context.bindContext,
    context.parameterTypes,
  );
  checkAccess(accesses, context.session);
  await withJobsAfterwards(context, () => countRows(context.run(query)));
}

/** The tables in which the table's rollups, and those on them, keep their rows, locked. */
export async function lockRollupTables(context: StatementContext, table: Table): Promise<Table[]> {
  const above = (source: number): number[] =>
    rollupsOn(context.transaction.catalog, source).flatMap((view) => [...storageOf(view), ...above(view.oid)]);
  const oids = above(table.oid);
  for (const oid of oids) await context.lock(oid, 'exclusive');
  return oids.flatMap((oid) => context.transaction.catalog.getAs('table', oid) ?? []);
}

/** The rollup's history, locked, if it has a place in the schema. */
export async function lockVisibleHistory(context: StatementContext, relation: Relation): Promise<Table[]> {
  if (!isRollup(relation)) return [];
  await context.lock(relation.rollup.history, 'exclusive');
  const history = context.transaction.catalog.getAs('table', relation.rollup.history)!;
  return history.parent === relation.oid ? [] : [history];
}
