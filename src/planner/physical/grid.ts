import type { FunctionContext } from '../../functions/context.ts';
import type { Grid, ScalarFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import type { ColumnId, Expr } from '../expr.ts';

/** The grid to which the expression floors the column, if that is all it does. */
export function gridOf(expr: Expr, time: ColumnId, context: FunctionContext): Grid | undefined {
  if (expr.kind !== 'call') return undefined;
  const { grid, monotoneIn = 1 } = functionByKey<ScalarFunction>(expr.fn);
  const fits = (arg: Expr, position: number): boolean =>
    position === monotoneIn ? arg.kind === 'column' && arg.id === time : arg.kind === 'constant' && arg.value !== null;
  if (!grid || !expr.args.every(fits)) return undefined;
  return grid(
    expr.args.map((arg) => (arg.kind === 'constant' ? arg.value : undefined)),
    context,
  );
}
