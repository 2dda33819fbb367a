/**
 * A function's body cannot wait for another node. So in a cluster, a function that needs one is told before each
 * batch of every call that the batch could make, and fetches the answers first.
 */
import type { Signature } from '../functions/definition.ts';
import { functionByKey } from '../functions/registry.ts';
import { outputColumns } from '../planner/columns.ts';
import type { Call, Column, Expr } from '../planner/expr.ts';
import type { Plan } from '../planner/plan.ts';
import { columnsUsed, exprsOf, isVolatile, someExpr } from '../planner/traverse.ts';
import { SqlError } from '../types/errors.ts';
import type { Value } from '../types/value.ts';
import { readerOf } from '../types/vector.ts';
import { sizeOf } from './batches.ts';
import type { Execution, Selection, Selections } from './execution.ts';
import { compileExpr } from './expr/compile.ts';

const ONE_ROW: Selection = { length: 1, columns: [] };

/** Those whose arguments can be evaluated twice. */
function callsIn(plan: Plan): Call[] {
  const found: Call[] = [];
  const collect = (expr: Expr): boolean => {
    if (expr.kind === 'call' && functionByKey(expr.fn).ahead && !expr.args.some(isVolatile)) found.push(expr);
    return false;
  };
  for (const expr of exprsOf(plan)) someExpr(expr, collect);
  return found;
}

function argumentsOf({ args }: Call, columns: readonly Column[], input: Selection, { scope }: Execution): Value[][] {
  const used = args.reduce((ids, arg) => columnsUsed(arg, ids), new Set<Column['id']>());
  if (![...used].every((id) => columns.some((column) => column.id === id))) return [];
  try {
    const readers = args.map((arg) => readerOf(compileExpr(arg, columns, scope)(input, input.rows ?? null), arg.type));
    const rows = Array.from({ length: sizeOf(input) }, (_, row) => readers.map((read) => read(row)));
    return rows.filter((values) => !values.includes(null));
  } catch (error) {
    // The call fails in the same way, if it is reached.
    if (error instanceof SqlError) return [];
    throw error;
  }
}

async function announce(
  calls: readonly Call[],
  columns: readonly Column[],
  input: Selection,
  execution: Execution,
): Promise<void> {
  const byFunction = new Map<NonNullable<Signature['ahead']>, Value[][][]>();
  for (const call of calls) {
    const ahead = functionByKey(call.fn).ahead!;
    if (!byFunction.has(ahead)) byFunction.set(ahead, []);
    byFunction.get(ahead)!.push(argumentsOf(call, columns, input, execution));
  }
  for (const [ahead, rows] of byFunction) await ahead(execution.scope.functions.session!, rows.flat() as never[]);
}

export function lookingAhead(
  plan: Plan,
  execution: Execution,
  operate: (execution: Execution) => Selections,
): Selections {
  const calls = callsIn(plan);
  if (calls.length === 0) return operate(execution);
  async function* leaf(): Selections {
    await announce(calls, [], ONE_ROW, execution);
    yield* operate(execution);
  }
  async function* announced(input: Plan, selections: Selections): Selections {
    for await (const selection of selections) {
      await announce(calls, outputColumns(input), selection, execution);
      yield selection;
    }
  }
  if (plan.kind === 'values') return leaf();
  if (!('input' in plan)) return operate(execution);
  return operate({
    ...execution,
    run: (input) => announced(input, execution.run(input)),
    select: (input) => announced(input, execution.select(input)),
  });
}
