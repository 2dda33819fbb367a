/**
 * What a rollup stores, worked out from its view's text.
 *
 * For each segment of the table, the table of partials has the rows that grouping that segment alone gives: the
 * segment's name, the keys, then the partial results. The table of tags says in which state each segment was done (see
 * storage/part-tags.ts). Readers take the rows of the segments that their own snapshot has in that state, and group the
 * rest of the table themselves, so an answer is exact however far behind the stored rows are, and writers do nothing.
 *
 * The history has the keys and partial results of the rows that retention has dropped. Only the view reads it.
 */
import type { Catalog } from '../../catalog/catalog.ts';
import type { RollupView, Table, TableColumn, View } from '../../catalog/objects.ts';
import { sourceOf, storageOf } from '../../catalog/rollups.ts';
import { isIntegerType } from '../../catalog/time-axis.ts';
import { canHoldTime, isTimestampType, knownTimeColumn } from '../../catalog/time-column.ts';
import { functionByKey } from '../../functions/registry.ts';
import { castVolatility } from '../../functions/casts.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import { DEFAULT_FORMAT } from '../../types/format-context.ts';
import { Binding } from '../binder/binding.ts';
import { bindViewText, type ViewPlan } from '../binder/views.ts';
import { Scope } from '../binder/scope.ts';
import { columnRef } from '../columns.ts';
import type { ColumnId, Expr } from '../expr.ts';
import { fold } from '../fold.ts';
import type { Aggregate, AggregateCall, Computed, Plan, Project, Scan } from '../plan.ts';
import { substitute } from '../rules/build.ts';
import { columnsUsed, conjuncts, exprsOf, mapExprs, someExpr } from '../traverse.ts';
import { conditionsIn, leavesOf, outermostAggregate, reads, readsOnly, separate, type Leaf } from './joins.ts';
import { countOf, decompose, distinctPartials, type Decomposition, type PartialResult } from './partials.ts';

/** The keys and the partial results take the ids after this one, in the history too. */
export const TAG_COLUMN = 1;

/** Its expressions read the table's columns under their ids in the table. */
export interface RollupDefinition {
  /** See joins.ts and derived.ts for the others. The expressions of a derived rollup tell only their types. */
  readonly shape: 'plain' | 'joined' | 'derived';
  /** The OID of the table or rollup whose rows it summarises. */
  readonly source: number;
  readonly filters: readonly Expr[];
  readonly keys: readonly Expr[];
  readonly partials: readonly PartialResult[];
  /** For each of the view's aggregates. */
  readonly results: readonly Decomposition[];
  /** For each of the view's columns that follows from the keys alone, its value over the stored keys. */
  readonly shown: readonly (Expr | undefined)[];
  /** Whether the history may have groups that the view leaves out, as by a join or by HAVING. */
  readonly hidesGroups: boolean;
}

export interface Rollup extends RollupDefinition {
  readonly oid: number;
  readonly name: string;
  /** Its source, or the table that is under the rollups which it rests on. */
  readonly table: Table;
  readonly stored: Table;
  readonly tags: Table;
  readonly history: Table;
  /** The positions of the keys that its own retention goes by. */
  readonly timeKeys: readonly number[];
  /** The view shows no bucket that begins before this. */
  readonly horizon?: bigint;
  /** Set to read only the buckets that are lost when the horizon moves here. */
  readonly expiring?: bigint;
}

/** Gives a scan's columns their ids in the table, so that expressions over different scans can be compared. */
export function overTable({ columns, sources }: Scan): (expr: Expr) => Expr {
  const definitions = new Map(columns.map((column, at) => [column.id, columnRef({ ...column, id: sources[at] })]));
  return (expr) => substitute(expr, definitions);
}

function groupedScan(plan: Plan): Aggregate {
  if (plan.kind === 'aggregate' && (plan.input.kind === 'filter' ? plan.input.input : plan.input).kind === 'scan')
    return plan;
  if ('input' in plan) return groupedScan(plan.input);
  throw unsupported('a continuous aggregate that is not a GROUP BY over one table');
}

/** The plan's columns that follow from the aggregate's keys alone, as expressions over the stored keys. */
function overStoredKeys(plan: Plan, aggregate: Aggregate, keys: readonly (Expr | undefined)[]): Map<ColumnId, Expr> {
  if (plan === aggregate)
    return new Map(aggregate.keys.flatMap(({ column }, at) => (keys[at] ? [[column.id, keys[at]]] : [])));
  const below = overStoredKeys((plan as Project).input, aggregate, keys);
  if (plan.kind !== 'project') return below;
  const follows = ({ expr }: Computed): boolean =>
    !someExpr(expr, ({ kind }) => kind === 'subquery') && [...columnsUsed(expr)].every((id) => below.has(id));
  return new Map(plan.items.filter(follows).map(({ column, expr }) => [column.id, substitute(expr, below)]));
}

function showsEveryGroup(plan: Plan, aggregate: Aggregate): boolean {
  if (plan === aggregate) return true;
  return (
    (plan.kind === 'project' || plan.kind === 'sort' || plan.kind === 'window') &&
    showsEveryGroup(plan.input, aggregate)
  );
}

function isBucket(key: Expr): boolean {
  const name = key.kind === 'call' ? functionByKey(key.fn).name : '';
  return ['time_bucket', 'date_bin', 'date_trunc'].includes(name) && canHoldTime(key.type);
}

/** An integer is a time only if it is in the units of the table's own. */
function isInUnitsOf(time: TableColumn, key: Expr): boolean {
  if (key.kind === 'cast') return isInUnitsOf(time, key.args[0]);
  if (key.kind === 'call') return functionByKey(key.fn).name === 'time_bucket' && isInUnitsOf(time, key.args[1]);
  return key.kind === 'column' && key.id === time.id && isIntegerType(time.type);
}

/** The keys that come from the table's time column or, if none is known to, all the timestamps. They are of one kind. */
export function timeKeysOf({ keys, shape }: RollupDefinition, table: Table): number[] {
  if (shape === 'derived') {
    const at = [isBucket, (key: Expr) => isTimestampType(key.type)]
      .map((test) => keys.findIndex(test))
      .find((found) => found >= 0);
    return at === undefined ? [] : [at];
  }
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

type Settings = RollupView['rollup']['settings'];

export function bindRollupText(view: View, settings: Settings, catalog: Catalog): ViewPlan & { binding: Binding } {
  const database = catalog.get(view.parent)!.parent;
  const format = { ...DEFAULT_FORMAT, ...settings };
  const binding = new Binding({ catalog, database, searchPath: [], role: view.owner, format });
  return { ...bindViewText(view, new Scope(binding)), binding };
}

/** Fails with 0A000 for an aggregate that needs its rows. */
export function partialsOfCalls(calls: readonly AggregateCall[]): Pick<RollupDefinition, 'partials' | 'results'> {
  const results = calls.map((call) => {
    const result = decompose(call);
    if (result) return result;
    const clause = call.distinct ? ' with DISTINCT' : call.order && !call.directArgs ? ' with ORDER BY' : '';
    throw new SqlError('0A000', `${functionByKey(call.fn).name}${clause} in a continuous aggregate is not supported`, {
      hint: 'Its results cannot be merged. percentile_agg and approx_count_distinct can.',
    });
  });
  return { results, partials: distinctPartials([countOf([]), ...results.flatMap((result) => result.partials)]) };
}

function argumentsOf({ aggregates }: Aggregate): Expr[] {
  return aggregates.flatMap(({ args, filter }) => (filter ? [...args, filter] : args));
}

/** The source is the relation whose time is bucketed, or else the first that is aggregated. */
function sourceOfView(view: View, aggregate: Aggregate, known: number | undefined): Leaf & { oid: number } {
  const isNamed = (leaf: Leaf): leaf is Leaf & { oid: number } => view.sources.some(({ oid }) => oid === leaf.oid);
  const leaves = leavesOf(aggregate.input).filter(isNamed);
  if (leaves.length === 0) throw unsupported('a continuous aggregate over a view');
  const buckets = aggregate.keys.map(({ expr }) => expr).filter(isBucket);
  const readers = [...buckets, ...argumentsOf(aggregate)].flatMap((expr) =>
    leaves.filter(({ plan }) => reads(expr, plan)),
  );
  const source = leaves.find(({ oid }) => oid === known) ?? readers.at(0) ?? leaves[0];
  if (leaves.some((other) => other !== source && other.oid === source.oid))
    throw unsupported('a continuous aggregate that joins a relation to itself');
  if (source.isPadded) throw unsupported('a continuous aggregate whose rows are on the nullable side of an outer join');
  return source;
}

function storedKeyAt(position: number, { type }: Expr): Expr {
  return columnRef({ id: TAG_COLUMN + 1 + position, name: 'key', type });
}

/** What is computed from the source's rows, and each of the aggregate's keys over the stored keys if it follows from them. */
function storedParts(
  aggregate: Aggregate,
  scan: Scan,
  isJoined: boolean,
): Pick<RollupDefinition, 'filters' | 'keys'> & { outerKeys: (Expr | undefined)[] } {
  if (!isJoined) {
    const keys = aggregate.keys.map(({ expr }) => expr);
    return { filters: conditionsIn(aggregate.input), keys, outerKeys: keys.map((key, at) => storedKeyAt(at, key)) };
  }
  const { filters, keys, outerKeys } = separate(aggregate, scan, storedKeyAt);
  return {
    filters,
    keys,
    outerKeys: outerKeys.map((key, at) => (readsOnly(aggregate.keys[at].expr, scan) ? key : undefined)),
  };
}

/** Fails with 0A000 when the view cannot be a rollup. `known` is its source, once that has been chosen. */
export function defineRollup(view: View, settings: Settings, catalog: Catalog, known?: number): RollupDefinition {
  const { plan, columns, binding } = bindRollupText(view, settings, catalog);
  const isPlain = view.sources.length === 1 && catalog.get(view.sources[0].oid)!.kind === 'table';
  const aggregate = isPlain ? groupedScan(plan) : outermostAggregate(plan);
  if (aggregate.grouping) throw unsupported('a continuous aggregate with grouping sets');
  if (binding.readsClock) throw mutableError();
  for (const expr of [...exprsOf(aggregate), ...conditionsIn(aggregate.input)]) someExpr(expr, refuseUnsteady);
  const { oid: source, plan: rows } = sourceOfView(view, aggregate, known);
  const hidesGroups = !isPlain || !showsEveryGroup(plan, aggregate);
  const shownBy = (keys: readonly (Expr | undefined)[]): RollupDefinition['shown'] => {
    const fromKeys = overStoredKeys(plan, aggregate, keys);
    return columns.map(({ id }) => fromKeys.get(id));
  };
  if (rows.kind !== 'scan' || !argumentsOf(aggregate).every((arg) => readsOnly(arg, rows))) {
    const keys = aggregate.keys.map(({ expr }) => expr);
    const shown = shownBy(keys.map((key, at) => storedKeyAt(at, key)));
    return {
      shape: 'derived',
      source,
      filters: [],
      keys,
      shown,
      hidesGroups,
      ...partialsOfCalls(aggregate.aggregates),
    };
  }
  const rename = overTable(rows);
  const settled = (expr: Expr): Expr => fold(rename(expr), { functions: binding.context.format });
  const { filters, keys, outerKeys } = storedParts(aggregate, rows, !isPlain);
  return {
    shape: isPlain ? 'plain' : 'joined',
    source,
    filters: filters.flatMap((filter) => conjuncts(settled(filter))),
    keys: keys.map(settled),
    shown: shownBy(outerKeys),
    hidesGroups,
    ...partialsOfCalls((mapExprs({ ...aggregate, keys: [] }, settled) as Aggregate).aggregates),
  };
}

/** The table under the rollup, and under any rollups that it rests on. */
export function tableUnder(source: number, catalog: Catalog): Table {
  const relation = catalog.get(source) as Table | RollupView;
  return relation.kind === 'table' ? relation : tableUnder(sourceOf(relation), catalog);
}

const definitions = new WeakMap<View, RollupDefinition>();

export function rollupOf(view: RollupView, catalog: Catalog): Rollup {
  const { oid, name, rollup } = view;
  if (!definitions.has(view)) definitions.set(view, defineRollup(view, rollup.settings, catalog, sourceOf(view)));
  const definition = definitions.get(view)!;
  const table = tableUnder(definition.source, catalog);
  const [stored, tags, history] = storageOf(view).map((own) => catalog.getAs('table', own)!);
  const horizon = rollup.horizon === undefined ? undefined : BigInt(rollup.horizon);
  return { ...definition, oid, name, table, stored, tags, history, timeKeys: timeKeysOf(definition, table), horizon };
}
