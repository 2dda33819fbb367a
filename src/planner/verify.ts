/** Checks what every rule must keep true of a plan. Tests run this after each rule, so a failure names the rule. */
import { sameType, typeName } from '../types/sql-type.ts';
import { outputColumns } from './columns.ts';
import type { Column, Expr } from './expr.ts';
import type { Plan } from './plan.ts';
import { isOrdered } from './rules/properties.ts';
import { exprsOf, inputsOf, someExpr, somePlan } from './traverse.ts';

function check(holds: boolean, problem: () => string): void {
  if (!holds) throw new Error(problem());
}

function checkSameTypes(actual: readonly Column[], expected: readonly Column[], what: string): void {
  const spelled = (columns: readonly Column[]): string => columns.map(({ type }) => typeName(type)).join(', ');
  check(spelled(actual) === spelled(expected), () => `${what} is (${spelled(actual)}), not (${spelled(expected)})`);
}

/** The columns that the node's own expressions may read. */
function columnsInScope(plan: Plan): readonly Column[] {
  const below = inputsOf(plan).flatMap(outputColumns);
  if (plan.kind === 'scan') return plan.columns;
  if (plan.kind === 'aggregate') return [...below, ...plan.keys.map(({ column }) => column)];
  if (plan.kind === 'modify') return [...outputColumns(plan), ...(plan.onConflict?.update?.existing ?? [])];
  return below;
}

function conditionsOf(plan: Plan): readonly (Expr | undefined)[] {
  if (plan.kind === 'scan') return plan.filters ?? [];
  return plan.kind === 'filter' ? [plan.predicate] : plan.kind === 'join' ? [plan.condition] : [];
}

function checkNode(plan: Plan): void {
  const scope = new Map(columnsInScope(plan).map((column) => [column.id, column]));
  const checkExpr = (expr: Expr): boolean => {
    check(expr.kind !== 'subquery', () => `a subquery is left in a ${plan.kind}`);
    if (expr.kind !== 'column') return false;
    const source = scope.get(expr.id);
    check(source !== undefined, () => `a ${plan.kind} reads ${expr.name}#${expr.id}, which is not in its scope`);
    checkSameTypes([expr], [source!], `${expr.name}#${expr.id} in a ${plan.kind}`);
    return false;
  };
  for (const expr of exprsOf(plan)) someExpr(expr, checkExpr);
  for (const condition of conditionsOf(plan))
    check(!condition || condition.type.name === 'bool', () => `the condition of a ${plan.kind} is not a boolean`);
  for (const { column, expr } of plan.kind === 'project' ? plan.items : plan.kind === 'aggregate' ? plan.keys : [])
    check(sameType(column.type, expr.type), () => `${column.name}#${column.id} has not the type of its expression`);
  if (plan.kind === 'union' || plan.kind === 'setOperation' || plan.kind === 'recursive')
    for (const input of inputsOf(plan))
      checkSameTypes(outputColumns(input), plan.columns, `an input of a ${plan.kind}`);
  if (plan.kind === 'scan' || plan.kind === 'systemScan' || plan.kind === 'buffered')
    check(plan.sources.length === plan.columns.length, () => `a ${plan.kind} has not a source for each column`);
  inputsOf(plan).forEach(checkNode);
}

function isEmpty(plan: Plan): boolean {
  return plan.kind === 'values' && plan.rows.length === 0;
}

function modifies(plan: Plan): boolean {
  return somePlan(plan, ({ kind }) => kind === 'modify');
}

/** Throws unless `after` is well formed, and has the output types, the order and the changes to data of `before`. */
export function verifyRewrite(rule: string, before: Plan, after: Plan): void {
  try {
    checkSameTypes(outputColumns(after), outputColumns(before), 'the output');
    check(!isOrdered(before) || isOrdered(after) || somePlan(after, isEmpty), () => 'the order of the rows is lost');
    check(modifies(before) === modifies(after), () => 'a change to a table is lost');
    checkNode(after);
  } catch (cause) {
    throw new Error(`the plan is invalid after ${rule}: ${(cause as Error).message}`, { cause });
  }
}
