/** UPDATE and DELETE. */
import type { DeleteStmt, RangeVar, UpdateStmt } from '@pgsql/types';
import type { Table } from '../../catalog/objects.ts';
import { isRollup } from '../../catalog/rollups.ts';
import { T } from '../../types/sql-type.ts';
import { outputColumns } from '../columns.ts';
import type { Column } from '../expr.ts';
import type { Modify } from '../plan.ts';
import { bindAssignments, bindReturning, planReturning, requireSelectIfRead, resolveTarget } from './changes.ts';
import { bindWith } from './ctes.ts';
import { columnsOfAll, filterBy, supply } from './deferred.ts';
import { bindCondition } from './expression.ts';
import { bindFrom } from './from.ts';
import { planNewRow, unassignedValue, updatedColumns } from './generated.ts';
import { reference } from './names.ts';
import { freshColumns, resolveRelation, tableRange } from './relations.ts';
import { historyTarget } from './rollup-history.ts';
import { fullyVisible, type BoundQuery, type Scope, type Source } from './scope.ts';
import { bindChecks } from './table-expressions.ts';
import { changedSource, forTriggers } from './triggers.ts';

export function bindUpdate(node: UpdateStmt, parent: Scope): BoundQuery {
  const scope = bindWith(node, parent).child();
  const { binding } = scope;
  const table = resolveTarget(node.relation!, 'UPDATE', scope);
  const { source: target, rowId } = changedSource(table, node.relation!, scope);
  const buildInput = bindFrom(node.fromClause, scope, target);
  const where = node.whereClause && bindCondition(node.whereClause, 'WHERE', scope);
  const columns = freshColumns(table, scope);
  const written = tableRange(table, columns, target.range.name!, scope);
  const returning = scope.within(
    'RETURNING',
    () => bindReturning(node.returningClause, scope),
    scope.visible.with(0, fullyVisible(written)),
  );
  const assigned = scope.within('UPDATE', () => bindAssignments(node.targetList!, table, target.range, scope, true));
  requireSelectIfRead(target.range, scope);
  requireSelectIfRead(written, scope);

  const row = table.columns.map((column, index) => ({
    column: binding.column(column.name, column.type),
    expr: assigned.get(column) ?? unassignedValue(column, () => reference(target.range.columns[index], scope).expr),
  }));
  const rows = supply(filterBy(buildInput(), where, scope), [...assigned.values()], scope);
  const returned = columnsOfAll([
    ...(returning ?? []).map(({ expr }) => expr),
    ...scope.deferred.flatMap(({ args }) => args),
  ]);
  const kept = outputColumns(rows).filter(({ id }) => id === rowId.id || returned.has(id));
  const newRow = planNewRow(table, rows, row, kept, binding);
  const modify: Modify = {
    kind: 'modify',
    action: 'update',
    table,
    input: newRow.plan,
    row: newRow.columns.map(({ id }) => id),
    rowId: rowId.id,
    columns,
    checks: bindChecks(table, columns, binding),
    assigned: updatedColumns(table, assigned.keys(), columns, binding),
    ...forTriggers(table, columns, binding),
  };
  return planReturning(modify, returning, scope);
}

function deleteTarget(node: RangeVar, scope: Scope): { table: Table; source: Source; rowId: Column } {
  const relation = scope.variables?.table?.(node.relname!) ? undefined : resolveRelation(node, scope);
  if (relation && isRollup(relation)) {
    const rowId = scope.binding.column('rowid', T.int8);
    return { ...historyTarget(relation, node, scope, rowId), rowId };
  }
  const table = resolveTarget(node, 'DELETE', scope);
  return { table, ...changedSource(table, node, scope) };
}

export function bindDelete(node: DeleteStmt, parent: Scope): BoundQuery {
  const scope = bindWith(node, parent).child();
  const { table, source: target, rowId } = deleteTarget(node.relation!, scope);
  const buildInput = bindFrom(node.usingClause, scope, target);
  const where = node.whereClause && bindCondition(node.whereClause, 'WHERE', scope);
  const returning = bindReturning(node.returningClause, scope);
  requireSelectIfRead(target.range, scope);
  const input = filterBy(buildInput(), where, scope);
  return planReturning(
    { kind: 'modify', action: 'delete', table, input, row: [], rowId: rowId.id, columns: [], checks: [] },
    returning,
    scope,
  );
}
