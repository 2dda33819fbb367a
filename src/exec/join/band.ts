/**
 * Narrows the held rows that a streamed row is paired with, when the join's condition has inequalities between its sides.
 *
 * Take `outages JOIN readings ON time >= began AND time < ended`, with the outages held. They are sorted by `began`, and
 * each notes the latest `ended` so far. The outages that began by a reading's time then end at one place in that order,
 * those that might not have ended yet start at another, and both places are found by binary search. A held point between
 * two streamed bounds is the same case, with both ends of its range alike. Rows with equal keys are sorted apart.
 *
 * The search compares the nearest doubles and allows equality, so it leaves out no match. The condition still decides.
 * A NULL matches nothing, so it is put at the end where it widens no search.
 */
import { outputColumns } from '../../planner/columns.ts';
import { hasEffects } from '../../planner/effects.ts';
import type { Expr } from '../../planner/expr.ts';
import { commuted } from '../../planner/operators.ts';
import type { Side } from '../../planner/physical/join-sides.ts';
import { columnsUsed, conjuncts, isVolatile } from '../../planner/traverse.ts';
import { unlessRefused } from '../../types/errors.ts';
import { T } from '../../types/sql-type.ts';
import { takeArray } from '../../types/vector-ops.ts';
import { fixedVector, type Batch } from '../../types/vector.ts';
import type { Execution, Selection } from '../execution.ts';
import { compileExpr } from '../expr/compile.ts';
import type { Evaluator } from '../expr/evaluator.ts';
import type { GroupedRows } from '../hash/groups.ts';
import { hasOrderedDoubles, orderedDoubles } from '../sort/doubles.ts';
import { sortOrder } from '../sort/order.ts';
import type { Task } from '../task.ts';
import type { Candidates } from './join-table.ts';

/** One inequality. For a start the held value is not above the streamed one, and for an end it is not below it. */
interface Bound {
  readonly held: Evaluator;
  readonly streamed: Evaluator;
}

export interface Bounds {
  readonly start?: Bound;
  readonly end?: Bound;
}

/** Undefined unless the condition compares a number or time of one side with one of the other. */
export function boundsOf(condition: Expr, held: Side, streamed: Side, { scope }: Execution): Bounds | undefined {
  if (hasEffects(condition)) return undefined;
  const [heldColumns, streamedColumns] = [held, streamed].map(({ plan }) => outputColumns(plan));
  const reads = (expr: Expr, columns: typeof heldColumns): boolean => {
    const used = [...columnsUsed(expr)];
    return used.length > 0 && used.every((id) => columns.some((column) => column.id === id));
  };
  const bounds: { start?: Bound; end?: Bound } = {};
  for (const term of conjuncts(condition)) {
    if (term.kind !== 'compare' || !['<', '<=', '>', '>='].includes(term.operator) || isVolatile(term)) continue;
    if (!hasOrderedDoubles(term.args[0].type)) continue;
    const isHeldFirst = reads(term.args[0], heldColumns);
    const [own, other] = isHeldFirst ? term.args : term.args.toReversed();
    if (!reads(own, heldColumns) || !reads(other, streamedColumns)) continue;
    const operator = isHeldFirst ? term.operator : commuted(term.operator);
    bounds[operator.startsWith('<') ? 'start' : 'end'] ??= {
      held: compileExpr(own, heldColumns, scope),
      streamed: compileExpr(other, streamedColumns, scope),
    };
  }
  return bounds.start || bounds.end ? bounds : undefined;
}

/** Undefined if a row fails, since the condition might never have been tested on that row. */
function positionsOf(evaluate: Evaluator, batch: Selection, forNull: number): Float64Array | undefined {
  const vector = unlessRefused(() => evaluate(batch, batch.rows ?? null));
  return vector && orderedDoubles(vector, forNull);
}

/** The first place in `[low, high)` whose value is above `limit`, or with `orEqual` at least that. */
function firstAbove(sorted: Float64Array, low: number, high: number, limit: number, orEqual: boolean): number {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] > limit || (orEqual && sorted[middle] === limit)) high = middle;
    else low = middle + 1;
  }
  return low;
}

export class Band {
  private constructor(
    private readonly bounds: Bounds,
    private readonly grouped: GroupedRows,
    /** These follow the order of `grouped.rows`. Each rises within a group. */
    private readonly starts: Float64Array | undefined,
    private readonly latestEnds: Float64Array | undefined,
  ) {}

  /** `ids` has each held row's group, and `groups` lists those rows by group. */
  static *over(
    bounds: Bounds,
    held: Batch,
    ids: Int32Array,
    groups: GroupedRows,
    execution: Execution,
  ): Task<Band | undefined> {
    const starts = bounds.start && positionsOf(bounds.start.held, held, Infinity);
    const ends = bounds.end && positionsOf(bounds.end.held, held, -Infinity);
    const keys = starts ?? ends;
    if (!keys) return undefined;
    const columns = [
      { vector: fixedVector(ids), type: T.int4, descending: false, nullsFirst: false },
      { vector: fixedVector(keys), type: T.float8, descending: false, nullsFirst: false },
    ];
    // The rows that are in no group sort first.
    const rows = (yield* sortOrder(columns, held.length, execution)).subarray(held.length - groups.rows.length);
    const latestEnds = ends && takeArray(ends, rows);
    for (let at = 1; latestEnds && at < rows.length; at++)
      if (ids[rows[at]] === ids[rows[at - 1]]) latestEnds[at] = Math.max(latestEnds[at], latestEnds[at - 1]);
    return new Band(bounds, { starts: groups.starts, rows }, starts && takeArray(starts, rows), latestEnds);
  }

  get bytes(): number {
    return this.grouped.rows.byteLength + (this.starts?.byteLength ?? 0) + (this.latestEnds?.byteLength ?? 0);
  }

  /** `groups` has the group of each streamed row, or -1. */
  candidatesFor(batch: Selection, groups: Int32Array): Candidates {
    const { bounds, grouped, starts, latestEnds } = this;
    const latest = starts && positionsOf(bounds.start!.streamed, batch, -Infinity);
    const earliest = latestEnds && positionsOf(bounds.end!.streamed, batch, Infinity);
    const [lists, from, to] = [0, 1, 2].map(() => new Int32Array(groups.length));
    for (let row = 0; row < groups.length; row++) {
      const group = groups[row];
      lists[row] = group < 0 ? -1 : row;
      if (group < 0) continue;
      const first = grouped.starts[group];
      const end = grouped.starts[group + 1];
      to[row] = latest ? firstAbove(starts, first, end, latest[row], false) : end;
      from[row] = earliest ? firstAbove(latestEnds, first, to[row], earliest[row], true) : first;
    }
    return { lists, starts: from, ends: to, rows: grouped.rows };
  }
}
