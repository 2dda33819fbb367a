/** A parsed statement whose parameter and result types are settled. */
import type { Node } from '@pgsql/types';
import { LRUCache } from 'lru-cache';
import { type ResultColumn, bindProcedureCall } from '../planner/binder/index.ts';
import { parse, type ParsedStatement } from '../planner/parse.ts';
import { SqlError } from '../types/errors.ts';
import { sameType, type SqlType } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import type { StatementContext } from './context.ts';
import { isQuery } from './kinds.ts';
import { bindCached, isCurrent, type CachedStatement } from './plan-cache/cached-statement.ts';
import type { ScriptStatement } from './script/skeleton.ts';

const MAX_PREPARED = 50_000;
const MAX_INSERTIONS = 64;

/** The part of a statement that is bound ahead of running it, and so may have parameters. */
function queryIn(node: Node): Node | undefined {
  if ('ExplainStmt' in node) return queryIn(node.ExplainStmt.query!);
  if ('DeclareCursorStmt' in node) return queryIn(node.DeclareCursorStmt.query!);
  if ('CreateTableAsStmt' in node) return queryIn(node.CreateTableAsStmt.query!);
  return isQuery(node) ? node : undefined;
}

function sameColumns(a: readonly ResultColumn[] = [], b: readonly ResultColumn[] = []): boolean {
  const same = ({ name, type }: ResultColumn, other: ResultColumn): boolean =>
    name === other.name && sameType(type, other.type) && type.typmod === other.type.typmod;
  return a.length === b.length && a.every((column, index) => same(column, b[index]));
}

/** A cached template with the values of one text. */
export interface Instance {
  readonly statement: ParsedStatement;
  readonly bound: CachedStatement;
  readonly literals: readonly Value[];
}

/**
 * This returns undefined for a statement without lifted rows. Insertions that differ only in their rows are bound once.
 */
function bindLifted(
  { node, lifted }: ScriptStatement,
  context: StatementContext,
  types: readonly (SqlType | undefined)[] | undefined,
): CachedStatement | undefined {
  if (!lifted) return undefined;
  const { insertions } = context.preparedStatements;
  const key = types?.length ? undefined : lifted.key;
  const known = key === undefined ? undefined : insertions.get(key);
  if (known && isCurrent(known, context)) return known;
  try {
    const bound = bindCached(node, context, types);
    if (key !== undefined && bound.parameterTypes.length === 0) insertions.set(key, bound);
    return bound;
  } catch (error) {
    // The text as it was written gives the error its exact place.
    const written = lifted.asWritten?.();
    if (written) bindCached(written, context, types);
    throw error;
  }
}

export class Prepared {
  /** This is undefined where there can be no parameters, as in a simple query. */
  readonly parameterTypes: readonly SqlType[] | undefined;
  readonly preparedAt: bigint;
  fromSql = false;
  private cached: CachedStatement | undefined;

  /** `statement` is undefined for an empty query. Its locations are in `source`, unless it is `instance`'s. */
  constructor(
    readonly source: string,
    public statement: ScriptStatement | undefined,
    context: StatementContext,
    declared?: readonly (SqlType | undefined)[],
    private instance?: Instance,
  ) {
    this.preparedAt = context.startedAt;
    if (instance) {
      this.parameterTypes = declared && [];
      this.cached = instance.bound;
      return;
    }
    const query = statement && queryIn(statement.node);
    const call = statement && 'CallStmt' in statement.node ? statement.node.CallStmt.funccall : undefined;
    const bound = query
      ? this.bind(query, context, declared)
      : call && bindProcedureCall(call, context.bindContext, declared);
    const types = bound ? bound.parameterTypes : declared;
    const missing = types?.findIndex((type) => !type) ?? -1;
    if (missing >= 0) throw new SqlError('42P18', `could not determine data type of parameter $${missing + 1}`);
    this.parameterTypes = declared && (types as readonly SqlType[]);
  }

  /** This may be out of date. `bound` gives one that is not. */
  get lastBound(): CachedStatement | undefined {
    return this.cached;
  }

  /** Whether it is bound, and nothing that it depends on has changed since. */
  isCurrent(context: StatementContext): boolean {
    return this.cached !== undefined && isCurrent(this.cached, context);
  }

  /** The query that the statement is or holds. It is bound again if it is not current. */
  bound(context: StatementContext): CachedStatement {
    if (this.isCurrent(context)) {
      if (this.instance) context.parameters = this.instance.literals;
      return this.cached!;
    }
    // From here on the statement is bound from its own text, and no longer through the template.
    if (this.instance) [[this.statement], this.instance] = [parse(this.source), undefined];
    const query = this.statement && queryIn(this.statement.node);
    if (!query) throw new SqlError('0A000', 'only SELECT, VALUES, INSERT, UPDATE and DELETE are supported here');
    return this.bind(query, context, this.parameterTypes);
  }

  private bind(
    query: Node,
    context: StatementContext,
    types: readonly (SqlType | undefined)[] | undefined,
  ): CachedStatement {
    const bound = bindLifted(this.statement!, context, types) ?? bindCached(query, context, types);
    const { cached } = this;
    if (cached && query === this.statement!.node && !sameColumns(cached.columns, bound.columns))
      throw new SqlError('0A000', 'cached plan must not change result type', { routine: 'RevalidateCachedQuery' });
    if (cached) bound.plans.counts = cached.plans.counts;
    return (this.cached = bound);
  }
}

/** One connection's prepared statements. SQL and the protocol share their names. */
export class PreparedStatements {
  readonly byName = new Map<string, Prepared>();
  /** These are kept by their skeletons. */
  readonly insertions = new LRUCache<string, CachedStatement>({ max: MAX_INSERTIONS });

  get(name: string): Prepared {
    const prepared = this.byName.get(name);
    if (prepared) return prepared;
    throw new SqlError(
      '26000',
      `${name ? `prepared statement "${name}"` : 'unnamed prepared statement'} does not exist`,
    );
  }

  /** All but the unnamed statement. */
  named(): [string, Prepared][] {
    return [...this.byName].filter(([name]) => name !== '');
  }

  add(name: string, prepared: Prepared): void {
    if (this.byName.has(name)) throw new SqlError('42P05', `prepared statement "${name}" already exists`);
    if (this.byName.size >= MAX_PREPARED) {
      throw new SqlError('54000', `a connection may have at most ${MAX_PREPARED} prepared statements`);
    }
    this.byName.set(name, prepared);
  }

  close(name: string): void {
    this.byName.delete(name);
  }
}
