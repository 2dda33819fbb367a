/** What a role may see of other connections, and do to them. */
import { setTimeout as sleep } from 'node:timers/promises';
import { READ_ALL_STATS_ROLE, SIGNAL_BACKEND_ROLE } from '../catalog/objects.ts';
import { hasPrivilegesOf, isSuperuser } from '../catalog/privileges.ts';
import { SqlError } from '../types/errors.ts';
import type { Backend, StatementContext } from './context.ts';

const POLL_MS = 20;

export function mayInspect({ session }: StatementContext, backend: Pick<Backend, 'role'>): boolean {
  return hasPrivilegesOf(session, backend.role) || hasPrivilegesOf(session, READ_ALL_STATS_ROLE);
}

/** This returns false when there is no such connection. */
export function signalBackend(context: StatementContext, pid: number, action: 'cancel' | 'terminate'): boolean {
  const { session } = context;
  const backend = context.backends.get(pid);
  if (!backend) {
    context.notice({ severity: 'WARNING', code: '01000', message: `PID ${pid} is not a PostgreSQL backend process` });
    return false;
  }
  const [target, done] = action === 'cancel' ? ['query', 'canceled'] : ['process', 'terminated'];
  if (session.catalog.getAs('role', backend.role)?.superuser && !isSuperuser(session))
    throw new SqlError('42501', `must be a superuser to ${action} superuser ${target}`);
  if (!hasPrivilegesOf(session, backend.role) && !hasPrivilegesOf(session, SIGNAL_BACKEND_ROLE))
    throw new SqlError(
      '42501',
      `must be a member of the role whose ${target} is being ${done} or member of pg_signal_backend`,
    );
  backend[action]();
  return true;
}

export async function awaitEnd(context: StatementContext, pid: number, timeout: number): Promise<void> {
  const deadline = performance.now() + timeout;
  do {
    await sleep(POLL_MS);
    context.interrupt.check();
    await context.findBackends();
    if (!context.backends.has(pid)) return;
  } while (performance.now() < deadline);
  const message = `backend with PID ${pid} did not terminate within ${timeout} milliseconds`;
  context.notice({ severity: 'WARNING', code: '01000', message });
}
