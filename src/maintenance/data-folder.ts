/** Takes a data folder for this process. Its file `FORMAT` holds the version of its layout, as a decimal number. */
import { checkFormat, DATA_CORRUPTED } from '../storage/checksum.ts';
import type { FileSystem } from '../storage/file-system.ts';
import type { Unlock } from '../storage/folder-lock.ts';
import { FolderStore } from '../storage/object-store.ts';
import { SqlError } from '../types/errors.ts';
import { asBuffer } from '../types/vector.ts';

const FOLDER_FORMAT = 2;
export const FORMAT_FILE = 'FORMAT';
export const LOG_FOLDER = 'log';
export const RESERVE_FILE = 'RESERVE';
export const STORAGE_FOLDER = 'storage';
/** What `FORMAT` holds while a restore is under way. */
export const RESTORING = 'restoring\n';
export const RECOVERING = 'recovering\n';

export function formatFileBytes(): Uint8Array {
  return Buffer.from(`${FOLDER_FORMAT}\n`);
}

/** Gives false when the folder has not been used yet. */
export async function checkFolderFormat(root: FolderStore): Promise<boolean> {
  const found = await root.get(FORMAT_FILE);
  if (!found) return false;
  const text = asBuffer(found).toString();
  if (text === RESTORING)
    throw new SqlError(
      '55000',
      `a restore into "${root.address('')}" has not finished. If it failed, empty the folder.`,
    );
  if (text === RECOVERING)
    throw new SqlError('55000', `a recovery into "${root.address('')}" has not finished. If it failed, run it again.`);
  const version = parseInt(text);
  if (Number.isNaN(version)) throw new SqlError(DATA_CORRUPTED, `file "${root.address(FORMAT_FILE)}" is damaged`);
  checkFormat(root.address(FORMAT_FILE), version, FOLDER_FORMAT);
  return true;
}

/** Keeps earlier releases out of the folder. It is called once the start is sure, and before anything new is stored. */
export async function raiseFolderFormat(files: FileSystem, folder: string): Promise<void> {
  const root = new FolderStore(files, folder);
  if (!asBuffer((await root.get(FORMAT_FILE))!).equals(formatFileBytes()))
    await root.put(FORMAT_FILE, formatFileBytes());
}

export async function takeDataFolder(files: FileSystem, folder: string): Promise<Unlock> {
  await files.makeDirectory(folder);
  const unlock = await files.lock(folder);
  try {
    const root = new FolderStore(files, folder);
    if (!(await checkFolderFormat(root))) await root.put(FORMAT_FILE, formatFileBytes());
    return unlock;
  } catch (error) {
    await unlock();
    throw error;
  }
}
