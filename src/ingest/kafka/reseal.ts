/** Seals the secrets that an earlier release stored in the clear, or that an earlier key sealed. */
import type { Keyring } from '../../catalog/keyring.ts';
import { Interrupt } from '../../runtime/interrupt.ts';
import type { Database } from '../../txn/database.ts';

const LOCK_TIMEOUT_MS = 5000;

/** The checkpoint at the end replaces the one that had them, and lets the log before it go. */
export async function resealSecrets(store: Database, keyring: Keyring): Promise<void> {
  let hasChanged = false;
  for (const { oid, settings } of store.catalog.all('subscription')) {
    if ((await keyring.seal(settings)) === settings) continue;
    const transaction = store.begin();
    try {
      await transaction.lock(oid, 'exclusive', new Interrupt(), LOCK_TIMEOUT_MS);
      const current = transaction.catalog.getAs('subscription', oid);
      if (!current) continue;
      const sealed = await keyring.seal(current.settings);
      transaction.changeCatalog([{ put: { ...current, settings: sealed, revision: current.revision + 1 } }]);
      await transaction.commit();
      hasChanged = true;
    } finally {
      transaction.rollback();
    }
  }
  if (hasChanged) await store.checkpoint();
}
