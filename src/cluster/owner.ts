/** An ingest node's work on the micro-partitions that it owns: it writes the segments of their flushes and compactions. */
import type { SegmentMeta } from '../storage/segment/meta.ts';
import { forFlush } from '../storage/zones/partitioning.ts';
import type { TabletEntry } from '../storage/zones/stored-tablet.ts';
import { SEGMENT_PREFIX } from '../storage/zones/stored-tablet.ts';
import type { StoredMoves } from '../txn/commit.ts';
import type { Follower } from './follower.ts';
import { saveMoves } from './move-maps.ts';
import { defineCall, type Rpc } from './net/rpc.ts';
import { RETRY_LIMIT_MS, Unavailable } from './retry.ts';
import type { State } from './state.ts';

export interface RewriteOrder {
  /** The record after which the sources took no more rows. */
  readonly number: number;
  readonly filenode: number;
  readonly sources: readonly number[];
  readonly zone: SegmentMeta['zone'];
  /** Names the map of the moves. Never used twice. */
  readonly name: string;
}

/** It changes nothing until the coordinator makes a record of it. */
export interface RewriteDone {
  readonly entries: readonly TabletEntry[];
  readonly moves: StoredMoves;
}

export const REWRITE = defineCall<RewriteOrder, RewriteDone>('rewrite');

export function serveRewrites(rpc: Rpc, state: State, follower: Follower): void {
  const { history, files, objects } = state;
  rpc.serve(REWRITE, async ({ number, filenode, sources, zone, name }) => {
    await follower.reach(number);
    const [table, present] = [history.definition(filenode), history.version(filenode)];
    if (!table || !sources.every((id) => present.find(id))) throw new Unavailable('the rows have moved or gone');
    const snapshot = history.pin();
    const states = sources.map((id) => present.find(id)!);
    const shaped = zone === 'pre-shared' ? forFlush(table, present, states) : table;
    const { tablets, moves } = await files.rewrite(shaped, states, zone).finally(() => history.unpin(snapshot));
    setTimeout(state.expect(tablets), RETRY_LIMIT_MS).unref();
    const stored = await saveMoves(objects, `${SEGMENT_PREFIX}${name}.moves`, moves);
    return { entries: tablets.map(({ entry }) => entry), moves: stored };
  });
}
