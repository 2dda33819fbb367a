/** Tells the scans under a join's probe side which keys can match. */
import { compare, constant } from '../../planner/build.ts';
import { columnRef, outputColumns } from '../../planner/columns.ts';
import type { Column, CompareOperator, Expr } from '../../planner/expr.ts';
import type { Join } from '../../planner/plan.ts';
import { comparatorOf } from '../../types/compare.ts';
import { arrayOf, layoutOf, T, type SqlType } from '../../types/sql-type.ts';
import { sqlArray, type Value } from '../../types/value.ts';
import { valuesOf, type Batch, type Vector } from '../../types/vector.ts';
import type { Execution } from '../execution.ts';
import { compileExpr } from '../expr/compile.ts';
import { Partitions } from '../partition/partitions.ts';
import { sidesOf } from '../../planner/physical/join-sides.ts';

/** Keys that are too many for a list are passed on as a range, up to this many. */
const KEY_RANGE_ROWS = 500_000;

export function publishKeys(plan: Join, batch: Batch | Partitions, execution: Execution): void {
  const { build } = sidesOf(plan);
  for (const { slot, key } of plan.keyFilters ?? []) {
    const expr = build.keys[key];
    execution.narrowings.set(slot, (column) => {
      if (batch instanceof Partitions || batch.length > KEY_RANGE_ROWS) return [];
      const values = valuesOf(compileExpr(expr, outputColumns(build.plan), execution.scope)(batch, null), expr.type);
      if (plan.keys![key].nullsEqual && values.includes(null)) return [];
      return keyConditions(column, asColumnValues(values, expr.type, column.type), execution);
    });
  }
}

/** The conditions under which the scanned column can equal one of `keys`. */
export function narrowByKeys(column: Column, keys: Vector, type: SqlType, execution: Execution): Expr[] {
  if (keys.length > KEY_RANGE_ROWS) return [];
  return keyConditions(column, asColumnValues(valuesOf(keys, type), type, column.type), execution);
}

/** The scanned column may be a narrower integer than the key, which then cannot match beyond its range. */
function asColumnValues(values: readonly Value[], from: SqlType, to: SqlType): Value[] {
  const present = values.filter((value) => value !== null);
  return layoutOf(from) === layoutOf(to) ? present : present.map(Number).filter((value) => value === (value | 0));
}

function keyConditions(column: Column, values: readonly Value[], { tuning }: Execution): Expr[] {
  const { type } = column;
  const ref = columnRef(column);
  if (values.length !== 1 && values.length <= tuning.thresholds.keyListRows) {
    const list = constant(sqlArray(values), arrayOf(type));
    return [{ kind: 'quantified', type: T.bool, operator: '=', all: false, args: [ref, list] }];
  }
  const compared = (operator: CompareOperator, value: Value): Expr => compare(operator, ref, constant(value, type));
  if (values.length === 1) return [compared('=', values[0])];
  const order = comparatorOf(type);
  const least = values.reduce((best, value) => (order(value, best) < 0 ? value : best));
  const greatest = values.reduce((best, value) => (order(value, best) > 0 ? value : best));
  return [compared('>=', least), compared('<=', greatest)];
}
