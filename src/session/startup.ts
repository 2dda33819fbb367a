/** Brings the catalog to the state that the first session expects. */
import { BOOTSTRAP_ROLE } from '../catalog/objects.ts';
import { makeVerifier } from '../catalog/password.ts';
import { Interrupt } from '../runtime/interrupt.ts';
import { dropTemporarySchemas, firstStartChanges } from '../system/bootstrap.ts';
import type { Database } from '../txn/database.ts';
import { commitChanges } from './commit-changes.ts';

/** `firstPassword` is asked for only on the first start. Several nodes may be starting at once. */
export async function createFirstRole(store: Database, firstPassword: () => string): Promise<void> {
  if (store.catalog.get(BOOTSTRAP_ROLE)) return;
  const transaction = store.begin();
  await transaction.lock(BOOTSTRAP_ROLE, 'exclusive', new Interrupt(), 0);
  if (!transaction.catalog.get(BOOTSTRAP_ROLE))
    transaction.changeCatalog(firstStartChanges(makeVerifier(firstPassword())));
  await transaction.commit();
}

/** A single node has no sessions when it starts. A cluster drops such schemas later, as orphans. */
export function dropAllTemporarySchemas(store: Database): Promise<void> {
  return commitChanges(
    store,
    dropTemporarySchemas(store.catalog, () => true),
  );
}
