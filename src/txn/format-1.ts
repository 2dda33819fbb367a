/** Reads what format version 1 stored. It called a filenode `storage`. */
import type { CatalogChange, CatalogObject } from '../catalog/objects.ts';

/** Leaves alone what is in the present format. */
export function withFilenode<Stored extends object>(stored: Stored): Stored {
  if (!('storage' in stored)) return stored;
  const { storage, ...rest } = stored;
  return { ...rest, filenode: storage } as Stored;
}

export function upgradeObject(object: CatalogObject): CatalogObject {
  return object.kind === 'table' || object.kind === 'sequence' ? withFilenode(object) : object;
}

export function upgradeChange(change: CatalogChange): CatalogChange {
  return 'put' in change ? { put: upgradeObject(change.put) } : change;
}
