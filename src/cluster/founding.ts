/** Ties a path in ZooKeeper to a storage, and starts the commit log there if this is the cluster's first node. */
import { Catalog } from '../catalog/catalog.ts';
import type { Pool } from '../runtime/pool.ts';
import type { Sealer } from '../storage/encryption/sealer.ts';
import { trimArchive } from '../storage/log/archive.ts';
import { CheckpointWriter, loadCheckpoint } from '../txn/checkpoint-files.ts';
import { checkpointOf, type Checkpoint } from '../txn/checkpoint.ts';
import { History } from '../txn/history.ts';
import type { OpenStorage } from '../maintenance/open-storage.ts';
import type { ClusterClaim } from '../maintenance/storage-claim.ts';
import { salvage } from '../maintenance/salvage.ts';
import { SqlError } from '../types/errors.ts';
import type { Keeper } from './keeper/keeper.ts';
import { LEASES } from './lease.ts';
import { emptyLog } from './log/shared-log.ts';
import { MEMBERS } from './membership.ts';
import { retryUnavailable, Unavailable } from './retry.ts';

const ID = '/id';
const FOUNDER = '/founder';

export interface Founding {
  readonly keeper: Keeper;
  readonly sealer: Sealer;
  readonly pool: Pool;
  readonly memory: number;
  readonly newId: () => string;
  readonly openStorage: (claim: ClusterClaim) => Promise<OpenStorage>;
  /** If this node's folder was a single server's, or has a restored backup, moves the rows in its log to the storage. */
  readonly emptyOwnLog: (storage: OpenStorage) => Promise<void>;
  readonly warn: (message: string) => void;
}

export async function readClusterId(keeper: Keeper): Promise<string | undefined> {
  return (await keeper.read(ID))?.toString();
}

/** The caller closes the session afterwards. */
export async function attach(founding: Founding): Promise<{ readonly id: string; readonly storage: OpenStorage }> {
  const { keeper, sealer, newId } = founding;
  const [proposed, mark] = [newId(), newId()].map((text) => Buffer.from(text));
  const { id, isNew } = await retryUnavailable(async () => {
    await keeper.write([{ create: ID, data: proposed }]);
    await keeper.write([{ create: FOUNDER, data: mark, kind: 'ephemeral' }]);
    const [found, founder, members] = await Promise.all([
      readClusterId(keeper),
      keeper.read(FOUNDER),
      keeper.read(MEMBERS),
    ]);
    if (members || founder?.equals(mark)) return { id: found!, isNew: !members };
    throw new Unavailable('another node is setting the cluster up');
  });
  const storage = await founding.openStorage({ id, isNew });
  if (!isNew) return { id, storage };
  const first = await firstCheckpoint(founding, storage).catch(async (error: unknown) => {
    await storage.claim?.withdraw();
    throw error;
  });
  await new CheckpointWriter(storage.objects).save(first);
  await retryUnavailable(() =>
    keeper.write([...emptyLog(sealer, first.number), { create: LEASES }, { create: MEMBERS }]),
  );
  return { id, storage };
}

async function firstCheckpoint(founding: Founding, storage: OpenStorage): Promise<Checkpoint> {
  const { emptyOwnLog, warn } = founding;
  const found = await loadCheckpoint(storage.objects);
  if (found?.placement) {
    const { checkpoint, isWhole } = await salvage(storage.objects, found, founding);
    warn(
      isWhole
        ? "the storage is another cluster's: going on from the last commit that it archived"
        : "the storage is another cluster's, which archived no log: its last transactions may be there in part",
    );
    return checkpoint;
  }
  await emptyOwnLog(storage);
  const first = (await loadCheckpoint(storage.objects)) ?? checkpointOf(new History(Catalog.of([])));
  const isRestored = first.number === 0 && first.catalog.length > 0;
  if (first.flushedThrough !== first.number || isRestored)
    throw new SqlError(
      '55000',
      "the storage lacks rows that are in a data folder's log. Start the first node with that --data-dir.",
    );
  // A cluster that was lost before its first checkpoint may have archived records under the numbers that come next.
  await trimArchive(storage.objects, Infinity);
  return first;
}
