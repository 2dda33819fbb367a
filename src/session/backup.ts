/** A connection's backup. Its client can read only the files that the backup lists, and writes them itself. */
import { isSuperuser } from '../catalog/privileges.ts';
import type { BackupServices } from '../functions/context.ts';
import type { Backup } from '../txn/database.ts';
import { SqlError } from '../types/errors.ts';
import type { Execution } from './execution.ts';
import type { Session } from './session.ts';

export interface RunningBackup extends Backup {
  readonly byPath: ReadonlyMap<string, Backup['files'][number]>;
  opened?: Uint8Array;
}

async function start({ owner, store, interrupt }: Execution): Promise<void> {
  // Rows in segments are copied once, and rows in memory by every backup. A full disk must not prevent one, though.
  await interrupt.race(store.checkpoint().catch((error: unknown) => owner.resources.logger.debug(error)));
  const backup = await store.backup();
  owner.backup?.release();
  owner.backup = { ...backup, byPath: new Map(backup.files.map((file) => [file.path, file])) };
}

function runningOn({ backup }: Session): RunningBackup {
  if (!backup) throw new SqlError('55000', 'no backup is running on this connection');
  return backup;
}

async function open(owner: Session, path: string): Promise<void> {
  const backup = runningOn(owner);
  const file = backup.byPath.get(path);
  backup.opened = undefined;
  if (!file) throw new SqlError('58P01', `the backup has no file "${path}"`);
  backup.opened = await file.read();
}

export function backupServices(execution: Execution): BackupServices {
  const { owner, session } = execution;
  if (!isSuperuser(session)) throw new SqlError('42501', 'must be superuser to take a backup');
  return {
    start: () => start(execution),
    files: () => runningOn(owner).files,
    open: (path) => open(owner, path),
    opened() {
      const { opened } = runningOn(owner);
      if (!opened) throw new SqlError('55000', 'no file of the backup is open');
      return opened;
    },
  };
}
