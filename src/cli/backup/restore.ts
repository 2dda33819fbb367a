/** `varve restore`: writes a backup's files into an empty data folder, and its storage. */
import fs from 'node:fs';
import { nodeFileSystem } from '../../storage/file-system.ts';
import { FolderStore, type ObjectStore } from '../../storage/object-store.ts';
import { FORMAT_FILE, RESTORING, STORAGE_FOLDER } from '../../maintenance/data-folder.ts';
import { UserError } from '../user-error.ts';
import type { Archive, ArchivedFile } from './archive.ts';
import { filesText, metered, totalBytes } from './meter.ts';

/** No part of it can lead out of the folder. */
const PLAIN_PATH = /^\w[\w.-]*(\/\w[\w.-]*)*$/;

async function chooseBackup(archive: Archive, wanted: string | undefined): Promise<[name: string, key: string]> {
  const backups = [...(await archive.backups())];
  const found = backups.findLast(([name]) => name.startsWith(wanted ?? ''));
  if (found) return found;
  const others =
    backups.length > 0 ? `named ${wanted}. There are:\n${backups.map(([name]) => `  ${name}`).join('\n')}` : '';
  throw new UserError(`${archive.objects.address('')} has no backup ${others}`.trim());
}

function placeOf({ path }: ArchivedFile, folder: ObjectStore, storage?: ObjectStore): [ObjectStore, key: string] {
  if (!PLAIN_PATH.test(path)) throw new UserError(`the backup lists "${path}", which is no file of a data folder`);
  const prefix = `${STORAGE_FOLDER}/`;
  return storage && path.startsWith(prefix) ? [storage, path.slice(prefix.length)] : [folder, path];
}

export async function restore(
  archive: Archive,
  wanted: string | undefined,
  dataDir: string,
  storage?: ObjectStore,
): Promise<void> {
  const [name, listing] = await chooseBackup(archive, wanted);
  const files = await archive.filesOf(listing);
  const folder = new FolderStore(nodeFileSystem, dataDir);
  for (const place of storage ? [folder, storage] : [folder]) {
    if ((await place.list('')).length > 0)
      throw new UserError(`${place.address('')} is not empty. A restore replaces nothing.`);
  }
  fs.mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  // Until the real file takes its place at the end, this keeps a server from starting on a part of the data.
  await folder.put(FORMAT_FILE, Buffer.from(RESTORING));
  await metered('restored', async (meter) => {
    meter.total = totalBytes(files);
    for (const file of files.toSorted((a, b) => Number(a.path === FORMAT_FILE) - Number(b.path === FORMAT_FILE))) {
      const [place, key] = placeOf(file, folder, storage);
      await place.put(key, await archive.read(file.key));
      meter.done += file.bytes;
    }
  });
  process.stdout.write(`Restored backup ${name} into ${folder.address('')}: ${filesText(files)}.\n`);
}
