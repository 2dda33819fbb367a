import type { Logger } from 'pino';
import { nestedTooDeeply } from '../planner/parse.ts';
import { RestartStatement } from '../txn/transaction.ts';
import { SqlError } from '../types/errors.ts';

/** Gives what a client is told of anything thrown. An error that is not meant for clients is a bug, and is logged. */
export function asSqlError(error: unknown, logger: Logger): SqlError {
  if (error instanceof SqlError) return error;
  if (error instanceof RestartStatement)
    return new SqlError('40001', 'could not serialize access due to concurrent update');
  if (error instanceof RangeError && error.message.includes('call stack')) return nestedTooDeeply();
  logger.error(error, 'internal error');
  return new SqlError('XX000', `internal error: ${error instanceof Error ? error.message : String(error)}`);
}
