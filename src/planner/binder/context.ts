/** What the binder is given, and what it hands back. */
import type { NameContext } from '../../catalog/lookup.ts';
import type { Privilege, ViewSource, RoutineMention, View } from '../../catalog/objects.ts';
import type { FormatContext } from '../../types/format-context.ts';
import type { Field, SqlType } from '../../types/sql-type.ts';
import type { Column, Expr } from '../expr.ts';
import type { Query } from '../plan.ts';
import type { BoundRowList } from './row-lists.ts';

/** The parameters and variables of the routine whose body is being bound. */
export interface Variables {
  /** This says what a name means that is also a column's. */
  readonly conflict: 'error' | 'column' | 'variable';
  /** This is set for a statement of a BEGIN ATOMIC body, whose other names mean what they did at first. */
  readonly text?: View;
  /** Finds the variable that the first `length` parts of a name stand for. `$1` is a name too. */
  find(parts: readonly string[]): { readonly expr: Expr; readonly length: number } | undefined;
  /** Finds a trigger's transition table, as an array of rows. */
  table?(name: string): Expr | undefined;
}

export interface BindContext extends NameContext {
  readonly variables?: Variables;
  readonly role: number;
  /** Literals are read under these settings, so a bound statement holds only while they do. */
  readonly format: FormatContext;
  /** The statement may read, once and by this name, rows that the caller supplies under `COPY_BUFFER_ID`. */
  readonly input?: { readonly name: string; readonly columns: readonly Field[]; readonly rows: number };
}

export interface ResultColumn {
  readonly name: string;
  readonly type: SqlType;
  /** The relation and column that the value comes straight from, or 0 and 0. */
  readonly tableOid: number;
  readonly columnId: number;
  readonly collation?: string;
}

/** The binder only lists these; the caller checks them each time the statement runs. */
export interface Access {
  /** A relation, a routine, or for USAGE a schema that the statement names. */
  readonly oid: number;
  readonly privilege: Privilege;
  /** Inside a view, its owner. */
  readonly role: number;
}

export interface BoundStatement {
  readonly command: 'SELECT' | 'INSERT' | 'UPDATE' | 'DELETE';
  /** Without RETURNING, a change's root is its `Modify`. */
  readonly query: Query;
  /** Undefined when the statement returns no rows. */
  readonly columns: readonly ResultColumn[] | undefined;
  readonly parameterTypes: readonly SqlType[];
  readonly accesses: readonly Access[];
  /** The caller supplies the rows of each of these. */
  readonly rowLists: readonly BoundRowList[];
  /** Locations are the tree's, so for `View.sources` bind a tree parsed from `View.sql` alone. */
  readonly viewSources: readonly ViewSource[];
  /** These are the calls of users' routines in the statement's own text. */
  readonly routines: readonly RoutineMention[];
  /** Changes a table, perhaps in a CTE. */
  readonly writes: boolean;
  /** A literal such as 'now' was read, so the statement must not be cached. */
  readonly readsClock: boolean;
  readonly namesRowType: boolean;
  /** The role reads through a view what it may not read directly, so EXPLAIN must not count those rows. */
  readonly hidesRows: boolean;
}

export interface TableExpressionOptions {
  readonly kind: 'default' | 'check' | 'using' | 'generation';
  /** The column's type, to which a default or USING expression is assigned. */
  readonly type?: SqlType;
  /** The column's name, for error messages. */
  readonly column?: string;
}

export interface BoundTableExpression {
  readonly expr: Expr;
  /** Those that `expr` reads, in table order. Each has its table column's id and name. */
  readonly columns: readonly Column[];
}
