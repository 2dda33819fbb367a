/** The variables of one call of a routine, and the terms on which its statements run. */
import type { Variables } from '../planner/binder/index.ts';
import type { NestedOptions, StatementContext } from '../statements/context.ts';
import type { SettingValues } from '../statements/settings/settings.ts';
import { SqlError } from '../types/errors.ts';
import type { SqlType } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';

export interface Terms {
  /** A SECURITY DEFINER routine runs as its owner. */
  readonly role?: number;
  /** A STABLE or IMMUTABLE routine changes nothing, and reads its caller's snapshot. */
  readonly isReadOnly?: boolean;
  readonly mayCommit?: boolean;
}

/** One place from which a routine is called. The calls for each of a query's rows share it. */
export class Site {
  private own: StatementContext | undefined;
  private settings: SettingValues | undefined;
  private transactions = 0;

  constructor(
    readonly caller: StatementContext,
    readonly terms: Terms,
  ) {}

  /** Expressions that need no query are evaluated in this. It is made again when a setting or the transaction changes. */
  get context(): StatementContext {
    const { settings, routines } = this.caller;
    if (this.own && this.settings === settings.current && this.transactions === routines.transactions) return this.own;
    [this.settings, this.transactions] = [settings.current, routines.transactions];
    return (this.own = this.nested({}));
  }

  /** The caller must release it. */
  nested(options: NestedOptions): StatementContext {
    const { role, isReadOnly } = this.terms;
    const snapshotOf = isReadOnly && !options.isDetached ? this.caller : undefined;
    return this.caller.nested({ ...options, role, snapshotOf, isInRoutine: true });
  }
}

/** Finds the variable that the first `length` parts of a dotted name stand for. */
export type Names = (
  parts: readonly string[],
  types: readonly SqlType[],
) => { slot: number; length: number } | undefined;

/** A statement reads the variable in slot `n` as its parameter `$n+1`. */
export interface Frame {
  readonly site: Site;
  readonly values: Value[];
  /** A variable declared as `record` changes its type with each assignment. */
  readonly types: SqlType[];
  readonly conflict: Variables['conflict'];
  /** These are the slots that hold a trigger's transition tables. */
  readonly tables?: ReadonlyMap<string, number>;
}

/** Adds a line to the error's context. Its position is dropped, since that is not in the client's text. */
export function inContext(error: unknown, line: string): unknown {
  if (error instanceof RangeError && /^Invalid (string|array) length/.test(error.message))
    return new SqlError('54000', 'a value has grown past the largest size allowed', { where: line });
  if (!(error instanceof SqlError)) return error;
  const { where } = error.fields;
  const fields = { ...error.fields, location: undefined, where: where === undefined ? line : `${where}\n${line}` };
  return new SqlError(error.code, error.message, fields);
}
