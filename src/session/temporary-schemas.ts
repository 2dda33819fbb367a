/** Removes the temporary schemas whose connections are gone. */
import type { Cluster } from '../cluster/cluster.ts';
import { dropTemporarySchemas } from '../system/bootstrap.ts';
import type { Database } from '../txn/database.ts';
import { commitChanges } from './commit-changes.ts';
import { slotOf } from './pids.ts';

/** A node answers for the process ids of its own slot, and the coordinator for the slots that nobody has. */
export async function dropOrphans(
  store: Database,
  cluster: Cluster,
  backends: ReadonlyMap<number, unknown>,
): Promise<void> {
  const { catalog } = store;
  const members = new Set(cluster.nodes().map(({ slot }) => slot));
  const own = dropTemporarySchemas(catalog, (pid) => slotOf(pid) === cluster.self.slot && !backends.has(pid));
  await commitChanges(store, own);
  if (!cluster.isCoordinator || dropTemporarySchemas(catalog, (pid) => !members.has(slotOf(pid))).length === 0) return;
  const taken = new Set(await cluster.takenSlots());
  await commitChanges(
    store,
    dropTemporarySchemas(catalog, (pid) => !taken.has(slotOf(pid))),
  );
}
