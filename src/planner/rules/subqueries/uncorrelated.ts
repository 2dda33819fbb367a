import { T } from '../../../types/sql-type.ts';
import { sqlArray } from '../../../types/value.ts';
import { columnRef, outputColumns } from '../../columns.ts';
import type { Expr, Subquery } from '../../expr.ts';
import type { Plan } from '../../plan.ts';
import { columnsUsed, isVolatile } from '../../traverse.ts';
import { coalesce, constant, isNull, isOneRow, not, ONE_ROW, selectColumns, TRUE } from '../build.ts';
import { newColumn, select, type Optimization } from '../optimization.ts';
import { Attachment } from './attachment.ts';

/** A subquery that reads no outer column is computed once. Others come back with `array` spelled as an aggregate. */
export function replaceUncorrelated(subquery: Subquery, context: Optimization): Expr {
  const { mode, plan } = subquery;
  if (mode === 'array') return replaceUncorrelated(asAggregate(subquery, context), context);
  if (columnsUsed(subquery).size > 0) return bareExpression(subquery) ?? subquery;
  if (mode === 'scalar') return context.addScalar(selectColumns(plan, outputColumns(plan).slice(0, 1)));
  if (mode === 'exists') {
    const first: Plan = { kind: 'limit', input: plan, groups: [], order: [], count: constant(1n, T.int8) };
    return not(isNull(context.addScalar(select(first, TRUE, context))));
  }
  if (subquery.args.some(isVolatile)) return subquery;
  const attachment = new Attachment(ONE_ROW, context);
  const result = attachment.replace(subquery);
  return context.addScalar(select(attachment.plan, result, context));
}

/** `(SELECT expr)` is `expr`. */
function bareExpression({ mode, plan }: Subquery): Expr | undefined {
  if (mode !== 'scalar' || plan.kind !== 'project' || !isOneRow(plan.input)) return undefined;
  return plan.items[0].expr;
}

function asAggregate(subquery: Subquery, context: Optimization): Subquery {
  const { plan, type } = subquery;
  const [item] = outputColumns(plan);
  const column = newColumn('array_agg', type, context);
  const fn = item.type.element ? 'array_agg(anyarray)' : 'array_agg(anynonarray)';
  const input: Plan = {
    kind: 'aggregate',
    input: plan,
    keys: [],
    aggregates: [{ column, fn, args: [columnRef(item)] }],
  };
  return { ...subquery, mode: 'scalar', plan: select(input, coalesce(column, constant(sqlArray([]), type)), context) };
}
