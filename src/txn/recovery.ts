/** Rebuilds the committed state from the newest checkpoint and the log. It opens no segment. */
import { DATA_CORRUPTED } from '../storage/checksum.ts';
import { MergedRun } from '../storage/index/merged-run.ts';
import { Bitmap } from '../storage/zones/bitmap.ts';
import { appendRows, MemoryTablet, noRows } from '../storage/zones/memory-rows.ts';
import { storedRows, StoredTablet } from '../storage/zones/stored-tablet.ts';
import { TableVersion, type TabletRows } from '../storage/zones/table-version.ts';
import { SqlError } from '../types/errors.ts';
import type { Checkpoint, ManifestItem } from './checkpoint.ts';
import type { CommitLog } from './commit-log.ts';
import { decodeCommit, type Commit } from './commit.ts';
import type { History } from './history.ts';

function restoredTablet(filenode: number, item: ManifestItem): TabletRows {
  const state =
    'stored' in item
      ? storedRows(new StoredTablet(filenode, item.stored))
      : noRows(new MemoryTablet(item.log.id, item.log.firstCommit));
  return { ...state, deleted: item.deleted instanceof Bitmap ? item.deleted : Bitmap.fromJSON(item.deleted) };
}

export function restoreCheckpoint(history: History, checkpoint: Checkpoint): void {
  const { number, nextOid, catalog, sequences, progress, publications, manifests, placement } = checkpoint;
  history.apply({ catalog: catalog.map((put) => ({ put })), sequences, progress, publications, nextOid, placement });
  history.number = number;
  for (const { filenode, nextTablet, tablets, merged } of manifests) {
    history.nextTablets.set(filenode, nextTablet);
    const states = tablets.map((item) => restoredTablet(filenode, item));
    const runs = merged.map((entry) => new MergedRun(filenode, entry));
    history.setVersion(filenode, TableVersion.of(states, runs));
  }
}

/** The checkpoint has all that the record did, but for the rows that it put in tablets that are still in memory. */
function refill(history: History, { tables = [] }: Commit): void {
  for (const { filenode, appended } of tables) {
    if (!appended) continue;
    const version = history.version(filenode);
    const at = version.memory.findIndex(({ tablet }) => tablet.id === appended.tablet);
    if (at >= 0)
      history.setVersion(
        filenode,
        version.withMemory(version.memory.with(at, appendRows(version.memory[at], appended.chunks))),
      );
  }
}

/** Returns the number of the last record that `replay` gave. */
export async function replayOnto(
  history: History,
  checkpoint: Checkpoint | undefined,
  replay: CommitLog['replay'],
): Promise<number> {
  if (checkpoint) restoreCheckpoint(history, checkpoint);
  let number = checkpoint?.flushedThrough ?? 0;
  for await (const record of replay(number + 1)) {
    if (++number > history.number) history.apply(decodeCommit(record));
    else refill(history, decodeCommit(record));
  }
  return number;
}

export async function recover(
  history: History,
  checkpoint: Checkpoint | undefined,
  log: Pick<CommitLog, 'replay'>,
): Promise<void> {
  const number = await replayOnto(history, checkpoint, (from) => log.replay(from));
  if (number < history.number) {
    throw new SqlError(DATA_CORRUPTED, `record ${number + 1} is missing from the commit log`);
  }
  if (!checkpoint && number > 1) {
    throw new SqlError(DATA_CORRUPTED, 'the storage has no checkpoint, so it is not the one that this log belongs to');
  }
  // The others are of sequences whose creation or restart was rolled back, or on another node may yet commit.
  if (history.placement) return;
  const named = new Set(history.catalog.all('sequence').map(({ filenode }) => filenode));
  for (const filenode of history.sequences.keys()) if (!named.has(filenode)) history.sequences.delete(filenode);
}
