import { missingFile } from '../../storage/checksum.ts';
import { ioError } from '../../storage/io-error.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import type { PublishedTable } from '../../txn/database.ts';
import type { History } from '../../txn/history.ts';
import { uriOf } from './ledger.ts';

/** Any node can say where a table's newest Iceberg metadata is, since the commit log names it. */
export function publishedTable(history: History, objects: ObjectStore, oid: number): PublishedTable | undefined {
  const key = history.publications.get(oid)?.metadata;
  if (key === undefined) return undefined;
  const address = objects.address(key);
  const read = async (): Promise<Uint8Array> => {
    const bytes = await objects
      .get(key)
      .catch((error: unknown) => Promise.reject(ioError(`read file "${address}"`, error)));
    if (!bytes) throw missingFile(objects, key);
    return bytes;
  };
  return { address, uri: uriOf(address), read };
}
