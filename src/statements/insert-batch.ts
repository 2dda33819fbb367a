/**
 * Runs many executions of one prepared one-row INSERT as a single statement, with the parameters as columns.
 *
 * That is done only where the client cannot tell. If any row fails or is left out, all is undone, and the caller runs
 * the executions one by one, so that each gets its own answer.
 */
import type { Batches } from '../exec/context.ts';
import { project } from '../planner/build.ts';
import { columnRef } from '../planner/columns.ts';
import type { Expr } from '../planner/expr.ts';
import type { Plan, Query } from '../planner/plan.ts';
import { exprsOf, isVolatile, isVolatileNode, mapArgs, someExpr } from '../planner/traverse.ts';
import { SqlError } from '../types/errors.ts';
import { memoized } from '../types/memoized.ts';
import type { Batch } from '../types/vector.ts';
import type { StatementContext } from './context.ts';
import type { CachedStatement } from './plan-cache/cached-statement.ts';
import { PlanHistory } from './plan-cache/generic-plans.ts';
import type { Prepared } from './prepared.ts';
import { authorize, restarting, undoPoint } from './query.ts';
import { countRows, rereadable } from './rows.ts';

/** These are the classes of error that one row can cause. */
const ROW_ERRORS = ['21', '22', '23'];

interface BatchPlan {
  readonly query: Query;
  /** The plan reads the parameters from the buffer that has this id. */
  readonly id: number;
  readonly plans: PlanHistory;
}

function has(exprs: readonly Expr[], kind: Expr['kind']): boolean {
  return exprs.some((expr) => someExpr(expr, (part) => part.kind === kind));
}

const batchPlanOf = memoized(({ query, parameterTypes, accesses }: CachedStatement): BatchPlan | null => {
  // A user's function may read the rows of the executions before it.
  if (accesses.some(({ privilege }) => privilege === 'EXECUTE')) return null;
  const { root: modify, ctes, nextId: id } = query;
  if (modify.kind !== 'modify' || modify.action !== 'insert' || ctes.length > 0) return null;
  // Each execution fires statement triggers of its own.
  if (modify.table.triggers) return null;
  const { input: defaults } = modify;
  if (defaults.kind !== 'project' || defaults.input.kind !== 'values' || defaults.input.rows.length !== 1) return null;
  const {
    columns,
    rows: [row],
  } = defaults.input;
  const above = [...exprsOf(modify), ...exprsOf(defaults)];
  // Each execution would see the rows of those before it, and none of those after it.
  const { oid, foreignKeys = [] } = modify.table;
  const seesRows = has([...row, ...above], 'subquery') || foreignKeys.some(({ parent }) => parent === oid);
  // A conflict may undo the batch, and would then have used up a sequence's values twice.
  const drawsInVain = modify.onConflict && isVolatileNode(defaults);
  if (seesRows || drawsInVain || has(above, 'parameter') || row.some(isVolatile) || parameterTypes.length === 0)
    return null;

  const given = parameterTypes.map((type, at) => ({ id: id + 1 + at, name: `$${at + 1}`, type }));
  const overColumns = (expr: Expr): Expr =>
    expr.kind === 'parameter' ? columnRef(given[expr.index]) : mapArgs(expr, overColumns);
  const buffer: Plan = { kind: 'buffered', id, name: 'parameters', columns: given, sources: [...given.keys()] };
  const input = project(
    buffer,
    columns.map((column, at) => ({ column, expr: overColumns(row[at]) })),
  );
  const root = { ...modify, input: { ...defaults, input } };
  return { query: { ...query, root, parameterCount: 0, nextId: id + 1 + given.length }, id, plans: new PlanHistory() };
});

/** This goes by how the statement was last bound, and so is only a forecast. */
export function mayBatch({ lastBound }: Prepared): boolean {
  return lastBound !== undefined && batchPlanOf(lastBound) !== null;
}

/** Says whether each row of `parameters` has inserted one row. If not, nothing has changed. */
export async function insertBatch(prepared: Prepared, parameters: Batch, context: StatementContext): Promise<boolean> {
  const undo = undoPoint(context);
  const attempt = async (): Promise<number> => {
    const bound = prepared.bound(context);
    const plan = batchPlanOf(bound);
    if (!plan) return 0;
    authorize(bound, context);
    const inputs = new Map<number, Batches>([[plan.id, rereadable([parameters])]]);
    return countRows(context.run(plan.query, inputs, plan.plans));
  };
  try {
    if ((await restarting(context, attempt)) === parameters.length) return true;
  } catch (error) {
    if (!(error instanceof SqlError && ROW_ERRORS.includes(error.code.slice(0, 2)))) throw error;
  }
  undo();
  return false;
}
