/** pg_locks: the locks on relations and the advisory ones. As in PostgreSQL, those on rows are not listed. */
import type { LockState } from '../../txn/transaction.ts';
import { ADVISORY_RESOURCE } from '../advisory-resource.ts';
import type { StatementContext } from '../../statements/context.ts';
import type { Producers, Row } from './shared.ts';

function lockRow({ session }: StatementContext, { resource, mode }: LockState): Row | undefined {
  if (typeof resource === 'number') {
    const name = mode === 'shared' ? 'RowExclusiveLock' : 'AccessExclusiveLock';
    return session.catalog.relationByOid(resource) && { locktype: 'relation', relation: resource, mode: name };
  }
  const [, first, second] = ADVISORY_RESOURCE.exec(resource) ?? [];
  if (first === undefined) return undefined;
  const halves = second === undefined ? [BigInt(first) >> 32n, BigInt(first)] : [BigInt(first), BigInt(second)];
  const [classid, objid] = halves.map((half) => Number(BigInt.asUintN(32, half)));
  const name = mode === 'shared' ? 'ShareLock' : 'ExclusiveLock';
  return { locktype: 'advisory', classid, objid, objsubid: second === undefined ? 1 : 2, mode: name };
}

export const LOCK_ROWS: Producers = {
  pg_locks: (context) =>
    [...context.backends.values()].flatMap(({ pid, database, lockStates }) =>
      lockStates.flatMap((lock) => {
        const row = lockRow(context, lock);
        return row ? { ...row, pid, database, granted: lock.granted, fastpath: false } : [];
      }),
    ),
};
