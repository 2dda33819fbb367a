/** Turns the flags of `varve backup`, `restore`, `recover` and `check` into stores, and their failures into messages. */
import fs from 'node:fs';
import { stopSignal } from '../signals.ts';
import { objectStoreAt, storageOptions } from '../storage.ts';
import { UserError } from '../user-error.ts';
import { Archive } from './archive.ts';
import { backUp, follow } from './backup.ts';
import { checkArchive, checkFolder } from './check.ts';
import { recoverStorage } from './recover.ts';
import { restore, type Wanted } from './restore.ts';

export interface PlaceFlags {
  readonly dataDir: string;
  readonly storage?: string;
  readonly storageTimeout: number;
}

async function archiveAt(place: string, { storageTimeout }: PlaceFlags): Promise<Archive> {
  return new Archive(await objectStoreAt(place, storageTimeout, 'the place of backups'));
}

/** Errors with a code are those of the server, the disk and S3. Any other is a bug, and keeps its stack. */
async function explaining(failure: string, work: () => Promise<void>): Promise<void> {
  await work().catch((error: NodeJS.ErrnoException) => {
    const isExpected = error.code !== undefined || error.message.startsWith('Connection terminated');
    throw isExpected ? new UserError(`${failure}: ${error.message}`) : error;
  });
}

export function runBackup(
  place: string,
  flags: PlaceFlags & { readonly keep?: number; readonly follow?: boolean },
): Promise<void> {
  return explaining('the backup failed', async () => {
    if (!place.includes('://')) fs.mkdirSync(place, { recursive: true, mode: 0o700 });
    const archive = await archiveAt(place, flags);
    if (!flags.follow) return backUp(archive, flags.keep);
    const stop = new AbortController();
    void stopSignal().then(() => stop.abort());
    await follow(archive, flags.keep, stop.signal);
  });
}

export function runRestore(place: string, flags: PlaceFlags & Wanted): Promise<void> {
  return explaining('the restore failed', async () => {
    const storage = flags.storage ? await objectStoreAt(flags.storage, flags.storageTimeout, '--storage') : undefined;
    await restore(await archiveAt(place, flags), flags, flags.dataDir, storage);
  });
}

export function runRecover(flags: PlaceFlags): Promise<void> {
  return explaining('the recovery failed', async () => {
    await recoverStorage(flags.dataDir, await objectStoreAt(flags.storage!, flags.storageTimeout, '--storage'));
  });
}

export function runCheck(place: string | undefined, flags: PlaceFlags): Promise<void> {
  return explaining('cannot check', async () => {
    if (place !== undefined) return checkArchive(await archiveAt(place, flags));
    await checkFolder({ dataDir: flags.dataDir, ...(await storageOptions({ ...flags, diskCache: 0 })) });
  });
}
