/** Builds a rollup's indexes on the tables that hold its rows. One on a column that is computed at each read stores nothing. */
import type { Index, Table } from '../catalog/objects.ts';
import { rollupBehind } from '../catalog/rollup-indexes.ts';
import { rollupOf, type Rollup } from '../planner/rollups/definition.ts';
import type { StatementContext } from '../statements/context.ts';
import { storedIndexes } from '../storage/zones/stored-indexes.ts';
import { unsupported } from '../types/errors.ts';
import { put } from './objects.ts';
import { copyRows } from './rewrite.ts';

/** The index's leading keys that are stored as they are, under their ids in the stored rows. */
function storedKeys({ keys, method }: Index, { shown }: Rollup): Index['keys'] {
  const stored = keys.map((key) => {
    const value = shown[key.column - 1];
    return value?.kind === 'column' && method === undefined ? { ...key, column: value.id } : undefined;
  });
  const end = stored.indexOf(undefined);
  return stored.slice(0, end < 0 ? undefined : end) as Index['keys'];
}

async function indexPartials(context: StatementContext, rollup: Rollup, wanted: readonly Index[]): Promise<void> {
  const before = rollup.stored;
  const indexes = wanted.flatMap((index): Index[] => {
    const keys = storedKeys(index, rollup);
    const built = before.indexes.find(
      (other) => other.name === index.name && JSON.stringify(other.keys) === JSON.stringify(keys),
    );
    return keys.length === 0
      ? []
      : [built ?? { oid: context.store.allocateOid(), name: index.name, keys, unique: false }];
  });
  const after = { ...before, indexes };
  if (storedIndexes(after).every((index) => before.indexes.includes(index))) return put(context, after);
  await copyRows(context, before, { ...after, filenode: context.store.allocateOid() }, new Map());
}

/** `standIn` is from `standInFor`, with its indexes changed. The rollup is locked. */
export async function storeRollupIndexes(context: StatementContext, standIn: Table): Promise<void> {
  for (const { unique, predicate, keys } of standIn.indexes) {
    if (unique) throw unsupported('a unique index on a continuous aggregate');
    if (predicate !== undefined || keys.some(({ expression }) => expression !== undefined))
      throw unsupported('a partial or expression index on a continuous aggregate');
  }
  const view = rollupBehind(standIn);
  await context.lock(view.rollup.partials, 'exclusive');
  put(context, view);
  await indexPartials(context, rollupOf(view, context.transaction.catalog), standIn.indexes);
}
