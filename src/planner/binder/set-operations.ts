/** UNION, INTERSECT and EXCEPT. */
import type { SelectStmt } from '@pgsql/types';
import { SqlError } from '../../types/errors.ts';
import { sameType, T } from '../../types/sql-type.ts';
import { constant, project } from '../build.ts';
import { columnRef } from '../columns.ts';
import type { Column, Expr } from '../expr.ts';
import type { Plan } from '../plan.ts';
import { coerce, commonType, requireSupport } from './coerce.ts';
import { collationOf, mergeCollations, setCollation } from './collations.ts';
import { startOf } from './nodes.ts';
import type { BoundQuery, Output, Scope } from './scope.ts';
import { bindSelect } from './select.ts';

export function valueOf({ column, untyped }: Output): Expr {
  return untyped ?? columnRef(column);
}

/** The query's plan, with the types of `columns`. */
export function conform({ plan, outputs }: BoundQuery, columns: readonly Column[], { binding }: Scope): Plan {
  if (outputs.every(({ column, untyped }, index) => !untyped && sameType(column.type, columns[index].type)))
    return plan;
  const items = outputs.map((output, index) => {
    const { name, type } = columns[index];
    return { column: binding.column(name, type), expr: coerce(valueOf(output), type, binding) };
  });
  return project(plan, items);
}

export function commonColumns(node: SelectStmt, left: BoundQuery, right: BoundQuery, { binding }: Scope): Column[] {
  const keyword = node.op!.slice('SETOP_'.length);
  const rightTargets = node.rarg!.targetList;
  if (left.outputs.length !== right.outputs.length) {
    throw new SqlError('42601', `each ${keyword} query must have the same number of columns`, {
      location: startOf(rightTargets),
    });
  }
  return left.outputs.map((output, index) => {
    const other = valueOf(right.outputs[index]);
    if (rightTargets?.[index]) binding.nodes.set(other, rightTargets[index]);
    const column = binding.column(output.name, commonType([valueOf(output), other], keyword, binding));
    const collations = [output, right.outputs[index]].map((side) => binding.collations.get(side.column.id));
    const collation = mergeCollations(collations);
    setCollation(column, collation && { ...collation, explicit: false }, binding);
    if (keyword !== 'UNION' || !node.all) requireSupport(columnRef(column), 'equality', binding);
    return column;
  });
}

export function withColumns(plan: Plan, columns: readonly Column[]): BoundQuery {
  return { plan, outputs: columns.map((column) => ({ name: column.name, column })) };
}

export function combine(node: SelectStmt, leftQuery: BoundQuery, rightQuery: BoundQuery, scope: Scope): BoundQuery {
  const columns = commonColumns(node, leftQuery, rightQuery, scope);
  const left = conform(leftQuery, columns, scope);
  const right = conform(rightQuery, columns, scope);
  const all = node.all ?? false;
  if (node.op !== 'SETOP_UNION') {
    const operator = node.op === 'SETOP_EXCEPT' ? 'except' : 'intersect';
    return withColumns({ kind: 'setOperation', operator, all, left, right, columns }, columns);
  }
  const inputs = [left, right].flatMap((plan) => (plan.kind === 'union' ? plan.inputs : plan));
  const union: Plan = { kind: 'union', inputs, columns };
  if (all) return withColumns(union, columns);
  // An aggregate without keys would yield a row even from no rows.
  if (columns.length === 0)
    return withColumns({ kind: 'limit', input: union, groups: [], order: [], count: constant(1n, T.int8) }, []);
  const keys = columns.map((column) => ({
    column: scope.binding.column(column.name, column.type),
    expr: columnRef(column),
  }));
  for (const { column, expr } of keys) setCollation(column, collationOf(expr, scope.binding), scope.binding);
  return withColumns(
    { kind: 'aggregate', input: union, keys, aggregates: [] },
    keys.map(({ column }) => column),
  );
}

export function bindSetOperation(node: SelectStmt, scope: Scope): BoundQuery {
  return combine(node, bindSelect(node.larg!, scope, true), bindSelect(node.rarg!, scope, true), scope);
}
