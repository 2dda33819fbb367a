/** Locks on numbers whose meaning the application chooses. */
import type { AdvisoryLock, SessionServices } from '../context.ts';
import type { FunctionDefinition } from '../definition.ts';
import { defineEffect } from './define.ts';

const MODES = ['exclusive', 'shared'] as const;
const KEYS = [['int8'], ['int4', 'int4']] as const;

/** One function for each mode and each form of key. */
function family(
  name: string,
  returns: 'void' | 'bool',
  doc: string,
  act: (session: SessionServices, lock: AdvisoryLock) => boolean | Promise<'' | boolean>,
): FunctionDefinition[] {
  return MODES.flatMap((mode) =>
    KEYS.map((args) =>
      defineEffect(
        { name: mode === 'shared' ? `${name}_shared` : name, args, returns, doc },
        (session) =>
          (...key: (bigint | number)[]) =>
            act(session, { key, mode }),
      ),
    ),
  );
}

export const advisoryLockFunctions: readonly FunctionDefinition[] = [
  ...(['session', 'transaction'] as const).flatMap((scope) => {
    const name = scope === 'session' ? 'advisory_lock' : 'advisory_xact_lock';
    const until = scope === 'session' ? 'until it is released or the connection ends' : 'until the transaction ends';
    return [
      ...family(`pg_${name}`, 'void', `Waits for the lock on a key, and holds it ${until}.`, async (session, lock) => {
        await session.advisoryLocks.lock(lock, scope);
        return '' as const;
      }),
      ...family(`pg_try_${name}`, 'bool', `Takes the lock on a key if it is free, ${until}.`, (session, lock) =>
        session.advisoryLocks.tryLock(lock, scope),
      ),
    ];
  }),
  ...family('pg_advisory_unlock', 'bool', 'Releases a lock that pg_advisory_lock took.', (session, lock) =>
    session.advisoryLocks.unlock(lock),
  ),
  defineEffect(
    {
      name: 'pg_advisory_unlock_all',
      args: [],
      returns: 'void',
      doc: 'Releases every lock that pg_advisory_lock took.',
    },
    (session) => () => {
      session.advisoryLocks.unlockAll();
      return '';
    },
  ),
];
