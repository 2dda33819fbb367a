/** Locks on numbers whose meaning the application chooses. They last as long as the transaction. */
import type { FunctionDefinition } from '../definition.ts';
import { defineSessionFunction } from './define.ts';

export const advisoryLockFunctions: readonly FunctionDefinition[] = [
  ...(['exclusive', 'shared'] as const).flatMap((mode) =>
    ([['int8'], ['int4', 'int4']] as const).map((args) =>
      defineSessionFunction(
        {
          name: `pg_advisory_xact_lock${mode === 'shared' ? '_shared' : ''}`,
          args,
          returns: 'void',
          volatility: 'volatile',
          doc: `Waits for the ${mode} lock on a key, and holds it until the transaction ends.`,
        },
        (session) =>
          (...key: (bigint | number)[]) => {
            session.defer(() => session.server.advisoryLock(key.join(' '), mode));
            return '';
          },
      ),
    ),
  ),
  defineSessionFunction(
    {
      name: 'pg_advisory_unlock_all',
      args: [],
      returns: 'void',
      volatility: 'volatile',
      doc: 'Has nothing to release, since no advisory lock outlasts its transaction.',
    },
    () => () => '',
  ),
];
