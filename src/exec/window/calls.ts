/** Computes one call of a window, row after row. */
import type { AggregateFunction, WindowFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import type { Column } from '../../planner/expr.ts';
import type { WindowCall } from '../../planner/plan.ts';
import { layoutOf } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { readerOf, type Batch } from '../../types/vector.ts';
import { compileExpr } from '../expr/compile.ts';
import type { Scope } from '../expr/evaluator.ts';
import { compilePredicate } from '../expr/predicate.ts';
import { runningAggregate, slidingAggregate, type Feed } from './aggregates.ts';
import type { Framer } from './frames.ts';
import type { SortedRows, Span } from './sorted-rows.ts';

/** A cursor is called for each row in order. Undefined means that it has done a slice of the work and must be asked again. */
export type Cursor = (row: number) => Value | undefined;

/** What a call has made of the earlier sections of a partition: how far it has counted, or its aggregate's state. */
export interface Carry {
  count: bigint;
  state?: unknown;
}

export interface Input {
  /** Applies to the first partition, and is left as of the last. */
  readonly carry?: Carry;
  readonly batch: Batch;
  readonly columns: readonly Column[];
  readonly rows: SortedRows;
  readonly framer: Framer;
  readonly scope: Scope;
}

/** PostgreSQL adds up floats from each frame's first row. Up to this many we do too, to agree in the last digit. */
export const FLOAT_DIRECT_ROWS = 128;
const DIRECT_ROWS = 16;

export function cursorOf(call: WindowCall, input: Input): Cursor {
  const definition = functionByKey<WindowFunction | AggregateFunction>(call.fn);
  const open =
    definition.kind === 'window' ? overFunction(definition, call, input) : overAggregate(definition, call, input);
  let partition = input.rows.partitionFrom(0);
  let cursor = open(partition);
  return (row) => {
    if (row === partition.end) cursor = open((partition = input.rows.partitionFrom(row)));
    return cursor(row);
  };
}

function overFunction(definition: WindowFunction, call: WindowCall, input: Input): (partition: Span) => Cursor {
  const { batch, columns, rows, scope, carry } = input;
  const args = call.args.map((arg) => readerOf(compileExpr(arg, columns, scope)(batch, null), arg.type));
  const framesIn = input.framer(rows);
  return (partition) => {
    const { start, end } = partition;
    const frameOf = framesIn(partition);
    const valueAt = definition.over({
      size: end - start,
      arg: (index, row) => args[index](start + row),
      peersStart: (row) => rows.peersStart(start + row) - start,
      peersEnd: (row) => rows.peersEnd(start + row) - start,
      frameRow: (row, position) => Math.max(rowAt(frameOf(start + row), position) - start, -1),
    });
    const { counts } = definition;
    if (!carry || !counts) return (row) => valueAt(row - start);
    const before = start === 0 ? carry.count : 0n;
    carry.count = before + BigInt(counts === 'groups' ? rows.groups[end - 1] - rows.groups[start] + 1 : end - start);
    return before === 0n ? (row) => valueAt(row - start) : (row) => (valueAt(row - start) as bigint) + before;
  };
}

function rowAt(frame: readonly Span[], position: number): number {
  if (position < 0) return (frame.at(-1)?.end ?? 0) - 1;
  for (const { start, end } of frame) {
    if (position < end - start) return start + position;
    position -= end - start;
  }
  return -1;
}

function overAggregate(definition: AggregateFunction, call: WindowCall, input: Input): (partition: Span) => Cursor {
  const argTypes = call.args.map((arg) => arg.type);
  const reducer = definition.reducer({ argTypes, returnType: call.column.type, context: input.scope.functions });
  const feed = feedOf(call, input, reducer.add.bind(reducer) as Add, definition.strict !== false);
  const framesIn = input.framer(input.rows);
  const { start, exclude } = call.frame;
  if (start.kind === 'unboundedPreceding' && exclude === 'none') {
    const carry: Carry = input.carry ?? { count: 0n };
    return (partition) => {
      if (partition.start > 0 || carry.state === undefined) carry.state = reducer.start();
      return runningAggregate(reducer, feed, partition, framesIn(partition), carry);
    };
  }
  const rounds = layoutOf(call.column.type) === 'f64' && definition.kernel !== 'min' && definition.kernel !== 'max';
  // A result that holds its whole frame gains nothing from a tree.
  const directRows = definition.orderSensitive ? Infinity : rounds ? FLOAT_DIRECT_ROWS : DIRECT_ROWS;
  return (partition) => slidingAggregate(reducer, feed, partition, framesIn(partition), directRows);
}

type Add = (state: unknown, first?: Value, second?: Value) => unknown;

/** An aggregate that can stand in a window has at most two arguments. They are computed only where FILTER holds. */
function feedOf({ args, filter }: WindowCall, { batch, columns, scope }: Input, add: Add, strict: boolean): Feed {
  const chosen = filter ? compilePredicate(filter, columns, scope)(batch, null) : null;
  const places = chosen && new Int32Array(batch.length).fill(-1);
  chosen?.forEach((row, place) => (places![row] = place));
  const [first, second] = args.map((arg) => readerOf(compileExpr(arg, columns, scope)(batch, chosen), arg.type));
  return (state, start, end) => {
    for (let row = start; row < end; row++) {
      const place = places ? places[row] : row;
      if (place < 0) continue;
      const a = args.length > 0 ? first(place) : undefined;
      const b = args.length > 1 ? second(place) : undefined;
      if (!strict || (a !== null && b !== null)) state = add(state, a, b);
    }
    return state;
  };
}
