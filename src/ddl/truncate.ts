/** TRUNCATE and LOCK. */
import type { LockStmt, Node, TruncateStmt } from '@pgsql/types';
import type { Privilege, Relation, Table } from '../catalog/objects.ts';
import { requireOwner, requirePrivilege } from '../catalog/privileges.ts';
import { unwrap } from '../planner/binder/nodes.ts';
import { SqlError } from '../types/errors.ts';
import type { StatementContext } from '../statements/context.ts';
import { findLocked, kindOf, nameOf, put, refuseSystem, requireKind, requireMember } from './objects.ts';
import { lockRollupTables } from './rollups.ts';
import { lockOwnedSequences, restartSequence } from './sequences.ts';
import { nameOfRange } from './syntax.ts';

const ACCESS_SHARE = 1;
const ROW_EXCLUSIVE = 3;
/** The weakest mode that keeps writers out. */
const SHARE = 5;

/** The table is locked. */
export function emptyTable(context: StatementContext, table: Table): void {
  put(context, { ...table, storage: context.store.allocateOid() });
}

export async function truncate(statement: TruncateStmt, context: StatementContext): Promise<void> {
  for (const node of statement.relations!) {
    const table = await findLocked(context, () => {
      const member = requireMember(context, nameOfRange(unwrap(node, 'RangeVar')));
      refuseSystem(member);
      requireKind(member, 'table');
      requirePrivilege(context.session, member as Table, 'TRUNCATE');
      return member as Table;
    });
    for (const emptied of [table, ...(await lockRollupTables(context, table))]) emptyTable(context, emptied);
    for (const sequence of statement.restart_seqs ? await lockOwnedSequences(context, table.oid) : []) {
      requireOwner(context.session, sequence);
      await restartSequence(context, sequence);
    }
  }
}

function lockable(context: StatementContext, node: Node, mode: number): Relation {
  const member = requireMember(context, nameOfRange(unwrap(node, 'RangeVar')));
  if (kindOf(member) === 'index' || kindOf(member) === 'sequence')
    throw new SqlError('42809', `cannot lock relation "${nameOf(member)}"`);
  const weaker: Privilege[] = mode === ACCESS_SHARE ? ['SELECT'] : mode === ROW_EXCLUSIVE ? ['INSERT'] : [];
  requirePrivilege(context.session, member as Relation, 'UPDATE', 'DELETE', 'TRUNCATE', ...weaker);
  return member as Relation;
}

/** Readers take no locks, so even the strongest mode holds up only writers, DDL and other LOCK statements. */
export async function lockTables({ relations, mode, nowait }: LockStmt, context: StatementContext): Promise<void> {
  if (!context.inTransactionBlock) throw new SqlError('25P01', 'LOCK TABLE can only be used in transaction blocks');
  for (const node of relations!)
    await findLocked(context, () => lockable(context, node, mode!), mode! < SHARE ? 'shared' : 'exclusive', nowait);
}
