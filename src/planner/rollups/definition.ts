/**
 * What a rollup stores, worked out from its view's text.
 *
 * For each segment of the table, the table of partials has the rows that grouping that segment alone gives: the
 * segment's tag (see storage/part-tags.ts), the keys, then the partial results. The table of tags lists the segments
 * that have been done. Readers take the rows whose tag their own snapshot still has, and group the rest of the
 * table themselves, so an answer is exact however far behind the stored rows are, and writers do nothing.
 *
 * The history has the keys and partial results of the rows that retention has dropped. Only the view reads it.
 */
import type { Catalog } from '../../catalog/catalog.ts';
import type { RollupView, Table, TableColumn, View } from '../../catalog/objects.ts';
import { isIntegerType } from '../../catalog/time-axis.ts';
import { isTimestampType, knownTimeColumn } from '../../catalog/time-column.ts';
import { functionByKey } from '../../functions/registry.ts';
import { castVolatility } from '../../functions/casts.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import { DEFAULT_FORMAT } from '../../types/format-context.ts';
import { Binding } from '../binder/binding.ts';
import { bindViewText } from '../binder/views.ts';
import { Scope } from '../binder/scope.ts';
import { columnRef } from '../columns.ts';
import type { ColumnId, Expr } from '../expr.ts';
import { fold } from '../fold.ts';
import type { Aggregate, Computed, Plan, Project, Scan } from '../plan.ts';
import { substitute } from '../rules/build.ts';
import { columnsUsed, conjuncts, exprsOf, mapExprs, someExpr } from '../traverse.ts';
import { countOf, decompose, distinctPartials, type Decomposition, type PartialResult } from './partials.ts';

/** The keys and the partial results take the ids after this one, in the history too. */
export const TAG_COLUMN = 1;

/** Its expressions read the table's columns under their ids in the table. */
export interface RollupDefinition {
  readonly filters: readonly Expr[];
  readonly keys: readonly Expr[];
  readonly partials: readonly PartialResult[];
  /** For each of the view's aggregates. */
  readonly results: readonly Decomposition[];
  /** For each of the view's columns that follows from the keys alone, its value over the stored keys. */
  readonly shown: readonly (Expr | undefined)[];
}

export interface Rollup extends RollupDefinition {
  readonly name: string;
  readonly table: Table;
  readonly stored: Table;
  readonly tags: Table;
  readonly history: Table;
  /** The positions of the keys that its own retention goes by. */
  readonly timeKeys: readonly number[];
  /** The view shows no bucket that begins before this. */
  readonly horizon?: bigint;
}

/** Gives a scan's columns their ids in the table, so that expressions over different scans can be compared. */
export function overTable({ columns, sources }: Scan): (expr: Expr) => Expr {
  const definitions = new Map(columns.map((column, at) => [column.id, columnRef({ ...column, id: sources[at] })]));
  return (expr) => substitute(expr, definitions);
}

function groupedScan(plan: Plan): { aggregate: Aggregate; where?: Expr; scan: Scan } {
  if (plan.kind === 'aggregate') {
    const [scan, where] = plan.input.kind === 'filter' ? [plan.input.input, plan.input.predicate] : [plan.input];
    if (scan.kind === 'scan') return { aggregate: plan, where, scan };
  }
  if ('input' in plan) return groupedScan(plan.input);
  throw unsupported('a continuous aggregate that is not a GROUP BY over one table');
}

/** The plan's columns that follow from the aggregate's keys alone, as expressions over the stored keys. */
function overStoredKeys(plan: Plan, aggregate: Aggregate): Map<ColumnId, Expr> {
  if (plan === aggregate)
    return new Map(
      aggregate.keys.map(({ column }, at) => [column.id, columnRef({ ...column, id: TAG_COLUMN + 1 + at })]),
    );
  const below = overStoredKeys((plan as Project).input, aggregate);
  if (plan.kind !== 'project') return below;
  const follows = ({ expr }: Computed): boolean =>
    !someExpr(expr, ({ kind }) => kind === 'subquery') && [...columnsUsed(expr)].every((id) => below.has(id));
  return new Map(plan.items.filter(follows).map(({ column, expr }) => [column.id, substitute(expr, below)]));
}

/** An integer is a time only if it is in the units of the table's own. */
function isInUnitsOf(time: TableColumn, key: Expr): boolean {
  if (key.kind === 'cast') return isInUnitsOf(time, key.args[0]);
  if (key.kind === 'call') return functionByKey(key.fn).name === 'time_bucket' && isInUnitsOf(time, key.args[1]);
  return key.kind === 'column' && key.id === time.id && isIntegerType(time.type);
}

/** The keys that come from the table's time column or, if none is known to, all the timestamps. They are of one kind. */
export function timeKeysOf({ keys }: RollupDefinition, table: Table): number[] {
  const time = knownTimeColumn(table);
  const isFromTime = (key: Expr): boolean => time !== undefined && columnsUsed(key).has(time.id);
  const tests: ((key: Expr) => boolean)[] = [
    (key) => isTimestampType(key.type) && isFromTime(key),
    (key) => isTimestampType(key.type),
    (key) => key.type.name === 'date' && isFromTime(key),
    (key) => isIntegerType(key.type) && time !== undefined && isInUnitsOf(time, key),
  ];
  const choices = tests.map((test) => [...keys.keys()].filter((at) => test(keys[at])));
  return choices.find((positions) => positions.length > 0) ?? [];
}

function refuseUnsteady(expr: Expr): boolean {
  if (expr.kind === 'subquery') throw unsupported('a subquery in a continuous aggregate');
  const isMutable =
    expr.kind === 'call'
      ? (functionByKey(expr.fn).volatility ?? 'immutable') !== 'immutable'
      : expr.kind === 'cast' && castVolatility(expr.args[0].type, expr.type) !== 'immutable';
  if (isMutable) throw mutableError();
  return false;
}

function mutableError(): SqlError {
  return new SqlError('0A000', 'only immutable functions are supported in a continuous aggregate', {
    hint: 'Name a time zone in the call, as time_bucket and date_trunc allow, or move the function to a query on the view.',
  });
}

/** Fails with 0A000 when the view cannot be a rollup. */
export function defineRollup(
  view: View,
  settings: RollupView['rollup']['settings'],
  catalog: Catalog,
): RollupDefinition {
  const format = { ...DEFAULT_FORMAT, ...settings };
  const database = catalog.get(view.parent)!.parent;
  const binding = new Binding({ catalog, database, searchPath: [], role: view.owner, format });
  const { plan, columns } = bindViewText(view, new Scope(binding));
  const { aggregate: bound, where, scan } = groupedScan(plan);
  if (bound.grouping) throw unsupported('a continuous aggregate with grouping sets');
  if (binding.readsClock) throw mutableError();
  for (const expr of [...exprsOf(bound), ...conjuncts(where)]) someExpr(expr, refuseUnsteady);
  const rename = overTable(scan);
  const settled = (expr: Expr): Expr => fold(rename(expr), { functions: format });
  const { keys, aggregates } = mapExprs(bound, settled) as Aggregate;
  const results = aggregates.map((call) => {
    const result = decompose(call);
    if (result) return result;
    const clause = call.distinct ? ' with DISTINCT' : call.order && !call.directArgs ? ' with ORDER BY' : '';
    throw new SqlError('0A000', `${functionByKey(call.fn).name}${clause} in a continuous aggregate is not supported`, {
      hint: 'Its results cannot be merged. percentile_agg and approx_count_distinct can.',
    });
  });
  const partials = distinctPartials([countOf([]), ...results.flatMap((result) => result.partials)]);
  const fromKeys = overStoredKeys(plan, bound);
  const shown = columns.map(({ id }) => fromKeys.get(id));
  return { filters: conjuncts(where && settled(where)), keys: keys.map(({ expr }) => expr), partials, results, shown };
}

const definitions = new WeakMap<View, RollupDefinition>();

export function rollupOf(view: RollupView, catalog: Catalog): Rollup {
  const { rollup } = view;
  if (!definitions.has(view)) definitions.set(view, defineRollup(view, rollup.settings, catalog));
  const definition = definitions.get(view)!;
  const oids = [view.sources[0].oid, rollup.partials, rollup.tags, rollup.history];
  const [table, stored, tags, history] = oids.map((oid) => catalog.getAs('table', oid)!);
  const horizon = rollup.horizon === undefined ? undefined : BigInt(rollup.horizon);
  const timeKeys = timeKeysOf(definition, table);
  return { ...definition, name: view.name, table, stored, tags, history, timeKeys, horizon };
}
