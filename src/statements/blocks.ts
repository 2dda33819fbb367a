/** Errors for statements that may run only inside a transaction block, or only outside one. */
import { SqlError } from '../types/errors.ts';
import type { StatementContext } from './context.ts';

export function onlyInBlocks(command: string): SqlError {
  return new SqlError('25P01', `${command} can only be used in transaction blocks`);
}

export function refuseInBlock(command: string, { inTransactionBlock }: StatementContext): void {
  if (inTransactionBlock) throw new SqlError('25001', `${command} cannot run inside a transaction block`);
}
