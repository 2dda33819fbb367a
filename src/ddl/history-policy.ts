/**
 * Carries a rollup's history through a dump. pg_dump writes the history as an ordinary table, and after its rows the
 * policy that options-policy.ts shows on it. That policy names the rollup, which then takes the table over.
 */
import type { Catalog } from '../catalog/catalog.ts';
import { qualifiedName } from '../catalog/names.ts';
import type { RollupView, Table } from '../catalog/objects.ts';
import { requireOwner } from '../catalog/privileges.ts';
import { droppedTimes, isRollup, withDroppedTimes } from '../catalog/rollups.ts';
import type { TimeSpan } from '../catalog/time-axis.ts';
import { tableColumn } from '../planner/rollups/plans.ts';
import type { StatementContext } from '../statements/context.ts';
import { lockHistory } from '../statements/rollups/history.ts';
import { select } from '../statements/rollups/queries.ts';
import { SqlError } from '../types/errors.ts';
import { parseIdent } from '../types/identifiers.ts';
import { sameType } from '../types/sql-type.ts';
import { dropObjects } from './dependencies.ts';
import { findLocked, put, requireRelation } from './objects.ts';
import { historyTable } from './rollup-tables.ts';

type Options = Table['options'];

export const HISTORY_OPTIONS = ['history_of', 'dropped_times'];

export function historyOptions(catalog: Catalog, table: Table): Options {
  const spans = droppedTimes(table).map(({ low, high }) => `${low}..${high}`);
  return { history_of: qualifiedName(catalog, catalog.get(table.history!.rollup)!), dropped_times: spans.join(' ') };
}

function spansIn(text: string): TimeSpan[] {
  return text
    .split(' ')
    .filter(Boolean)
    .map((span) => {
      const ends = /^(-?\d{1,19})\.\.(-?\d{1,19})$/.exec(span);
      if (!ends) throw new SqlError('22023', `invalid value for option "dropped_times": ${span}`);
      return { low: BigInt(ends[1]), high: BigInt(ends[2]) };
    });
}

function ownRollup(context: StatementContext, text: string): RollupView {
  const [name, schema] = parseIdent(text).reverse();
  const view = requireRelation(context, { schema, name });
  if (!isRollup(view)) throw new SqlError('42809', `"${view.name}" is not a continuous aggregate`);
  requireOwner(context.session, view);
  return view;
}

/** Moves the rows of the restored table, which is locked, into the rollup's history, which then takes its place. */
export async function attachHistory(context: StatementContext, restored: Table, options: Options): Promise<void> {
  const spans = spansIn(options.dropped_times ?? '');
  const view = await findLocked(context, () => ownRollup(context, options.history_of), 'shared');
  await lockHistory(context, view.oid);
  const own = context.transaction.catalog.getAs('table', view.rollup.history)!;
  const { name, parent, owner, grants, comment, columns } = restored;
  if (columns.length !== own.columns.length || !columns.every(({ type }, at) => sameType(type, own.columns[at].type)))
    throw new SqlError('42804', `the columns of "${name}" are not those of the history of "${view.name}"`);
  context.refreshStatement();
  const values = columns.map(({ id }) => tableColumn(restored, id));
  for await (const rows of select(context, restored, values)) await context.statement.insert(own, rows);
  await dropObjects(context, [restored], undefined);
  put(context, { ...withDroppedTimes(own, [...droppedTimes(own), ...spans]), name, parent, owner, grants, comment });
}

/** Makes the history, which is locked, an ordinary table, and gives the rollup an empty one. */
export async function detachHistory(context: StatementContext, { history, ...table }: Table): Promise<void> {
  const view = await findLocked(context, () => context.transaction.catalog.get(history!.rollup) as RollupView);
  const empty = historyTable(context, view, context.transaction.catalog.getAs('table', view.rollup.partials)!);
  put(context, table, empty, { ...view, rollup: { ...view.rollup, history: empty.oid } });
}
