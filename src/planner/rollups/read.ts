/** Computes an aggregate from a rollup's stored rows, and from the rows of its table that they do not cover. */
import { arrayOf, T } from '../../types/sql-type.ts';
import { columnRef, outputColumns } from '../columns.ts';
import type { Expr } from '../expr.ts';
import type { Aggregate, Plan, Scan } from '../plan.ts';
import { castTo, disjunction, isNull, passThrough, project } from '../rules/build.ts';
import { newColumn, type Optimization } from '../rules/optimization.ts';
import { conjunction } from '../traverse.ts';
import { partialsOfCalls, TAG_COLUMN, type Rollup } from './definition.ts';
import { derivedPartials } from './derived.ts';
import { leavesOf, replaced, separate } from './joins.ts';
import { distinctPartials, type Decomposition, type PartialResult } from './partials.ts';
import {
  compareTime,
  grouping,
  inStoredTypes,
  merging,
  named,
  positionOfPartial,
  scanned,
  TABLE_ROWS,
  tableColumn,
  tagList,
} from './plans.ts';

/** The same thing said over the table's columns, and over those of the stored rows. Both go by their ids there. */
export interface BothWays {
  readonly raw: Expr;
  readonly stored: Expr;
}

export interface Reading {
  readonly rollup: Rollup;
  readonly keys: readonly BothWays[];
  readonly results: readonly Decomposition[];
  /** Besides the rollup's own. */
  readonly filters: readonly BothWays[];
  readonly withHistory: boolean;
}

/** Sets of a table's rows that do not overlap. The readings have the same keys and results over the table. */
export interface Cover {
  readonly readings: readonly Reading[];
  /** The conditions of the sets that fill only part of a bucket, and so are read from the table. */
  readonly edges: readonly (readonly Expr[])[];
}

export function storedKey({ stored }: Rollup, position: number): Expr {
  return tableColumn(stored, TAG_COLUMN + 1 + position);
}

/** Reads the table of partials or the history, which have their columns under the same ids. */
function fromStored(
  reading: Reading,
  partials: readonly PartialResult[],
  source: Pick<Scan, 'table' | 'rollup'>,
  context: Optimization,
): Plan {
  const { rollup } = reading;
  const scan = { ...source, filters: reading.filters.map(({ stored }) => stored) };
  const keys = reading.keys.map(({ stored }) => named(stored, context));
  const values = partials.map((partial) =>
    storedKey(rollup, rollup.keys.length + positionOfPartial(partial, rollup.partials)),
  );
  // Rows that are no finer than the groups gain nothing from being merged twice.
  if (keys.filter(({ expr }) => expr.kind === 'column').length >= rollup.keys.length)
    return scanned(project(TABLE_ROWS, [...keys, ...values.map((value) => named(value, context))]), scan, context);
  return inStoredTypes(scanned(merging(TABLE_ROWS, keys, partials, values, context), scan, context), partials, context);
}

function coveredTags({ tags }: Rollup, context: Optimization): Expr {
  const column = newColumn('tags', arrayOf(T.text), context);
  const aggregates = [{ column, fn: 'array_agg(anynonarray)', args: [tableColumn(tags, TAG_COLUMN)] }];
  return context.addScalar(
    scanned({ kind: 'aggregate', input: TABLE_ROWS, keys: [], aggregates }, { table: tags }, context),
  );
}

function unionOf(inputs: readonly Plan[], context: Optimization): Plan {
  const columns = outputColumns(inputs.at(-1)!).map(({ name, type }) => newColumn(name, type, context));
  return { kind: 'union', inputs, columns };
}

/** Yields the keys and the partial results, in several rows for a group. */
function partialRows({ readings, edges }: Cover, partials: readonly PartialResult[], context: Optimization): Plan {
  const [first] = readings;
  const fromTable = (filters: readonly Expr[], skipped?: Expr): Plan => {
    const grouped = grouping(
      TABLE_ROWS,
      first.keys.map(({ raw }) => raw),
      partials,
      context,
    );
    const segments = { tags: skipped ?? tagList([]), only: false };
    const scan = { table: first.rollup.table, filters, segments };
    return inStoredTypes(scanned(grouped, scan, context), partials, context);
  };
  const rollups = new Set(readings.map(({ rollup }) => rollup));
  const covered = new Map([...rollups].map((rollup) => [rollup, coveredTags(rollup, context)]));
  const inputs = [
    ...readings.flatMap((reading) => {
      const { name, table, stored, history } = reading.rollup;
      const current = { table: stored, rollup: { name, table, covered: covered.get(reading.rollup)! } };
      const sources = reading.withHistory ? [{ table: history }, current] : [current];
      return sources.map((source) => fromStored(reading, partials, source, context));
    }),
    ...edges.map((terms) => fromTable(terms)),
    ...readings.map(({ rollup, filters }) =>
      fromTable([...rollup.filters, ...filters.map(({ raw }) => raw)], covered.get(rollup)),
    ),
  ];
  return unionOf(inputs, context);
}

interface Merge {
  readonly input: Plan;
  /** The value of each of the aggregate's keys, and of each partial result, over `input`. */
  readonly keys: readonly Expr[];
  readonly values: readonly Expr[];
  readonly partials: readonly PartialResult[];
  readonly results: readonly Decomposition[];
}

/** Has the output columns of `aggregate`. */
function finished(aggregate: Aggregate, merge: Merge, context: Optimization): Plan {
  const { input, values, partials, results } = merge;
  const keys = aggregate.keys.map(({ column }, at) => ({ column, expr: merge.keys[at] }));
  const merged = merging(input, keys, partials, values, context);
  const valueOf = (partial: PartialResult): Expr =>
    castTo(columnRef(merged.aggregates[positionOfPartial(partial, partials)].column), partial.stored);
  const { grouping: sets } = aggregate;
  return project({ ...merged, grouping: sets }, [
    ...keys.map(({ column }) => passThrough(column)),
    ...aggregate.aggregates.map(({ column }, at) => ({
      column,
      expr: results[at].finish(results[at].partials.map(valueOf)),
    })),
    ...(sets ? [passThrough(sets.column)] : []),
  ]);
}

/** Splits the columns of rows that are keys and then partial results. */
function inOrder(input: Plan, keyCount: number): Pick<Merge, 'input' | 'keys' | 'values'> {
  const columns = outputColumns(input).map(columnRef);
  return { input, keys: columns.slice(0, keyCount), values: columns.slice(keyCount) };
}

function partialsFor(results: readonly Decomposition[]): PartialResult[] {
  return distinctPartials(results.flatMap((result) => result.partials));
}

/** Has the output columns of `aggregate`, whose keys and calls the readings stand for. */
export function readRollup(aggregate: Aggregate, cover: Cover, context: Optimization): Plan {
  const { results } = cover.readings[0];
  const partials = partialsFor(results);
  const rows = inOrder(partialRows(cover, partials, context), aggregate.keys.length);
  return finished(aggregate, { ...rows, partials, results }, context);
}

/** The conditions on a row's keys. The source may still have rows of the buckets that the rollup's retention has dropped. */
function shownBuckets({ horizon, expiring, timeKeys }: Rollup, keys: readonly Expr[]): Expr[] {
  const times = timeKeys.map((at) => keys[at]);
  const kept = (from: bigint): Expr =>
    disjunction(times.flatMap((time) => [compareTime('>=', time, from), isNull(time)]));
  if (times.length === 0) return [];
  return [
    ...(horizon === undefined ? [] : [kept(horizon)]),
    ...(expiring === undefined ? [] : times.map((time) => compareTime('<', time, expiring))),
  ];
}

function wholeCover(rollup: Rollup): Cover {
  const keys = rollup.keys.map((raw, at) => ({ raw, stored: storedKey(rollup, at) }));
  const overStored = shownBuckets(
    rollup,
    keys.map(({ stored }) => stored),
  );
  const filters = shownBuckets(rollup, rollup.keys).map((raw, at) => ({ raw, stored: overStored[at] }));
  return { readings: [{ rollup, keys, results: rollup.results, filters, withHistory: true }], edges: [] };
}

function readJoined(aggregate: Aggregate, rollup: Rollup, context: Optimization): Plan {
  const { results, source } = rollup;
  const partials = partialsFor(results);
  const rows = inOrder(partialRows(wholeCover(rollup), partials, context), rollup.keys.length);
  const scan = leavesOf(aggregate.input).find(({ oid }) => oid === source)!.plan as Scan;
  const { input, outerKeys } = separate(aggregate, scan, (at) => rows.keys[at]);
  const joined = replaced(input, scan, rows.input);
  return finished(aggregate, { input: joined, keys: outerKeys, values: rows.values, partials, results }, context);
}

/**
 * Its table of partials is empty, and is read only as a guard: it gets new storage whenever the source's horizon moves.
 * A snapshot from before then would miss the buckets that went to the history, and fails instead.
 */
function readDerived(aggregate: Aggregate, rollup: Rollup, context: Optimization): Plan {
  const stored = [rollup.history, rollup.stored].map((table) => {
    const items = rollup.history.columns.map(({ id }) => named(tableColumn(table, id), context));
    return scanned(project(TABLE_ROWS, items), { table }, context);
  });
  const rows = inOrder(unionOf([...stored, derivedPartials(aggregate, context)], context), aggregate.keys.length);
  const conditions = shownBuckets(rollup, rows.keys);
  const input: Plan =
    conditions.length > 0 ? { kind: 'filter', input: rows.input, predicate: conjunction(conditions) } : rows.input;
  return finished(aggregate, { ...rows, input, ...partialsOfCalls(aggregate.aggregates) }, context);
}

/** Replaces the aggregate in a rollup's own view. */
export function readRollupView(plan: Plan, context: Optimization): Plan {
  if (plan.kind !== 'aggregate' || !plan.rollup) return plan;
  const { rollup } = plan;
  if (rollup.shape === 'plain') return readRollup(plan, wholeCover(rollup), context);
  return (rollup.shape === 'joined' ? readJoined : readDerived)(plan, rollup, context);
}
