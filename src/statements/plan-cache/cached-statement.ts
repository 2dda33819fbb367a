/** A bound statement, with what decides how long it can be kept. */
import type { Node } from '@pgsql/types';
import { bindStatement, type BoundStatement } from '../../planner/binder/index.ts';
import type { SqlType } from '../../types/sql-type.ts';
import type { StatementContext } from '../context.ts';
import type { Dependencies } from './dependencies.ts';
import { PlanHistory } from './generic-plans.ts';

export interface CachedStatement extends BoundStatement {
  readonly dependencies: Dependencies;
  /** This is the value that a literal such as 'now' was given. */
  readonly boundAt: bigint;
  readonly plans: PlanHistory;
}

export function bindCached(
  node: Node,
  context: StatementContext,
  types: readonly (SqlType | undefined)[] | undefined,
): CachedStatement {
  const { result, dependencies } = context.track(() => bindStatement(node, context.bindContext, types));
  return { ...result, dependencies, boundAt: context.functions.now, plans: new PlanHistory() };
}

export function isCurrent({ dependencies, readsClock, boundAt }: CachedStatement, context: StatementContext): boolean {
  return dependencies.holdIn(context.nameScope) && (!readsClock || boundAt === context.functions.now);
}
