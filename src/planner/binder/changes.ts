/** What INSERT, UPDATE and DELETE share: the target table, assignments and RETURNING. */
import type { MultiAssignRef, Node, RangeVar, ResTarget, ReturningClause } from '@pgsql/types';
import type { Table, TableColumn, TriggerEvent } from '../../catalog/objects.ts';
import { checkDimensionCount } from '../../types/containers/array-shape.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import { T, typeName, type SqlType } from '../../types/sql-type.ts';
import { constant, project } from '../build.ts';
import { columnRef } from '../columns.ts';
import type { Expr } from '../expr.ts';
import type { Modify } from '../plan.ts';
import { fieldOf, rowOf } from './build.ts';
import { assign, coerce, resolveUnknown } from './coerce.ts';
import { bindList, bindSubscript, jsonbPath, notSubscriptable, sliceBounds } from './containers.ts';
import { evaluateOnce, supply } from './deferred.ts';
import { bindExpr } from './expression.ts';
import { callBuiltIn } from './functions.ts';
import { reference } from './names.ts';
import { startOf, unwrapAll } from './nodes.ts';
import { resolveRelation } from './relations.ts';
import type { BoundQuery, Range, Scope } from './scope.ts';
import { bindSubselect, scalarOver } from './subqueries.ts';
import { bindDefault } from './table-expressions.ts';
import { bindTargets, type Target } from './targets.ts';
import { triggeredView } from './triggers.ts';
import { canCoerce } from './type-rules.ts';

export function resolveTarget(node: RangeVar, privilege: 'INSERT' | 'UPDATE' | 'DELETE', scope: Scope): Table {
  if (node.schemaname === undefined && scope.variables?.table?.(node.relname!))
    throw new SqlError('0A000', `relation "${node.relname}" cannot be the target of a modifying statement`);
  const named = resolveRelation(node, scope);
  const relation = (named.kind === 'view' && triggeredView(named, privilege.toLowerCase() as TriggerEvent)) || named;
  if (relation.kind === 'view') throw unsupported(`${privilege} on a view`, node.location);
  if (relation.kind === 'sequence') throw new SqlError('42809', `cannot change sequence "${relation.name}"`);
  if (relation.kind === 'system') throw new SqlError('42501', `permission denied for table ${relation.name}`);
  scope.binding.require(relation.oid, privilege, scope.role);
  scope.binding.writes = true;
  // The other statements read their target, and mention it there.
  if (privilege === 'INSERT' && !scope.view)
    scope.binding.mentions.push({ location: node.location ?? 0, oid: relation.oid, columns: [] });
  return relation;
}

/** A change needs SELECT as well once any of its expressions reads the target's columns. */
export function requireSelectIfRead(range: Range, { binding, role }: Scope): void {
  const isRead = range.columns.some(({ expr }) => expr.kind === 'column' && binding.slots.get(expr.id)!.used);
  if (isRead) binding.require(range.relation!.oid, 'SELECT', role);
}

export function targetColumn(table: Table, { name, location }: ResTarget): TableColumn {
  const column = table.columns.find((other) => other.name === name && !other.hidden);
  if (!column) throw new SqlError('42703', `column "${name}" of relation "${table.name}" does not exist`, { location });
  return column;
}

/** Undefined stands for DEFAULT. */
export function bindAssignable(nodes: readonly Node[], scope: Scope): (Expr | undefined)[] {
  const values: (Expr | undefined)[] = [];
  for (const node of nodes) {
    if ('A_Const' in node) values.push(bindExpr(node, scope));
    else if ('SetToDefault' in node) values.push(undefined);
    else values.push(...bindList([node], scope));
  }
  return values;
}

/** Returns the type of what is assigned to a column of `type`: an element's, unless it goes to the whole or to a slice. */
export function assignedType(type: SqlType, indirection: readonly Node[] | undefined): SqlType {
  const isSlice = indirection?.some((step) => 'A_Indices' in step && step.A_Indices.is_slice);
  return indirection && !isSlice ? (type.element ?? type) : type;
}

/** The array or jsonb `old` with the element that `target` names set to `value`. */
export function assignElement(
  old: Expr,
  { name, indirection, location }: ResTarget,
  value: Expr | undefined,
  scope: Scope,
): Expr {
  const { type } = old;
  if (!value) throw new SqlError('0A000', 'cannot set an array element to DEFAULT', { location });
  if (!indirection!.every((step) => 'A_Indices' in step)) {
    const message = `cannot assign to a field of column "${name}" because its type ${typeName(type)} is not a composite type`;
    throw new SqlError('42804', message, { location });
  }
  const indices = unwrapAll(indirection, 'A_Indices');
  if (type.name !== 'jsonb' && !type.element) throw notSubscriptable(type, location);
  const wanted = assignedType(type, indirection);
  if (!canCoerce(value.type, wanted, 'assignment')) {
    const message = `subscripted assignment to "${name}" requires type ${typeName(wanted)} but expression is of type ${typeName(value.type)}`;
    throw new SqlError('42804', message, { hint: 'You will need to rewrite or cast the expression.', location });
  }
  const element = coerce(value, wanted, scope.binding, 'assignment');
  if (type.element) {
    checkDimensionCount(indices.length);
    if (wanted === type)
      return { ...callBuiltIn('array_assign_slice', [old, element, ...sliceBounds(indices, scope)], scope), type };
    const subscripts = indices.map(({ uidx }) => bindSubscript(uidx!, scope));
    return { ...callBuiltIn('array_assign', [old, element, ...subscripts], scope), type };
  }
  const { path, startsWithNumber } = jsonbPath(indices, scope);
  const empty = constant(startsWithNumber ? '[]' : '{}', T.jsonb);
  return callBuiltIn('jsonb_assign', [{ kind: 'coalesce', type, args: [old, empty] }, path, element], scope);
}

/** The values of `SET (a, b) = ...`. Where no plan node can hold a subquery's row, it runs once for each column. */
function bindMultiple({ source, ncolumns }: MultiAssignRef, scope: Scope, hasInput: boolean): (Expr | undefined)[] {
  let values: (Expr | undefined)[];
  if ('RowExpr' in source!) {
    values = bindAssignable(source.RowExpr.args ?? [], scope);
  } else if ('SubLink' in source! && source.SubLink.subLinkType === 'EXPR_SUBLINK') {
    const bindRecord = (): Expr => {
      const { plan, outputs } = bindSubselect(source.SubLink, scope);
      return scalarOver(plan, rowOf(outputs.map(({ name, column }) => ({ name, expr: columnRef(column) }))), scope);
    };
    const record = hasInput ? evaluateOnce(bindRecord(), scope) : bindRecord();
    values = record.type.fields!.map((_, index) => fieldOf(hasInput ? record : bindRecord(), index));
  } else {
    const message = 'source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression';
    throw new SqlError('0A000', message, { location: startOf(source) });
  }
  if (values.length !== ncolumns)
    throw new SqlError('42601', 'number of columns does not match number of values', { location: startOf(source) });
  return values;
}

/** A SET list, as the new value of each column that it names. `range` holds the old row. */
export function bindAssignments(
  nodes: readonly Node[],
  table: Table,
  range: Range,
  scope: Scope,
  hasInput: boolean,
): Map<TableColumn, Expr> {
  const assigned = new Map<TableColumn, Expr>();
  const replaced = new Set<TableColumn>();
  let multiple: (Expr | undefined)[] = [];
  for (const target of unwrapAll(nodes, 'ResTarget')) {
    const node = target.val!;
    if ('MultiAssignRef' in node && node.MultiAssignRef.colno === 1)
      multiple = bindMultiple(node.MultiAssignRef, scope, hasInput);
    const value =
      'MultiAssignRef' in node
        ? multiple[node.MultiAssignRef.colno! - 1]
        : 'SetToDefault' in node
          ? undefined
          : bindExpr(node, scope);
    const column = targetColumn(table, target);
    const { name, type } = column;
    if (target.indirection ? replaced.has(column) : assigned.has(column))
      throw new SqlError('42601', `multiple assignments to same column "${name}"`);
    if (value && (column.identity === 'always' || column.generation)) {
      const detail = `Column "${name}" is ${column.generation ? 'a generated column' : 'an identity column defined as GENERATED ALWAYS'}.`;
      throw new SqlError('428C9', `column "${name}" can only be updated to DEFAULT`, { detail });
    }
    if (target.indirection) {
      const old = assigned.get(column) ?? reference(range.columns[table.columns.indexOf(column)], scope).expr;
      assigned.set(column, assignElement(old, target, value, scope));
    } else {
      replaced.add(column);
      assigned.set(column, value ? assign(value, name, type, scope.binding) : bindDefault(column, scope.binding));
    }
  }
  return assigned;
}

export function bindReturning(clause: ReturningClause | undefined, scope: Scope): Target[] | undefined {
  if (!clause) return undefined;
  if (clause.options) throw unsupported('RETURNING WITH', startOf(clause.options));
  const targets = scope.within('RETURNING', () => bindTargets(clause.exprs, scope));
  if (targets.length === 0)
    throw new SqlError('42601', 'RETURNING must have at least one column', { location: startOf(clause) });
  return targets.map((target) => ({ ...target, expr: resolveUnknown(target.expr, scope.binding) }));
}

export function planReturning(modify: Modify, targets: readonly Target[] | undefined, scope: Scope): BoundQuery {
  if (!targets) return { plan: modify, outputs: [] };
  const outputs = targets.map(({ name, expr, origin }) => ({
    name: name!,
    origin,
    column: scope.binding.column(name!, expr.type),
  }));
  const exprs = targets.map(({ expr }) => expr);
  return {
    plan: project(
      supply(modify, exprs, scope),
      outputs.map(({ column }, index) => ({ column, expr: exprs[index] })),
    ),
    outputs,
  };
}
