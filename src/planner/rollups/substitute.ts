/**
 * Answers an aggregate over a table from one of the table's rollups.
 *
 * Holds when the query has the rollup's conditions, when its keys and other conditions are the same for all the rows
 * of one of the rollup's groups, and when the rollup has the partial results of its aggregates. Bounds on the time
 * may fall inside buckets: those ends are read from finer rollups as far as there are any, and then from the table.
 */
import { rollupsOn } from '../../catalog/rollups.ts';
import { isTimestampType } from '../../catalog/time-column.ts';
import type { FunctionContext } from '../../functions/context.ts';
import type { Grid } from '../../functions/definition.ts';
import { T } from '../../types/sql-type.ts';
import type { Call, ColumnRef, Expr } from '../expr.ts';
import { fold } from '../fold.ts';
import { MIRRORED } from '../operators.ts';
import { PLAIN_KEY_TYPES } from '../physical/series-ends.ts';
import type { Aggregate, Plan, Scan } from '../plan.ts';
import { compare, constant, partition } from '../rules/build.ts';
import type { Optimization } from '../rules/optimization.ts';
import {
  columnsUsed,
  conjuncts,
  isVolatile,
  isVolatileNode,
  mapArgs,
  mapExprs,
  mapInputs,
  sameExpr,
} from '../traverse.ts';
import { overTable, rollupOf, type Rollup } from './definition.ts';
import { bucketGrid, liesOn, linesOf } from './grids.ts';
import { callOf, decompose } from './partials.ts';
import { positionOfPartial } from './plans.ts';
import { readRollup, storedKey, type BothWays, type Cover, type Reading } from './read.ts';

/** A key that floors a time column to a grid. */
interface Bucket extends Grid {
  readonly time: ColumnRef;
  readonly stored: Expr;
}

/** A bound on the time, moved inwards to the edge of a bucket. */
interface Cut {
  readonly isLow: boolean;
  readonly edge: Expr;
  /** Set when `edge` is the last value before the line, and not the line itself. */
  readonly isBeforeLine: boolean;
}

/** How one rollup would answer the query by itself. */
interface Candidate extends Reading {
  readonly bucket?: Bucket;
  /** The query's conditions that `cuts` come from. */
  readonly bounds: readonly Expr[];
  readonly cuts: readonly Cut[];
  /** The conditions of the sets of rows that fill only part of a bucket. */
  readonly edges: readonly (readonly Expr[])[];
}

function bucketOf(rollup: Rollup, functions: FunctionContext): Bucket | undefined {
  return rollup.keys.flatMap((key, at): Bucket[] => {
    const time = key.kind === 'call' ? key.args[1] : undefined;
    const grid = time?.kind === 'column' && bucketGrid(key as Call, time, functions);
    return grid ? [{ ...grid, time, stored: storedKey(rollup, at) }] : [];
  })[0];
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

  /** Undefined unless the term bounds the bucketed time. The bound may be a parameter, so that the plan can be kept. */
  cutOf(term: Expr): Cut | undefined {
    if (term.kind !== 'compare' || !MIRRORED[term.operator] || !this.bucket) return undefined;
    const { time, width, origin } = this.bucket;
    const side = term.args.findIndex((arg) => sameExpr(arg, time));
    const bound = term.args[1 - side];
    if (bound?.type.name !== time.type.name || columnsUsed(bound).size > 0 || isVolatile(bound)) return undefined;
    const operator = side === 0 ? term.operator : MIRRORED[term.operator]!;
    const grid = [width, origin].map((micros) => constant(micros, T.int8));
    const edge = callOf('bucket_edge', time.type, constant(operator, T.text), bound, ...grid);
    const isLow = operator.startsWith('>');
    const isBeforeLine = isLow && !isTimestampType(time.type);
    return { isLow, isBeforeLine, edge: fold(edge, { functions: this.functions }) };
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
    return !!lines && liesOn(lines, bucket);
  }
}

function inside(time: Expr, { isLow, isBeforeLine, edge }: Cut): Expr {
  if (isBeforeLine) return compare(isLow ? '>' : '<=', time, edge);
  return compare(isLow ? '>=' : '<', time, edge);
}

function insideAll({ time, stored }: Bucket, cuts: readonly Cut[]): BothWays[] {
  return cuts.map((cut) => ({ raw: inside(time, cut), stored: inside(stored, cut) }));
}

/** A time that is not inside all the cuts is inside just one of these sets: that of the first cut that it is beyond. */
function beyondEach(cuts: readonly Cut[]): Cut[][] {
  return cuts.map((cut, at) => [...cuts.slice(0, at), { ...cut, isLow: !cut.isLow }]);
}

/** False only when the bounds are known, and leave no whole bucket between them. */
function mayHoldBucket(cuts: readonly Cut[]): boolean {
  const known = (isLow: boolean): bigint[] =>
    cuts.flatMap((cut) => (cut.isLow === isLow && cut.edge.kind === 'constant' ? [cut.edge.value as bigint] : []));
  return known(true).every((first) => known(false).every((end) => first < end));
}

function candidateOf(
  query: Aggregate,
  terms: readonly Expr[],
  rollup: Rollup,
  functions: FunctionContext,
): Candidate | undefined {
  if (rollup.shape === 'derived') return undefined;
  if (!rollup.filters.every((own) => terms.some((term) => sameExpr(term, own)))) return undefined;
  const results = query.aggregates.flatMap((call) => decompose(call) ?? []);
  const isStored = results.every(({ partials }) =>
    partials.every((each) => positionOfPartial(each, rollup.partials) >= 0),
  );
  if (results.length < query.aggregates.length || !isStored) return undefined;
  const matcher = new Matcher(rollup, functions);
  const extra = terms.filter((term) => !rollup.filters.some((own) => sameExpr(term, own)));
  const [bounds, others] = partition(extra, (term) => matcher.cutOf(term) !== undefined);
  const [keys, filters] = [query.keys.map(({ expr }) => expr), others].map((exprs) => matcher.bothWays(exprs));
  if (!keys || !filters) return undefined;
  const { bucket } = matcher;
  const cuts = bounds.map((term) => matcher.cutOf(term)!);
  if (!mayHoldBucket(cuts)) return undefined;
  return {
    rollup,
    keys,
    results,
    filters: [...(bucket ? insideAll(bucket, cuts) : []), ...filters],
    withHistory: false,
    bucket,
    bounds,
    cuts,
    edges: beyondEach(cuts).map((set) => [
      ...rollup.filters,
      ...bounds,
      ...set.map((cut) => inside(bucket!.time, cut)),
      ...others,
    ]),
  };
}

/** Whether the whole buckets of `fine` take in those of `coarse`, and may reach further. */
function refines({ bucket, bounds }: Candidate, coarse: Candidate): boolean {
  const sameBounds = bounds.length === coarse.bounds.length && bounds.every((term, at) => term === coarse.bounds[at]);
  return sameBounds && bounds.length > 0 && bucket!.width < coarse.bucket!.width && liesOn(coarse.bucket!, bucket!);
}

/** Reads the first candidate, and from each later one that refines the last what lies beyond that one's buckets. */
function coverOf([first, ...others]: readonly Candidate[]): Cover {
  const readings: Reading[] = [first];
  let finest = first;
  for (const next of others) {
    if (!refines(next, finest)) continue;
    for (const cuts of beyondEach(finest.cuts))
      readings.push({ ...next, filters: [...insideAll(next.bucket!, cuts), ...next.filters] });
    finest = next;
  }
  return { readings, edges: finest.edges };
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
  const candidates = views
    .flatMap((view) => candidateOf(query, terms, rollupOf(view, session!.catalog), functions) ?? [])
    .sort((a, b) => sizeOf(a) - sizeOf(b));
  return candidates.length > 0 ? readRollup(plan, coverOf(candidates), context) : plan;
}

export function useRollups(plan: Plan, context: Optimization): Plan {
  if (plan.kind === 'aggregate' && plan.input.kind === 'scan') return substituted(plan, plan.input, context);
  return mapInputs(plan, (input) => useRollups(input, context));
}
