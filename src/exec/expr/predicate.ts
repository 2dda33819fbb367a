/** Turns conditions into a function that selects rows. */
import type { Column, CompareOperator, Expr } from '../../planner/expr.ts';
import { commuted } from '../../planner/operators.ts';
import { conjuncts } from '../../planner/traverse.ts';
import { KERNEL_ROWS, selectNarrow, selectRange, type ValueRange } from '../../runtime/kernels.ts';
import { layoutOf } from '../../types/sql-type.ts';
import type { SqlArray, Value } from '../../types/value.ts';
import type { FixedVector } from '../../types/vector.ts';
import { compareWithConstant } from './comparison.ts';
import { compileExpr, constantOf, positionOf } from './compile.ts';
import { countOf, narrow, positionsOf, rowRange, type Predicate, type Scope } from './evaluator.ts';
import { rangeFinder } from './value-range.ts';

const FEW_COMPARISONS = 2048;

export interface ConstantComparison {
  readonly operand: Expr;
  readonly operator: CompareOperator;
  readonly value: Value;
}

/** Reads the expression as `operand operator value`, whichever side the constant is on. */
export function asConstantComparison(expr: Expr, scope: Scope): ConstantComparison | undefined {
  if (expr.kind !== 'compare') return undefined;
  const { operator, args } = expr;
  const right = constantOf(args[1], scope);
  if (right) return { operand: args[0], operator, value: right.value };
  const left = constantOf(args[0], scope);
  return left && { operand: args[1], operator: commuted(operator), value: left.value };
}

/** Each condition sees only the rows that passed the ones before it. */
export function allOf(predicates: readonly Predicate[]): Predicate {
  if (predicates.length === 1) return predicates[0];
  return (batch, rows) => {
    for (const predicate of predicates) {
      const passed = predicate(batch, rows);
      if (passed.length === 0) return passed;
      if (passed.length < countOf(batch, rows)) rows = passed;
    }
    return rows ?? rowRange(0, batch.length);
  };
}

export function compilePredicate(expr: Expr, columns: readonly Column[], scope: Scope): Predicate {
  if (expr.kind !== 'and') return compileCondition(expr, columns, scope);
  return allOf(conjuncts(expr).map((conjunct) => compileCondition(conjunct, columns, scope)));
}

function compileCondition(expr: Expr, columns: readonly Column[], scope: Scope): Predicate {
  const listed = inShortList(expr, columns, scope);
  if (listed) return listed;
  const comparison = asConstantComparison(expr, scope);
  const rangeIn = comparison && rangeFinder(comparison.operator, comparison.value, comparison.operand.type);
  if (!rangeIn) return byEvaluation(expr, columns, scope);
  const operand = compileExpr(comparison.operand, columns, scope);
  return (batch, rows) => {
    const vector = operand(batch, rows);
    const range = vector.length <= KERNEL_ROWS && rangeIn(vector);
    if (range) return narrow(rows, rowsInRange(vector as FixedVector<Float64Array>, range));
    const { values, nulls } = compareWithConstant(
      comparison.operator,
      comparison.operand.type,
      vector,
      comparison.value,
    );
    return narrow(rows, positionsOf(values, 1, nulls));
  };
}

/** `column = ANY (list)` on whole numbers or times. A few rows are tested sooner than the list is hashed. */
function inShortList(expr: Expr, columns: readonly Column[], scope: Scope): Predicate | undefined {
  if (expr.kind !== 'quantified' || expr.operator !== '=' || expr.all) return undefined;
  const [operand, list] = expr.args;
  if (operand.kind !== 'column' || !['i32', 'i64'].includes(layoutOf(operand.type))) return undefined;
  const items = (constantOf(list, scope)?.value as SqlArray | null | undefined)?.items;
  if (!items) return undefined;
  const position = positionOf(operand.id, columns);
  let hashed: Predicate | undefined;
  return (batch, rows) => {
    const count = countOf(batch, rows);
    if (count * items.length > FEW_COMPARISONS) return (hashed ??= byEvaluation(expr, columns, scope))(batch, rows);
    const { values, nulls } = batch.columns[position] as FixedVector;
    const passed: number[] = [];
    for (let at = 0; at < count; at++) {
      const row = rows ? rows[at] : at;
      if (!nulls?.[row] && items.includes(values[row])) passed.push(row);
    }
    return new Int32Array(passed);
  };
}

function rowsInRange({ values, nulls, narrow: form }: FixedVector<Float64Array>, range: ValueRange): Int32Array {
  const positions = form ? selectNarrow(form, range as ValueRange<number>) : selectRange(values, range);
  // In the narrow form a NULL reads as the base, so it passes only if that does.
  const nullsPass = !form || (range.low <= form.base && form.base <= range.high) !== range.outside;
  return nulls && nullsPass ? withoutFlagged(positions, nulls) : positions;
}

function byEvaluation(expr: Expr, columns: readonly Column[], scope: Scope): Predicate {
  const evaluate = compileExpr(expr, columns, scope);
  return (batch, rows) => {
    const { values, nulls } = evaluate(batch, rows) as FixedVector<Uint8Array>;
    return narrow(rows, positionsOf(values, 1, nulls));
  };
}

/** Overwrites `rows`. */
export function withoutFlagged(rows: Int32Array, flags: Uint8Array): Int32Array {
  let kept = 0;
  for (let i = 0; i < rows.length; i++) {
    rows[kept] = rows[i];
    kept += flags[rows[i]] ^ 1;
  }
  return rows.subarray(0, kept);
}
