import { SqlError } from '../types/errors.ts';

export function isDiskFull(error: unknown): boolean {
  const { code } = error as NodeJS.ErrnoException;
  return code === '53100' || code === 'ENOSPC' || code === 'EDQUOT';
}

/** A failure of the disk or the object store, as a client should see it. */
export function ioError(action: string, error: unknown): SqlError {
  if (error instanceof SqlError) return error;
  return isDiskFull(error)
    ? new SqlError('53100', `could not ${action}: No space left on device`, {
        hint: 'Free some room. TRUNCATE and DROP TABLE still work.',
      })
    : new SqlError('58030', `could not ${action}: ${(error as Error).message}`);
}
