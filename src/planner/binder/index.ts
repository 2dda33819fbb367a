/** Turns a raw parse tree into a typed plan, resolving names, types and overloads as PostgreSQL 15 does. */
import type { FuncCall, Node } from '@pgsql/types';
import type { Table, View } from '../../catalog/objects.ts';
import { SqlError, unlessRefused } from '../../types/errors.ts';
import type { SqlType } from '../../types/sql-type.ts';
import type { Expr } from '../expr.ts';
import type { Query } from '../plan.ts';
import { Binding } from './binding.ts';
import { resolveProcedure } from './calls.ts';
import type { BindContext, BoundStatement, BoundTableExpression, TableExpressionOptions } from './context.ts';
import { withGenerated } from './generated.ts';
import { bindCopyRows } from './insert.ts';
import type { RoutineCall } from './routines.ts';
import type { BoundRowList } from './row-lists.ts';
import { Scope } from './scope.ts';
import { bindQuery, commandOf } from './statement.ts';
import { bindOverTable, parseExpression } from './table-expressions.ts';
import { planValues } from './values.ts';
import { bindViewText } from './views.ts';

export type * from './context.ts';
export { COPY_BUFFER_ID } from './binding.ts';
export { resolveTypeName } from './type-names.ts';

export type BoundCall = RoutineCall & Pick<BoundStatement, 'accesses' | 'parameterTypes'>;

function outermostScope(binding: Binding): Scope {
  const { variables } = binding.context;
  return new Scope(binding, undefined, variables?.text ? [variables.text] : [], variables);
}

/** Binds the call in a CALL. It gives undefined when no routine of a user has the name. */
export function bindProcedureCall(
  node: FuncCall,
  context: BindContext,
  declaredParameterTypes?: readonly (SqlType | undefined)[],
): BoundCall | undefined {
  const binding = new Binding(context, declaredParameterTypes);
  const scope = outermostScope(binding);
  const call = scope.within('CALL arguments', () => resolveProcedure(node, scope));
  return call && { ...call, accesses: binding.accesses, parameterTypes: binding.parameters.finish() };
}

/**
 * Binds SELECT, VALUES, INSERT, UPDATE or DELETE. Parameter types that are not declared are inferred; without
 * `declaredParameterTypes`, as in a simple query or a view, the statement may have no parameters.
 */
export function bindStatement(
  node: Node,
  context: BindContext,
  declaredParameterTypes?: readonly (SqlType | undefined)[],
): BoundStatement {
  const binding = new Binding(context, declaredParameterTypes);
  const { plan, outputs, returnsRows } = bindQuery(node, outermostScope(binding));
  return {
    command: commandOf(node),
    query: binding.query(plan),
    columns: returnsRows
      ? outputs.map(({ name, column, origin }) => ({
          name,
          type: column.type,
          tableOid: origin?.tableOid ?? 0,
          columnId: origin?.columnId ?? 0,
          collation: binding.collations.get(column.id)?.name,
        }))
      : undefined,
    parameterTypes: binding.parameters.finish(),
    accesses: binding.accesses,
    rowLists: binding.rowLists,
    viewSources: binding.viewSources(),
    routines: [...binding.routines.values()],
    writes: binding.writes,
    readsClock: binding.readsClock,
    namesRowType: binding.namesRowType,
    hidesRows: binding.hidesRows,
  };
}

/** Binds a column default, a check or the USING of a type change, from its tree or its stored text. */
export function bindTableExpression(
  source: Node | string,
  table: Table | undefined,
  context: BindContext,
  options: TableExpressionOptions,
): BoundTableExpression {
  if (typeof source !== 'string') return bindOverTable(source, table, new Binding(context), options);
  try {
    return bindOverTable(parseExpression(source), table, new Binding(context), options);
  } catch (error) {
    // A location in stored text would point at the wrong place in the client's statement.
    throw error instanceof SqlError
      ? new SqlError(error.code, error.message, { ...error.fields, location: undefined })
      : error;
  }
}

/** Returns the table's whole row with its generated columns computed, over columns that have the table's own ids. */
export function bindGeneratedRow(table: Table, context: BindContext): Expr[] | undefined {
  return withGenerated(
    table,
    table.columns.map(({ id, name, type }) => ({ id, name, type })),
    new Binding(context),
  );
}

/** Returns the OIDs of the primary keys that the view's GROUP BY relies on. */
export function keysGroupedBy(view: View, context: BindContext): number[] {
  if (!/group/i.test(view.sql)) return [];
  const binding = new Binding(context);
  unlessRefused(() => bindViewText(view, new Scope(binding)));
  return [...binding.groupingKeys];
}

/** COPY FROM: inserts the rows buffered under `COPY_BUFFER_ID`, which hold `columnIds` in that order. */
export function bindCopyInto(table: Table, columnIds: readonly number[], context: BindContext): Query {
  return bindCopyRows(table, columnIds, new Scope(new Binding(context)));
}

/** Binds some of a list's real rows as a query of their own. */
export function bindSlice(
  list: BoundRowList,
  nodes: readonly Node[],
  isOnlyRow: boolean,
  context: BindContext,
): Pick<BoundStatement, 'query' | 'accesses'> {
  const binding = new Binding(context);
  const scope = new Scope(binding).child();
  scope.clause = 'VALUES';
  scope.singleRow = isOnlyRow;
  const rows = nodes.map((node) => list.bindRow(node, scope));
  const columns = list.types.flatMap((type) => (type ? [binding.column('value', type)] : []));
  return { query: binding.query(planValues(columns, rows, scope)), accesses: binding.accesses };
}
