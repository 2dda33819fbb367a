/**
 * What one record of the commit log says. Its body is the JSON of a `Commit`, with each appended chunk's rows taken
 * out, in order, as the record's batches.
 */
import type { CatalogChange } from '../catalog/objects.ts';
import type { ProgressChange } from '../catalog/progress.ts';
import type { CheckedRange } from '../storage/checksum.ts';
import { MergedRun, type MergedEntry } from '../storage/index/merged-run.ts';
import { Bitmap, type StoredBitmap } from '../storage/zones/bitmap.ts';
import type { Chunk } from '../storage/zones/sparse-chunks.ts';
import { StoredTablet, type TabletEntry } from '../storage/zones/stored-tablet.ts';
import type { TableChange } from '../storage/zones/table-version.ts';
import { asBuffer } from '../types/vector.ts';
import type { LogRecord } from './commit-log.ts';
import { upgradeChange, withFilenode } from './format-1.ts';

/** Where a sequence resumes after a restart. `last` is decimal text. */
export type SequenceMark = readonly [filenode: number, last: string, called: boolean];

/** Who does what in a cluster. */
export interface Placement {
  /** The number of the record with which the coordinator took office. */
  readonly term: number;
  /** Its address. */
  readonly coordinator: string;
  /** The ids of the nodes among which micro-partitions are divided. */
  readonly owners: readonly string[];
  /** By `filenode/partition`; 1 where absent. */
  readonly epochs: Readonly<Record<string, number>>;
}

/** Where a cluster's other nodes find the `Move` of each tablet that a record removes. */
export interface StoredMoves {
  readonly key: string;
  readonly range: CheckedRange;
  readonly starts: readonly number[];
  /** Of each source. */
  readonly rows: readonly number[];
}

/** The keys of the newest version of a table that is published as Iceberg. See maintenance/iceberg/. */
export interface Publication {
  readonly ledger: string;
  readonly metadata: string;
}

/** Null says that the table is no longer published. */
export type PublicationChange = readonly [table: number, publication: Publication | null];

export interface Commit {
  readonly catalog?: readonly CatalogChange[];
  readonly tables?: readonly TableChange[];
  readonly sequences?: readonly SequenceMark[];
  readonly progress?: readonly ProgressChange[];
  readonly publications?: readonly PublicationChange[];
  /** Above every OID that this record or an earlier one uses. */
  readonly nextOid?: number;
  /** This and the following are only in a cluster's records. */
  readonly placement?: Placement;
  readonly moves?: StoredMoves;
  /** Lets a gateway that lost its answer find out whether it committed. */
  readonly transaction?: string;
  /** A transaction whose claims are taken from it. No later coordinator gives them back. */
  readonly aborted?: string;
}

interface StoredChange extends Pick<TableChange, 'filenode' | 'removed'> {
  readonly added?: readonly TabletEntry[];
  readonly appended?: { readonly tablet: number; readonly columns: readonly Chunk['columns'][] };
  readonly deleted?: readonly (readonly [number, StoredBitmap])[];
  readonly merged?: MergedEntry;
}

interface StoredCommit extends Omit<Commit, 'tables'> {
  readonly tables?: readonly StoredChange[];
}

function storedChange({ filenode, removed, added, appended, deleted, merged }: TableChange): StoredChange {
  return {
    filenode,
    removed,
    added: added?.map(({ entry }) => entry),
    appended: appended && {
      tablet: appended.tablet,
      columns: appended.chunks.map(({ columns }) => columns.map(({ id, type }) => ({ id, type }))),
    },
    deleted: deleted?.map(([tablet, offsets]) => [tablet, offsets.toJSON()]),
    merged: merged?.entry,
  };
}

export function encodeCommit(commit: Commit): LogRecord {
  const stored: StoredCommit = { ...commit, tables: commit.tables?.map(storedChange) };
  return {
    body: Buffer.from(JSON.stringify(stored)),
    batches: (commit.tables ?? []).flatMap(({ appended }) => appended?.chunks.map(({ batch }) => batch) ?? []),
  };
}

/** The tablets and runs that it adds are not open yet: a later record may have removed their files. */
export function decodeCommit({ body, batches }: LogRecord): Commit {
  const stored = JSON.parse(asBuffer(body).toString()) as StoredCommit;
  let nextBatch = 0;
  const tables = stored.tables
    ?.map(withFilenode)
    .map(({ filenode, removed, added, appended, deleted, merged }): TableChange => ({
      filenode,
      removed,
      added: added?.map((entry) => new StoredTablet(filenode, entry)),
      appended: appended && {
        tablet: appended.tablet,
        chunks: appended.columns.map((columns) => ({ columns, batch: batches[nextBatch++] })),
      },
      deleted: deleted?.map(([tablet, offsets]) => [tablet, Bitmap.fromJSON(offsets)]),
      merged: merged && new MergedRun(filenode, merged),
    }));
  return { ...stored, catalog: stored.catalog?.map(upgradeChange), tables };
}
