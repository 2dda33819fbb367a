/** Writes the files of one snapshot. It keeps the last one's full manifests where none of their files has gone. */
import { randomInt, randomUUID } from 'node:crypto';
import type { Pool } from '../../runtime/pool.ts';
import { allEnded } from '../../runtime/promises.ts';
import { Semaphore } from '../../runtime/semaphore.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { encodeManifest, encodeManifestList, type ManifestEntry } from './avro-files.ts';
import { uriOf, type IcebergSnapshot, type Ledger, type ListedFile, type ListedManifest } from './ledger.ts';
import type { IcebergSchema } from './schema.ts';
import type { FileServices, WantedFile } from './wanted-files.ts';

const [EXISTING, ADDED, DELETED] = [0, 1, 2];
const FILES_A_MANIFEST = 256;
const PARALLEL_FILES = 4;

interface Entry {
  readonly status: number;
  readonly file: ListedFile;
  readonly wanted?: WantedFile;
}

function rowsIn(files: readonly ListedFile[]): number {
  return files.reduce((sum, { rows }) => sum + rows, 0);
}

function filesIn(entries: readonly Entry[], ...statuses: number[]): ListedFile[] {
  return entries.filter(({ status }) => statuses.includes(status)).map(({ file }) => file);
}

export class SnapshotWriter {
  /** Readers in JavaScript take it for a double. */
  private readonly id = randomInt(1, 2 ** 48);
  private readonly parent: IcebergSnapshot | undefined;
  private readonly sequence: number;
  /** The files of the last snapshot, and those written for this one, by identity. */
  private readonly known: Map<string, ListedFile>;
  private readonly services: FileServices;
  private readonly slots = new Semaphore(PARALLEL_FILES);
  private isAppend = true;

  constructor(
    private readonly objects: ObjectStore,
    pool: Pool,
    private readonly folder: string,
    private readonly schema: IcebergSchema,
    private readonly last: Ledger | undefined,
  ) {
    this.parent = last?.snapshots.at(-1);
    this.sequence = (this.parent?.['sequence-number'] ?? 0) + 1;
    this.known = new Map(last?.manifests.flatMap(({ files }) => files.map((file) => [file.identity, file] as const)));
    this.services = {
      pool,
      put: async (bytes) => ({ key: await this.put('data', 'parquet', bytes), bytes: bytes.length }),
      uriOfData: (identity) => this.uri(this.known.get(identity)!.key),
    };
  }

  async write(
    [data, deletes]: readonly (readonly WantedFile[])[],
    now: number,
  ): Promise<Pick<Ledger, 'manifests' | 'manifestListKey'> & { snapshot: IcebergSnapshot }> {
    const parts = [await this.manifestsOf(0, data), await this.manifestsOf(1, deletes)];
    const manifests = parts.flat();
    const list = encodeManifestList(
      manifests.map(({ row }) => row),
      this.id,
      this.sequence,
    );
    const manifestListKey = await this.put('metadata', 'avro', list);
    const [dataFiles, deleteFiles] = parts.map((part) => part.flatMap(({ files }) => files));
    const snapshot = {
      'snapshot-id': this.id,
      'parent-snapshot-id': this.parent?.['snapshot-id'],
      'sequence-number': this.sequence,
      'timestamp-ms': Math.max(now, (this.parent?.['timestamp-ms'] ?? 0) + 1),
      'manifest-list': this.uri(manifestListKey),
      'schema-id': this.schema['schema-id'],
      summary: {
        operation: this.isAppend ? 'append' : 'overwrite',
        'total-data-files': String(dataFiles.length),
        'total-records': String(rowsIn(dataFiles)),
        'total-files-size': String(dataFiles.concat(deleteFiles).reduce((sum, { bytes }) => sum + bytes, 0)),
        'total-delete-files': String(deleteFiles.length),
        'total-position-deletes': String(rowsIn(deleteFiles)),
        'total-equality-deletes': '0',
      },
    };
    return { snapshot, manifests, manifestListKey };
  }

  private async manifestsOf(content: number, wanted: readonly WantedFile[]): Promise<ListedManifest[]> {
    const unlisted = new Map(wanted.map((file) => [file.identity, file]));
    const manifests: ListedManifest[] = [];
    const entries: Entry[] = [];
    for (const manifest of this.last?.manifests.filter(({ row }) => row.content === content) ?? []) {
      const { files } = manifest;
      const stays = files.length === FILES_A_MANIFEST && files.every(({ identity }) => unlisted.has(identity));
      if (stays) manifests.push(manifest);
      for (const file of files) {
        const own = unlisted.get(file.identity);
        unlisted.delete(file.identity);
        if (!stays) entries.push({ status: own ? EXISTING : DELETED, file, wanted: own });
      }
    }
    const added = await allEnded([...unlisted.values()].map((file) => this.slots.run(() => this.add(file))));
    const ordered = entries.concat(added).sort((a, b) => Number(a.status === DELETED) - Number(b.status === DELETED));
    this.isAppend &&= ordered.at(-1)?.status !== DELETED && (content === 0 || added.length === 0);
    for (let start = 0; start < ordered.length; start += FILES_A_MANIFEST)
      manifests.push(await this.writeManifest(content, ordered.slice(start, start + FILES_A_MANIFEST)));
    return manifests;
  }

  private async add(wanted: WantedFile): Promise<Entry> {
    const { identity, rows } = wanted;
    const file = {
      identity,
      rows,
      ...(await wanted.store(this.services)),
      snapshotId: this.id,
      sequence: this.sequence,
    };
    this.known.set(identity, file);
    return { status: ADDED, file, wanted };
  }

  private async manifestEntry(content: number, { status, file, wanted }: Entry): Promise<ManifestEntry> {
    return {
      status,
      snapshot_id: status === DELETED ? this.id : file.snapshotId,
      sequence_number: file.sequence,
      file_sequence_number: file.sequence,
      data_file: {
        content,
        file_path: this.uri(file.key),
        file_format: 'PARQUET',
        partition: {},
        record_count: file.rows,
        file_size_in_bytes: file.bytes,
        ...(await wanted?.describe(this.services)),
      },
    };
  }

  private async writeManifest(content: number, entries: readonly Entry[]): Promise<ListedManifest> {
    const described = await allEnded(entries.map((entry) => this.slots.run(() => this.manifestEntry(content, entry))));
    const bytes = encodeManifest(described, this.schema);
    const key = await this.put('metadata', 'avro', bytes);
    const [added, existing, deleted] = [ADDED, EXISTING, DELETED].map((status) => filesIn(entries, status));
    const files = filesIn(entries, ADDED, EXISTING);
    const row = {
      manifest_path: this.uri(key),
      manifest_length: bytes.length,
      partition_spec_id: 0 as const,
      content,
      sequence_number: this.sequence,
      min_sequence_number: Math.min(this.sequence, ...files.map(({ sequence }) => sequence)),
      added_snapshot_id: this.id,
      added_files_count: added.length,
      existing_files_count: existing.length,
      deleted_files_count: deleted.length,
      added_rows_count: rowsIn(added),
      existing_rows_count: rowsIn(existing),
      deleted_rows_count: rowsIn(deleted),
    };
    return { key, row, files };
  }

  private async put(subfolder: string, extension: string, bytes: Uint8Array): Promise<string> {
    const key = `${this.folder}/${subfolder}/${randomUUID()}.${extension}`;
    await this.objects.put(key, bytes);
    return key;
  }

  private uri(key: string): string {
    return uriOf(this.objects.address(key));
  }
}
