/** `varve recover`: takes over a storage whose data folder, or whose cluster's ZooKeeper data, is lost. */
import path from 'node:path';
import { takeOver } from '../../maintenance/take-over.ts';
import { inlinePool } from '../../runtime/pool.ts';
import { nodeFileSystem } from '../../storage/file-system.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { masterKeys } from '../storage.ts';

/** The rows that it writes are not read again here, so it needs next to no cache. */
const MEMORY = 2 ** 24;

export async function recoverStorage(dataDir: string, objectStore: ObjectStore): Promise<void> {
  const options = { dataDir: path.resolve(dataDir), objectStore, masterKeys: masterKeys(), pool: inlinePool };
  const { isWhole } = await takeOver(nodeFileSystem, { ...options, memory: MEMORY });
  if (!isWhole)
    process.stderr.write('Warning: this storage had no archived log, so its last transactions may be there in part.\n');
  process.stdout.write(
    `Recovered ${objectStore.address('')} into ${options.dataDir}. Start \`varve serve\` with the same two flags.\n`,
  );
}
