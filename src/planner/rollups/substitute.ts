/**
 * Answers an aggregate over a table from one of the table's rollups.
 *
 * Holds when the query has the rollup's conditions, when its keys and other conditions are the same for all the rows
 * of one of the rollup's groups, and when the rollup has the partial results of its aggregates. Bounds on the time
 * may fall inside buckets: those ends are read from the table.
 */
import { rollupsOn } from '../../catalog/rollups.ts';
import type { FunctionContext } from '../../functions/context.ts';
import { functionByKey } from '../../functions/registry.ts';
import { floorToGrid, isFiniteTimestamp } from '../../types/datetime/calendar.ts';
import { T } from '../../types/sql-type.ts';
import type { Call, ColumnRef, Expr } from '../expr.ts';
import { gridOf, type Grid } from '../physical/grid.ts';
import { PLAIN_KEY_TYPES } from '../physical/series-ends.ts';
import type { Aggregate, Plan, Scan } from '../plan.ts';
import { compare, constant, partition } from '../rules/build.ts';
import type { Optimization } from '../rules/optimization.ts';
import { conjuncts, isVolatileNode, mapArgs, mapExprs, mapInputs, sameExpr } from '../traverse.ts';
import { overTable, rollupOf, type Rollup } from './definition.ts';
import { decompose } from './partials.ts';
import { positionOfPartial } from './plans.ts';
import { readRollup, storedKey, type BothWays, type Reading } from './read.ts';

/** A key that floors a time column to a grid. */
interface Bucket extends Grid {
  readonly time: ColumnRef;
  readonly stored: Expr;
}

/** From `low`, and before `high`. */
interface Span {
  low?: bigint;
  high?: bigint;
}

const ONE_DAY: Readonly<Record<string, Expr>> = {
  text: constant('day', T.text),
  interval: constant({ months: 0, days: 1, micros: 0n }, T.interval),
};

function bucketOf(rollup: Rollup, functions: FunctionContext): Bucket | undefined {
  return rollup.keys.flatMap((key, at): Bucket[] => {
    const time = key.kind === 'call' ? key.args[1] : undefined;
    const grid = time?.kind === 'column' && gridOf(key, time.id, functions);
    return grid ? [{ ...grid, time, stored: storedKey(rollup, at) }] : [];
  })[0];
}

/** A grid on whose lines all of the call's buckets begin. Months and years begin where the same call's days do. */
function linesOf(call: Call, time: ColumnRef, functions: FunctionContext): Grid | undefined {
  const { name } = functionByKey(call.fn);
  const grid = gridOf(call, time.id, functions);
  if (grid || call.args[0]?.kind !== 'constant') return grid;
  const isMonthly = name === 'date_trunc' || (name === 'time_bucket' && call.args.length === 2);
  const day = isMonthly && ONE_DAY[call.args[0].type.name];
  return day ? gridOf({ ...call, args: call.args.with(0, day) }, time.id, functions) : undefined;
}

class Matcher {
  readonly bucket: Bucket | undefined;

  constructor(
    private readonly rollup: Rollup,
    private readonly functions: FunctionContext,
  ) {
    this.bucket = bucketOf(rollup, functions);
  }

  bothWays(exprs: readonly Expr[]): BothWays[] | undefined {
    const pairs = exprs.map((raw) => ({ raw, stored: this.overStored(raw, true) }));
    return pairs.every((pair): pair is BothWays => pair.stored !== undefined) ? pairs : undefined;
  }

  /** Narrows `span` if the term bounds the bucketed time. */
  takeBound(term: Expr, span: Span): boolean {
    if (term.kind !== 'compare' || !this.bucket) return false;
    const side = term.args.findIndex((arg) => sameExpr(arg, this.bucket!.time));
    const [bound, { operator }] = [term.args[1 - side], term];
    if (bound?.kind !== 'constant' || typeof bound.value !== 'bigint' || !isFiniteTimestamp(bound.value)) return false;
    if (!['<', '<=', '>', '>='].includes(operator)) return false;
    const isLow = operator.startsWith('>') === (side === 0);
    const edge = operator.endsWith('=') === isLow ? bound.value : bound.value + 1n;
    if (isLow && (span.low === undefined || edge > span.low)) span.low = edge;
    if (!isLow && (span.high === undefined || edge < span.high)) span.high = edge;
    return true;
  }

  /** A group may hold both 1.0 and 1.00, so a key of such a type can stand only for itself. */
  private overStored(expr: Expr, isWhole: boolean): Expr | undefined {
    const position = this.rollup.keys.findIndex((key) => sameExpr(key, expr));
    const hasOneSpelling = PLAIN_KEY_TYPES.includes(expr.type.name) || expr.type.name.startsWith('time');
    if (position >= 0 && (isWhole || hasOneSpelling)) return storedKey(this.rollup, position);
    if (expr.kind === 'column') return undefined;
    if (expr.kind === 'call' && this.isCoarser(expr)) return { ...expr, args: expr.args.with(1, this.bucket!.stored) };
    let matches = true;
    const mapped = mapArgs(expr, (arg) => this.overStored(arg, false) ?? ((matches = false), arg));
    return matches ? mapped : undefined;
  }

  private isCoarser(call: Call): boolean {
    const { bucket } = this;
    const lines = bucket && linesOf(call, bucket.time, this.functions);
    return !!lines && lines.width % bucket.width === 0n && (lines.origin - bucket.origin) % bucket.width === 0n;
  }
}

function within(time: Expr, { low, high }: Span): Expr[] {
  return [
    ...(low === undefined ? [] : [compare('>=', time, constant(low, time.type))]),
    ...(high === undefined ? [] : [compare('<', time, constant(high, time.type))]),
  ];
}

/** The whole buckets within the span, and what is left at its ends. Undefined when there are none. */
function splitSpan({ low, high }: Span, { width, origin }: Grid): { whole: Span; ends: Span[] } | undefined {
  const first = low === undefined ? low : floorToGrid(low + width - 1n, width, origin);
  const end = high === undefined ? high : floorToGrid(high, width, origin);
  if (first !== undefined && end !== undefined && first >= end) return undefined;
  if ([first, end].some((edge) => edge !== undefined && BigInt.asIntN(62, edge) !== edge)) return undefined;
  const ends = [
    { low, high: first },
    { low: end, high },
  ];
  return { whole: { low: first, high: end }, ends: ends.filter((span) => span.low !== span.high) };
}

function readingOf(
  query: Aggregate,
  terms: readonly Expr[],
  rollup: Rollup,
  functions: FunctionContext,
): Reading | undefined {
  if (!rollup.filters.every((own) => terms.some((term) => sameExpr(term, own)))) return undefined;
  const results = query.aggregates.flatMap((call) => decompose(call) ?? []);
  const isStored = results.every(({ partials }) =>
    partials.every((each) => positionOfPartial(each, rollup.partials) >= 0),
  );
  if (results.length < query.aggregates.length || !isStored) return undefined;
  const matcher = new Matcher(rollup, functions);
  const span: Span = {};
  const extra = terms.filter((term) => !rollup.filters.some((own) => sameExpr(term, own)));
  const [bounds, others] = partition(extra, (term) => matcher.takeBound(term, span));
  const [keys, filters] = [query.keys.map(({ expr }) => expr), others].map((exprs) => matcher.bothWays(exprs));
  if (!keys || !filters) return undefined;
  const reading = { rollup, keys, results, filters, edges: [], withRetired: false };
  if (bounds.length === 0) return reading;
  const { time, stored } = matcher.bucket!;
  const split = splitSpan(span, matcher.bucket!);
  if (!split) return undefined;
  const onBuckets = within(stored, split.whole);
  return {
    ...reading,
    filters: [...within(time, split.whole).map((raw, at) => ({ raw, stored: onBuckets[at] })), ...filters],
    edges: split.ends.map((end) => [...within(time, end), ...others]),
  };
}

function substituted(plan: Aggregate, scan: Scan, context: Optimization): Plan {
  const { functions, estimator } = context;
  const { session } = functions;
  const views = session && !scan.segments ? rollupsOn(session.catalog, scan.table.oid) : [];
  if (views.length === 0 || session!.getSetting('varve.rollups') === 'off' || isVolatileNode(plan)) return plan;
  const rename = overTable(scan);
  const query = mapExprs(plan, rename) as Aggregate;
  const terms = (scan.filters ?? []).flatMap(conjuncts).map(rename);
  const sizeOf = ({ rollup }: Reading): number => estimator.snapshot(rollup.stored).rows || Number.MAX_VALUE;
  const [smallest] = views
    .flatMap((view) => readingOf(query, terms, rollupOf(view, session!.catalog), functions) ?? [])
    .sort((a, b) => sizeOf(a) - sizeOf(b));
  return smallest ? readRollup(plan, smallest, context) : plan;
}

export function useRollups(plan: Plan, context: Optimization): Plan {
  if (plan.kind === 'aggregate' && plan.input.kind === 'scan') return substituted(plan, plan.input, context);
  return mapInputs(plan, (input) => useRollups(input, context));
}
