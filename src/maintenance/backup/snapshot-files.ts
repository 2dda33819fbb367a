/**
 * The files of a data folder that holds exactly one snapshot: its tablets' files as they are, a checkpoint at record 0
 * that names them, and a log whose first record has the rows that were still in memory. All are as encrypted as the
 * storage is, so whoever copies them needs no key.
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
import { inMemory, type TableChange } from '../../storage/zones/table-version.ts';
import { readVerified, type TabletFile } from '../../storage/zones/verify-files.ts';
import { checkpointOf, saveCheckpoint, type Checkpoint } from '../../txn/checkpoint.ts';
import { partsOf } from '../../txn/commit-log.ts';
import { encodeCommit } from '../../txn/commit.ts';
import { FORMAT_FILE, formatFileBytes, LOG_FOLDER, STORAGE_FOLDER } from '../data-folder.ts';
import type { Backup, BackupFile } from '../../txn/database.ts';
import type { History } from '../../txn/history.ts';
import type { OpenStorage } from '../open-storage.ts';

const VERSION_DIGITS = 16;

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
  return { ...checkpoint, number: 0, flushedThrough: 0, placement: undefined, manifests };
}

function logZone(history: History): TableChange[] {
  return [...history.tables].flatMap(([filenode, { tablets }]) =>
    inMemory(tablets).map(({ tablet, blocks, deleted }): TableChange => ({
      filenode,
      appended: { tablet: tablet.id, chunks: blocks },
      deleted: [[tablet.id, deleted]],
    })),
  );
}

async function storageFiles(checkpoint: Checkpoint, base: ObjectStore, dataKey?: DataKey): Promise<BackupFile[]> {
  const made = new OverlayStore(base);
  await saveCheckpoint(dataKey ? new EncryptedStore(made, dataKey) : made, checkpoint);
  if (dataKey) {
    const wrapped = await base.get(KEY_FILE);
    if (!wrapped) throw missingFile(base, KEY_FILE);
    await made.put(KEY_FILE, wrapped);
  }
  return Array.from(made.objects, ([key, contents]) => madeFile(`${STORAGE_FOLDER}/${key}`, contents));
}

/** The second record makes a start without the storage fail, as it does for any log that has been in use. */
function logFile(tables: readonly TableChange[], dataKey?: DataKey): BackupFile {
  const plain = [{ tables }, {}].map((commit) => partsOf(encodeCommit(commit)));
  const records = dataKey ? sealRecords(dataKey, 1, plain) : plain;
  return madeFile(`${LOG_FOLDER}/${logFileName(1)}`, Buffer.concat(encodeFrame(0, 1, records)));
}

export async function takeBackup(history: History, storage: OpenStorage): Promise<Backup> {
  const { dataKey } = storage.objects;
  // All of the state is taken in one tick.
  const [checkpoint, fresh, stored] = [segmentsAlone(checkpointOf(history)), logZone(history), history.files()];
  const snapshot = history.pin();
  const release = (): void => history.unpin(snapshot);
  try {
    const files = [
      ...stored.map((file) => storedFile(file, storage)),
      ...(await storageFiles(checkpoint, storage.base, dataKey)),
      logFile(fresh, dataKey),
      madeFile(FORMAT_FILE, formatFileBytes()),
    ];
    return { files, release };
  } catch (error) {
    release();
    throw error;
  }
}
