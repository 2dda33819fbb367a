/** Recognises the parts of a plan that can be divided by blocks of a table and run on other threads. */
import { functionByKey } from '../../functions/registry.ts';
import type { Expr } from '../../planner/expr.ts';
import type { Join, Plan, Scan } from '../../planner/plan.ts';
import { exprsOf, someExpr } from '../../planner/traverse.ts';
import { layoutOf } from '../../types/sql-type.ts';
import { collects, keepsRows } from '../aggregate/choose.ts';
import type { Execution } from '../execution.ts';
import { sidesOf } from '../join/sides.ts';

const FEW_GROUPS = 1024;

/** Operators that stream the rows of one scan. */
export interface Pipeline {
  /** From the top down to the scan. */
  readonly nodes: readonly Plan[];
  readonly joins: readonly Join[];
  readonly scan: Scan;
}

export function pipelineOf(top: Plan): Pipeline | undefined {
  const nodes: Plan[] = [];
  const joins: Join[] = [];
  for (let node = top; ;) {
    nodes.push(node);
    if (node.kind === 'scan') return { nodes, joins, scan: node };
    if (node.kind === 'filter' || node.kind === 'project') {
      node = node.input;
    } else if (node.kind === 'join' && !sidesOf(node).build.tracked) {
      joins.push(node);
      node = sidesOf(node).probe.plan;
    } else {
      return undefined;
    }
  }
}

export function needsConnection(expr: Expr): boolean {
  if ((expr.type.element ?? expr.type).name.startsWith('reg')) return true;
  if (expr.kind !== 'call') return false;
  const { needsSession, volatility } = functionByKey(expr.fn);
  return needsSession === true || volatility === 'volatile';
}

function runsAnywhere(node: Plan): boolean {
  if (node.kind === 'aggregate' && node.aggregates.some(keepsRows)) return false;
  return !exprsOf(node).some((expr) => someExpr(expr, needsConnection));
}

export function canLeaveThread(nodes: readonly Plan[], { environment, scope }: Execution): boolean {
  return environment !== undefined && scope.failures.size === 0 && nodes.every(runsAnywhere);
}

function callsFunctions(node: Plan): boolean {
  return exprsOf(node).some((expr) => someExpr(expr, ({ kind }) => kind === 'call' || kind === 'cast'));
}

/** Whether `plan` is an aggregate of few groups, straight over fixed-width columns, that calls no function for each row. */
export function isLight(plan: Plan, { scan }: Pipeline): boolean {
  if (plan.kind !== 'aggregate' || plan.input !== scan || (plan.estimate ?? Infinity) > FEW_GROUPS) return false;
  const isFixed = scan.columns.every(({ type }) => layoutOf(type) !== 'bytes' && layoutOf(type) !== 'boxed');
  return isFixed && !plan.aggregates.some(collects) && ![plan, scan].some(callsFunctions);
}

/** Whether the pipeline computes enough for each row to repay sending its rows back. A join could multiply them without bound. */
export function isWorthSendingAlone({ nodes, joins }: Pipeline): boolean {
  return joins.length === 0 && nodes.some(callsFunctions);
}
