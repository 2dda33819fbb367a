/** One SQL statement or expression in a routine's body. It is bound and planned once, for as long as that stays right. */
import { isDeepStrictEqual } from 'node:util';
import type { Node } from '@pgsql/types';
import type { View } from '../catalog/objects.ts';
import { dense, sizeOf } from '../exec/batches.ts';
import type { Variables } from '../planner/binder/index.ts';
import type { Expr } from '../planner/expr.ts';
import type { ParsedStatement } from '../planner/parse.ts';
import { isOneRow } from '../planner/rules/build.ts';
import { someExpr } from '../planner/traverse.ts';
import { checkAccess } from '../statements/access.ts';
import type { StatementContext } from '../statements/context.ts';
import { isQuery } from '../statements/kinds.ts';
import { statementName } from '../statements/names.ts';
import { tagOf } from '../statements/outcome.ts';
import type { CachedStatement } from '../statements/plan-cache/cached-statement.ts';
import { Prepared } from '../statements/prepared.ts';
import { SqlError } from '../types/errors.ts';
import { memoized } from '../types/memoized.ts';
import { recordOf, type SqlType } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import { sliceBatch } from '../types/vector-ops.ts';
import { rowsOf } from '../types/vector.ts';
import { inContext, type Frame, type Names } from './frame.ts';
import { compileScalar, type Scalar } from './scalar.ts';

/** Of the statements that are not queries, only these may read variables. */
const WITH_VARIABLES = ['ExplainStmt', 'CreateTableAsStmt', 'DeclareCursorStmt', 'CallStmt'];

export interface Typed {
  readonly value: Value;
  readonly type: SqlType;
}

export interface Completion {
  /** This is a record of the columns, or undefined when the statement returns no rows. */
  readonly type: SqlType | undefined;
  /** This counts the rows that were read or changed. */
  readonly count: number;
}

/** It returns true when it wants no more rows. */
export type Consumer = (rows: Value[][], type: SqlType) => boolean | void | Promise<boolean | void>;

const rowTypeOf = memoized((columns: NonNullable<CachedStatement['columns']>) =>
  recordOf(columns.map(({ name, type }) => ({ name, type }))),
);

/** Gives null for a statement that needs a query. */
const scalarOf = memoized(({ query: { root, ctes } }: CachedStatement): { evaluate: Scalar; type: SqlType } | null => {
  if (ctes.length > 0 || root.kind !== 'project' || root.items.length !== 1 || !isOneRow(root.input)) return null;
  const [{ expr }] = root.items;
  return someExpr(expr, ({ kind }) => kind === 'subquery') ? null : { evaluate: compileScalar(expr), type: expr.type };
});

function refuseInRoutine(node: Node): void {
  if ('TransactionStmt' in node) throw new SqlError('0A000', 'transaction commands are not allowed here in a function');
  if ('CopyStmt' in node && node.CopyStmt.filename === undefined)
    throw new SqlError('0A000', 'cannot COPY to/from client in a function');
}

export class BodyStatement {
  private prepared: Prepared | undefined;
  /** These are the types that the variables which it reads had when it was bound, by slot. */
  private readonly read = new Map<number, SqlType>();
  private readonly hasPlan: boolean;

  /** `text` is set for a statement of a BEGIN ATOMIC body. */
  constructor(
    readonly source: string,
    readonly statement: ParsedStatement,
    private readonly names: Names,
    private readonly text?: View,
  ) {
    this.hasPlan = isQuery(statement.node);
  }

  private variablesOf({ types, conflict, tables }: Frame): Variables {
    const parameter = (index: number): Expr => {
      this.read.set(index, types[index]);
      return { kind: 'parameter', index, type: types[index] };
    };
    return {
      conflict,
      text: this.text,
      find: (parts) => {
        const found = this.names(parts, types);
        return found && { expr: parameter(found.slot), length: found.length };
      },
      table: (name) => (tables?.has(name) ? parameter(tables.get(name)!) : undefined),
    };
  }

  /** The caller must release it. */
  contextFor(frame: Frame, isDetached = false): StatementContext {
    const { source, statement } = this;
    const seesVariables = this.hasPlan || WITH_VARIABLES.some((kind) => kind in statement.node);
    const variables = seesVariables ? this.variablesOf(frame) : undefined;
    const context = frame.site.nested({ source, statement, variables, isDetached });
    context.parameters = seesVariables ? frame.values.slice() : [];
    context.parameterTypes = seesVariables ? frame.types.slice() : undefined;
    return context;
  }

  private holdsFor({ types }: Frame, context: StatementContext): boolean {
    if (!this.prepared?.isCurrent(context)) return false;
    for (const [slot, type] of this.read) {
      if (types[slot] === type) continue;
      if (!isDeepStrictEqual(types[slot], type)) return false;
      this.read.set(slot, types[slot]);
    }
    return true;
  }

  prepare(frame: Frame, context: StatementContext): Prepared {
    if (this.holdsFor(frame, context)) return this.prepared!;
    this.prepared = undefined;
    this.read.clear();
    return (this.prepared = new Prepared(this.source, this.statement, context, context.parameterTypes));
  }

  /** Binds a query, and does not run it. */
  bind(frame: Frame): CachedStatement {
    if (this.holdsFor(frame, frame.site.context)) return this.prepared!.lastBound!;
    return this.prepare(frame, this.contextFor(frame)).lastBound!;
  }

  private refuseChanges(prepared: Prepared): void {
    const { node } = this.statement;
    const isReading = this.hasPlan ? !prepared.lastBound!.writes : 'FetchStmt' in node || 'ClosePortalStmt' in node;
    if (isReading) return;
    const command = this.hasPlan ? prepared.lastBound!.command : statementName(node);
    throw new SqlError(
      '0A000',
      `${command === 'SELECT' ? 'SELECT FOR UPDATE' : command} is not allowed in a non-volatile function`,
    );
  }

  /** Hands at most `limit` rows to `consume`. A statement that changes rows always runs to its end. */
  async run(frame: Frame, consume?: Consumer, limit = Infinity): Promise<Completion> {
    const context = this.contextFor(frame);
    let isConsuming = false;
    try {
      refuseInRoutine(this.statement.node);
      const prepared = this.prepare(frame, context);
      if (frame.site.terms.isReadOnly) this.refuseChanges(prepared);
      const columns = context.columnsOf(prepared);
      const type = columns && rowTypeOf(columns);
      const { tag, rows = [], atOnce } = await context.execute(prepared);
      const whole = limit === Infinity ? atOnce?.() : undefined;
      let count = 0;
      for await (const selection of whole ? [whole] : type ? rows : []) {
        const wanted = Math.min(sizeOf(selection), limit - count);
        count += wanted;
        if (consume && wanted > 0) {
          const values = rowsOf(
            sliceBatch(dense(selection), 0, wanted),
            type!.fields!.map((field) => field.type),
          );
          isConsuming = true;
          if (await consume(values, type!)) break;
          isConsuming = false;
        }
        if (count >= limit) break;
      }
      return { type, count: Number(/\d+$/.exec(tagOf(tag, count))?.[0] ?? count) };
    } catch (error) {
      throw isConsuming ? error : inContext(error, `SQL statement "${this.statement.text.trim()}"`);
    } finally {
      context.release();
    }
  }

  async firstRows(frame: Frame, limit: number): Promise<Completion & { rows: Value[][] }> {
    const rows: Value[][] = [];
    return { ...(await this.run(frame, (some) => void rows.push(...some), limit)), rows };
  }

  /** Evaluates a SELECT of one value. One that reads no relation goes through no query. */
  evaluate(frame: Frame): Typed | Promise<Typed> {
    const bound = this.bind(frame);
    const scalar = scalarOf(bound);
    if (!scalar) return this.queryValue(frame);
    const { context } = frame.site;
    if (bound.accesses.length > 0) checkAccess(bound.accesses, context.session);
    const { type } = scalar;
    const value = scalar.evaluate(frame.values, context.functions);
    if (!(value instanceof Promise)) return { value, type };
    return value
      .finally(() => {
        context.release();
        context.interrupt.check();
      })
      .then((settled) => ({ value: settled, type }));
  }

  private async queryValue(frame: Frame): Promise<Typed> {
    const { rows, type } = await this.firstRows(frame, 2);
    const fields = type!.fields!;
    if (fields.length !== 1) throw new SqlError('42601', `query returned ${fields.length} columns`);
    if (rows.length > 1) throw new SqlError('21000', 'query returned more than one row');
    return { value: rows.at(0)?.[0] ?? null, type: fields[0].type };
  }
}
