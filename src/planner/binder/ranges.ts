/** What all items of FROM share: aliases, and the step from a plan to a `Source`. */
import type { Alias } from '@pgsql/types';
import { SqlError } from '../../types/errors.ts';
import { T } from '../../types/sql-type.ts';
import { constant } from '../build.ts';
import { columnRef } from '../columns.ts';
import type { Plan } from '../plan.ts';
import { extend } from './build.ts';
import { stringsOf } from './nodes.ts';
import {
  fullyVisible,
  type BoundQuery,
  type Range,
  type RangeColumn,
  type Scope,
  type Source,
  type Visible,
} from './scope.ts';

export function renameColumns(
  columns: readonly RangeColumn[],
  alias: Alias | undefined,
  what = 'table',
): readonly RangeColumn[] {
  if (!alias?.colnames) return columns;
  const names = stringsOf(alias.colnames);
  const { length } = columns.filter(({ unnamed }) => !unnamed);
  if (names.length > length) {
    throw new SqlError(
      '42P10',
      `${what} "${alias.aliasname}" has ${length} columns available but ${names.length} columns specified`,
    );
  }
  return columns.map((column) => (column.unnamed ? column : { ...column, name: names.shift() ?? column.name }));
}

export function sourceOf(
  range: Range,
  scope: Scope,
  build: () => Plan,
  visible: readonly Visible[] = [fullyVisible(range)],
): Source {
  scope.addRange(range);
  return {
    range,
    visible,
    build: () => (range.presence ? extend(build(), { column: range.presence, expr: constant(true, T.bool) }) : build()),
  };
}

/** A subquery or CTE. */
export function derivedSource({ plan, outputs }: BoundQuery, alias: Alias, scope: Scope): Source {
  const columns = outputs.map(({ name, column, origin, hidden }) => ({
    name,
    origin,
    hidden,
    expr: columnRef(column),
  }));
  return sourceOf({ name: alias.aliasname, columns: renameColumns(columns, alias) }, scope, () => plan);
}

/** Two tables of one name from different schemas may stand side by side. */
export function checkNameConflicts(left: readonly Visible[], right: readonly Visible[]): void {
  const isBare = ({ name, relation }: Range): boolean => relation?.name === name;
  for (const { range, qualified } of right) {
    if (!qualified) continue;
    const clash = left.some(
      (other) =>
        other.qualified &&
        other.range.name === range.name &&
        !(isBare(range) && isBare(other.range) && range.relation !== other.range.relation),
    );
    if (clash) throw new SqlError('42712', `table name "${range.name}" specified more than once`);
  }
}
