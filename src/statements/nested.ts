/** Runs a statement from within another, in the same transaction. */
import type { ResultColumn } from '../planner/binder/index.ts';
import type { ParsedStatement } from '../planner/parse.ts';
import type { SqlType } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import type { Batch } from '../types/vector.ts';
import type { StatementContext } from './context.ts';
import { tagOf } from './outcome.ts';
import { Prepared } from './prepared.ts';
import { collectRows, countRows } from './rows.ts';
import { parseScript } from './script/parse.ts';

export interface NestedCall {
  readonly parameters?: readonly Value[];
  readonly parameterTypes?: readonly SqlType[];
  /** The role whose privileges apply. It is the outer statement's unless given. */
  readonly role?: number;
}

export interface NestedResult {
  readonly tag: string;
  /** This is undefined when the statement returns no rows. */
  readonly columns: readonly ResultColumn[] | undefined;
  /** These are charged to the outer statement. */
  readonly rows: readonly Batch[];
}

/** Runs each statement of the text, and gives the result of the last. */
export async function runSql(sql: string, outer: StatementContext, call: NestedCall = {}): Promise<NestedResult> {
  let result: NestedResult = { tag: '', columns: undefined, rows: [] };
  for await (const statement of parseScript(sql, outer)) result = await runNested(statement, sql, outer, call);
  return result;
}

/**
 * `source` is the text that the tree was parsed from. A caller that runs one statement many times passes a `Prepared`,
 * which keeps its plan. The statement sees what the transaction has written so far, and is cancelled with `outer`.
 */
export async function runNested(
  given: ParsedStatement | Prepared,
  source: string,
  outer: StatementContext,
  { parameters = [], parameterTypes, role }: NestedCall,
): Promise<NestedResult> {
  const context = outer.nested({ source, statement: given instanceof Prepared ? given.statement : given, role });
  try {
    const prepared = given instanceof Prepared ? given : new Prepared(source, given, context, parameterTypes);
    context.parameters = parameters;
    context.parameterTypes = prepared.parameterTypes;
    const columns = context.columnsOf(prepared);
    const outcome = await context.execute(prepared);
    const rows = await collectRows(outcome.rows ?? [], outer.memory);
    return { tag: tagOf(outcome.tag, await countRows(rows)), columns, rows };
  } finally {
    context.release();
  }
}
