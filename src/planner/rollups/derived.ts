/**
 * A derived rollup stores no partial results for segments. It groups its source at each read, and stores only its
 * history. That suits a rollup on a rollup, whose source is small already, and is the only way for an aggregate that
 * reads a joined table.
 */
import type { Catalog } from '../../catalog/catalog.ts';
import type { RollupView } from '../../catalog/objects.ts';
import { retentionColumn } from '../../catalog/retention.ts';
import type { TimeSpan } from '../../catalog/time-axis.ts';
import { columnRef } from '../columns.ts';
import type { Aggregate, Plan, Query, Scan } from '../plan.ts';
import { conjunction, mapInputs } from '../traverse.ts';
import type { Ids } from '../rules/optimization.ts';
import { bindRollupText, partialsOfCalls, rollupOf } from './definition.ts';
import { leavesOf, outermostAggregate, replaced } from './joins.ts';
import { compareTime, grouping, inStoredTypes, retired } from './plans.ts';

/** Groups the aggregate's input into the rollup's keys and partial results. */
export function derivedPartials({ input, keys, aggregates }: Aggregate, ids: Ids): Plan {
  const { partials } = partialsOfCalls(aggregates);
  const exprs = keys.map(({ expr }) => expr);
  return inStoredTypes(grouping(input, exprs, partials, ids), partials, ids);
}

function rowsIn(scan: Scan, { low, high }: TimeSpan, ids: Ids): Plan {
  const { id, name, type } = retentionColumn(scan.table);
  const known = scan.columns[scan.sources.indexOf(id)] as Scan['columns'][number] | undefined;
  const column = known ?? { id: ids.nextId(), name, type };
  const input = known ? scan : { ...scan, columns: [...scan.columns, column], sources: [...scan.sources, id] };
  const time = columnRef(column);
  return {
    kind: 'filter',
    input,
    predicate: conjunction([compareTime('>=', time, low), compareTime('<=', time, high)]),
  };
}

function bucketsBefore(plan: Plan, horizon: bigint): Plan {
  if (plan.kind === 'aggregate' && plan.rollup) return { ...plan, rollup: { ...plan.rollup, expiring: horizon } };
  return mapInputs(plan, (input) => bucketsBefore(input, horizon));
}

/** The rollup's share of what its source is about to lose: a table's rows in the span, or a rollup's buckets up to its end. */
export function derivedHistory(view: RollupView, catalog: Catalog, span: TimeSpan): Query {
  const { plan, binding } = bindRollupText(view, view.rollup.settings, catalog);
  const ids = { nextId: () => binding.newId() };
  const { source, partials } = rollupOf(view, catalog);
  const aggregate = outermostAggregate(plan);
  const { plan: rows } = leavesOf(aggregate.input).find(({ oid }) => oid === source)!;
  const leaving = rows.kind === 'scan' ? rowsIn(rows, span, ids) : bucketsBefore(rows, span.high + 1n);
  const input = replaced(aggregate.input, rows, leaving);
  return binding.query(retired(derivedPartials({ ...aggregate, input }, ids), partials, ids));
}
