/** What TimescaleDB's functions ask of the server. */
import type { RollupView, Table } from '../../catalog/objects.ts';
import { requireOwner } from '../../catalog/privileges.ts';
import { isRetainable, storageOf } from '../../catalog/rollups.ts';
import { TableDraft } from '../../ddl/draft.ts';
import { addDimension, makeHypertable, setChunkInterval } from '../../ddl/hypertables.ts';
import { checkTableOptions } from '../../ddl/layout.ts';
import { findLocked } from '../../ddl/objects.ts';
import { configureRollup } from '../../ddl/rollup-options.ts';
import { refreshNow } from '../../ddl/rollups.ts';
import type { HypertableServices } from '../../functions/context.ts';
import { SqlError } from '../../types/errors.ts';
import type { StatementContext } from '../context.ts';
import { dropExpired, dropSpan } from '../retention/apply.ts';
import { timeOf } from '../retention/time.ts';
import { chunksOf } from './chunks.ts';

function lockOwn(context: StatementContext, oid: number): Promise<Table | RollupView> {
  return findLocked(context, () => {
    const found = context.transaction.catalog.get(oid);
    if (!isRetainable(found)) throw new SqlError('42P01', `relation with OID ${oid} does not exist`);
    requireOwner(context.session, found);
    return found;
  });
}

async function alter<Result>(
  context: StatementContext,
  oid: number,
  change: (draft: TableDraft) => Result | Promise<Result>,
): Promise<Result> {
  const draft = new TableDraft(context, (await lockOwn(context, oid)) as Table);
  const result = await change(draft);
  await draft.finish();
  return result;
}

function tablesOf({ transaction }: StatementContext, relation: Table | RollupView): Table[] {
  if (relation.kind === 'table') return [relation];
  return storageOf(relation).map((oid) => transaction.catalog.getAs('table', oid)!);
}

export function hypertableServices(context: StatementContext): HypertableServices {
  return {
    create: (oid, dimensions, withIndexes) =>
      alter(context, oid, (draft) => makeHypertable(draft, dimensions, withIndexes)),
    addDimension: (oid, dimension) => alter(context, oid, (draft) => addDimension(draft, dimension)),
    setChunkInterval: (oid, interval) => alter(context, oid, (draft) => setChunkInterval(draft, interval)),
    async configure(oid, changes) {
      const relation = await lockOwn(context, oid);
      if (relation.kind === 'view') return configureRollup(context, relation, changes(relation));
      const entries = Object.entries({ ...relation.options, ...changes(relation) });
      const options = Object.fromEntries(entries.filter((entry): entry is [string, string] => entry[1] !== undefined));
      return alter(context, oid, (draft) => draft.change({ options: checkTableOptions(options) }));
    },
    axisOf: (relation) => timeOf(relation, context.transaction.catalog).axis,
    chunks: (relation, span) => chunksOf(context, relation, span),
    sizeOf(relation) {
      const segments = tablesOf(context, relation).flatMap((table) => context.store.segments(table));
      const total = (field: 'bytes' | 'indexBytes'): number => segments.reduce((sum, each) => sum + each[field], 0);
      return { bytes: total('bytes'), indexBytes: total('indexBytes') };
    },
    drop: (relation, span) => dropSpan(context, relation, span),
    applyRetention: (relation) => dropExpired(context, relation),
    async compress(relation) {
      for (const table of tablesOf(context, relation)) {
        const hasFreshRows = context.store.segments(table).some(({ zone }) => zone === 'log');
        if (hasFreshRows) await context.interrupt.race(context.store.checkpoint());
      }
    },
    refresh: (view) => refreshNow(context, view),
  };
}
