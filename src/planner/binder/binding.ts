/** What the binding of one statement accumulates. */
import type { Node, SubLink } from '@pgsql/types';
import type { Privilege, ViewSource, RoutineMention } from '../../catalog/objects.ts';
import { storedCallName } from '../../catalog/routines.ts';
import { SqlError, type ErrorFields } from '../../types/errors.ts';
import { settingsOf, type FormatSettings } from '../../types/format-context.ts';
import type { SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import type { Column, ColumnId, Expr } from '../expr.ts';
import type { Cte, Plan, Query } from '../plan.ts';
import type { Collation } from './collations.ts';
import type { Access, BindContext } from './context.ts';
import { startOf } from './nodes.ts';
import { Parameters } from './parameters.ts';
import type { Range, RangeColumn, Scope } from './scope.ts';
import type { BoundRowList } from './row-lists.ts';

/** No column or CTE has this id. */
export const COPY_BUFFER_ID = 0;

/** Views, inlined CTEs and repeated operands can make a plan exponentially larger than its text. */
const MAX_SIZE = 2_000_000;

/** What a column that expressions can read stands for. */
export interface Slot {
  readonly scope: Scope;
  role: 'input' | 'aggregate' | 'grouping' | 'window' | 'set' | 'once';
  readonly name: string;
  readonly range?: Range;
  /** The plan must compute it. */
  used: boolean;
  /** The text asks for it by name or by a star, and not only as part of a whole row. A view depends on these. */
  named?: boolean;
}

/** A column of a relation, with its position among the fields of the whole row. */
export interface RowColumn extends RangeColumn {
  readonly position: number;
}

/** A relation's name in the statement's own text. */
interface Mention {
  readonly location: number;
  readonly oid: number;
  readonly columns: readonly { readonly id: number; readonly name: string; readonly slot: Slot }[];
}

export class Binding {
  readonly parameters: Parameters;
  readonly slots = new Map<ColumnId, Slot>();
  /** Where each expression came from. */
  readonly nodes = new Map<Expr, Node>();
  /** The name of each scalar subquery's column, which its text does not tell when it has a star. */
  readonly subqueryNames = new Map<SubLink, string>();
  /** This is empty unless the statement, or a table that it reads, has a COLLATE clause. */
  readonly collations = new Map<Expr | ColumnId, Collation | undefined>();
  /** For a relation's whole row, and for the fields of its type, these are the columns that field names stand for. */
  readonly rowColumns = new Map<object, readonly RowColumn[]>();
  /** These are the OIDs of the primary keys by which the text reads columns that it does not group by. */
  readonly groupingKeys = new Set<number>();
  readonly ctes: Cte[] = [];
  /** The ids of the recursive CTEs whose recursive terms are being bound. */
  readonly recursing: number[] = [];
  readonly accesses: Access[] = [];
  readonly rowLists: BoundRowList[] = [];
  readonly mentions: Mention[] = [];
  /** Parsers and casts by type, so that a long list of literals looks each up once. */
  conversions = new Map<string, (value: never) => Value>();
  /** These are the calls of users' routines in the statement's own text, by location. */
  readonly routines = new Map<number, RoutineMention>();
  /** These are the OIDs of the functions whose bodies are being inlined. */
  readonly inlining = new Set<number>();
  /** An expression that is to be stored keeps its calls. */
  inlines = true;
  private isInOwnText = true;
  writes = false;
  readsClock = false;
  hidesRows = false;
  /** Nothing records that a stored text depends on a row type, so such a statement may not be stored. */
  namesRowType = false;
  private nextId = COPY_BUFFER_ID + 1;
  private size = 0;

  constructor(
    public context: BindContext,
    declaredParameterTypes?: readonly (SqlType | undefined)[],
  ) {
    this.parameters = new Parameters(declaredParameterTypes);
  }

  /** Binds stored text whose literals were first read under other settings. */
  underSettings<Result>(settings: Partial<FormatSettings>, bind: () => Result): Result {
    const { context, conversions } = this;
    this.context = {
      ...context,
      format: { ...settingsOf(context.format), ...settings, objects: context.format.objects },
    };
    this.conversions = new Map();
    try {
      return bind();
    } finally {
      Object.assign(this, { context, conversions });
    }
  }

  /** Binds text from the catalog, whose calls are not the statement's own. */
  inStoredText<Result>(bind: () => Result): Result {
    const { isInOwnText } = this;
    this.isInOwnText = false;
    try {
      return bind();
    } finally {
      this.isInOwnText = isInOwnText;
    }
  }

  noteRoutine(mention: RoutineMention, name: string): void {
    if (this.isInOwnText && name !== storedCallName(mention.oid)) this.routines.set(mention.location, mention);
  }

  grow(nodes: number): void {
    this.size += nodes;
    if (this.size <= MAX_SIZE) return;
    throw new SqlError('54001', 'statement is too complex', {
      hint: `With its views and CTEs spelled out, a statement may have at most ${MAX_SIZE} parts.`,
    });
  }

  newId(): number {
    this.grow(4);
    return this.nextId++;
  }

  column(name: string, type: SqlType): Column {
    return { id: this.newId(), name, type };
  }

  /** An error that points at the start of the expression. */
  error(code: string, message: string, expr: Expr | undefined, fields?: ErrorFields): SqlError {
    return new SqlError(code, message, { ...fields, location: this.locationOf(expr) });
  }

  locationOf(expr: Expr | undefined): number | undefined {
    return expr && startOf(this.nodes.get(expr));
  }

  require(oid: number, privilege: Privilege, role: number): void {
    if (this.accesses.some((known) => known.oid === oid && known.privilege === privilege && known.role === role))
      return;
    this.accesses.push({ oid, privilege, role });
  }

  query(root: Plan): Query {
    return { root, ctes: this.ctes, parameterCount: this.parameters.count, scalars: [], nextId: this.nextId };
  }

  /** Text that was bound more than once reads the same columns each time, so one mention stands for all. */
  viewSources(): ViewSource[] {
    return [...new Map(this.mentions.map((mention) => [mention.location, mention])).values()].map((mention) => ({
      ...mention,
      columns: mention.columns.map(({ id, name, slot }) => ({ id, name, used: slot.named ?? false })),
    }));
  }
}
