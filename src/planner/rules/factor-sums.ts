/**
 * Computes `sum(x + c)` of integers as `sum(x) + c × count(x)`, when several sums differ only in their constants.
 * The addition is still applied to the least and the greatest `x`, so that it overflows if any row's would have.
 */
import { INTEGER_BITS, T, type SqlType } from '../../types/sql-type.ts';
import type { Call, Expr } from '../expr.ts';
import type { AggregateCall, Plan } from '../plan.ts';
import { isVolatile, sameExpr } from '../traverse.ts';
import { caseOf, castTo, compare, constant, passThrough, project } from './build.ts';
import { newColumn, type Optimization } from './optimization.ts';

/** With fewer, the four aggregates that stand in for them cost as much. */
const FEWEST_SUMS = 4;

function shiftOf({ fn, args: [arg], filter, distinct, order }: AggregateCall): Call | undefined {
  if (!arg || !INTEGER_BITS[arg.type.name] || fn !== `sum(${arg.type.name})` || filter || distinct || order?.length)
    return undefined;
  const { name } = arg.type;
  const isShift = arg.kind === 'call' && [`+(${name},${name})`, `-(${name},${name})`].includes(arg.fn);
  return isShift && arg.args[1].kind === 'constant' && !isVolatile(arg) ? arg : undefined;
}

function arithmetic(operator: string, left: Expr, right: Expr): Expr {
  return {
    kind: 'call',
    type: T.numeric,
    fn: `${operator}(numeric,numeric)`,
    args: [left, right].map((arg) => castTo(arg, T.numeric)),
  };
}

export function factorSums(plan: Plan, context: Optimization): Plan {
  if (plan.kind !== 'aggregate' || plan.grouping || plan.aggregates.length < FEWEST_SUMS) return plan;
  const shifts = plan.aggregates.map(shiftOf);
  const operand = shifts.find(Boolean)?.args[0];
  const factored = shifts.map((shift) => (shift && sameExpr(shift.args[0], operand!) ? shift : undefined));
  if (!operand || factored.filter(Boolean).length < FEWEST_SUMS) return plan;

  const aggregates = plan.aggregates.filter((_, at) => !factored[at]);
  const aggregate = (name: string, argType: string, type: SqlType): Expr => {
    const column = newColumn(name, type, context);
    aggregates.push({ column, fn: `${name}(${argType})`, args: [operand] });
    return column;
  };
  const { type } = operand;
  const sum = aggregate('sum', type.name, type.name === 'int8' ? T.numeric : T.int8);
  const count = aggregate('count', 'any', T.int8);
  const extremes = ['min', 'max'].map((name) => aggregate(name, type.name, type));
  const results = plan.aggregates.map(({ column }, at) => {
    const shift = factored[at];
    if (!shift) return passThrough(column);
    const [least, greatest] = extremes.map((extreme): Expr => ({ ...shift, args: [extreme, shift.args[1]] }));
    const total = castTo(arithmetic(shift.fn[0], sum, arithmetic('*', shift.args[1], count)), column.type);
    return { column, expr: caseOf(compare('<=', least, greatest), total, constant(null, column.type)) };
  });
  return project({ ...plan, aggregates }, [...plan.keys.map(({ column }) => passThrough(column)), ...results]);
}
