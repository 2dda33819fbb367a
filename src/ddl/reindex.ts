/** REINDEX. An index's runs are written with the table's rows, so rebuilding one rewrites its table. */
import type { ReindexStmt } from '@pgsql/types';
import { lookupSchema } from '../catalog/lookup.ts';
import type { Index, Table } from '../catalog/objects.ts';
import { requireOwner } from '../catalog/privileges.ts';
import { unwrapAll } from '../planner/binder/nodes.ts';
import { refuseInBlock } from '../statements/blocks.ts';
import type { StatementContext } from '../statements/context.ts';
import { storedIndexes } from '../storage/zones/stored-indexes.ts';
import { SqlError } from '../types/errors.ts';
import { TableDraft } from './draft.ts';
import { currentDatabase, findLocked, kindOf, nameOf, owned, requireKind, requireMember } from './objects.ts';
import { checkTablespace, nameOfRange, optionFlag, optionText } from './syntax.ts';

function checkOptions({ params }: ReindexStmt, context: StatementContext): void {
  for (const option of unwrapAll(params, 'DefElem')) {
    const { defname, location } = option;
    if (defname === 'tablespace') checkTablespace(optionText(option));
    else if (defname !== 'verbose' && defname !== 'concurrently')
      throw new SqlError('42601', `unrecognized REINDEX option "${defname}"`, { location });
    else if (optionFlag(option) && defname === 'concurrently') refuseInBlock('REINDEX CONCURRENTLY', context);
  }
}

async function rebuild(context: StatementContext, table: Table, only?: Index): Promise<void> {
  if (!storedIndexes(table).some(({ oid }) => oid === (only?.oid ?? oid))) return;
  const draft = new TableDraft(context, table);
  draft.mustRewrite = true;
  await draft.finish();
}

async function rebuildNamed({ kind, relation }: ReindexStmt, context: StatementContext): Promise<void> {
  const member = await findLocked(context, () => {
    const found = requireMember(context, nameOfRange(relation!));
    if (kind === 'REINDEX_OBJECT_INDEX') requireKind(found, 'index');
    else if (!['table', 'materialized view', 'system'].includes(kindOf(found)))
      throw new SqlError('42809', `"${nameOf(found)}" is not a table or materialized view`);
    requireOwner(context.session, 'index' in found ? found.table : found);
    return found;
  });
  if ('index' in member) await rebuild(context, member.table, member.index);
  else if (member.kind === 'table') await rebuild(context, member);
}

/** Returns the OIDs of the schemas whose tables are meant. The system's relations have no indexes. */
function schemasNamed({ kind, name }: ReindexStmt, context: StatementContext): number[] {
  refuseInBlock(`REINDEX ${kind!.slice('REINDEX_OBJECT_'.length)}`, context);
  if (kind === 'REINDEX_OBJECT_SCHEMA') return [owned(context, lookupSchema(context.bindContext, name!)).oid];
  const database = currentDatabase(context);
  if ((name ?? database.name) !== database.name)
    throw new SqlError('0A000', 'can only reindex the currently open database');
  requireOwner(context.session, database);
  const schemas = kind === 'REINDEX_OBJECT_SYSTEM' ? [] : context.transaction.catalog.all('schema');
  return schemas.filter(({ parent, temporary }) => parent === database.oid && !temporary).map(({ oid }) => oid);
}

export async function reindex(statement: ReindexStmt, context: StatementContext): Promise<void> {
  checkOptions(statement, context);
  if (statement.relation) return rebuildNamed(statement, context);
  const schemas = schemasNamed(statement, context);
  for (const { oid, parent } of context.transaction.catalog.all('table')) {
    const table =
      schemas.includes(parent) && (await findLocked(context, () => context.transaction.catalog.getAs('table', oid)));
    if (table) await rebuild(context, table);
  }
}
