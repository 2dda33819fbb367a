/** Verifies a data folder and its storage. It takes no lock and writes nothing, so a server may be running. */
import path from 'node:path';
import { Catalog } from '../../catalog/catalog.ts';
import { DATA_CORRUPTED } from '../../storage/checksum.ts';
import { EncryptedStore } from '../../storage/encryption/encrypted-store.ts';
import { loadDataKey } from '../../storage/encryption/key-file.ts';
import type { DataKey } from '../../storage/encryption/sealer.ts';
import type { FileSystem } from '../../storage/file-system.ts';
import { readArchive } from '../../storage/log/archive.ts';
import { FolderStore, type ObjectStore } from '../../storage/object-store.ts';
import { readVerified, type TabletFile } from '../../storage/zones/verify-files.ts';
import { SqlError } from '../../types/errors.ts';
import { loadCheckpoint } from '../../txn/checkpoint-files.ts';
import { localCommitLog } from '../../txn/commit-log.ts';
import { checkFolderFormat, LOG_FOLDER, STORAGE_FOLDER } from '../data-folder.ts';
import { History } from '../../txn/history.ts';
import type { StorageOptions } from '../open-storage.ts';
import { recover, restoreCheckpoint } from '../../txn/recovery.ts';

export interface CheckReport {
  /** The tablets' files that were found whole. */
  readonly files: number;
  readonly bytes: number;
  /** Each names a file. */
  readonly damage: readonly SqlError[];
}

export type OnProgress = (doneBytes: number, totalBytes: number) => void;

/** Replaying a log also mends its end. Here it must not. */
function withoutWrites(files: FileSystem): FileSystem {
  const nothing = async (): Promise<void> => {};
  return {
    ...{ rename: nothing, remove: nothing, makeDirectory: nothing, syncDirectory: nothing, lock: async () => nothing },
    list: (directory) => files.list(directory),
    async open(name) {
      const file = await files.open(name, 'read');
      return {
        ...{ write: nothing, truncate: nothing, sync: nothing },
        size: () => file.size(),
        read: (position, length) => file.read(position, length),
        close: () => file.close(),
      };
    },
  };
}

class Checker {
  /** The sizes of the files found whole, by key. */
  readonly whole = new Map<string, number>();
  private damage: SqlError[] = [];

  constructor(
    private readonly files: FileSystem,
    private readonly dataDir: string,
    private readonly base: ObjectStore,
    private readonly dataKey: DataKey | undefined,
  ) {}

  /** Passes over the files that an earlier call found whole. */
  async findDamage(onProgress: OnProgress): Promise<SqlError[]> {
    this.damage = [];
    const history = new History(Catalog.of([]));
    await this.noting(() => this.readState(history));
    const named = history.files();
    const total = named.reduce((sum, { bytes }) => sum + bytes, 0);
    let done = 0;
    for (const file of named) {
      if (!this.whole.has(file.key)) await this.noting(() => this.verify(file));
      onProgress((done += file.bytes), total);
    }
    return this.damage;
  }

  private async readState(history: History): Promise<void> {
    const { files, dataDir, base, dataKey } = this;
    const objects = dataKey ? new EncryptedStore(base, dataKey) : base;
    const checkpoint = await loadCheckpoint(objects);
    if (!checkpoint) throw new SqlError(DATA_CORRUPTED, `there is no checkpoint in "${base.address('checkpoints')}"`);
    await this.noting(async () => {
      const records = readArchive(objects, checkpoint.flushedThrough + 1);
      while (!(await records.next()).done);
    });
    // A cluster's log is not in any one folder.
    if (checkpoint.placement) return restoreCheckpoint(history, checkpoint);
    const folder = path.resolve(dataDir, LOG_FOLDER);
    if ((await new FolderStore(files, folder).list('')).length === 0)
      throw new SqlError(DATA_CORRUPTED, `the commit log is missing from "${folder}"`);
    const log = localCommitLog(withoutWrites(files), folder, dataKey);
    await recover(history, checkpoint, log).finally(() => log.close());
  }

  private async verify(file: TabletFile): Promise<void> {
    await readVerified(this.base, file, this.dataKey);
    this.whole.set(file.key, file.bytes);
  }

  private async noting(work: () => Promise<void>): Promise<void> {
    await work().catch((error: SqlError) => {
      if (error.code === 'ENOENT') error = new SqlError(DATA_CORRUPTED, error.message);
      if (error.code !== DATA_CORRUPTED) throw error;
      this.damage.push(error);
    });
  }
}

export async function checkData(
  files: FileSystem,
  options: StorageOptions,
  onProgress: OnProgress,
): Promise<CheckReport> {
  const { dataDir, objectStore, masterKeys } = options;
  if (!(await checkFolderFormat(new FolderStore(files, dataDir))))
    throw new SqlError('58P01', `"${path.resolve(dataDir)}" is not a data folder`);
  const base = objectStore ?? new FolderStore(files, path.join(dataDir, STORAGE_FOLDER));
  const checker = new Checker(files, dataDir, base, (await loadDataKey(base, masterKeys))?.dataKey);
  const suspected = new Set((await checker.findDamage(onProgress)).map(({ message }) => message));
  // A running server removes the files that it has replaced, so only what is still wrong at a second look counts.
  const again = suspected.size > 0 ? await checker.findDamage(onProgress) : [];
  const bytes = [...checker.whole.values()].reduce((sum, size) => sum + size, 0);
  return { files: checker.whole.size, bytes, damage: again.filter(({ message }) => suspected.has(message)) };
}
