import type { CatalogChange } from '../catalog/objects.ts';
import type { Database } from '../txn/database.ts';

/** Use this only for changes that no other transaction can be making, since it takes no locks. */
export async function commitChanges(store: Database, changes: readonly CatalogChange[]): Promise<void> {
  if (changes.length === 0) return;
  const transaction = store.begin();
  transaction.changeCatalog(changes);
  await transaction.commit();
}
