/** Finds each row's frame. Rows are asked for in order, and neither end of the frame ever moves back. */
import type { SortKey } from '../../planner/expr.ts';
import type { Frame, FrameBound } from '../../planner/plan.ts';
import { SqlError } from '../../types/errors.ts';
import type { Value } from '../../types/value.ts';
import { evaluateScalar } from '../expr/compile.ts';
import type { Scope } from '../expr/evaluator.ts';
import { distanceOf } from './distances.ts';
import type { SortedRows, Span } from './sorted-rows.ts';

/** The frame's rows, in order: one span, or with EXCLUDE up to three. None is empty. */
export type FrameOf = (row: number) => readonly Span[];

/** Given the input, and then a partition of it. */
export type Framer = (rows: SortedRows) => (partition: Span) => FrameOf;

/** Gives the frame's first row, or the one after its last. It may lie outside the partition. */
type Edge = (rows: SortedRows) => (partition: Span) => (row: number) => number;

/** Checks the offsets at once: they fail even when there are no rows. */
export function framerOf(frame: Frame, key: SortKey | undefined, scope: Scope): Framer {
  const edges = [edgeOf(frame.unit, frame.start, 0, key, scope), edgeOf(frame.unit, frame.end, 1, key, scope)];
  return (rows) => {
    const [startIn, endIn] = edges.map((edge) => edge(rows));
    return (partition) => {
      const [startOf, endOf] = [startIn(partition), endIn(partition)];
      return (row) => {
        const start = Math.max(startOf(row), partition.start);
        const end = Math.min(endOf(row), partition.end);
        if (start >= end) return [];
        return frame.exclude === 'none' ? [{ start, end }] : excluding(frame.exclude, { start, end }, row, rows);
      };
    };
  };
}

function excluding(exclude: Frame['exclude'], { start, end }: Span, row: number, rows: SortedRows): Span[] {
  const [from, to] = exclude === 'currentRow' ? [row, row + 1] : [rows.peersStart(row), rows.peersEnd(row)];
  const own = exclude === 'ties' ? [{ start: Math.max(start, row), end: Math.min(end, row + 1) }] : [];
  const spans = [{ start, end: Math.min(end, from) }, ...own, { start: Math.max(start, to), end }];
  return spans.filter((span) => span.start < span.end);
}

/** `past` is 1 for the end of the frame, which is the row after the bound. */
function edgeOf(unit: Frame['unit'], bound: FrameBound, past: 0 | 1, key: SortKey | undefined, scope: Scope): Edge {
  if (bound.kind === 'unboundedPreceding') return () => (partition) => () => partition.start;
  if (bound.kind === 'unboundedFollowing') return () => (partition) => () => partition.end;
  const subject = `frame ${past ? 'ending' : 'starting'} offset`;
  const offset = bound.offset ? evaluateScalar(bound.offset, scope) : 0n;
  if (offset === null) throw new SqlError('22004', `${subject} must not be null`);
  const direction = bound.kind === 'preceding' ? -1 : 1;
  if (unit === 'range' && bound.offset) return rangeEdge(offset, direction, past, key!, scope);
  if ((offset as bigint) < 0n) throw new SqlError('22013', `${subject} must not be negative`);
  const step = direction * Number(offset) + past;
  if (unit === 'rows') return () => () => (row) => row + step;
  return ({ groups, groupStarts }) =>
    (partition) => {
      const [first, last] = [groups[partition.start], groups[partition.end - 1]];
      return (row) => groupStarts[Math.min(Math.max(groups[row] + step, first), last + 1)];
    };
}

function rangeEdge(offset: Value, direction: number, past: 0 | 1, key: SortKey, { functions }: Scope): Edge {
  const ascending = key.descending ? -1 : 1;
  const nullSide = key.nullsFirst ? -1 : 1;
  return (rows) => {
    const keyAt = rows.keyReader();
    // Where the bound is undefined (infinity less infinity), it takes in all that it can.
    const comparerAt = distanceOf(key.expr.type, offset, direction * ascending, (past ? 1 : -1) * ascending, functions);
    return (partition) => {
      let edge = partition.start;
      return (row) => {
        const base = keyAt(row);
        if (base === null) return past ? rows.peersEnd(row) : rows.peersStart(row);
        const compareToBound = comparerAt(base);
        for (; edge < partition.end; edge++) {
          const value = keyAt(edge);
          if ((value === null ? nullSide : Math.sign(compareToBound(value)) * ascending) >= past) break;
        }
        return edge;
      };
    };
  };
}
