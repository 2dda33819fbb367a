/**
 * The files of a data folder that holds exactly one snapshot: its tablets' files as they are, a checkpoint at record 0
 * that names them, and a log whose first record has the rows that were still in memory. All are as encrypted as the
 * storage is, so whoever copies them needs no key.
 *
 * A backup that follows goes on with increments. Each is a further log file, with the records since the last under the
 * backup's own numbers, and the files that those records add.
 */
import { createHmac } from 'node:crypto';
import { EncryptedStore } from '../../storage/encryption/encrypted-store.ts';
import { KEY_FILE } from '../../storage/encryption/key-file.ts';
import { sealRecords } from '../../storage/encryption/sealed-log.ts';
import type { DataKey } from '../../storage/encryption/sealer.ts';
import { missingFile } from '../../storage/checksum.ts';
import { encodeFrame } from '../../storage/log/frame.ts';
import { logFileName } from '../../storage/log/log-files.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { OverlayStore } from '../../storage/overlay-store.ts';
import type { TableChange } from '../../storage/zones/table-version.ts';
import { filesAddedBy, readVerified, type TabletFile } from '../../storage/zones/verify-files.ts';
import { CheckpointWriter } from '../../txn/checkpoint-files.ts';
import { checkpointOf, type Checkpoint } from '../../txn/checkpoint.ts';
import { partsOf, type LogRecord } from '../../txn/commit-log.ts';
import { encodeCommit, type Commit } from '../../txn/commit.ts';
import { SqlError } from '../../types/errors.ts';
import { FORMAT_FILE, formatFileBytes, LOG_FOLDER, STORAGE_FOLDER } from '../data-folder.ts';
import type { Backup, BackupFile } from '../../txn/database.ts';
import type { History, Snapshot } from '../../txn/history.ts';
import type { OpenStorage } from '../open-storage.ts';

const VERSION_DIGITS = 16;
/** A follower that has not fetched so much of the log is given up on, since the server holds that in memory. */
const MAX_BEHIND = { bytes: 256 * 2 ** 20, records: 1_000_000 };

function versionOf(contents: string | Uint8Array, dataKey?: DataKey): string {
  return createHmac('sha256', dataKey ?? '')
    .update(contents)
    .digest('hex')
    .slice(0, VERSION_DIGITS);
}

function madeFile(path: string, contents: Uint8Array): BackupFile {
  return { path, version: versionOf(contents), bytes: contents.length, read: async () => contents };
}

/**
 * A name alone would not do: a restored copy goes on to give the same names to other rows. Nor would the entry, which
 * for a merged run is the same under any data key.
 */
function storedFile(file: TabletFile, { base, objects }: OpenStorage): BackupFile {
  return {
    path: `${STORAGE_FOLDER}/${file.key}`,
    version: versionOf(JSON.stringify(file.entry), objects.dataKey),
    bytes: file.bytes,
    read: () => readVerified(base, file, objects.dataKey),
  };
}

function segmentsAlone(checkpoint: Checkpoint): Checkpoint {
  const manifests = checkpoint.manifests.map((manifest) => ({
    ...manifest,
    tablets: manifest.tablets.filter((item) => 'stored' in item),
  }));
  return { ...checkpoint, number: 0, flushedThrough: 0, placement: undefined, publications: [], manifests };
}

function logZone(history: History): TableChange[] {
  return [...history.tables].flatMap(([filenode, { memory }]) =>
    memory.map(({ tablet, blocks, deleted }): TableChange => ({
      filenode,
      appended: { tablet: tablet.id, chunks: blocks },
      deleted: [[tablet.id, deleted]],
    })),
  );
}

async function storageFiles(checkpoint: Checkpoint, base: ObjectStore, dataKey?: DataKey): Promise<BackupFile[]> {
  const made = new OverlayStore(base);
  await new CheckpointWriter(dataKey ? new EncryptedStore(made, dataKey) : made).save(checkpoint);
  if (dataKey) {
    const wrapped = await base.get(KEY_FILE);
    if (!wrapped) throw missingFile(base, KEY_FILE);
    await made.put(KEY_FILE, wrapped);
  }
  return Array.from(made.objects, ([key, contents]) => madeFile(`${STORAGE_FOLDER}/${key}`, contents));
}

function logFile(first: number, commits: readonly LogRecord[], dataKey?: DataKey): BackupFile {
  const plain = commits.map(partsOf);
  const records = dataKey ? sealRecords(dataKey, first, plain) : plain;
  return madeFile(`${LOG_FOLDER}/${logFileName(first)}`, Buffer.concat(encodeFrame(0, first, records)));
}

/** Gathers the records that follow a snapshot, and keeps the files that they name. */
class Increments {
  files: readonly BackupFile[] = [];
  private commits: LogRecord[] = [];
  private added: TabletFile[] = [];
  private times: number[] = [];
  private bytesBefore: number;
  /** The first keeps `files`, and the last the files of `commits`. */
  private snapshots: Snapshot[];

  constructor(
    private readonly history: History,
    private readonly storage: OpenStorage,
    private nextNumber: number,
  ) {
    this.snapshots = [history.pin()];
    this.bytesBefore = history.appendedBytes;
    history.followers.add(this.note);
  }

  advance(): number[] {
    const { history, storage, commits, added, times } = this;
    if (!history.followers.has(this.note))
      throw new SqlError('55000', 'the backup has fallen too far behind the server to follow it');
    const log = commits.length > 0 ? [logFile(this.nextNumber, commits, storage.objects.dataKey)] : [];
    this.files = [...added.map((file) => storedFile(file, storage)), ...log];
    this.nextNumber += commits.length;
    [this.commits, this.added, this.times, this.bytesBefore] = [[], [], [], history.appendedBytes];
    this.snapshots.push(history.pin());
    for (const spent of this.snapshots.splice(0, this.snapshots.length - 2)) history.unpin(spent);
    return times;
  }

  release(): void {
    this.history.followers.delete(this.note);
    for (const snapshot of this.snapshots.splice(0)) this.history.unpin(snapshot);
    this.commits = [];
  }

  /** A restored copy is a single node, so what only a cluster needs is left out. It publishes its tables afresh. */
  private readonly note = (commit: Commit): void => {
    this.commits.push(encodeCommit({ ...commit, placement: undefined, moves: undefined, publications: undefined }));
    for (const file of commit.tables?.flatMap(filesAddedBy) ?? []) this.added.push(file);
    this.times.push(Date.now());
    if (this.history.appendedBytes - this.bytesBefore <= MAX_BEHIND.bytes && this.commits.length <= MAX_BEHIND.records)
      return;
    this.history.followers.delete(this.note);
    this.commits = [];
  };
}

export async function takeBackup(history: History, storage: OpenStorage, follows: boolean): Promise<Backup> {
  const { dataKey } = storage.objects;
  // All of the state is taken in one tick.
  const [checkpoint, stored, takenAt] = [segmentsAlone(checkpointOf(history)), history.files(), Date.now()];
  // The second record makes a start without the storage fail, as it does for any log that has been in use.
  const commits = [{ tables: logZone(history) }, {}].map(encodeCommit);
  const increments = follows ? new Increments(history, storage, commits.length + 1) : undefined;
  const snapshot = increments ? undefined : history.pin();
  const release = (): void => (increments ? increments.release() : history.unpin(snapshot!));
  try {
    const files = [
      ...stored.map((file) => storedFile(file, storage)),
      ...(await storageFiles(checkpoint, storage.base, dataKey)),
      logFile(1, commits, dataKey),
      madeFile(FORMAT_FILE, formatFileBytes()),
    ];
    return increments ? Object.assign(increments, { files, takenAt }) : { files, takenAt, release };
  } catch (error) {
    release();
    throw error;
  }
}
