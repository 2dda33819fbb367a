/** What compiled expressions are, and the helpers that they share. */
import type { FunctionContext } from '../../functions/context.ts';
import type { Rounding } from '../../functions/definition.ts';
import type { Expr } from '../../planner/expr.ts';
import type { Tuning } from '../../planner/tuning.ts';
import { gather, selectFlags } from '../../runtime/row-kernels.ts';
import type { SqlError } from '../../types/errors.ts';
import type { SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { constantVector, type Batch, type Vector } from '../../types/vector.ts';

/** A selection vector: ascending row numbers of a batch, or null for all of its rows. */
export type Rows = Int32Array | null;

/** Returns one value for each selected row. Other rows are not computed, so they raise no error. */
export interface Evaluator {
  (batch: Batch, rows: Rows): Vector;
  /** Set when every row has this value. */
  constant?: { readonly value: Value };
  /**
   * For a numeric with too many digits to be flat, whose reader is going to round it. The evaluator that this returns
   * may give the values rounded already, and rounding those again changes nothing.
   */
  rounded?: (rounding: Rounding, places: number) => Evaluator | undefined;
  /** For the interval between two timestamps: its length in seconds, as a numeric, which is flat where it is not. */
  seconds?: Evaluator;
}

/** Returns the selected rows for which a condition is true. */
export type Predicate = (batch: Batch, rows: Rows) => Int32Array;

/** What expressions read besides columns. */
export interface Scope {
  readonly functions: FunctionContext;
  readonly parameters: readonly Value[];
  /** Subqueries that failed, by parameter index. The error counts only if a row reads the parameter. */
  readonly failures: ReadonlyMap<number, SqlError>;
  /** The values found so far of expressions that read no column. A scan asks for each of them several times. */
  constants?: Map<Expr, Evaluator['constant']>;
  /** The default one unless given. */
  readonly tuning?: Tuning;
}

export const ONE_EMPTY_ROW: Batch = { length: 1, columns: [] };

export function countOf(batch: Batch, rows: Rows): number {
  return rows ? rows.length : batch.length;
}

export function constantEvaluator(value: Value, type: SqlType): Evaluator {
  const evaluate: Evaluator = (batch, rows) => constantVector(value, type, countOf(batch, rows));
  evaluate.constant = { value };
  return evaluate;
}

/** A vector for each of two operands of one type, given those of the operands that vary. */
export function withConstants(operands: readonly Evaluator[], vectors: readonly Vector[], type: SqlType): Vector[] {
  return operands.map(({ constant }, position) =>
    constant
      ? constantVector(constant.value, type, vectors[0].length)
      : vectors[Math.min(position, vectors.length - 1)],
  );
}

export function rowRange(start: number, end: number): Int32Array {
  const rows = new Int32Array(end - start);
  for (let i = 0; i < rows.length; i++) rows[i] = start + i;
  return rows;
}

/** Turns positions among the selected rows into row numbers. */
export function narrow(rows: Rows, positions: Int32Array): Int32Array {
  return rows ? gather(rows, positions) : positions;
}

export function eitherNull(a: Uint8Array | null, b: Uint8Array | null): Uint8Array | null {
  if (!a || !b) return a ?? b;
  const nulls = new Uint8Array(a.length);
  for (let row = 0; row < nulls.length; row++) nulls[row] = a[row] | b[row];
  return nulls;
}

/** The positions at which `flags` holds `wanted`, leaving out those set in `nulls`. */
export function positionsOf(flags: Uint8Array, wanted: 0 | 1, nulls: Uint8Array | null = null): Int32Array {
  const selected = selectFlags(flags, wanted, nulls);
  if (selected) return selected;
  const positions = new Int32Array(flags.length);
  let found = 0;
  for (let row = 0; row < flags.length; row++) {
    positions[found] = row;
    found += (flags[row] ^ wanted ^ 1) & (nulls ? nulls[row] ^ 1 : 1);
  }
  return positions.subarray(0, found);
}
