/**
 * A function's body cannot wait for another node. So where sequences are kept on one, an operator that calls
 * `nextval` has as many values fetched before each batch as the batch could use.
 */
import { functionByKey } from '../functions/registry.ts';
import { outputColumns } from '../planner/columns.ts';
import type { Column, Expr } from '../planner/expr.ts';
import type { Plan } from '../planner/plan.ts';
import { columnsUsed, exprsOf, isVolatile, someExpr } from '../planner/traverse.ts';
import { SqlError } from '../types/errors.ts';
import { readerOf } from '../types/vector.ts';
import type { Execution, Selection, Selections } from './execution.ts';
import { compileExpr } from './expr/compile.ts';

const ONE_ROW: Selection = { length: 1, columns: [] };

/** The argument of each call of `nextval` that can be evaluated ahead. */
function sequencesIn(plan: Plan): Expr[] {
  const found: Expr[] = [];
  const collect = (expr: Expr): boolean => {
    if (expr.kind === 'call' && functionByKey(expr.fn).drawsValue && !isVolatile(expr.args[0]))
      found.push(expr.args[0]);
    return false;
  };
  for (const expr of exprsOf(plan)) someExpr(expr, collect);
  return found;
}

async function reserve(
  sequences: readonly Expr[],
  columns: readonly Column[],
  input: Selection,
  execution: Execution,
): Promise<void> {
  const counts = new Map<number, number>();
  const { length } = input.rows ?? input;
  for (const sequence of sequences) {
    if (![...columnsUsed(sequence)].every((id) => columns.some((column) => column.id === id))) continue;
    try {
      const read = readerOf(compileExpr(sequence, columns, execution.scope)(input, input.rows ?? null), sequence.type);
      for (let row = 0; row < length; row++) {
        const oid = read(row) as number | null;
        if (oid !== null) counts.set(oid, (counts.get(oid) ?? 0) + 1);
      }
    } catch (error) {
      // The call fails in the same way, if it is reached.
      if (!(error instanceof SqlError)) throw error;
    }
  }
  for (const [oid, count] of counts) await execution.environment!.reserveValues!(oid, count);
}

export function reservingValues(
  plan: Plan,
  execution: Execution,
  operate: (execution: Execution) => Selections,
): Selections {
  const sequences = sequencesIn(plan);
  if (sequences.length === 0) return operate(execution);
  async function* leaf(): Selections {
    await reserve(sequences, [], ONE_ROW, execution);
    yield* operate(execution);
  }
  async function* ahead(input: Plan, selections: Selections): Selections {
    for await (const selection of selections) {
      await reserve(sequences, outputColumns(input), selection, execution);
      yield selection;
    }
  }
  if (plan.kind === 'values') return leaf();
  if (!('input' in plan)) return operate(execution);
  return operate({
    ...execution,
    run: (input) => ahead(input, execution.run(input)),
    select: (input) => ahead(input, execution.select(input)),
  });
}
