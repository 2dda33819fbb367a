/** Takes a data folder for this process. Its file `FORMAT` holds the version of its layout, as a decimal number. */
import { checkFormat, DATA_CORRUPTED } from '../storage/checksum.ts';
import type { FileSystem } from '../storage/file-system.ts';
import type { Unlock } from '../storage/folder-lock.ts';
import { FolderStore } from '../storage/object-store.ts';
import { SqlError } from '../types/errors.ts';
import { asBuffer } from '../types/vector.ts';

const FOLDER_FORMAT = 1;
const FORMAT_FILE = 'FORMAT';

async function checkOrMark(files: FileSystem, folder: string): Promise<void> {
  const root = new FolderStore(files, folder);
  const found = await root.get(FORMAT_FILE);
  if (!found) return root.put(FORMAT_FILE, Buffer.from(`${FOLDER_FORMAT}\n`));
  const version = parseInt(asBuffer(found).toString());
  if (Number.isNaN(version)) throw new SqlError(DATA_CORRUPTED, `file "${root.address(FORMAT_FILE)}" is damaged`);
  checkFormat(root.address(FORMAT_FILE), version, FOLDER_FORMAT);
}

export async function takeDataFolder(files: FileSystem, folder: string): Promise<Unlock> {
  await files.makeDirectory(folder);
  const unlock = await files.lock(folder);
  try {
    await checkOrMark(files, folder);
    return unlock;
  } catch (error) {
    await unlock();
    throw error;
  }
}
