import { RestartStatement } from '../txn/transaction.ts';
import type { SqlError } from '../types/errors.ts';

/** Whether background work failed only because it met other work, or was stopped. */
export function gaveWay(error: unknown): boolean {
  return error instanceof RestartStatement || ['55P03', '57014', '40001', '40P01'].includes((error as SqlError).code);
}
