/** The expressions that a table stores as SQL text: defaults, checks, and those of its indexes. */
import type { Node } from '@pgsql/types';
import type { Table, TableColumn } from '../catalog/objects.ts';
import { bindTableExpression, type BoundTableExpression } from '../planner/binder/index.ts';
import { deparseExpr } from '../planner/deparse.ts';
import type { Expr } from '../planner/expr.ts';
import { mapArgs } from '../planner/traverse.ts';
import { DEFAULT_FORMAT, type ObjectNames } from '../types/format-context.ts';
import { quoteIdent } from '../types/identifiers.ts';
import type { StatementContext } from '../statements/context.ts';

/** Text that reads the same under any settings. Relations go by OID, so they may be renamed or moved. */
export function storedSql({ functions }: StatementContext, expr: Expr): string {
  const objects: ObjectNames = {
    oidOf: (type, name) => functions.objects!.oidOf(type, name),
    nameOf: (type, oid) => (type === 'regclass' ? `${oid}` : functions.objects!.nameOf(type, oid)),
  };
  return deparseExpr(expr, ({ name }) => quoteIdent(name), { ...DEFAULT_FORMAT, objects });
}

export function bindDefault(context: StatementContext, source: Node | string, { name, type }: TableColumn): Expr {
  return bindTableExpression(source, undefined, context.bindContext, { kind: 'default', type, column: name }).expr;
}

export function bindCheck(context: StatementContext, source: Node | string, table: Table): BoundTableExpression {
  return bindTableExpression(source, table, context.bindContext, { kind: 'check' });
}

/** An expression of any type over the table's columns. */
export function bindOver(context: StatementContext, source: Node | string, table: Table): BoundTableExpression {
  return bindTableExpression(source, table, context.bindContext, { kind: 'using' });
}

export function readsColumn(context: StatementContext, sql: string | undefined, table: Table, id: number): boolean {
  return sql !== undefined && bindOver(context, sql, table).columns.some((column) => column.id === id);
}

export function mapColumns(expr: Expr, rewrite: (column: Extract<Expr, { kind: 'column' }>) => Expr): Expr {
  return expr.kind === 'column' ? rewrite(expr) : mapArgs(expr, (arg) => mapColumns(arg, rewrite));
}

/** The table with each expression over its columns passed through `rewrite`. */
export function mapStoredSql(table: Table, rewrite: (sql: string) => string): Table {
  return {
    ...table,
    columns: table.columns.map((column) =>
      column.generation ? { ...column, generation: rewrite(column.generation) } : column,
    ),
    checks: table.checks.map((check) => ({ ...check, sql: rewrite(check.sql) })),
    indexes: table.indexes.map((index) => ({
      ...index,
      keys: index.keys.map((key) => ({ ...key, expression: key.expression && rewrite(key.expression) })),
      predicate: index.predicate && rewrite(index.predicate),
    })),
  };
}
