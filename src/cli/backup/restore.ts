/** `varve restore`: writes a backup's files into an empty data folder, and its storage. */
import fs from 'node:fs';
import { nodeFileSystem } from '../../storage/file-system.ts';
import { encodeFrame, readHeader, readRecords } from '../../storage/log/frame.ts';
import { FolderStore, type ObjectStore } from '../../storage/object-store.ts';
import { FORMAT_FILE, RESTORING, STORAGE_FOLDER } from '../../maintenance/data-folder.ts';
import { asBuffer } from '../../types/vector.ts';
import { UserError } from '../user-error.ts';
import { timeOfName, type Archive, type ArchivedFile } from './archive.ts';
import { filesText, metered, totalBytes } from './meter.ts';
import { inParallel } from './parallel.ts';

/** No part of it can lead out of the folder. */
const PLAIN_PATH = /^\w[\w.-]*(\/\w[\w.-]*)*$/;

export interface Wanted {
  /** The start of a backup's name. */
  readonly backup?: string;
  /** It is in milliseconds since 1970. */
  readonly at?: number;
}

interface Chosen {
  readonly name: string;
  readonly files: readonly ArchivedFile[];
  /** The time of the last commit that is restored, or else of the snapshot. */
  readonly asOf: number;
  /** Only so many records of this log file are wanted. */
  readonly cut?: { readonly key: string; readonly records: number };
}

async function chooseBackup(archive: Archive, { backup, at }: Wanted): Promise<[name: string, key: string]> {
  const backups = [...(await archive.backups())];
  const found = backups.findLast(([name]) => name.startsWith(backup ?? '') && timeOfName(name) <= (at ?? Infinity));
  if (found) return found;
  const wanted = [backup && `named ${backup}`, at !== undefined && `from before ${new Date(at).toISOString()}`];
  const names = backups.map(([name]) => `  ${name}`).join('\n');
  const others = backups.length > 0 ? `${wanted.filter(Boolean).join(' and ')}. There are:\n${names}` : '';
  throw new UserError(`${archive.objects.address('')} has no backup ${others}`.trim());
}

/** A backup that is asked for by name alone is its snapshot. Otherwise the commits that followed it are added. */
async function choose(archive: Archive, wanted: Wanted): Promise<Chosen> {
  const [name, key] = await chooseBackup(archive, wanted);
  const limit = wanted.at ?? (wanted.backup === undefined ? Infinity : -Infinity);
  const files = [...(await archive.listing(key)).files];
  let [asOf, expected] = [timeOfName(name), 1];
  for (const [number, increment] of limit < asOf ? [] : await archive.increments(name)) {
    if (Number(number) !== expected++)
      throw new UserError(
        `increment ${expected - 1} of backup ${name} is missing. Give --at ${new Date(asOf).toISOString()} or earlier.`,
      );
    const { files: more, times = [] } = await archive.listing(increment);
    const later = times.findIndex((time) => time > limit);
    if (later === 0) break;
    for (const file of more) files.push(file);
    asOf = times.at(later < 0 ? -1 : later - 1)!;
    if (later > 0) return { name, files, asOf, cut: { key: more.at(-1)!.key, records: later } };
  }
  return { name, files, asOf };
}

/** An increment's log file is one frame. Its records are sealed one by one, so this needs no key. */
function firstRecords(file: Uint8Array, count: number): Uint8Array {
  const header = readHeader(asBuffer(file), 0)!;
  const records = readRecords(asBuffer(file), 0, header)!.slice(0, count);
  return Buffer.concat(
    encodeFrame(
      0,
      header.first,
      records.map((parts) => parts.map((part) => [part])),
    ),
  );
}

function placeOf({ path }: ArchivedFile, folder: ObjectStore, storage?: ObjectStore): [ObjectStore, key: string] {
  if (!PLAIN_PATH.test(path)) throw new UserError(`the backup lists "${path}", which is no file of a data folder`);
  const prefix = `${STORAGE_FOLDER}/`;
  return storage && path.startsWith(prefix) ? [storage, path.slice(prefix.length)] : [folder, path];
}

export async function restore(archive: Archive, wanted: Wanted, dataDir: string, storage?: ObjectStore): Promise<void> {
  const { name, files, asOf, cut } = await choose(archive, wanted);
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
    const copy = async (file: ArchivedFile): Promise<void> => {
      const [place, key] = placeOf(file, folder, storage);
      const contents = await archive.read(file.key);
      await place.put(key, file.key === cut?.key ? firstRecords(contents, cut.records) : contents);
      meter.done += file.bytes;
    };
    await inParallel(
      files.filter(({ path }) => path !== FORMAT_FILE),
      copy,
    );
    await inParallel(
      files.filter(({ path }) => path === FORMAT_FILE),
      copy,
    );
  });
  process.stdout.write(`Restored backup ${name} into ${folder.address('')}: ${filesText(files)}.\n`);
  process.stdout.write(`It has the commits up to ${new Date(asOf).toISOString()}.\n`);
}
