/** What the retention functions ask of the engine. */
import { requireOwner } from '../../catalog/privileges.ts';
import { retentionColumn, retentionPeriod } from '../../catalog/retention.ts';
import { isRetainable } from '../../catalog/rollups.ts';
import type { RetentionServices } from '../../functions/context.ts';
import { partsInSpan } from '../../storage/zones/expiry.ts';
import { SqlError } from '../../types/errors.ts';
import { TableDraft } from '../../ddl/draft.ts';
import { findLocked, put } from '../../ddl/objects.ts';
import type { StatementContext } from '../context.ts';
import { expireRows } from './expire.ts';

async function setPolicy(context: StatementContext, oid: number, retention: string | undefined): Promise<void> {
  if (retention !== undefined) retentionPeriod(retention);
  const relation = await findLocked(context, () => {
    const found = context.transaction.catalog.get(oid);
    if (!isRetainable(found)) throw new SqlError('42P01', `relation with OID ${oid} does not exist`);
    requireOwner(context.session, found);
    return found;
  });
  if (relation.kind === 'view') return put(context, { ...relation, rollup: { ...relation.rollup, retention } });
  const draft = new TableDraft(context, relation);
  const { retention: former, ...options } = relation.options;
  draft.change({ options: retention === undefined ? options : { ...options, retention } });
  await draft.finish();
}

export function retentionServices(context: StatementContext): RetentionServices {
  return {
    setPolicy: (oid, retention) => setPolicy(context, oid, retention),
    tabletsIn: (table, span) =>
      partsInSpan(retentionColumn(table), context.statement.read(table), span).map(({ blocks }) =>
        Number(blocks[0].block.firstRowId >> 32n),
      ),
    expire: (table, span) => expireRows(context, table, span),
  };
}
