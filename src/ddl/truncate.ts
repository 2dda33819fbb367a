/** TRUNCATE and LOCK. */
import type { LockStmt, Node, TruncateStmt } from '@pgsql/types';
import { referencesTo } from '../catalog/foreign-keys.ts';
import type { Privilege, Relation, Table } from '../catalog/objects.ts';
import { requireOwner, requirePrivilege, type Viewpoint } from '../catalog/privileges.ts';
import { isRollup, withDroppedTimes } from '../catalog/rollups.ts';
import { viewOption } from '../catalog/views.ts';
import { unwrap, unwrapAll } from '../planner/binder/nodes.ts';
import { TriggerQueue } from '../procedures/triggers.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError } from '../types/errors.ts';
import { findLocked, kindOf, nameOf, put, refuseSystem, requireKind, requireMember, type Member } from './objects.ts';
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

/** A rollup stands for its history. Its other rows follow its table. */
function lockForTruncate(context: StatementContext, find: () => Member): Promise<Table> {
  return findLocked(context, () => {
    const member = find();
    refuseSystem(member);
    const view = 'index' in member || !isRollup(member) ? undefined : member;
    if (!view) requireKind(member, 'table');
    requirePrivilege(context.session, member as Relation, 'TRUNCATE');
    return view ? context.transaction.catalog.getAs('table', view.rollup.history)! : (member as Table);
  });
}

/** Returns the named tables and, with CASCADE, those that refer to them, all locked. */
async function tablesToTruncate({ relations, behavior }: TruncateStmt, context: StatementContext): Promise<Table[]> {
  const tables = new Map<number, Table>();
  for (const range of unwrapAll(relations, 'RangeVar')) {
    const table = await lockForTruncate(context, () => requireMember(context, nameOfRange(range)));
    tables.set(table.oid, table);
  }
  for (const table of tables.values()) {
    context.deferredChecks.refusePending(table, 'TRUNCATE', context.transaction.catalog);
    for (const { child } of referencesTo(context.transaction.catalog, table)) {
      if (tables.has(child.oid)) continue;
      if (behavior !== 'DROP_CASCADE') {
        throw new SqlError('0A000', 'cannot truncate a table referenced in a foreign key constraint', {
          detail: `Table "${child.name}" references "${table.name}".`,
          hint: `Truncate table "${child.name}" at the same time, or use TRUNCATE ... CASCADE.`,
        });
      }
      await context.lock(child.oid, 'exclusive');
      const current = context.transaction.catalog.getAs('table', child.oid);
      if (!current) continue;
      context.notice({ message: `truncate cascades to table "${child.name}"` });
      tables.set(child.oid, await lockForTruncate(context, () => current));
    }
  }
  return [...tables.values()];
}

export async function truncate(statement: TruncateStmt, context: StatementContext): Promise<void> {
  const tables = await tablesToTruncate(statement, context);
  const queues = tables.filter(({ triggers }) => triggers).map((table) => [table, new TriggerQueue(context)] as const);
  for (const [table, queue] of queues) await queue.of(table, 'truncate').start();
  for (const { oid } of tables) {
    // A trigger may have changed the table.
    const table = context.transaction.catalog.getAs('table', oid);
    if (!table) continue;
    for (const emptied of [table, ...(await lockRollupTables(context, table))]) emptyTable(context, emptied);
    for (const sequence of statement.restart_seqs ? await lockOwnedSequences(context, table.oid) : []) {
      requireOwner(context.session, sequence);
      await restartSequence(context, sequence);
    }
  }
  for (const [, queue] of queues) await queue.fireAfter();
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
