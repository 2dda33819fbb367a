/** One level of a query: the names that its expressions see, and the calls that they leave for the plan to compute. */
import type { WindowDef } from '@pgsql/types';
import type { Relation, View } from '../../catalog/objects.ts';
import { viewOption } from '../../catalog/views.ts';
import type { SqlType } from '../../types/sql-type.ts';
import type { Column, Expr, SortKey } from '../expr.ts';
import type { AggregateCall, Plan, WindowCall } from '../plan.ts';
import type { Binding, Slot } from './binding.ts';
import type { Variables } from './context.ts';
import type { CommonTable } from './ctes.ts';
import type { Locking } from './locking.ts';

export interface Origin {
  readonly tableOid: number;
  readonly columnId: number;
}

export interface Output {
  readonly name: string;
  readonly column: Column;
  readonly origin?: Origin;
  /** A literal or parameter whose type the enclosing statement decides. `column` is then only a place holder. */
  readonly untyped?: Expr;
  /** Reached only by name. */
  readonly hidden?: boolean;
}

/** `outputs` are the plan's columns, unless it is a change without RETURNING. */
export interface BoundQuery {
  readonly plan: Plan;
  readonly outputs: readonly Output[];
}

export interface RangeColumn {
  readonly name: string;
  readonly expr: Expr;
  readonly origin?: Origin;
  /** Reached only by name. */
  readonly hidden?: boolean;
  /** It is a table's hidden column, which not even its name reaches. */
  readonly unnamed?: boolean;
}

export interface RelationRow {
  /** These are the columns that the relation has now. */
  readonly present: readonly RangeColumn[];
  /** These are the ones that it had when the text was written, which for a view's text may be long ago. */
  readonly known: readonly RangeColumn[];
}

/** An item of FROM. */
export interface Range {
  /** Absent for a join without an alias. */
  readonly name?: string;
  readonly columns: readonly RangeColumn[];
  readonly relation?: Relation;
  readonly row?: RelationRow;
  /** A function of one result, whose name stands for that value rather than for a row. */
  readonly scalar?: boolean;
  /** On the side of an outer join that is padded with NULL. */
  nullable?: boolean;
  /** Set when an expression must tell padding from a row of NULLs: true in every real row. */
  presence?: Column;
}

export interface Visible {
  readonly range: Range;
  /** By `name.column`, and by `column` alone. */
  readonly qualified: boolean;
  readonly unqualified: boolean;
  /** In sight, but an error to use: the other side of a RIGHT or FULL join, or the target of a change. */
  readonly forbidden?: boolean;
}

export interface Source {
  /** The item as a whole. */
  readonly range: Range;
  readonly visible: readonly Visible[];
  /** Called once every expression is bound, because only then is it known which columns are read. */
  build(): Plan;
}

/** Spelled as in "aggregate functions are not allowed in ...". */
export type Clause =
  | 'SELECT'
  | 'WHERE'
  | 'GROUP BY'
  | 'HAVING'
  | 'ORDER BY'
  | 'DISTINCT ON'
  | 'LIMIT'
  | 'OFFSET'
  | 'FILTER'
  | 'VALUES'
  | 'UPDATE'
  | 'RETURNING'
  | 'JOIN conditions'
  | 'functions in FROM'
  | 'FROM clause of their own query level'
  | 'window definitions'
  | `window ${'ROWS' | 'RANGE' | 'GROUPS'}`
  | 'index predicates'
  | 'CALL arguments'
  | 'trigger WHEN conditions'
  | 'check constraints'
  | 'DEFAULT expressions'
  | 'column generation expressions'
  | 'transform expressions';

interface WindowGroup {
  readonly partition: readonly Expr[];
  readonly order: readonly SortKey[];
  readonly calls: WindowCall[];
}

/** A set-returning call, or with no `fn` the expression `args[0]`, which must be evaluated only once for a row. */
export interface Deferred {
  readonly fn?: string;
  readonly args: readonly Expr[];
  readonly columns: readonly Column[];
  /** How many set-returning calls nest here, this one included. */
  readonly depth: number;
}

export class Scope {
  readonly depth: number;
  clause: Clause = 'FROM clause of their own query level';
  visible: readonly Visible[] = [];
  /** Visible or not. */
  readonly ranges: Range[] = [];
  ctes?: ReadonlyMap<string, CommonTable>;
  locking?: Locking;
  windowDefinitions: readonly WindowDef[] = [];
  readonly aggregates: AggregateCall[] = [];
  readonly groupings: { readonly column: Column; readonly args: readonly Expr[] }[] = [];
  windows: WindowGroup[] = [];
  /** Each `Subquery.textId`, by spelling and by the outer columns read. */
  readonly textIds = new Map<string, number>();
  deferred: Deferred[] = [];
  /** The location of each set-returning call met so far. */
  readonly setCalls: (number | undefined)[] = [];
  /** The single row of an INSERT, which may return sets though other VALUES may not. */
  singleRow = false;
  readsWorkingTable = false;

  constructor(
    readonly binding: Binding,
    readonly parent?: Scope,
    /** The views through which the statement reached this text, outermost first. */
    readonly expanding: readonly View[] = parent?.expanding ?? [],
    /** Only the text of a routine's body sees these, and not the views or defaults that it uses. */
    readonly variables: Variables | undefined = parent?.variables,
  ) {
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** The view whose text this is. */
  get view(): View | undefined {
    return this.expanding.at(-1);
  }

  /** Whose privileges apply. */
  get role(): number {
    const { view } = this;
    return view && !viewOption(view, 'security_invoker') ? view.owner : this.binding.context.role;
  }

  child(): Scope {
    return new Scope(this.binding, this);
  }

  within<Result>(clause: Clause, bind: () => Result, visible = this.visible): Result {
    const outer = { clause: this.clause, visible: this.visible };
    this.clause = clause;
    this.visible = visible;
    const result = bind();
    this.clause = outer.clause;
    this.visible = outer.visible;
    return result;
  }

  /** A column for the result of a call that a plan node of this level will compute. */
  resultColumn(role: Slot['role'], name: string, type: SqlType): Column {
    const column = this.binding.column(name, type);
    this.binding.slots.set(column.id, { scope: this, role, name, used: true });
    return column;
  }

  addRange(range: Range): Range {
    this.ranges.push(range);
    for (const { name, expr } of range.row ? [...range.columns, ...range.row.present] : range.columns) {
      const read = expr.kind === 'field' ? expr.args[0] : expr;
      if (read.kind === 'column' && !this.binding.slots.has(read.id)) {
        this.binding.slots.set(read.id, { scope: this, role: 'input', name, range, used: false });
      }
    }
    return range;
  }
}

export function fullyVisible(range: Range): Visible {
  return { range, qualified: true, unqualified: true };
}

/** What a star, a whole row and NATURAL see. */
export function shownColumns({ columns }: Range): RangeColumn[] {
  return columns.filter(({ hidden }) => !hidden);
}
