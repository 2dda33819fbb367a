/** A connection's backup. Its client can read only the files that the backup lists, and writes them itself. */
import { isSuperuser } from '../catalog/privileges.ts';
import type { BackupServices } from '../functions/context.ts';
import type { Backup, BackupFile } from '../txn/database.ts';
import { SqlError } from '../types/errors.ts';
import type { Execution } from './execution.ts';
import type { Session } from './session.ts';

export class RunningBackup {
  byPath: ReadonlyMap<string, BackupFile>;
  opened: Uint8Array | undefined;

  constructor(readonly backup: Backup) {
    this.byPath = this.listed();
  }

  advance(): number[] {
    if (!this.backup.advance) throw new SqlError('55000', "this connection's backup does not follow the server");
    const times = this.backup.advance();
    [this.byPath, this.opened] = [this.listed(), undefined];
    return times;
  }

  release(): void {
    this.backup.release();
  }

  private listed(): Map<string, BackupFile> {
    return new Map(this.backup.files.map((file) => [file.path, file]));
  }
}

async function start({ owner, store, interrupt }: Execution, follows: boolean): Promise<number> {
  // Rows in segments are copied once, and rows in memory by every backup. A full disk must not prevent one, though.
  await interrupt.race(store.checkpoint().catch((error: unknown) => owner.resources.logger.debug(error)));
  const backup = await store.backup(follows);
  owner.backup?.release();
  owner.backup = new RunningBackup(backup);
  return backup.takenAt;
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
    start: (follows) => start(execution, follows),
    advance: () => runningOn(owner).advance(),
    files: () => runningOn(owner).backup.files,
    open: (path) => open(owner, path),
    opened() {
      const { opened } = runningOn(owner);
      if (!opened) throw new SqlError('55000', 'no file of the backup is open');
      return opened;
    },
  };
}
