/** The name under which an advisory lock is held, which `pg_locks` reads back. */
import type { AdvisoryLock } from '../functions/context.ts';

/** Captures the key's one or two numbers. */
export const ADVISORY_RESOURCE = /^advisory \d+ (\S+)(?: (\S+))?$/;

export function advisoryResource(database: number, key: AdvisoryLock['key']): string {
  return `advisory ${database} ${key.join(' ')}`;
}
