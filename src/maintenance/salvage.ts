/** Finds the last whole committed state in a storage whose commit log is lost, and makes it stand without any log. */
import { Catalog } from '../catalog/catalog.ts';
import type { Pool } from '../runtime/pool.ts';
import { ColumnCache } from '../storage/column-cache.ts';
import { readArchive } from '../storage/log/archive.ts';
import type { ObjectStore } from '../storage/object-store.ts';
import { TabletFiles } from '../storage/zones/tablet-files.ts';
import { checkpointOf, type Checkpoint } from '../txn/checkpoint.ts';
import { recordOf } from '../txn/commit-log.ts';
import { History } from '../txn/history.ts';
import { limitsFor } from '../txn/limits.ts';
import { swapTablets } from './move-rows.ts';
import { replayOnto } from '../txn/recovery.ts';

/** The lost records are not known, so their numbers, which name files, are skipped. */
const NUMBERS_SKIPPED = 2 ** 32;

export interface Salvaged {
  /** It needs no log. The caller saves it. */
  readonly checkpoint: Checkpoint;
  /** It is false only where no log was archived, as by release 0.1: the rows of the log zone are then lost. */
  readonly isWhole: boolean;
}

/** It writes only files that no checkpoint names yet, so after a crash it can simply be run again. */
export async function salvage(
  objects: ObjectStore,
  found: Checkpoint,
  { pool, memory }: { readonly pool: Pool; readonly memory: number },
): Promise<Salvaged> {
  const history = new History(Catalog.of([]));
  const last = await replayOnto(history, found, async function* (from) {
    for await (const pieces of readArchive(objects, from)) yield recordOf(pieces);
  });
  const isWhole = last >= found.number || found.flushedThrough === found.number;
  const number = history.number + NUMBERS_SKIPPED;
  const files = new TabletFiles(objects, pool, new ColumnCache(limitsFor(memory).cache), async (filenode, count) => ({
    first: history.allocateTablets(filenode, count),
    term: number,
  }));
  for (const [filenode, { memory: unflushed }] of [...history.tables]) {
    for (const state of unflushed) {
      const rewritten = isWhole && (await files.rewrite(history.definition(filenode)!, [state], 'pre-shared'));
      const change = rewritten
        ? swapTablets(history, filenode, [state.tablet], rewritten)
        : { removed: [state.tablet.id] };
      history.apply({ tables: [{ filenode, ...change }] });
    }
  }
  history.number = number;
  return { checkpoint: checkpointOf(history), isWhole };
}
