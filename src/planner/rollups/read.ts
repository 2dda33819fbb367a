/** Computes an aggregate from a rollup's stored rows, and from the rows of its table that they do not cover. */
import { arrayOf, T } from '../../types/sql-type.ts';
import { columnRef, outputColumns } from '../columns.ts';
import type { Expr } from '../expr.ts';
import type { Aggregate, Plan, Scan } from '../plan.ts';
import { castTo, disjunction, isNull, passThrough, project } from '../rules/build.ts';
import { newColumn, type Optimization } from '../rules/optimization.ts';
import { TAG_COLUMN, type Rollup } from './definition.ts';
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

/** Has the output columns of `aggregate`, whose keys and calls the readings stand for. */
export function readRollup(aggregate: Aggregate, { readings, edges }: Cover, context: Optimization): Plan {
  const [first] = readings;
  const { results } = first;
  const partials = distinctPartials(results.flatMap((result) => result.partials));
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
  const columns = outputColumns(inputs.at(-1)!).map(({ name, type }) => newColumn(name, type, context));
  const keys = aggregate.keys.map(({ column }, at) => ({ column, expr: columns[at] }));
  const merged = merging({ kind: 'union', inputs, columns }, keys, partials, columns.slice(keys.length), context);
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

/** The table may still have rows of the buckets that the rollup's retention has dropped. */
function fromHorizon({ horizon, timeKeys }: Rollup, keys: readonly BothWays[]): BothWays[] {
  if (horizon === undefined || timeKeys.length === 0) return [];
  const isKept = (side: keyof BothWays): Expr =>
    disjunction(
      timeKeys.map((at) => keys[at][side]).flatMap((time) => [compareTime('>=', time, horizon), isNull(time)]),
    );
  return [{ raw: isKept('raw'), stored: isKept('stored') }];
}

/** Replaces the aggregate in a rollup's own view. */
export function readRollupView(plan: Plan, context: Optimization): Plan {
  if (plan.kind !== 'aggregate' || !plan.rollup) return plan;
  const { rollup } = plan;
  const keys = rollup.keys.map((raw, at) => ({ raw, stored: storedKey(rollup, at) }));
  const reading = { rollup, keys, results: rollup.results, filters: fromHorizon(rollup, keys), withHistory: true };
  return readRollup(plan, { readings: [reading], edges: [] }, context);
}
