import { SqlError } from '../types/errors.ts';

/** A failure of the disk or the object store, as a client should see it. */
export function ioError(action: string, error: unknown): SqlError {
  if (error instanceof SqlError) return error;
  const { code, message } = error as NodeJS.ErrnoException;
  return code === 'ENOSPC' || code === 'EDQUOT'
    ? new SqlError('53100', `could not ${action}: No space left on device`, { hint: 'Check free disk space.' })
    : new SqlError('58030', `could not ${action}: ${message}`);
}
