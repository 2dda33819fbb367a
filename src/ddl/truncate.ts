/** TRUNCATE and LOCK. */
import type { LockStmt, Node, TruncateStmt } from '@pgsql/types';
import type { Privilege, Relation, Table } from '../catalog/objects.ts';
import { requireOwner, requirePrivilege, type Viewpoint } from '../catalog/privileges.ts';
import { withDroppedTimes } from '../catalog/rollups.ts';
import { viewOption } from '../catalog/views.ts';
import { unwrap } from '../planner/binder/nodes.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError } from '../types/errors.ts';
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
  put(context, { ...(table.history ? withDroppedTimes(table, []) : table), filenode: context.store.allocateOid() });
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

function requireLockPrivilege(viewpoint: Viewpoint, relation: Relation, mode: number): void {
  if (mode === ACCESS_SHARE) return requirePrivilege(viewpoint, relation, 'SELECT');
  const weaker: Privilege[] = mode === ROW_EXCLUSIVE ? ['INSERT'] : [];
  requirePrivilege(viewpoint, relation, 'UPDATE', 'DELETE', 'TRUNCATE', ...weaker);
}

function lockable(context: StatementContext, node: Node, mode: number): Relation {
  const member = requireMember(context, nameOfRange(unwrap(node, 'RangeVar')));
  if (kindOf(member) === 'index' || kindOf(member) === 'sequence')
    throw new SqlError('42809', `cannot lock relation "${nameOf(member)}"`);
  requireLockPrivilege(context.session, member as Relation, mode);
  return member as Relation;
}

/** Readers take no locks, so even the strongest mode holds up only writers, DDL and other LOCK statements. */
export async function lockTables({ relations, mode, nowait }: LockStmt, context: StatementContext): Promise<void> {
  if (!context.inTransactionBlock) throw new SqlError('25P01', 'LOCK TABLE can only be used in transaction blocks');
  const strength = mode! < SHARE ? 'shared' : 'exclusive';
  const locked = new Set<Relation>();
  for (const node of relations!)
    locked.add(await findLocked(context, () => lockable(context, node, mode!), strength, nowait));
  // What a view reads is locked with it. The set grows as it is walked.
  for (const view of locked) {
    if (view.kind !== 'view') continue;
    for (const { oid } of view.sources) {
      const { catalog, database, currentRole } = context.session;
      const source = catalog.relationByOid(oid);
      if (source?.kind !== 'table' && source?.kind !== 'view') continue;
      const role = viewOption(view, 'security_invoker') ? currentRole : view.owner;
      requireLockPrivilege({ catalog, database, currentRole: role }, source, mode!);
      await context.lock(oid, strength, nowait);
      locked.add(source);
    }
  }
}
