/** Rebuilds a single node's state from its storage and its data folder's log, and takes the archive up where it ends. */
import { DATA_CORRUPTED } from '../storage/checksum.ts';
import { archivedThrough, LogArchive } from '../storage/log/archive.ts';
import { loadCheckpoint } from '../txn/checkpoint-files.ts';
import type { Checkpoint } from '../txn/checkpoint.ts';
import { partsOf, type CommitLog } from '../txn/commit-log.ts';
import type { History } from '../txn/history.ts';
import { recover } from '../txn/recovery.ts';
import { SqlError } from '../types/errors.ts';
import type { OpenStorage } from './open-storage.ts';

export interface Recovered {
  readonly history: History;
  readonly log: CommitLog;
  readonly checkpoint: Pick<Checkpoint, 'number'> | undefined;
  /** A storage inside the data folder has none, since it would be lost together with the log. */
  readonly archive: LogArchive | undefined;
}

export async function recoverFolder(
  history: History,
  log: CommitLog,
  { objects, claim }: OpenStorage,
): Promise<Recovered> {
  const checkpoint = await loadCheckpoint(objects);
  const start = (checkpoint?.flushedThrough ?? 0) + 1;
  const archive = claim && new LogArchive(objects, claim.confirm, start, await archivedThrough(objects, start));
  const replay: CommitLog['replay'] = async function* (from) {
    for await (const record of log.replay(from)) {
      if (archive && from++ > archive.through) archive.add(partsOf(record));
      yield record;
    }
  };
  await recover(history, checkpoint, { replay });
  if (archive && archive.through > history.number) {
    throw new SqlError(
      DATA_CORRUPTED,
      `record ${history.number + 1} is missing from the commit log, but the storage has it. ` +
        'Run `varve recover` with an empty data folder.',
    );
  }
  return { history, log, archive, checkpoint: checkpoint && { number: checkpoint.number } };
}
