// Iceberg snapshots under failing disks and power loss. TEST_MODEL_SEEDS=1000 runs more seeds.
import { setImmediate } from 'node:timers/promises';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { FolderStore } from '../../src/storage/object-store.ts';
import { FakeDisk } from '../support/fake-disk.ts';
import { icebergRows, serveFileUris } from '../support/iceberg.ts';
import {
  batchFor,
  commitCatalog,
  committedRows,
  inTransaction,
  newTable,
  openStore,
  rowIdsOf,
  scan,
} from './harness.ts';

const SEEDS = Number(process.env.TEST_MODEL_SEEDS ?? 6);
const DISK_ERRORS = ['53100', '58030', '08007', 'EIO', 'ENOSPC'];

beforeEach(() => vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'performance', 'Date'] }));
afterEach(() => vi.useRealTimers());

const idsOf = (rows) => rows.map(([id]) => id).join();

async function fails(work) {
  try {
    await work();
    return false;
  } catch (error) {
    if (!DISK_ERRORS.includes(error.code)) throw error;
    return true;
  }
}

test.each(Array.from({ length: SEEDS }, (_, at) => at + 1))(
  'seed %i keeps every listed snapshot whole',
  async (seed) => {
    const random = seeded(seed);
    let disk = new FakeDisk(random.next);
    const open = () => openStore(disk, { objectStore: seed % 2 ? undefined : new FolderStore(disk, '/storage') });
    let store = await open();
    const table = newTable(store, 't', { options: { iceberg: 'true', iceberg_history: '5 minutes' } });
    await commitCatalog(store, table);
    /** Each state that was committed, or may have been. */
    const states = new Set(['']);
    let serial = 0;

    const change = () =>
      inTransaction(store, async (statement) => {
        const found = await scan(statement, table);
        const gone = found.filter(() => random.next() < 0.2);
        const added = Array.from({ length: random.below(5) }, () => [serial++, BigInt(serial), 'note']);
        await statement.delete(table, rowIdsOf(gone));
        if (added.length > 0) await statement.insert(table, batchFor(table, added));
        states.add(idsOf([...found.filter((row) => !gone.includes(row)).map(({ values }) => values), ...added]));
      });
    const passTime = async () => {
      vi.advanceTimersByTime(random.pick([500, 61_000, 200_000]));
      for (let turns = random.below(200); turns > 0; turns--) await setImmediate();
    };
    const steps = [change, change, change, passTime, passTime, () => store.checkpoint(), () => store.vacuum(table)];

    /** Reads each snapshot from the files as they are now, and returns the newest one's rows. */
    const check = async () => {
      const [files, address] = [
        new Map(disk.files().map(([name, { bytes }]) => [name, bytes])),
        store.published(table)?.address,
      ];
      if (!address) return undefined;
      serveFileUris(async (path) => files.get(path) ?? Promise.reject(new Error(`${path} is missing`)));
      const metadata = JSON.parse(files.get(address).toString());
      const read = [];
      for (const { 'snapshot-id': id } of metadata.snapshots)
        read.push(idsOf(await icebergRows({ ...metadata, 'current-snapshot-id': id })));
      vi.unstubAllGlobals();
      expect(read.filter((state) => !states.has(state))).toEqual([]);
      return read.at(-1);
    };

    for (let life = 0; life < 4; life++) {
      disk.fault = () => (random.next() < 0.01 ? random.pick(['EIO', 'EIO', 'POWER']) : undefined);
      for (let step = 0; step < 12 && !disk.powerLost; step++) await fails(random.pick(steps));
      disk = disk.afterPowerLoss();
      vi.clearAllTimers();
      store = await open();
      await check();
      await store.checkpoint();
      expect(await check()).toBe(idsOf(await committedRows(store, table)));
    }

    await inTransaction(store, (_, transaction) => transaction.changeCatalog([{ drop: table.oid }]));
    const left = () => disk.files().filter(([name]) => /\/(iceberg|segments)\//.test(name));
    for (let round = 0; round < 20 && left().length > 0; round++) await passTime().then(() => store.checkpoint());
    expect(left()).toEqual([]);
    await store.close();
  },
);
