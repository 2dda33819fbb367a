/** `varve recover`: makes an empty data folder the owner of a storage whose own folder, or cluster, is lost. */
import type { Pool } from '../runtime/pool.ts';
import { EncryptedStore } from '../storage/encryption/encrypted-store.ts';
import { loadDataKey, type MasterKeys } from '../storage/encryption/key-file.ts';
import type { FileSystem } from '../storage/file-system.ts';
import { logFileName } from '../storage/log/log-files.ts';
import { FolderStore, type ObjectStore } from '../storage/object-store.ts';
import { CheckpointWriter, hasCheckpoint, loadCheckpoint } from '../txn/checkpoint-files.ts';
import { SqlError } from '../types/errors.ts';
import { asBuffer } from '../types/vector.ts';
import { FORMAT_FILE, formatFileBytes, LOG_FOLDER, RECOVERING } from './data-folder.ts';
import { salvage, type Salvaged } from './salvage.ts';
import { seizeStorage } from './storage-claim.ts';

export interface TakeOverOptions {
  readonly dataDir: string;
  readonly objectStore: ObjectStore;
  readonly masterKeys?: MasterKeys;
  readonly pool: Pool;
  readonly memory: number;
}

/** A start that the storage refused leaves these behind, and so may a crash while the first file is written. */
const LEFT_BY_A_REFUSED_START = /^(?:FORMAT|ID|LOCK|cache|cache\.pages)(?:\.partial)?$/;

async function requireUnused(folder: FolderStore): Promise<void> {
  const format = await folder.get(FORMAT_FILE);
  if (format && asBuffer(format).toString() === RECOVERING) return;
  if ((await folder.list('')).some((key) => !LEFT_BY_A_REFUSED_START.test(key)))
    throw new SqlError('55000', `"${folder.address('')}" is not empty. Recover into a new data folder.`);
}

/** If it is cut short it can be run again, with the same folder or another. */
export async function takeOver(files: FileSystem, options: TakeOverOptions): Promise<Salvaged> {
  const { dataDir, objectStore: base, masterKeys } = options;
  if (!(await hasCheckpoint(base))) throw new SqlError('58P01', `"${base.address('')}" is not a storage of Varve`);
  const key = await loadDataKey(base, masterKeys);
  const objects = key ? new EncryptedStore(base, key.dataKey) : base;
  // A damaged checkpoint, or one of a newer release, is found before the former owner is disturbed.
  await loadCheckpoint(objects);
  await files.makeDirectory(dataDir);
  const unlock = await files.lock(dataDir);
  try {
    const folder = new FolderStore(files, dataDir);
    await requireUnused(folder);
    await folder.put(FORMAT_FILE, Buffer.from(RECOVERING));
    // The former owner deletes nothing that the storage needs as it is from here on, so it is read only now.
    await seizeStorage(base, files, dataDir);
    const salvaged = await salvage(objects, (await loadCheckpoint(objects))!, options);
    await new CheckpointWriter(objects).save({ ...salvaged.checkpoint, placement: undefined });
    for (const earlier of await folder.list(`${LOG_FOLDER}/`)) await folder.delete(earlier);
    await folder.put(`${LOG_FOLDER}/${logFileName(salvaged.checkpoint.number + 1)}`, new Uint8Array());
    await folder.put(FORMAT_FILE, formatFileBytes());
    return salvaged;
  } finally {
    await unlock();
  }
}
