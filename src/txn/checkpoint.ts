/**
 * The committed state at one record, kept beside the segments so that the log before it can go. The log zone's rows
 * are not in it: it says from which record they can be read again.
 *
 *   the CRC-32 of the rest as 8 hexadecimal digits, a line feed, then a `Checkpoint` as JSON
 */
import { crc32 } from 'node:zlib';
import type { CatalogObject } from '../catalog/objects.ts';
import type { ProgressChange } from '../catalog/progress.ts';
import { checkFormat, DATA_CORRUPTED } from '../storage/checksum.ts';
import type { MergedEntry } from '../storage/index/merged-run.ts';
import type { ObjectStore } from '../storage/object-store.ts';
import type { StoredBitmap } from '../storage/zones/bitmap.ts';
import type { TabletEntry } from '../storage/zones/stored-tablet.ts';
import { inMemory, type TabletRows } from '../storage/zones/table-version.ts';
import { SqlError } from '../types/errors.ts';
import { asBuffer } from '../types/vector.ts';
import type { Placement, SequenceMark } from './commit.ts';
import { upgradeObject, withFilenode } from './format-1.ts';
import type { History } from './history.ts';

const CHECKPOINT_FORMAT = 2;
const PREFIX = 'checkpoints/';
const KEY = /\/\d{16}$/;
const HEADER_BYTES = 9;

export type ManifestItem = { readonly deleted: StoredBitmap } & (
  { readonly stored: TabletEntry } | { readonly log: { readonly id: number; readonly firstCommit: number } }
);

interface Manifest {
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
  /** Absent in checkpoints that have it inside their subscriptions. */
  readonly progress?: readonly ProgressChange[];
  readonly manifests: readonly Manifest[];
  readonly placement?: Placement;
}

function manifestItem(state: TabletRows): ManifestItem {
  const deleted = state.deleted.toJSON();
  return state.kind === 'stored'
    ? { stored: state.tablet.entry, deleted }
    : { log: { id: state.tablet.id, firstCommit: state.tablet.firstCommit }, deleted };
}

export function checkpointOf(history: History): Checkpoint {
  const unflushed = [...history.tables.values()].flatMap(({ tablets }) => inMemory(tablets));
  return {
    format: CHECKPOINT_FORMAT,
    number: history.number,
    flushedThrough: unflushed.reduce((least, { tablet }) => Math.min(least, tablet.firstCommit - 1), history.number),
    nextOid: history.nextOid,
    catalog: history.catalog.stored(),
    sequences: [...history.sequences.values()],
    progress: [...history.progress],
    placement: history.placement,
    manifests: Array.from(history.tables, ([filenode, { tablets, indexes }]) => ({
      filenode,
      nextTablet: history.nextTablets.get(filenode)!,
      tablets: tablets.map(manifestItem),
      merged: indexes.merged.map(({ entry }) => entry),
    })),
  };
}

function headerOf(json: Uint8Array): string {
  return `${crc32(json).toString(16).padStart(8, '0')}\n`;
}

/** Deletes the older checkpoints once this one is durable. A newer one is a later coordinator's. */
export async function saveCheckpoint(objects: ObjectStore, checkpoint: Checkpoint): Promise<void> {
  const key = PREFIX + String(checkpoint.number).padStart(16, '0');
  const json = Buffer.from(JSON.stringify(checkpoint));
  await objects.put(key, Buffer.concat([Buffer.from(headerOf(json)), json]));
  for (const other of await objects.list(PREFIX)) if (other < key) await objects.delete(other);
}

export async function hasCheckpoint(objects: ObjectStore): Promise<boolean> {
  return (await objects.list(PREFIX)).length > 0;
}

export async function loadCheckpoint(objects: ObjectStore): Promise<Checkpoint | undefined> {
  const key = (await objects.list(PREFIX)).findLast((candidate) => KEY.test(candidate));
  if (key === undefined) return undefined;
  const found = await objects.get(key);
  // A cluster's coordinator has replaced it since the listing.
  if (!found) return loadCheckpoint(objects);
  const bytes = asBuffer(found);
  const json = bytes.subarray(HEADER_BYTES);
  if (json.length === 0 || bytes.toString('latin1', 0, HEADER_BYTES) !== headerOf(json)) {
    throw new SqlError(DATA_CORRUPTED, `file "${objects.address(key)}" is damaged`);
  }
  const checkpoint = JSON.parse(json.toString()) as Checkpoint;
  checkFormat(objects.address(key), checkpoint.format, CHECKPOINT_FORMAT);
  const { catalog, manifests } = checkpoint;
  return { ...checkpoint, catalog: catalog.map(upgradeObject), manifests: manifests.map(withFilenode) };
}
