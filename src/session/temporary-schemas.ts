/** Removes the temporary schemas whose connections are gone. */
import type { Cluster } from '../cluster/cluster.ts';
import { dropTemporarySchemas } from '../system/bootstrap.ts';
import { commitChanges } from './commit-changes.ts';
import type { Engine } from './engine.ts';
import { slotOf } from './pids.ts';

/** A node answers for the process ids of its own slot, and the coordinator for the slots that nobody has. */
export async function dropOrphans(engine: Engine, cluster: Cluster): Promise<void> {
  const { catalog } = engine.store;
  const members = new Set(cluster.nodes().map(({ slot }) => slot));
  const own = dropTemporarySchemas(catalog, (pid) => slotOf(pid) === cluster.self.slot && !engine.backends.has(pid));
  await commitChanges(engine.store, own);
  if (!cluster.isCoordinator || dropTemporarySchemas(catalog, (pid) => !members.has(slotOf(pid))).length === 0) return;
  const taken = new Set(await cluster.takenSlots());
  await commitChanges(
    engine.store,
    dropTemporarySchemas(catalog, (pid) => !taken.has(slotOf(pid))),
  );
}
