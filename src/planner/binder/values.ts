/** VALUES lists. */
import type { Node } from '@pgsql/types';
import { SqlError } from '../../types/errors.ts';
import { project } from '../build.ts';
import type { Column, Expr } from '../expr.ts';
import type { Plan } from '../plan.ts';
import { oneRow } from './build.ts';
import { coerce, commonType, foldCast } from './coerce.ts';
import { bindList } from './containers.ts';
import { supply } from './deferred.ts';
import { itemsOf, startOf } from './nodes.ts';
import type { BoundQuery, Scope } from './scope.ts';
import { isLifted, planLifted } from './row-lists.ts';

export function checkRowLength(row: readonly unknown[], length: number, list: Node): void {
  if (row.length !== length)
    throw new SqlError('42601', 'VALUES lists must all be the same length', { location: startOf(list) });
}

export function planValues(columns: readonly Column[], rows: readonly (readonly Expr[])[], scope: Scope): Plan {
  if (scope.deferred.length === 0) return { kind: 'values', columns, rows };
  const inputs = rows.map((row) =>
    project(
      supply(oneRow(), row, scope),
      row.map((expr, index) => ({ column: scope.binding.column(columns[index].name, columns[index].type), expr })),
    ),
  );
  return { kind: 'union', inputs, columns };
}

export function bindValues(lists: readonly Node[], scope: Scope): BoundQuery {
  const { binding } = scope;
  scope.clause = 'VALUES';
  const rows = lists.map((list) => bindList(itemsOf(list), scope));
  for (const [index, row] of rows.entries()) checkRowLength(row, rows[0].length, lists[index]);
  const columns = rows[0].map((_, index) =>
    binding.column(
      `column${index + 1}`,
      commonType(
        rows.map((row) => row[index]),
        'VALUES',
        binding,
      ),
    ),
  );
  const typed = (row: readonly Expr[], within: Scope): Expr[] =>
    row.map((expr, index) => foldCast(coerce(expr, columns[index].type, within.binding), within.binding));
  const bindRow = (list: Node, within: Scope): Expr[] => {
    const row = bindList(itemsOf(list), within);
    checkRowLength(row, columns.length, list);
    return typed(row, within);
  };
  const plan = isLifted(lists)
    ? planLifted(lists, columns, { types: columns.map(({ type }) => type), bindRow }, binding)
    : planValues(
        columns,
        rows.map((row) => typed(row, scope)),
        scope,
      );
  return { plan, outputs: columns.map((column) => ({ name: column.name, column })) };
}
