/** INSERT, and the plan behind COPY FROM. */
import type { InsertStmt, Node, OverridingKind, ResTarget } from '@pgsql/types';
import { columnById, declaredColumnsOf } from '../../catalog/columns.ts';
import type { Table, TableColumn } from '../../catalog/objects.ts';
import { SqlError } from '../../types/errors.ts';
import { constant } from '../build.ts';
import { columnRef } from '../columns.ts';
import { hasEffects } from '../effects.ts';
import type { Column, Expr } from '../expr.ts';
import type { Computed, Modify, Plan, Query } from '../plan.ts';
import { isVolatile } from '../traverse.ts';
import { COPY_BUFFER_ID } from './binding.ts';
import { oneRow } from './build.ts';
import {
  assignedType,
  assignElement,
  bindAssignable,
  bindReturning,
  planReturning,
  requireSelectIfRead,
  resolveTarget,
  targetColumn,
} from './changes.ts';
import { assign, foldCast } from './coerce.ts';
import { bindWith } from './ctes.ts';
import { planNewRow } from './generated.ts';
import { insertedValues, itemsOf, unwrap, unwrapAll } from './nodes.ts';
import { bindOnConflict } from './on-conflict.ts';
import { freshColumns, tableRange } from './relations.ts';
import { isLifted, planLifted } from './row-lists.ts';
import { fullyVisible, type BoundQuery, type Scope } from './scope.ts';
import { bindSelect } from './select.ts';
import { valueOf } from './set-operations.ts';
import { bindChecks, bindDefault } from './table-expressions.ts';
import { forTriggers } from './triggers.ts';
import { checkRowLength, planValues } from './values.ts';
import { typeName } from '../../types/sql-type.ts';

/** Where one of the given values goes. `node` is absent when the statement lists no columns. */
interface Destination {
  readonly column: TableColumn;
  readonly node?: ResTarget;
  /** Under OVERRIDING USER VALUE, an identity column takes its default whatever it is given. */
  readonly ignored: boolean;
}

/** The rows to insert, with the value that they give for each destination; undefined where all say DEFAULT. */
interface Rows {
  readonly plan: Plan;
  readonly values: readonly (Expr | undefined)[];
}

function destinationsOf(table: Table, { cols: nodes, override }: InsertStmt): Destination[] {
  const ignores = ({ identity }: TableColumn): boolean => !!identity && override === 'OVERRIDING_USER_VALUE';
  if (!nodes) return declaredColumnsOf(table).map((column) => ({ column, ignored: ignores(column) }));
  const seen = new Map<TableColumn, ResTarget>();
  return unwrapAll(nodes, 'ResTarget').map((node) => {
    const column = targetColumn(table, node);
    if (seen.has(column) && !(node.indirection && seen.get(column)!.indirection)) {
      throw new SqlError('42701', `column "${column.name}" specified more than once`, { location: node.location });
    }
    seen.set(column, node);
    return { column, node, ignored: ignores(column) };
  });
}

function checkCount(
  values: readonly (Expr | undefined)[],
  destinations: readonly Destination[],
  { binding }: Scope,
): void {
  if (values.length > destinations.length) {
    throw binding.error('42601', 'INSERT has more expressions than target columns', values[destinations.length]);
  }
  const unfilled = destinations.at(values.length)?.node;
  if (unfilled)
    throw new SqlError('42601', 'INSERT has more target columns than expressions', { location: unfilled.location });
}

function assignTo({ column, node }: Destination, value: Expr, { binding }: Scope): Expr {
  return foldCast(assign(value, column.name, assignedType(column.type, node?.indirection), binding), binding);
}

function defaultOf({ column, node }: Destination, { binding }: Scope): Expr {
  if (node?.indirection)
    throw new SqlError('0A000', 'cannot set an array element to DEFAULT', { location: node.location });
  return bindDefault(column, binding);
}

/** Unlike a VALUES query, each item is assigned to its column on its own. */
function bindValueRows(lists: readonly Node[], destinations: readonly Destination[], scope: Scope): Rows {
  const { binding } = scope;
  scope.clause = 'VALUES';
  scope.singleRow = lists.length === 1;
  let width: number | undefined;
  const bindItems = (list: Node, within: Scope): (Expr | undefined)[] => {
    const row = bindAssignable(itemsOf(list), within);
    checkRowLength(row, (width ??= row.length), list);
    checkCount(row, destinations, within);
    return row.map((value, index) => value && assignTo(destinations[index], value, within));
  };
  const rows = lists.map((list) => bindItems(list, scope));
  // Where order matters, each DEFAULT is computed in its place in the row, so that `currval` can follow it.
  const isOrdered =
    !scope.singleRow && !isLifted(lists) && rows.some((row) => row.some((value) => value && hasEffects(value)));
  const takesValues = ({ column, node }: Destination): boolean =>
    column.identity !== 'always' && !column.generation && !node?.indirection;
  const given = [...rows[0].keys()].filter(
    (index) =>
      !destinations[index].ignored &&
      (rows.some((row) => row[index]) || (isOrdered && takesValues(destinations[index]))),
  );
  const fill = (row: readonly (Expr | undefined)[], defaults: Expr[], within: Scope): Expr[] =>
    given.map((index) => row[index] ?? (defaults[index] ??= defaultOf(destinations[index], within)));
  const defaults: Expr[] = [];
  const filled = rows.map((row) => fill(row, defaults, scope));
  const columns = given.map((index, position) => {
    const { column, node } = destinations[index];
    return binding.column(column.name, node?.indirection ? filled[0][position].type : column.type);
  });
  const values: (Expr | undefined)[] = rows[0].map(() => undefined);
  for (const [position, index] of given.entries()) values[index] = columnRef(columns[position]);
  // One row's values and the defaults are computed in the table's order, so `currval` can follow a serial column.
  if (!isLifted(lists) && scope.singleRow && scope.deferred.length === 0 && filled[0].some(hasEffects))
    return { plan: oneRow(), values: values.map((value, index) => value && rows[0][index]) };
  if (!isLifted(lists)) return { plan: planValues(columns, filled, scope), values };
  const types = values.map((value) => value?.type);
  const bindRow = (list: Node, within: Scope): Expr[] => fill(bindItems(list, within), [], within);
  return { plan: planLifted(lists, columns, { types, bindRow }, binding), values };
}

function bindRows(node: InsertStmt, destinations: readonly Destination[], scope: Scope): Rows {
  const select = node.selectStmt && unwrap(node.selectStmt, 'SelectStmt');
  if (!select) return { plan: oneRow(), values: [] };
  const direct = insertedValues(node);
  if (direct) return bindValueRows(direct.valuesLists!, destinations, scope);
  const { plan, outputs } = bindSelect(select, scope, true);
  const values = outputs.map(valueOf);
  if (select.targetList?.length === values.length) {
    for (const [index, value] of values.entries()) scope.binding.nodes.set(value, select.targetList[index]);
  }
  checkCount(values, destinations, scope);
  return { plan, values: values.map((value, index) => assignTo(destinations[index], value, scope)) };
}

function givenValues(
  { values }: Rows,
  destinations: readonly Destination[],
  override: OverridingKind | undefined,
  scope: Scope,
): Map<TableColumn, Expr> {
  const given = new Map<TableColumn, Expr>();
  for (const [index, value] of values.entries()) {
    const { column, node, ignored } = destinations[index];
    if (value && column.generation) {
      const detail = `Column "${column.name}" is a generated column.`;
      throw new SqlError('428C9', `cannot insert a non-DEFAULT value into column "${column.name}"`, { detail });
    }
    if (node?.indirection) {
      given.set(column, assignElement(given.get(column) ?? constant(null, column.type), node, value, scope));
    } else if (value && !ignored) {
      if (column.identity === 'always' && override !== 'OVERRIDING_SYSTEM_VALUE') {
        throw new SqlError('428C9', `cannot insert a non-DEFAULT value into column "${column.name}"`, {
          detail: `Column "${column.name}" is an identity column defined as GENERATED ALWAYS.`,
          hint: 'Use OVERRIDING SYSTEM VALUE to override.',
        });
      }
      given.set(column, value);
    }
  }
  return given;
}

function wholeRow(table: Table, given: ReadonlyMap<TableColumn, Expr>, { binding }: Scope): Computed[] {
  return table.columns.map((column) => ({
    column: binding.column(column.name, column.type),
    expr: given.get(column) ?? bindDefault(column, binding),
  }));
}

/** Has the columns that are left NULL share one value for each type, which a wide table's row then computes once. */
function sharingNulls(table: Table, row: readonly Computed[]): Computed[] {
  const byType = new Map<string, Computed>();
  return row.map((item, at) => {
    // A generated column is NULL only until it is computed.
    if (table.columns[at].generation) return item;
    if (item.expr.kind !== 'constant' || item.expr.value !== null) return item;
    const key = typeName(item.column.type);
    return byType.get(key) ?? byType.set(key, item).get(key)!;
  });
}

function insertInto(
  table: Table,
  input: Plan,
  row: readonly Computed[],
  columns: readonly Column[],
  scope: Scope,
): Modify {
  const newRow = planNewRow(table, input, row, [], scope.binding);
  return {
    kind: 'modify',
    action: 'insert',
    table,
    input: newRow.plan,
    row: newRow.columns.map(({ id }) => id),
    columns,
    checks: [],
    drawn: table.columns.filter((_, at) => isVolatile(row[at].expr)).map(({ id }) => id),
  };
}

/** These read the new row, which takes no privilege, so they are bound after the statement's own reads are known. */
function withTableRules(modify: Modify, { binding }: Scope): Modify {
  const { table, columns } = modify;
  return { ...modify, checks: bindChecks(table, columns, binding), ...forTriggers(table, columns, binding) };
}

export function bindInsert(node: InsertStmt, parent: Scope): BoundQuery {
  const outer = bindWith(node, parent);
  const scope = outer.child();
  const table = resolveTarget(node.relation!, 'INSERT', scope);
  const name = node.relation!.alias?.aliasname ?? table.name;
  const destinations = destinationsOf(table, node);
  const rows = bindRows(node, destinations, outer.child());
  const row = wholeRow(table, givenValues(rows, destinations, node.override, scope), scope);
  const columns = freshColumns(table, scope);
  const modify = insertInto(
    table,
    rows.plan,
    (node.onConflictClause ?? table.triggers) ? row : sharingNulls(table, row),
    columns,
    scope,
  );
  const onConflict = node.onConflictClause && bindOnConflict(node.onConflictClause, modify, name, scope);
  const written = tableRange(table, columns, name, scope);
  scope.visible = [fullyVisible(written)];
  const returning = bindReturning(node.returningClause, scope);
  requireSelectIfRead(written, scope);
  return planReturning(withTableRules({ ...modify, onConflict }, scope), returning, scope);
}

/** COPY may give values to identity columns. Any that a loader has for generated columns are computed anew. */
export function bindCopyRows(table: Table, columnIds: readonly number[], scope: Scope): Query {
  const listed = columnIds.map((id) => columnById(table.columns, id));
  const columns = listed.map(({ name, type }) => scope.binding.column(name, type));
  const given = new Map(listed.map((column, index) => [column, columnRef(columns[index])]));
  const row = wholeRow(table, given, scope);
  const input: Plan = { kind: 'buffered', id: COPY_BUFFER_ID, name: 'copy', columns, sources: [...columns.keys()] };
  return scope.binding.query(withTableRules(insertInto(table, input, row, freshColumns(table, scope), scope), scope));
}
