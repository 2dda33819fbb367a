/** Expressions that belong to a table: defaults, checks, and the USING of a type change. */
import type { Node } from '@pgsql/types';
import type { Table, TableColumn } from '../../catalog/objects.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import { recentResults } from '../../types/memoized.ts';
import { typeName } from '../../types/sql-type.ts';
import { constant } from '../build.ts';
import type { Column, Expr } from '../expr.ts';
import { parse } from '../parse.ts';
import type { RowCheck } from '../plan.ts';
import { columnsUsed } from '../traverse.ts';
import type { Binding } from './binding.ts';
import { assign, coerce, foldCast, resolveUnknown } from './coerce.ts';
import type { BoundTableExpression, TableExpressionOptions } from './context.ts';
import { bindCondition, bindExpr } from './expression.ts';
import { unwrap, unwrapAll } from './nodes.ts';
import { tableRange } from './relations.ts';
import { fullyVisible, Scope } from './scope.ts';
import { canCoerce } from './type-rules.ts';

const treeFor = recentResults<Node>(10_000);

export function parseExpression(sql: string): Node {
  return treeFor(sql, () => {
    const select = unwrap(parse(`SELECT (${sql})`)[0].node, 'SelectStmt');
    return unwrapAll(select.targetList, 'ResTarget')[0].val!;
  });
}

function scopeOver(table: Table | undefined, columns: readonly Column[], binding: Binding): Scope {
  const scope = new Scope(binding);
  if (table) scope.visible = [fullyVisible(tableRange(table, columns, table.name, scope))];
  return scope;
}

const CLAUSES = {
  default: 'DEFAULT expressions',
  using: 'transform expressions',
  generation: 'column generation expressions',
} as const;

function bindIn(node: Node, scope: Scope, { kind, type, column = '' }: TableExpressionOptions): Expr {
  const { binding } = scope;
  if (kind === 'check') return bindCondition(node, 'check constraints', scope, 'CHECK');
  const expr = scope.within(CLAUSES[kind], () => bindExpr(node, scope));
  if (!type) return resolveUnknown(expr, binding);
  if (kind !== 'using') return assign(expr, column, type, binding, 'default expression');
  if (canCoerce(expr.type, type, 'assignment')) return coerce(expr, type, binding, 'assignment');
  const message = `result of USING clause for column "${column}" cannot be cast automatically to type ${typeName(type)}`;
  throw new SqlError('42804', message, { hint: 'You might need to add an explicit cast.' });
}

export function bindOverTable(
  node: Node,
  table: Table | undefined,
  binding: Binding,
  options: TableExpressionOptions,
): BoundTableExpression {
  binding.inlines = false;
  const columns = (table?.columns ?? []).map(({ id, name, type }) => ({ id, name, type }));
  const expr = bindIn(node, scopeOver(table, columns, binding), options);
  if (binding.namesRowType) throw unsupported("a row type in a table's definition");
  const used = columnsUsed(expr);
  return { expr, columns: columns.filter(({ id }) => used.has(id)) };
}

export function bindDefault({ name, type, default: sql }: TableColumn, binding: Binding): Expr {
  if (sql === undefined) return constant(null, type);
  return foldCast(bindIn(parseExpression(sql), new Scope(binding), { kind: 'default', type, column: name }), binding);
}

/** Over `columns`, which hold a row of the table. PostgreSQL tests checks in the order of their names. */
export function bindChecks(table: Table, columns: readonly Column[], binding: Binding): RowCheck[] {
  if (table.checks.length === 0) return [];
  const scope = scopeOver(table, columns, binding);
  return table.checks
    .toSorted((a, b) => (a.name < b.name ? -1 : 1))
    .map(({ name, sql }) => ({ name, expr: bindIn(parseExpression(sql), scope, { kind: 'check' }) }));
}

/** `columns` hold a row of the table. */
export function bindGeneration(table: Table, column: TableColumn, columns: readonly Column[], binding: Binding): Expr {
  const { name, type, generation } = column;
  const options = { kind: 'generation', type, column: name } as const;
  return bindIn(parseExpression(generation!), scopeOver(table, columns, binding), options);
}

/** Binds one of a table's stored expressions, of whatever type, over `columns`, which hold a row of it. */
export function bindStoredOver(sql: string, table: Table, columns: readonly Column[], binding: Binding): Expr {
  return bindIn(parseExpression(sql), scopeOver(table, columns, binding), { kind: 'using' });
}
