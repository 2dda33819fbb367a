/** Resolves references to columns and to whole rows. */
import type { ColumnRef, Node } from '@pgsql/types';
import { checkDatabase, findSchema, qualifiedName } from '../../catalog/lookup.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import { T } from '../../types/sql-type.ts';
import { constant } from '../build.ts';
import { columnRef } from '../columns.ts';
import type { Column, Expr } from '../expr.ts';
import { sameExpr } from '../traverse.ts';
import type { RowColumn } from './binding.ts';
import { rowOf } from './build.ts';
import { stringsOf } from './nodes.ts';
import { shownColumns, type Range, type RangeColumn, type RelationRow, type Scope, type Visible } from './scope.ts';
import { columnOrVariable, columnsOrFields } from './variables.ts';

const ROW_VERSION_COLUMNS = ['ctid', 'xmin', 'xmax', 'cmin', 'cmax'];

/** Marks the column as read. Each reference is its own object, so that it has its own location. */
export function reference(column: RangeColumn, scope: Scope): RangeColumn {
  const { expr } = column;
  if (expr.kind === 'column') Object.assign(scope.binding.slots.get(expr.id)!, { used: true, named: true });
  return { ...column, expr: { ...expr } };
}

/** `expr`, but NULL in the rows with which an outer join pads the range. */
function whenPresent(range: Range, expr: Expr, scope: Scope): Expr {
  if (!range.nullable) return expr;
  if (!range.presence) {
    let owner = scope;
    while (!owner.ranges.includes(range)) owner = owner.parent!;
    range.presence = scope.binding.column('present', T.bool);
    scope.binding.slots.set(range.presence.id, { scope: owner, role: 'input', name: '*', range, used: true });
  }
  return { kind: 'case', type: expr.type, args: [columnRef(range.presence), expr, constant(null, expr.type)] };
}

function invalidReference(
  code: string,
  name: string | undefined,
  detail: { hint?: string; detail?: string },
  location?: number,
): SqlError {
  return new SqlError(code, `invalid reference to FROM-clause entry for table "${name}"`, { ...detail, location });
}

function checkAllowed({ range, forbidden }: Visible, location: number | undefined): void {
  if (!forbidden) return;
  const detail = 'The combining JOIN type must be INNER or LEFT for a LATERAL reference.';
  throw invalidReference('42P10', range.name, { detail }, location);
}

function columnOf(range: Range, name: string, scope: Scope, location: number | undefined): RangeColumn | undefined {
  let found: RangeColumn | undefined;
  for (const column of range.columns) {
    if (column.name !== name || column.unnamed) continue;
    if (found) throw new SqlError('42702', `column reference "${name}" is ambiguous`, { location });
    found = column;
  }
  if (found) return reference(found, scope);
  const { relation } = range;
  if (!relation || relation.kind === 'view') return undefined;
  if (ROW_VERSION_COLUMNS.includes(name)) throw unsupported(`system column "${name}"`, location);
  return name === 'tableoid' ? { name, expr: whenPresent(range, constant(relation.oid, T.oid), scope) } : undefined;
}

/** Among the columns of this level alone. */
export function findLocalColumn(name: string, scope: Scope, location: number | undefined): RangeColumn | undefined {
  let found: RangeColumn | undefined;
  for (const entry of scope.visible) {
    const column = entry.unqualified ? columnOf(entry.range, name, scope, location) : undefined;
    if (!column) continue;
    if (found) throw new SqlError('42702', `column reference "${name}" is ambiguous`, { location });
    checkAllowed(entry, location);
    found = column;
  }
  return found;
}

function findRange(parts: readonly string[], scope: Scope, location: number | undefined): Range | undefined {
  const { context } = scope.binding;
  const name = qualifiedName(parts, location);
  checkDatabase(context, name);
  const schema = name.schema === undefined || scope.view ? undefined : (findSchema(context, name.schema)?.oid ?? 0);
  for (let level: Scope | undefined = scope; level; level = level.parent) {
    const found = level.visible.filter(
      ({ range, qualified }) =>
        qualified && range.name === name.name && (schema === undefined || range.relation?.parent === schema),
    );
    if (found.length > 1) throw new SqlError('42P09', `table reference "${name.name}" is ambiguous`, { location });
    if (found.length === 0) continue;
    checkAllowed(found[0], location);
    return found[0].range;
  }
  return undefined;
}

function lookupRange(parts: readonly string[], scope: Scope, location: number | undefined): Range {
  const range = findRange(parts, scope, location);
  if (range) return range;
  const name = parts.at(-1);
  for (let level: Scope | undefined = scope; level; level = level.parent) {
    const hidden = level.ranges.find((other) => other.name === name || other.relation?.name === name);
    if (!hidden) continue;
    const hint =
      hidden.name !== name && level.visible.some((entry) => entry.range === hidden)
        ? `Perhaps you meant to reference the table alias "${hidden.name}".`
        : `There is an entry for table "${hidden.name}", but it cannot be referenced from this part of the query.`;
    throw invalidReference('42P01', name, { hint }, location);
  }
  throw new SqlError('42P01', `missing FROM-clause entry for table "${name}"`, { location });
}

/** A relation's row has the columns that the relation has now, whatever an alias calls them or a view once saw. */
function relationRow(range: Range, { present, known }: RelationRow, scope: Scope): Expr {
  const { slots, rowColumns } = scope.binding;
  for (const { expr } of present) slots.get((expr as Column).id)!.used = true;
  const row = whenPresent(range, rowOf(present), scope);
  const placed = (columns: readonly RangeColumn[]): RowColumn[] =>
    columns
      .map((column) => ({ ...column, position: present.findIndex(({ expr }) => sameExpr(expr, column.expr)) }))
      .filter(({ position }) => position >= 0);
  rowColumns.set(row, placed(range.columns)).set(row.type.fields!, placed(known));
  return row;
}

function wholeRow(range: Range, scope: Scope): RangeColumn {
  if (scope.clause === 'column generation expressions')
    throw new SqlError('42P17', 'cannot use whole-row variable in column generation expression');
  if (range.row) return { name: range.name!, expr: relationRow(range, range.row, scope) };
  const columns = shownColumns(range).map((column) => reference(column, scope));
  return { name: range.name!, expr: range.scalar ? columns[0].expr : whenPresent(range, rowOf(columns), scope) };
}

export function endsInStar(nodes: readonly Node[] | undefined): boolean {
  return 'A_Star' in nodes!.at(-1)!;
}

export function resolveColumn(node: ColumnRef, scope: Scope): RangeColumn {
  return scope.variables
    ? columnOrVariable(node, scope, () => resolveInRanges(node, scope))
    : resolveInRanges(node, scope);
}

function resolveInRanges({ fields, location }: ColumnRef, scope: Scope): RangeColumn {
  if (scope.clause === 'DEFAULT expressions') {
    throw new SqlError('0A000', 'cannot use column reference in DEFAULT expression', { location });
  }
  if (endsInStar(fields)) return wholeRow(lookupRange(stringsOf(fields!.slice(0, -1)), scope, location), scope);
  const parts = stringsOf(fields);
  const name = parts.pop()!;
  if (parts.length > 0) {
    const column = columnOf(lookupRange(parts, scope, location), name, scope, location);
    if (!column) throw new SqlError('42703', `column ${parts.at(-1)}.${name} does not exist`, { location });
    return column;
  }
  for (let level: Scope | undefined = scope; level; level = level.parent) {
    const column = findLocalColumn(name, level, location);
    if (column) return column;
  }
  const range = findRange([name], scope, location);
  if (!range) throw new SqlError('42703', `column "${name}" does not exist`, { location });
  return wholeRow(range, scope);
}

/** `*` or `name.*`. */
export function expandStar(node: ColumnRef, scope: Scope): RangeColumn[] {
  return scope.variables ? columnsOrFields(node, scope, () => expandRanges(node, scope)) : expandRanges(node, scope);
}

function expandRanges({ fields, location }: ColumnRef, scope: Scope): RangeColumn[] {
  const ranges =
    fields!.length > 1
      ? [lookupRange(stringsOf(fields!.slice(0, -1)), scope, location)]
      : scope.visible.filter((entry) => entry.unqualified).map((entry) => entry.range);
  if (ranges.length === 0) throw new SqlError('42601', 'SELECT * with no tables specified is not valid', { location });
  return ranges.flatMap((range) => shownColumns(range).map((column) => reference(column, scope)));
}
