/** ON CONFLICT. */
import type { InferClause, OnConflictClause } from '@pgsql/types';
import { declaredKeysOf } from '../../catalog/columns.ts';
import type { Index, Table } from '../../catalog/objects.ts';
import { comparatorOf } from '../../types/compare.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import { columnRef, outputColumns } from '../columns.ts';
import type { Column, Compare, Expr } from '../expr.ts';
import { fold } from '../fold.ts';
import { holds } from '../operators.ts';
import type { Modify, OnConflict } from '../plan.ts';
import { rejectsNulls } from '../rules/properties.ts';
import { sameExpr } from '../traverse.ts';
import { bindAssignments } from './changes.ts';
import { bindCondition, bindExpr } from './expression.ts';
import { unassignedValue, updatedColumns, withGenerated } from './generated.ts';
import { unwrapAll } from './nodes.ts';
import { freshColumns, tableRange } from './relations.ts';
import { fullyVisible, type Scope } from './scope.ts';
import { bindStoredOver } from './table-expressions.ts';

function constraintIndex(table: Table, name: string): Index {
  const index = table.indexes.find((other) => other.constraint && other.name === name);
  if (index) return index;
  if (table.checks.some((check) => check.name === name))
    throw new SqlError('42809', 'constraint in ON CONFLICT clause has no associated index');
  throw new SqlError('42704', `constraint "${name}" for table "${table.name}" does not exist`);
}

/** Compares two conditions that each set one operand against a constant, as in `n > 1` and `n > 0`. */
function boundImplies(term: Compare, wanted: Compare): boolean {
  const [[operand, bound], [other, limit]] = [term.args, wanted.args];
  if (!sameExpr(operand, other) || bound.kind !== 'constant' || limit.kind !== 'constant') return false;
  if (!/^(=|[<>]=?)$/.test(term.operator)) return false;
  const order = comparatorOf(bound.type)(bound.value, limit.value);
  const direction = term.operator === '=' ? 0 : term.operator.startsWith('>') ? 1 : -1;
  // The values that pass are the bound itself, unless it is strict, and those from there on in one direction.
  const signs = [
    ...(term.operator.includes('=') ? [order] : []),
    ...(direction ? [order || direction, direction] : []),
  ];
  if (direction * order < 0) signs.push(0);
  return signs.every((sign) => holds(wanted.operator, sign));
}

/** Tells whether every row that passes `term` passes `wanted`. It finds only the plain cases. */
function implies(term: Expr, wanted: Expr): boolean {
  if (sameExpr(term, wanted)) return true;
  if (wanted.kind === 'and') return wanted.args.every((arg) => implies(term, arg));
  if (term.kind === 'or') return term.args.every((arg) => implies(arg, wanted));
  if (wanted.kind === 'or' && wanted.args.some((arg) => implies(term, arg))) return true;
  if (term.kind === 'and') return term.args.some((arg) => implies(arg, wanted));
  if (term.kind === 'compare' && wanted.kind === 'compare') return boundImplies(term, wanted);
  const tested = wanted.kind === 'not' && wanted.args[0].kind === 'isNull' ? wanted.args[0].args[0] : undefined;
  return tested?.kind === 'column' && rejectsNulls(term, new Set([tested.id]));
}

/** Returns the unique indexes that have exactly these keys, and that cover every row which passes the condition. */
function inferIndexes(
  { conname, indexElems, whereClause, location }: InferClause,
  table: Table,
  columns: readonly Column[],
  scope: Scope,
): Index[] {
  scope.binding.require(table.oid, 'SELECT', scope.role);
  if (conname !== undefined) return [constraintIndex(table, conname)];
  const { binding } = scope;
  const simplified = (expr: Expr): Expr => fold(expr, { functions: binding.context.format });
  const stored = (sql: string): Expr => simplified(bindStoredOver(sql, table, columns, binding));
  const wanted = unwrapAll(indexElems, 'IndexElem').map(
    ({ name, expr, ordering, nulls_ordering: nulls, collation, opclass }) => {
      if (ordering !== 'SORTBY_DEFAULT')
        throw new SqlError('42P10', 'ASC/DESC is not allowed in ON CONFLICT clause', { location });
      if (nulls !== 'SORTBY_NULLS_DEFAULT')
        throw new SqlError('42P10', 'NULLS FIRST/LAST is not allowed in ON CONFLICT clause', { location });
      if (collation ?? opclass) throw unsupported('a collation or operator class in ON CONFLICT', location);
      const node = expr ?? { ColumnRef: { fields: [{ String: { sval: name } }], location } };
      return simplified(scope.within('index predicates', () => bindExpr(node, scope)));
    },
  );
  const condition = whereClause && simplified(bindCondition(whereClause, 'index predicates', scope, 'WHERE'));
  const isAmong = (exprs: readonly Expr[]) => (expr: Expr) => exprs.some((other) => sameExpr(other, expr));
  const indexes = table.indexes.filter((index) => {
    if (!index.unique) return false;
    const keys = declaredKeysOf(index).map(({ column, expression }) =>
      expression ? stored(expression) : columnRef(columns[table.columns.findIndex(({ id }) => id === column)]),
    );
    if (!keys.every(isAmong(wanted)) || !wanted.every(isAmong(keys))) return false;
    return index.predicate === undefined || (!!condition && implies(condition, stored(index.predicate)));
  });
  if (indexes.length === 0)
    throw new SqlError('42P10', 'there is no unique or exclusion constraint matching the ON CONFLICT specification');
  return indexes;
}

/** `name` is what the statement calls the table. */
export function bindOnConflict(node: OnConflictClause, insert: Modify, name: string, scope: Scope): OnConflict {
  const { table } = insert;
  if (table.isView) throw unsupported('ON CONFLICT on a view', node.location);
  const proposed = outputColumns(insert.input);
  const { action, infer, targetList, whereClause, location } = node;
  const existing = freshColumns(table, scope);
  const range = tableRange(table, existing, name, scope);
  scope.visible = [fullyVisible(range)];
  const indexes = (
    infer ? inferIndexes(infer, table, existing, scope) : table.indexes.filter(({ unique }) => unique)
  ).map(({ oid }) => oid);
  if (action === 'ONCONFLICT_NOTHING') return { indexes };
  if (!infer) {
    const hint = 'For example, ON CONFLICT (column_name).';
    throw new SqlError('42601', 'ON CONFLICT DO UPDATE requires inference specification or constraint name', {
      hint,
      location,
    });
  }
  scope.binding.require(table.oid, 'UPDATE', scope.role);
  scope.visible = [...scope.visible, fullyVisible(tableRange(table, proposed, 'excluded', scope))];
  const assigned = scope.within('UPDATE', () => bindAssignments(targetList!, table, range, scope, false));
  const where = whereClause && bindCondition(whereClause, 'WHERE', scope);
  if (scope.deferred.length > 0) throw unsupported('a volatile operand of CASE, NULLIF or IN in ON CONFLICT', location);
  const values = table.columns.map(
    (column, index) => assigned.get(column) ?? unassignedValue(column, () => range.columns[index].expr),
  );
  return {
    indexes,
    update: {
      existing,
      values,
      assigned: updatedColumns(table, assigned.keys(), insert.columns, scope.binding),
      generated: withGenerated(table, insert.columns, scope.binding),
      where,
    },
  };
}
