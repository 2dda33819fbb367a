import fs from 'node:fs';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { nodeFileSystem } from '../../src/storage/file-system.ts';
import { FolderStore } from '../../src/storage/object-store.ts';
import { checkData } from '../../src/maintenance/backup/check.ts';
import { CheckpointWriter, loadCheckpoint } from '../../src/txn/checkpoint-files.ts';
import { TabletFiles } from '../../src/storage/zones/tablet-files.ts';
import { FakeDisk } from '../support/fake-disk.ts';
import { scratchFolder } from '../support/varve.ts';
import {
  batchFor,
  beginStatement,
  commitCatalog,
  committedRows,
  DATA_DIR,
  inStatement,
  inTransaction,
  newTable,
  openStore,
  rowIdsOf,
  scan,
} from './harness.ts';

const rowsFrom = (first, count) => Array.from({ length: count }, (_, at) => [first + at, 0n, 'note']);
const contents = (disk) => disk.files().map(([name, { bytes }]) => [name, bytes]);
const dataFiles = (disk) => disk.files().filter(([name]) => name.endsWith('.parquet'));

async function setUp({ keyed = false, memory = undefined, masterKeys = undefined } = {}) {
  const disk = new FakeDisk(seeded(1).next);
  const store = await openStore(disk, { memory, masterKeys });
  const table = newTable(store, 't', { keyed });
  await commitCatalog(store, table);
  const insert = (rows) => inTransaction(store, (statement) => statement.insert(table, batchFor(table, rows)));
  return { disk, store, table, insert };
}

afterEach(() => vi.useRealTimers());

describe('opening', () => {
  test('a folder is open in one store at a time', async () => {
    const dataDir = scratchFolder();
    const first = await openStore(nodeFileSystem, { dataDir });
    await expect(openStore(nodeFileSystem, { dataDir })).rejects.toThrow('in use by another server');
    await first.close();
    await (await openStore(nodeFileSystem, { dataDir })).close();
    fs.rmSync(dataDir, { recursive: true });
  });

  test('a newer format is refused and nothing changes', async () => {
    const { disk, store } = await setUp();
    await store.close();
    new Map(disk.files()).get('/data/FORMAT').bytes = Buffer.from('99\n');
    const before = contents(disk);
    await expect(openStore(disk)).rejects.toThrow('format version 99');
    expect(contents(disk)).toEqual(before);
  });

  test.each([
    ['checkpoint', (checkpoint) => checkpoint],
    ['segment', ({ manifests }) => manifests[0].tablets[0].stored.segment],
    ['run', ({ manifests }) => Object.values(manifests[0].tablets[0].stored.runs)[0]],
  ])('a newer %s is refused and nothing changes', async (_, partOf) => {
    const { disk, store, insert } = await setUp({ keyed: true });
    await insert(rowsFrom(0, 10));
    await store.close();
    const objects = new FolderStore(disk, '/data/storage');
    const checkpoint = await loadCheckpoint(objects);
    partOf(checkpoint).format = 99;
    await new CheckpointWriter(objects).save(checkpoint);
    await objects.put('segments/of-a-later-kind', Buffer.from('kept'));
    const before = contents(disk);
    await expect(openStore(disk)).rejects.toThrow('format version 99');
    expect(contents(disk)).toEqual(before);
  });

  test.each(['/data/log', '/data/storage/checkpoints'])(
    'without %s it refuses, and deletes no segment',
    async (lost) => {
      const { disk, store, insert } = await setUp();
      await insert(rowsFrom(0, 10));
      await store.close();
      await disk.remove(lost);
      await expect(openStore(disk)).rejects.toMatchObject({ code: 'XX001' });
      expect(dataFiles(disk)).toHaveLength(2);
    },
  );

  test('an OID that was committed is never given out again', async () => {
    const { disk, table } = await setUp();
    expect((await openStore(disk.afterPowerLoss())).allocateOid()).toBeGreaterThan(table.oid);
  });
});

describe('sequences', () => {
  async function withSequence(shape = {}) {
    const { disk, store, insert } = await setUp();
    const oid = store.allocateOid();
    const bounds = { start: '1', increment: '1', min: '1', max: '1000', cycle: false, ...shape };
    const sequence = { kind: 'sequence', oid, filenode: oid, name: 's', parent: 0, ...bounds };
    await commitCatalog(store, sequence);
    const draw = (count) => Array.from({ length: count }, () => store.sequenceSource().next(sequence));
    return { disk, store, insert, sequence, draw };
  }

  test('go on exactly after a clean restart', async () => {
    const { disk, store, sequence, draw } = await withSequence();
    draw(3);
    await store.close();
    expect((await openStore(disk)).sequenceSource().next(sequence)).toBe(4n);
  });

  test('repeat no committed value after a crash, even if their reservation failed at first', async () => {
    const { disk, insert, sequence, draw } = await withSequence();
    const last = draw(100).at(-1);
    disk.fault = (operation) => (operation === 'write' ? 'ENOSPC' : undefined);
    await expect(insert(rowsFrom(0, 1))).rejects.toMatchObject({ code: '53100' });
    disk.fault = () => undefined;
    await insert(rowsFrom(0, 1));
    expect((await openStore(disk.afterPowerLoss())).sequenceSource().next(sequence)).toBeGreaterThan(last);
  });

  test('keep a value set by a transaction that writes no row', async () => {
    const { disk, store, sequence } = await withSequence();
    await inTransaction(store, () => store.sequenceSource().set(sequence, 500n, false));
    expect((await openStore(disk.afterPowerLoss())).sequenceSource().next(sequence)).toBe(500n);
  });

  test('stop or cycle at their bounds', async () => {
    const falling = { start: '5', increment: '-2', max: '5' };
    expect((await withSequence({ ...falling, cycle: true })).draw(5)).toEqual([5n, 3n, 1n, 5n, 3n]);
    const { draw } = await withSequence(falling);
    expect(() => draw(4)).toThrow('nextval: reached minimum value of sequence "s" (1)');
  });
});

describe('the zones', () => {
  test('reading touches no disk, and an unchanged table gives the same snapshot', async () => {
    const { disk, store, table, insert } = await setUp();
    await insert(rowsFrom(0, 10));
    const { changes } = disk;
    const read = () => inTransaction(store, (statement) => statement.read(table));
    expect(await read()).toBe(await read());
    expect(disk.changes).toBe(changes);
  });

  test('many single-row commits make few blocks', async () => {
    const { store, table, insert } = await setUp();
    await Promise.all(rowsFrom(0, 3000).map((row) => insert([row])));
    const { parts } = await inTransaction(store, (statement) => statement.read(table));
    expect(parts.flatMap((part) => part.blocks).length).toBeLessThan(15);
    expect(await committedRows(store, table)).toEqual(rowsFrom(0, 3000));
  });

  test.each([
    ['many rows within seconds', 20_000, 4000],
    ['a few after minutes', 10, 12 * 60_000],
  ])('rows reach the shared zone by themselves: %s', async (_, rows, wait) => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'performance'] });
    const { store, table, insert } = await setUp();
    await insert(rowsFrom(0, rows));
    const zones = () => [...new Set(store.segments(table).map(({ zone }) => zone))];
    const rewrites = vi.spyOn(TabletFiles.prototype, 'rewrite');
    vi.advanceTimersByTime(wait / 2 - 1000);
    await inTransaction(store, (statement, transaction) => transaction.changeCatalog([{ put: table }]));
    expect(rewrites).not.toHaveBeenCalled();
    rewrites.mockRestore();
    vi.advanceTimersByTime(wait / 2 + 1000);
    await expect.poll(zones, { timeout: 60_000 }).toEqual(['pre-shared']);
    vi.advanceTimersByTime(12_000);
    await expect.poll(zones, { timeout: 60_000 }).toEqual(['shared']);
  });

  test('a damaged segment holds up no other merge, and merges once it is mended', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'performance'] });
    const { disk, store: first, table, insert } = await setUp();
    for (let count = 0; count < 4; count++) await insert(rowsFrom(1, 1)).then(() => first.checkpoint());
    await first.close();
    const [[name, { bytes }]] = dataFiles(disk);
    const flip = () => bytes.forEach((_, at) => (bytes[at] ^= 1));
    flip();
    const warnings = new Set();
    const store = await openStore(disk, { onWarning: ({ message }) => warnings.add(message) });
    const zonesAfter = (ms) => () => {
      vi.advanceTimersByTime(ms);
      return store
        .segments(table)
        .map(({ zone, rows }) => `${zone} ${rows}`)
        .sort();
    };
    await expect.poll(zonesAfter(1000), { timeout: 60_000 }).toEqual(['pre-shared 1', 'shared 3']);
    expect([...warnings]).toEqual([`file "${name}" is damaged`]);
    flip();
    await expect.poll(zonesAfter(10_000), { timeout: 60_000 }).toEqual(['shared 4']);
  });

  test('a large transaction goes to files and not through the log', async () => {
    const { disk, store, table } = await setUp({ keyed: true, memory: 2 ** 20 });
    await inTransaction(store, async (statement) => {
      for (let first = 0; first < 40_000; first += 500)
        await statement.insert(table, batchFor(table, rowsFrom(first, 500)));
      const duplicate = statement.insert(table, batchFor(table, rowsFrom(7, 1)));
      await expect(duplicate).rejects.toMatchObject({
        code: '23505',
        fields: { detail: 'Key (id)=(7) already exists.' },
      });
    });
    expect(store.segments(table).find(({ zone }) => zone === 'log')?.rows ?? 0).toBeLessThan(2000);
    expect(await committedRows(await openStore(disk.afterPowerLoss()), table)).toEqual(rowsFrom(0, 40_000));
  });

  test('writers are refused while flushes fail, and resume by themselves', async () => {
    const { disk, store, table, insert } = await setUp({ memory: 2 ** 20 });
    disk.fault = (operation, name) => (operation === 'write' && name.includes('segments') ? 'ENOSPC' : undefined);
    let count = 0;
    const fill = async () => {
      for (; count < 100_000; count += 500) await insert(rowsFrom(count, 500));
    };
    await expect(fill()).rejects.toMatchObject({ code: '53100' });
    disk.fault = () => undefined;
    await insert(rowsFrom(count, 500));
    expect(await committedRows(store, table)).toEqual(rowsFrom(0, count + 500));
  });

  test('writers wait for an archive that falls behind, although flushes keep up', async () => {
    const disk = new FakeDisk(seeded(1).next);
    const store = await openStore(disk, { memory: 2 ** 20, objectStore: new FolderStore(disk, '/storage') });
    const table = newTable(store, 't');
    await commitCatalog(store, table);
    await store.checkpoint();
    const insert = (first) =>
      inTransaction(store, (statement) => statement.insert(table, batchFor(table, rowsFrom(first, 500))));
    disk.fault = (_, name) => (name.includes('archive/') ? 'EIO' : undefined);
    let count = 0;
    const fill = async () => {
      for (; count < 20_000; count += 500) await insert(count);
    };
    await expect(fill()).rejects.toMatchObject({ code: '58030' });
    disk.fault = () => undefined;
    await insert(count);
    expect(await committedRows(store, table)).toEqual(rowsFrom(0, count + 500));
  });

  test('a disk with no room at all fails writes, serves reads and backups, and then recovers', async () => {
    const { disk, store, table, insert } = await setUp({ keyed: true });
    await insert(rowsFrom(0, 10));
    disk.fault = (operation) => (['write', 'create'].includes(operation) ? 'ENOSPC' : undefined);
    for (const work of [() => insert(rowsFrom(10, 5)), () => store.checkpoint(), () => store.vacuum(table)])
      await expect(work()).rejects.toMatchObject({ code: '53100' });
    expect(await committedRows(store, table)).toEqual(rowsFrom(0, 10));
    (await store.backup()).release();
    disk.fault = () => undefined;
    await insert(rowsFrom(10, 5));
    await store.vacuum(table);
    expect(await committedRows(await openStore(disk.afterPowerLoss()), table)).toEqual(rowsFrom(0, 15));
  });

  test('a file that cannot be deleted holds up no other', async () => {
    const { disk, store, table, insert } = await setUp();
    await insert(rowsFrom(0, 10));
    await store.checkpoint();
    const [[stuck]] = dataFiles(disk);
    const remove = disk.remove.bind(disk);
    disk.remove = (name) => (name === stuck ? Promise.reject(new Error('held')) : remove(name));
    await inTransaction(store, (_, transaction) => transaction.changeCatalog([{ drop: table.oid }]));
    await expect(store.checkpoint()).rejects.toThrow('held');
    expect(disk.files('/data/storage/segments').map(([name]) => name)).toEqual([stuck]);
  });

  test("a dropped table's files stay for as long as a reader needs them", async () => {
    const { disk, store, table, insert } = await setUp();
    await insert(rowsFrom(0, 10));
    await store.checkpoint();
    const reader = beginStatement(store.begin());
    await inTransaction(store, (_, transaction) => transaction.changeCatalog([{ drop: table.oid }]));
    await store.checkpoint();
    expect(await scan(reader, table)).toHaveLength(10);
    reader.release();
    await store.checkpoint();
    expect(dataFiles(disk)).toEqual([]);
  });

  test('a key that was deleted, spilled and brought back by a rollback was never free', async () => {
    const { store, table, insert } = await setUp({ keyed: true, memory: 2 ** 16 });
    const first = store.begin();
    await inStatement(first, (statement) => statement.insert(table, batchFor(table, rowsFrom(0, 1))));
    const savepoint = first.savepoint();
    await inStatement(first, async (statement) => {
      await statement.delete(table, rowIdsOf(await scan(statement, table)));
      for (let id = 1; id < 2000; id += 200) await statement.insert(table, batchFor(table, rowsFrom(id, 200)));
    });
    const second = expect(insert(rowsFrom(0, 1))).rejects.toMatchObject({ code: '23505' });
    await store.checkpoint();
    first.rollbackTo(savepoint);
    await first.commit();
    await second;
    expect(await committedRows(store, table)).toEqual(rowsFrom(0, 1));
  });
});

describe('merged runs in backups', () => {
  const masterKeys = { current: 'a key of sixteen or more' };
  const isMergedRun = ({ path }) => /\.\d+-\d+\.run$/.test(path);

  async function backUp(options = {}) {
    const { store, table, insert } = await setUp({ keyed: true, ...options });
    await insert(rowsFrom(0, 100));
    await store.vacuum(table);
    return { table, files: (await store.backup()).files };
  }

  test('one under another key does not pass for the same file', async () => {
    const backups = [await backUp(), await backUp({ masterKeys }), await backUp({ masterKeys })];
    const runs = backups.map(({ files }) => files.find(isMergedRun));
    expect(new Set(runs.map(({ path }) => path)).size).toBe(1);
    expect(new Set(runs.map(({ version }) => version)).size).toBe(3);
  });

  test('an encrypted one is restored, guards its keys, and is checked', async () => {
    const { table, files } = await backUp({ masterKeys });
    const disk = new FakeDisk();
    const folder = new FolderStore(disk, DATA_DIR);
    for (const { path, read } of files) await folder.put(path, await read());
    const copy = await openStore(disk, { masterKeys });
    const duplicate = inTransaction(copy, (statement) => statement.insert(table, batchFor(table, rowsFrom(7, 1))));
    await expect(duplicate).rejects.toMatchObject({ code: '23505' });
    await copy.close();
    const { path } = files.find(isMergedRun);
    new Map(disk.files()).get(`${DATA_DIR}/${path}`).bytes[20] ^= 1;
    const { damage } = await checkData(disk, { dataDir: DATA_DIR, masterKeys }, () => {});
    expect(damage.map(({ message }) => message)).toEqual([expect.stringContaining(path)]);
  });
});
