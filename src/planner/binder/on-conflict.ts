/** ON CONFLICT. */
import type { InferClause, OnConflictClause } from '@pgsql/types';
import type { Index, Table } from '../../catalog/objects.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import type { Column } from '../expr.ts';
import type { OnConflict } from '../plan.ts';
import { bindAssignments } from './changes.ts';
import { bindCondition, bindExpr } from './expression.ts';
import { unwrapAll } from './nodes.ts';
import { freshColumns, tableRange } from './relations.ts';
import { fullyVisible, type Scope } from './scope.ts';

function constraintIndex(table: Table, name: string): Index {
  const index = table.indexes.find((other) => other.constraint && other.name === name);
  if (index) return index;
  if (table.checks.some((check) => check.name === name))
    throw new SqlError('42809', 'constraint in ON CONFLICT clause has no associated index');
  throw new SqlError('42704', `constraint "${name}" for table "${table.name}" does not exist`);
}

/** No unique index is partial or on an expression, so a predicate always holds and an expression never matches. */
function inferIndexes(
  { conname, indexElems, whereClause, location }: InferClause,
  table: Table,
  scope: Scope,
): Index[] {
  scope.binding.require(table.oid, 'SELECT', scope.role);
  if (conname !== undefined) return [constraintIndex(table, conname)];
  const ids = unwrapAll(indexElems, 'IndexElem').map(
    ({ name, expr, ordering, nulls_ordering: nulls, collation, opclass }) => {
      if (ordering !== 'SORTBY_DEFAULT')
        throw new SqlError('42P10', 'ASC/DESC is not allowed in ON CONFLICT clause', { location });
      if (nulls !== 'SORTBY_NULLS_DEFAULT')
        throw new SqlError('42P10', 'NULLS FIRST/LAST is not allowed in ON CONFLICT clause', { location });
      if (collation ?? opclass) throw unsupported('a collation or operator class in ON CONFLICT', location);
      const node = expr ?? { ColumnRef: { fields: [{ String: { sval: name } }], location } };
      const key = scope.within('index predicates', () => bindExpr(node, scope));
      return key.kind === 'column' ? table.columns.find((column) => column.name === key.name)!.id : undefined;
    },
  );
  if (whereClause) bindCondition(whereClause, 'index predicates', scope, 'WHERE');
  const indexes = table.indexes.filter(
    ({ unique, keys }) =>
      unique &&
      keys.every(({ column }) => ids.includes(column)) &&
      ids.every((id) => keys.some(({ column }) => column === id)),
  );
  if (indexes.length === 0)
    throw new SqlError('42P10', 'there is no unique or exclusion constraint matching the ON CONFLICT specification');
  return indexes;
}

/** `proposed` are the input's columns that hold the row to insert, and `name` is what the statement calls the table. */
export function bindOnConflict(
  node: OnConflictClause,
  table: Table,
  name: string,
  proposed: readonly Column[],
  scope: Scope,
): OnConflict {
  const { action, infer, targetList, whereClause, location } = node;
  const existing = freshColumns(table, scope);
  const range = tableRange(table, existing, name, scope);
  scope.visible = [fullyVisible(range)];
  const indexes = (infer ? inferIndexes(infer, table, scope) : table.indexes.filter(({ unique }) => unique)).map(
    ({ oid }) => oid,
  );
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
  const values = table.columns.map((column, index) => assigned.get(column) ?? range.columns[index].expr);
  return { indexes, update: { existing, values, where } };
}
