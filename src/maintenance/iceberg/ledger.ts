/**
 * The ledger is all that Varve remembers of a table that it publishes. It is plain JSON, stored beside the table's
 * Iceberg files, and the commit log names the newest. Iceberg's `metadata.json` is made from it.
 */
import { crc32 } from 'node:zlib';
import type { ObjectStore } from '../../storage/object-store.ts';
import { asBuffer } from '../../types/vector.ts';
import type { IcebergSchema } from './schema.ts';

export const ICEBERG_PREFIX = 'iceberg/';
/** Iceberg numbers partition fields from 1,000, and these tables have none. */
const LAST_PARTITION_ID = 999;

/** A data or delete file of the current snapshot. */
export interface ListedFile {
  /** Says which rows or deletes it has, so that a later snapshot can tell whether it still serves. */
  readonly identity: string;
  readonly key: string;
  readonly rows: number;
  readonly bytes: number;
  /** These two are of the snapshot that added it. */
  readonly snapshotId: number;
  readonly sequence: number;
}

/** A row of a manifest list. */
export interface ManifestFile extends Readonly<
  Record<`${'added' | 'existing' | 'deleted'}_${'files' | 'rows'}_count`, number>
> {
  readonly manifest_path: string;
  readonly manifest_length: number;
  readonly partition_spec_id: 0;
  readonly content: number;
  readonly sequence_number: number;
  readonly min_sequence_number: number;
  readonly added_snapshot_id: number;
}

export interface ListedManifest {
  readonly key: string;
  readonly row: ManifestFile;
  readonly files: readonly ListedFile[];
}

export interface IcebergSnapshot {
  readonly 'snapshot-id': number;
  readonly 'parent-snapshot-id'?: number;
  readonly 'sequence-number': number;
  readonly 'timestamp-ms': number;
  readonly 'manifest-list': string;
  readonly 'schema-id': number;
  readonly summary: Readonly<Record<string, string>>;
}

/** What a version of the table needed and the next one did not. It stays for readers that began before `at`. */
export interface Superseded {
  readonly at: number;
  readonly keys: readonly string[];
  readonly snapshotId?: number;
}

export interface Ledger {
  readonly uuid: string;
  readonly location: string;
  readonly lastColumnId: number;
  /** In these two lists the current one is last. */
  readonly schemas: readonly IcebergSchema[];
  readonly snapshots: readonly IcebergSnapshot[];
  /** These are of the current snapshot. */
  readonly manifests: readonly ListedManifest[];
  readonly manifestListKey: string;
  readonly metadataKey: string;
  readonly superseded: readonly Superseded[];
}

/** Iceberg names a file by a URI. Its readers take a path as it is written, with no escapes. */
export function uriOf(address: string): string {
  return address.startsWith('/') ? `file://${address}` : address;
}

/** The objects that the newest metadata and its current snapshot need. */
export function currentKeys({ manifests, manifestListKey, metadataKey }: Ledger): string[] {
  return [
    metadataKey,
    manifestListKey,
    ...manifests.flatMap(({ key, files }) => [key, ...files.map((file) => file.key)]),
  ];
}

export function allKeys(ledger: Ledger): string[] {
  return currentKeys(ledger).concat(ledger.superseded.flatMap(({ keys }) => keys));
}

export function encodeLedger(ledger: Ledger): Buffer {
  const json = JSON.stringify(ledger);
  return Buffer.from(`${crc32(json)}\n${json}`);
}

/** Gives undefined if it is missing, as in a restored backup, or damaged. The table is then published afresh. */
export async function readLedger(objects: ObjectStore, key: string): Promise<Ledger | undefined> {
  const bytes = await objects.get(key);
  const [crc, json = ''] = bytes ? asBuffer(bytes).toString().split('\n') : [];
  return json && crc === String(crc32(json)) ? (JSON.parse(json) as Ledger) : undefined;
}

export function encodeMetadata({ uuid, location, lastColumnId, schemas, snapshots }: Ledger, now: number): Buffer {
  const current = snapshots.at(-1)!;
  const metadata = {
    'format-version': 2,
    'table-uuid': uuid,
    location,
    'last-sequence-number': current['sequence-number'],
    'last-updated-ms': Math.max(now, current['timestamp-ms']),
    'last-column-id': lastColumnId,
    schemas,
    'current-schema-id': schemas.at(-1)!['schema-id'],
    'partition-specs': [{ 'spec-id': 0, fields: [] }],
    'default-spec-id': 0,
    'last-partition-id': LAST_PARTITION_ID,
    'sort-orders': [{ 'order-id': 0, fields: [] }],
    'default-sort-order-id': 0,
    properties: {},
    'current-snapshot-id': current['snapshot-id'],
    refs: { main: { 'snapshot-id': current['snapshot-id'], type: 'branch' } },
    snapshots,
    'snapshot-log': snapshots.map((each) => ({
      'snapshot-id': each['snapshot-id'],
      'timestamp-ms': each['timestamp-ms'],
    })),
  };
  return Buffer.from(JSON.stringify(metadata));
}
