/**
 * The committed state at one record, kept beside the segments so that the log before it can go. The log zone's rows
 * are not in it: it says from which record they can be read again. checkpoint-files.ts stores it.
 */
import type { CatalogObject } from '../catalog/objects.ts';
import type { ProgressChange } from '../catalog/progress.ts';
import type { MergedEntry } from '../storage/index/merged-run.ts';
import type { Bitmap, StoredBitmap } from '../storage/zones/bitmap.ts';
import type { TabletEntry } from '../storage/zones/stored-tablet.ts';
import type { TabletRows } from '../storage/zones/table-version.ts';
import type { Placement, PublicationChange, SequenceMark } from './commit.ts';
import type { History } from './history.ts';

export const CHECKPOINT_FORMAT = 2;
/** A page of a stored checkpoint has 2 to this power objects or tablets, on average. */
export const PAGE_BITS = 9;

/** A `Bitmap` is written as its `StoredBitmap`, and only if its page has changed. */
export type ManifestItem = { readonly deleted: StoredBitmap | Bitmap } & (
  { readonly stored: TabletEntry } | { readonly log: { readonly id: number; readonly firstCommit: number } }
);

export interface Manifest {
  readonly filenode: number;
  readonly nextTablet: number;
  readonly tablets: readonly ManifestItem[];
  readonly merged: readonly MergedEntry[];
}

export interface Checkpoint {
  readonly format: number;
  readonly number: number;
  /** The rows of every record up to this one are in segments. */
  readonly flushedThrough: number;
  readonly nextOid: number;
  readonly catalog: readonly CatalogObject[];
  readonly sequences: readonly SequenceMark[];
  /** It is absent in checkpoints that have it inside their subscriptions. */
  readonly progress?: readonly ProgressChange[];
  readonly publications?: readonly PublicationChange[];
  readonly manifests: readonly Manifest[];
  readonly placement?: Placement;
}

function manifestItem(state: TabletRows): ManifestItem {
  const { deleted } = state;
  return state.kind === 'stored'
    ? { stored: state.tablet.entry, deleted }
    : { log: { id: state.tablet.id, firstCommit: state.tablet.firstCommit }, deleted };
}

export function checkpointOf(history: History): Checkpoint {
  const unflushed = [...history.unflushed].flatMap((filenode) => history.version(filenode).memory);
  return {
    format: CHECKPOINT_FORMAT,
    number: history.number,
    flushedThrough: unflushed.reduce((least, { tablet }) => Math.min(least, tablet.firstCommit - 1), history.number),
    nextOid: history.nextOid,
    catalog: history.catalog.stored(),
    sequences: [...history.sequences.values()],
    progress: [...history.progress],
    publications: [...history.publications],
    placement: history.placement,
    manifests: Array.from(history.tables, ([filenode, { tablets, indexes }]) => ({
      filenode,
      nextTablet: history.nextTablets.get(filenode)!,
      tablets: tablets.map(manifestItem),
      merged: indexes.merged.map(({ entry }) => entry),
    })),
  };
}
