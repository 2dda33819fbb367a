/** CHECKPOINT, VACUUM and ANALYZE. */
import type { VacuumRelation, VacuumStmt } from '@pgsql/types';
import { CHECKPOINT_ROLE, type Relation, type RollupView, type Table } from '../catalog/objects.ts';
import { hasPrivilegesOf } from '../catalog/privileges.ts';
import { isRetainable, isRollup, storageOf } from '../catalog/rollups.ts';
import { requireRelation } from '../ddl/objects.ts';
import { nameOfRange, optionFlag } from '../ddl/syntax.ts';
import { stringsOf, unwrapAll } from '../planner/binder/nodes.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { refuseInBlock } from './blocks.ts';
import type { StatementContext } from './context.ts';
import { gaveWay } from './gave-way.ts';
import { unknownOption } from './options.ts';
import { applyRetention, retentionObstacle } from './retention/apply.ts';
import { refreshRollup } from './rollups/refresh.ts';

/** VACUUM always rewrites in full and keeps statistics current, so it already does whatever these ask. */
const VACUUM_OPTIONS = [
  'full',
  'freeze',
  'analyze',
  'verbose',
  'disable_page_skipping',
  'index_cleanup',
  'process_toast',
  'truncate',
  'parallel',
];

const REFRESH_LOCK_TIMEOUT_MS = 5000;

export async function checkpoint({ session, store, interrupt }: StatementContext): Promise<string> {
  if (!hasPrivilegesOf(session, CHECKPOINT_ROLE))
    throw new SqlError('42501', 'must be superuser or have privileges of pg_checkpoint to do CHECKPOINT');
  await interrupt.race(store.checkpoint());
  return 'CHECKPOINT';
}

function namedRelation({ relation, va_cols: columns = [] }: VacuumRelation, context: StatementContext): Relation {
  const found = requireRelation(context, nameOfRange(relation!));
  for (const name of stringsOf(columns)) {
    if (found.kind === 'table' && !found.columns.some((column) => column.name === name)) {
      throw new SqlError('42703', `column "${name}" of relation "${found.name}" does not exist`);
    }
  }
  return found;
}

/** The tables and rollups that the statement names or, if none, all in the database; less those that the role may not maintain. */
function maintainable({ rels }: VacuumStmt, verb: string, context: StatementContext): (Table | RollupView)[] {
  const { session } = context;
  const { catalog, database } = session;
  const relations = rels
    ? unwrapAll(rels, 'VacuumRelation').map((rel) => namedRelation(rel, context))
    : [...catalog.all('table'), ...catalog.all('view').filter(isRollup)].filter(
        ({ parent }) => catalog.get(parent)?.parent === database,
      );
  return relations.filter((relation): relation is Table | RollupView => {
    const owners = [relation.owner, catalog.getAs('database', database)!.owner];
    const obstacle = !owners.some((owner) => hasPrivilegesOf(session, owner))
      ? `only table or database owner can ${verb} it`
      : !isRetainable(relation) && `cannot ${verb} non-tables or special system tables`;
    if (obstacle)
      context.notice({ severity: 'WARNING', code: '01000', message: `skipping "${relation.name}" --- ${obstacle}` });
    return !obstacle;
  });
}

/** A rollup is refreshed first, so that what it stored of deleted rows leaves its files too. */
async function tablesOf(relation: Table | RollupView, context: StatementContext): Promise<Table[]> {
  if (relation.kind === 'table') return [relation];
  await context.background
    .transact({ interrupt: context.interrupt, lockTimeout: REFRESH_LOCK_TIMEOUT_MS }, (own) =>
      refreshRollup(own, relation),
    )
    .catch((error: unknown) => {
      // Rows that make the rollup's expressions fail are its readers' concern.
      if (!gaveWay(error) && !(error instanceof SqlError && error.code.startsWith('22'))) throw error;
    });
  return storageOf(relation).flatMap((oid) => context.store.catalog.getAs('table', oid) ?? []);
}

/** ANALYZE has nothing to gather: the planner's statistics are written with each segment. */
export async function vacuum(node: VacuumStmt, context: StatementContext): Promise<string> {
  const command = node.is_vacuumcmd ? 'VACUUM' : 'ANALYZE';
  const options = unwrapAll(node.options, 'DefElem');
  for (const option of options) {
    if (option.defname === 'skip_locked') {
      if (optionFlag(option)) throw unsupported(`${command} (SKIP_LOCKED)`, option.location);
    } else if (!(node.is_vacuumcmd ? VACUUM_OPTIONS : ['verbose']).includes(option.defname!))
      throw unknownOption(command, option);
  }
  if (node.is_vacuumcmd) refuseInBlock(command, context);
  const verbose = options.some((option) => option.defname === 'verbose' && optionFlag(option));
  for (const table of maintainable(node, command.toLowerCase(), context)) {
    if (verbose) context.notice({ message: `${node.is_vacuumcmd ? 'vacuuming' : 'analyzing'} "${table.name}"` });
    if (!node.is_vacuumcmd) continue;
    const obstacle = retentionObstacle(table, context.transaction.catalog);
    if (obstacle) context.notice({ ...obstacle.fields, severity: 'WARNING', code: '01000', message: obstacle.message });
    await applyRetention(context.background, table.oid, context.interrupt);
    // A cancel ends only the wait. The work goes on, as it would have in the background.
    for (const stored of await tablesOf(table, context)) await context.interrupt.race(context.store.vacuum(stored));
  }
  return command;
}
