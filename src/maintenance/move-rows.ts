import type { Table } from '../catalog/objects.ts';
import { RESERVE_SHARES, type Reserve } from '../storage/reserve.ts';
import type { SegmentMeta } from '../storage/segment/meta.ts';
import { forFlush } from '../storage/zones/partitioning.ts';
import { RowSet, translate } from '../storage/zones/row-set.ts';
import type { Rewritten } from '../storage/zones/tablet-files.ts';
import { memoryBytes, type TableChange, type TabletRows } from '../storage/zones/table-version.ts';
import type { Tablet } from '../storage/zones/tablet.ts';
import type { StoredMoves } from '../txn/commit.ts';
import type { Committer } from '../txn/committer.ts';
import type { History } from '../txn/history.ts';

const SMALL_FLUSH_BYTES = 2 ** 20;

export interface Rewrite extends Rewritten {
  readonly stored?: StoredMoves;
}

/** Rewrites tablets as `TabletFiles` does, here or on another node. */
export interface Rewriter {
  rewrite(table: Table, states: readonly TabletRows[], zone: SegmentMeta['zone']): Promise<Rewrite>;
}

export interface Mover {
  readonly history: History;
  readonly committer: Committer;
  readonly rewriter: Rewriter;
  readonly reserve?: Reserve;
}

/** Carries over the deletes that were committed while the new files were being written. */
export function swapTablets(
  history: History,
  filenode: number,
  sources: readonly Tablet[],
  { tablets, moves }: Rewritten,
): TableChange {
  const version = history.version(filenode);
  const deleted = RowSet.of(sources.flatMap((tablet, at) => translate(version.stateOf(tablet)!.deleted, moves[at])));
  return {
    filenode,
    removed: sources.map(({ id }) => id),
    added: tablets,
    deleted: Array.from(deleted.latest, ([{ id }, offsets]) => [id, offsets]),
  };
}

/**
 * Rewrites committed tablets, which take no more rows and which nothing else is moving, and puts the new ones in
 * their place with one record. Files are durable before the record names them. Does nothing to a dropped table.
 */
export async function moveRows(
  { history, committer, rewriter, reserve }: Mover,
  filenode: number,
  sources: readonly Tablet[],
  zone: SegmentMeta['zone'],
): Promise<void> {
  const table = history.definition(filenode);
  if (!table) return;
  const snapshot = history.pin();
  const states = sources.map((tablet) => history.version(filenode).stateOf(tablet)!);
  const shaped = zone === 'pre-shared' ? forFlush(table, history.version(filenode), states) : table;
  const rewrite = (): Promise<Rewrite> => rewriter.rewrite(shaped, states, zone);
  // A few rows in memory keep the whole log after them, so flushing them may free far more than it takes.
  const mayFreeRoom = reserve && zone === 'pre-shared' && memoryBytes(states) < SMALL_FLUSH_BYTES;
  const rewriting = mayFreeRoom ? reserve.spend(RESERVE_SHARES.upkeep, rewrite) : rewrite();
  const rewritten = await rewriting.finally(() => history.unpin(snapshot));
  await committer.propose({
    moves: filenode,
    files: rewritten.tablets,
    prepare: () =>
      history.definition(filenode) && {
        tables: [swapTablets(history, filenode, sources, rewritten)],
        moves: rewritten.stored,
      },
    applied: () => sources.forEach((tablet, at) => (tablet.moved = rewritten.moves[at])),
  });
}
