// Seeded workloads against a model, with failing disks and power loss.
// TEST_MODEL_SEEDS=1000 runs more seeds, and TEST_MODEL_FIRST_SEED=n starts at another.
import assert from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import v8 from 'node:v8';
import { afterAll, afterEach, beforeEach, test, vi } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { Interrupt } from '../../src/runtime/interrupt.ts';
import { takeOver } from '../../src/maintenance/take-over.ts';
import { inlinePool } from '../../src/runtime/pool.ts';
import { ALL_TIMES } from '../../src/storage/index/index-tree.ts';
import { keyRanges } from '../../src/storage/index/key-ranges.ts';
import { MergedFiles } from '../../src/storage/index/merged-files.ts';
import { FolderStore } from '../../src/storage/object-store.ts';
import { partsInSpan, rowsInSpan } from '../../src/storage/zones/expiry.ts';
import { TabletFiles } from '../../src/storage/zones/tablet-files.ts';
import { checkData } from '../../src/maintenance/backup/check.ts';
import { T } from '../../src/types/sql-type.ts';
import { rowsOf } from '../../src/types/vector.ts';
import { FakeDisk } from '../support/fake-disk.ts';
import {
  batchFor,
  commitCatalog,
  committedRows,
  DATA_DIR,
  inStatement,
  inTransaction,
  newTable,
  openStore,
  rowIdsOf,
  scan,
  typesOf,
} from './harness.ts';

// Coding Parquet would take nine tenths of the time, and has tests of its own. Files and checksums stay real.
vi.mock('../../src/storage/parquet/chunk.ts', () => ({
  encodeChunk: (vector) => {
    const bytes = v8.serialize(vector);
    return { bytes, codec: 0, details: { encodings: [0], uncompressedBytes: bytes.length, dictionaryBytes: 0 } };
  },
  decodeChunk: ({ bytes }) => v8.deserialize(bytes),
}));
vi.mock('../../src/storage/segment/synopsis.ts', async (original) => ({
  ...(await original()),
  encodeSynopsis: (_schema, blocks) => v8.serialize(blocks),
  decodeSynopsis: { name: 'decode-synopsis', run: ({ bytes }) => v8.deserialize(bytes) },
}));
// Small pages, so that checkpoints of so few tablets have several.
vi.mock('../../src/txn/checkpoint.ts', async (original) => ({ ...(await original()), PAGE_BITS: 2 }));
// Small blocks, so that merges of so few rows take many steps.
vi.mock('../../src/storage/block.ts', async (original) => ({ ...(await original()), MAX_BLOCK_ROWS: 8 }));

const SEEDS = Number(process.env.TEST_MODEL_SEEDS ?? 20);
const FIRST_SEED = Number(process.env.TEST_MODEL_FIRST_SEED ?? 1);
const STEPS = 120;
const TABLES = ['plain', 'keyed', 'replacing'];
/** Client n writes only the ids that leave remainder n, so none waits for another. */
const CLIENTS = 3;
const DAYS = 5;
const DAY = 86_400_000_000n;
const DISK_ERRORS = ['53100', '58030', '08007', 'EIO', 'ENOSPC'];

const byId = (rows) => rows.toSorted((a, b) => a[0] - b[0]);
const mapTables = (rowsOfTable) => Object.fromEntries(TABLES.map((name) => [name, rowsOfTable(name)]));

class Simulation {
  store;
  /** Each table's rows. Neither this object nor its arrays are changed in place. */
  committed = mapTables(() => []);
  /** States that a recovery may also find, because a commit's outcome was unknown. */
  alsoPossible = [];
  /** Every state since the last finished CHECKPOINT began. The storage alone must give one of them. */
  sinceCheckpoint = [this.committed];
  clients = [];
  readers = [];
  background = [];
  faultRate = 0;
  serial = 0;

  constructor(seed) {
    this.random = seeded(seed).next;
    this.disk = new FakeDisk(this.random);
    this.memory = this.pick([2 ** 14, 2 ** 16, 2 ** 26]);
    this.isApart = seed % 2 === 0;
  }

  /** Half of the seeds have the storage outside the data folder, and so archive the log. */
  storageOn(disk) {
    return this.isApart ? new FolderStore(disk, '/storage') : undefined;
  }

  below(limit) {
    return Math.floor(this.random() * limit);
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }

  /** A full storage gives up the files of dropped rows before the archive has caught up, so the model leaves that out. */
  failure(codes) {
    return this.pick(codes.filter((code) => !this.isApart || code !== 'ENOSPC'));
  }

  table(name) {
    return this.store.catalog.relation(0, name);
  }

  async run() {
    await this.open();
    const withNoteIndex = (table) => {
      const index = { oid: this.store.allocateOid(), name: `${table.name}_note`, keys: [{ column: 3 }], unique: false };
      return { ...table, indexes: [...table.indexes, index] };
    };
    await commitCatalog(
      this.store,
      withNoteIndex(newTable(this.store, 'plain')),
      withNoteIndex(newTable(this.store, 'keyed', { keyed: true })),
      newTable(this.store, 'replacing', { keyed: true, options: { on_duplicate: 'replace' } }),
    );
    await this.store.checkpoint();
    const steps = [
      ...Array(24).fill(this.write),
      ...Array(5).fill(this.commit),
      ...[this.savepoint, this.savepoint, this.rollBack, this.rollBack, this.read, this.read, this.longRead],
      ...[this.passTime, this.passTime, this.startUpkeep, this.startUpkeep, this.alter, this.changeWeather],
      ...[this.lookUp, this.lookUp, this.dropDays, this.disturbMerges],
    ];
    const backupStep = this.below(STEPS);
    for (let step = 0; step < STEPS; step++) {
      await this.pick(steps).call(this);
      if (step === backupStep) await this.attempt(() => this.backUp());
      if (this.isApart && this.random() < 0.02) await this.loseDataFolder();
      if (this.disk.powerLost || this.random() < 0.01) await this.crash();
      if (this.unexpected) throw this.unexpected;
    }
    await this.finish();
  }

  async open() {
    const onWarning = (error) => DISK_ERRORS.includes(error.code) || (this.unexpected = error);
    this.disk.fault = () => {
      if (this.random() >= this.faultRate) return undefined;
      return this.failure(['EIO', 'EIO', 'EIO', 'ENOSPC', 'ENOSPC', 'ENOSPC', 'POWER']);
    };
    this.store = await openStore(this.disk, { memory: this.memory, onWarning, objectStore: this.storageOn(this.disk) });
  }

  /** Returns the disk error that `work` failed with, if any. */
  async attempt(work) {
    try {
      await work();
      return undefined;
    } catch (error) {
      if (!DISK_ERRORS.includes(error.code)) throw error;
      return error;
    }
  }

  async crash() {
    do {
      this.disk = this.random() < 0.7 ? this.disk.afterPowerLoss() : this.disk.afterKill();
      vi.clearAllTimers();
      [this.clients, this.readers] = [[], []];
    } while (await this.attempt(() => this.open().then(() => this.checkRecovered())));
  }

  async checkRecovered() {
    const found = {};
    for (const name of TABLES) found[name] = await committedRows(this.store, this.table(name));
    this.committed = this.alsoPossible.find((state) => isDeepStrictEqual(found, state)) ?? this.committed;
    this.alsoPossible = [];
    assert.deepEqual(found, this.committed);
  }

  client(number = this.below(CLIENTS)) {
    if (this.clients[number]) return this.clients[number];
    const transaction = this.store.begin();
    transaction.isolation = this.pick(['read committed', 'repeatable read']);
    const own = mapTables((name) => this.committed[name].filter(([id]) => id % CLIENTS === number));
    return (this.clients[number] = { number, transaction, own, savepoints: [] });
  }

  /** The state with the client's own rows in place of their committed versions. */
  merged(base, { number, own }) {
    return mapTables((name) => byId([...base[name].filter(([id]) => id % CLIENTS !== number), ...own[name]]));
  }

  /** Runs a statement. One that fails is undone, as a client with a savepoint would. */
  async statement(client, work) {
    const { transaction, own } = client;
    const start = transaction.savepoint();
    if (transaction.isolation === 'repeatable read') client.snapshot ??= this.committed;
    const visible = this.merged(client.snapshot ?? this.committed, client);
    try {
      if (!(await this.attempt(() => inStatement(transaction, (statement) => work(statement, visible))))) return;
    } catch (error) {
      if (error.code !== client.expectedError) throw error;
    }
    transaction.rollbackTo(start);
    Object.assign(client, { own, expectedError: undefined });
  }

  newRow(table, id) {
    const at = this.random() < 0.05 ? null : BigInt(this.below(DAYS * 86_400)) * 1_000_000n;
    return [id, at, `v${this.serial++ >> 1}`, ...table.columns.slice(3).map(() => this.below(100))];
  }

  newRows(client, table) {
    const count = this.pick([1, 1, 2, 5, 40]);
    const id = () => (table.name === 'plain' ? this.serial++ : this.below(120)) * CLIENTS + client.number;
    return Array.from({ length: count }, () => this.newRow(table, id()));
  }

  async write() {
    const client = this.client();
    const table = this.table(this.pick(TABLES));
    const changes = [this.insert, this.insert, this.update, this.remove];
    if (table.name !== 'plain') changes.push(this.insertMissing, this.upsert);
    const change = this.pick(changes);
    await this.statement(client, async (statement, visible) => {
      const rows = new Map(client.own[table.name].map((row) => [row[0], row]));
      await change.call(this, { client, statement, table, rows });
      assert.deepEqual(
        (await scan(statement, table)).map(({ values }) => values),
        visible[table.name],
      );
      client.own = { ...client.own, [table.name]: [...rows.values()] };
    });
  }

  async insert({ client, statement, table, rows }) {
    const added = this.newRows(client, table);
    for (const row of added) {
      if (table.name === 'keyed' && rows.has(row[0])) client.expectedError = '23505';
      rows.set(row[0], row);
    }
    await statement.insert(table, batchFor(table, added));
    assert.equal(client.expectedError, undefined);
  }

  async insertMissing({ client, statement, table, rows }) {
    const added = this.newRows(client, table);
    const expected = [...added.keys()].filter((at) => !rows.has(added[at][0]) && rows.set(added[at][0], added[at]));
    const inserted = await statement.insertMissing(table, batchFor(table, added), [table.indexes[0].oid]);
    assert.deepEqual([...inserted], expected);
  }

  async upsert({ client, statement, table, rows }) {
    const offered = [...new Map(this.newRows(client, table).map((row) => [row[0], row])).values()];
    const result = await statement.insertOrLock(table, batchFor(table, offered), [table.indexes[0].oid]);
    const taken = offered.filter(([id]) => rows.has(id));
    assert.deepEqual(
      rowsOf(result.existing, typesOf(table)),
      taken.map(([id]) => rows.get(id)),
    );
    assert.equal((await statement.delete(table, result.rowIds)).length, taken.length);
    await statement.reinsert(table, batchFor(table, taken));
    for (const row of offered) rows.set(row[0], row);
  }

  async remove({ statement, table, rows }) {
    const share = this.pick([0.02, 0.2, 1]);
    const chosen = (await scan(statement, table)).filter(({ values }) => rows.has(values[0]) && this.random() < share);
    // Rows may move between being read and being deleted.
    if (this.random() < 0.2) await this.attempt(() => this.store.vacuum(table));
    assert.equal((await statement.delete(table, rowIdsOf([...chosen, ...chosen]))).length, chosen.length);
    for (const { values } of chosen) rows.delete(values[0]);
    return chosen;
  }

  async update(change) {
    const { statement, table, rows } = change;
    const versions = (await this.remove(change)).map(({ values }) => this.newRow(table, values[0]));
    await statement.reinsert(table, batchFor(table, versions));
    for (const row of versions) rows.set(row[0], row);
  }

  read() {
    return this.statement(this.client(), async (statement, visible) => {
      for (const name of TABLES) {
        assert.deepEqual(
          (await scan(statement, this.table(name))).map(({ values }) => values),
          visible[name],
        );
      }
    });
  }

  /** A range of one index, or one of its keys, gives the model's rows. */
  lookUp() {
    const table = this.table(this.pick(TABLES));
    const index = this.pick(table.indexes);
    if (!index) return;
    const position = index.keys[0].column - 1;
    return this.statement(this.client(), async (statement, { [table.name]: rows }) => {
      if (rows.length === 0) return;
      const some = this.pick(rows)[position];
      const [low, high] = [some, this.pick([some, this.pick(rows)[position]])];
      const limits = low === high ? { prefixes: [[low]] } : { prefixes: [[]], low, high };
      const isWanted = (row) => row[position] >= low && row[position] <= high;
      const { parts, indexes } = statement.read(table);
      const tree = indexes.treeOf(table, index);
      const ranges = keyRanges(limits, [table.columns[position].type]);
      const probe = { ranges, span: this.pick([ranges, undefined]) };
      const hits = new Set();
      for (const { member, rows } of tree.route(probe, Int32Array.of(0), ALL_TIMES)) {
        const { positions, offsets } = member.peek(probe, rows, Infinity) ?? (await member.find(probe, rows, Infinity));
        positions.forEach((at, hit) => hits.add(parts[at].blocks[0].block.firstRowId + BigInt(offsets[hit])));
      }
      const unindexed = indexes.unindexedIn(tree, parts.length);
      const found = [];
      for (const [at, part] of parts.entries()) {
        for (const { rowId, values } of await scan({ read: () => ({ parts: [part] }) }, table))
          if (unindexed.includes(at) ? isWanted(values) : hits.has(rowId)) found.push(values);
      }
      assert.deepEqual(byId(found), rows.filter(isWanted));
    });
  }

  /** As retention does, and sometimes of a span that cuts through segments. */
  async dropDays() {
    await this.commit(true);
    const table = this.table(this.pick(TABLES));
    const low = BigInt(this.below(DAYS)) * DAY;
    const span = { low, high: low + this.pick([DAY, DAY / 2n]) - 1n };
    const transaction = this.store.begin();
    const drop = async (statement) => {
      const time = table.columns.find(({ id }) => id === table.layout.timeColumn);
      const parts = partsInSpan(table, time, statement.read(table), span);
      for await (const rowIds of rowsInSpan(time, parts, span)) await statement.delete(table, rowIds);
    };
    if (await this.attempt(() => inStatement(transaction, drop))) return transaction.rollback();
    const isKept = ([, at]) => at === null || at < span.low || at > span.high;
    await this.settle(transaction, (state) => ({ ...state, [table.name]: state[table.name].filter(isKept) }));
  }

  /** Copies a snapshot while its files are being replaced, and starts another store on the copy. */
  async backUp() {
    const [backup, disk] = [await this.store.backup(), new FakeDisk(this.random)];
    try {
      await this.attempt(() => this.store.vacuum(this.table(this.pick(TABLES))));
      const folder = new FolderStore(disk, DATA_DIR);
      for (const { path, read } of backup.files) await folder.put(path, await read());
    } finally {
      backup.release();
    }
    const copy = await openStore(disk);
    for (const name of TABLES) assert.deepEqual(await committedRows(copy, this.table(name)), this.committed[name]);
    await copy.close();
    await checkFiles(disk);
  }

  /** Takes over a copy of the storage as a power cut would leave it, with further cuts during the recovery. */
  async loseDataFolder() {
    const dataDir = '/new';
    let disk = new FakeDisk(this.random, this.disk.surviving(this.disk.root));
    const possible = [...this.sinceCheckpoint];
    for (let spared = this.below(40); ; spared = Infinity) {
      disk.fault = () => (spared-- === 0 ? 'POWER' : undefined);
      const options = { dataDir, objectStore: this.storageOn(disk), pool: inlinePool, memory: this.memory };
      const error = await this.attempt(async () => assert.ok((await takeOver(disk, options)).isWhole));
      disk = disk.afterPowerLoss();
      if (!error) break;
    }
    const copy = await openStore(disk, { dataDir, objectStore: this.storageOn(disk) });
    const found = {};
    for (const name of TABLES) found[name] = await committedRows(copy, copy.catalog.relation(0, name));
    assert.ok(possible.some((state) => isDeepStrictEqual(state, found)));
    await copy.close();
    await checkFiles(disk, { dataDir, objectStore: this.storageOn(disk) });
  }

  /** Checks the oldest of the statements that have been kept open, or opens another. */
  async longRead() {
    if (this.readers.length < 2) {
      const [tables, expected] = [TABLES.map((name) => this.table(name)), this.committed];
      const { promise, resolve } = deferred();
      const ended = this.attempt(() =>
        inTransaction(this.store, async (statement) => {
          await promise;
          for (const table of tables) {
            assert.deepEqual(
              (await scan(statement, table)).map(({ values }) => values),
              expected[table.name],
            );
          }
        }),
      );
      this.readers.push(() => (resolve(), ended));
    } else {
      await this.readers.shift()();
    }
  }

  savepoint() {
    const client = this.client();
    client.savepoints.push({ savepoint: client.transaction.savepoint(), own: client.own });
  }

  rollBack() {
    const client = this.client();
    client.savepoints.length = this.below(client.savepoints.length + 1);
    const last = client.savepoints.at(-1);
    if (last) {
      client.transaction.rollbackTo(last.savepoint);
      client.own = last.own;
    } else {
      client.transaction.rollback();
      this.clients[client.number] = undefined;
    }
  }

  /** Commits one client, or all at once so that they share a group. */
  async commit(all = this.random() < 0.3) {
    const clients = all ? this.clients.filter(Boolean) : [this.client()];
    for (const { number } of clients) this.clients[number] = undefined;
    await Promise.all(clients.map((client) => this.settle(client.transaction, (state) => this.merged(state, client))));
  }

  async settle(transaction, change) {
    const error = await this.attempt(() => transaction.commit());
    if (!error || error.code === '08007')
      this.sinceCheckpoint.push(...[this.committed, ...this.alsoPossible].map(change));
    if (error?.code === '08007') this.alsoPossible.push(...[this.committed, ...this.alsoPossible].map(change));
    if (error || isDeepStrictEqual(change(this.committed), this.committed)) return;
    [this.committed, this.alsoPossible] = [change(this.committed), []];
  }

  /** Adds or drops a column, drops an index, or truncates. */
  async alter() {
    await this.commit(true);
    const table = this.table(this.pick(TABLES));
    const { columns, nextColumnId: id } = table;
    const column = { id, name: `c${id}`, type: T.int4, notNull: false, backfill: String(id) };
    const [altered, changeRows] = this.pick([
      [{ columns: [...columns, column], nextColumnId: id + 1 }, (rows) => rows.map((row) => [...row, id])],
      [{ columns: columns.toSpliced(3, 1) }, (rows) => rows.map((row) => row.toSpliced(3, 1))],
      [{ indexes: table.indexes.filter(({ unique }) => unique) }, (rows) => rows],
      [{ filenode: this.store.allocateOid() }, () => []],
    ]);
    const transaction = this.store.begin();
    await transaction.lock(table.oid, 'exclusive', new Interrupt(), 0);
    transaction.changeCatalog([{ put: { ...table, ...altered } }]);
    await this.settle(transaction, (state) => ({ ...state, [table.name]: changeRows(state[table.name]) }));
  }

  async passTime() {
    vi.advanceTimersByTime(this.pick([500, 4000, 16_000, 16_000, 400_000]));
    for (let turns = this.below(30); turns > 0; turns--) await setImmediate();
  }

  startUpkeep() {
    const table = this.table(this.pick(TABLES));
    const work = this.pick([() => this.store.checkpoint(), () => this.store.vacuum(table)]);
    this.background.push(this.attempt(work).catch((error) => (this.unexpected = error)));
  }

  /** Fails one of the writes of a vacuum's merges: of any file, of a merged run's, or of their records. */
  async disturbMerges() {
    await this.commit(true);
    if (!(await this.attempt(() => this.store.checkpoint())))
      this.sinceCheckpoint = [this.committed, ...this.alsoPossible];
    const { disk } = this;
    const { fault } = disk;
    const target = this.pick([/segments/, /-\d+\.run/, /\.log/]);
    let spared = this.below(12);
    disk.fault = (_, name) =>
      target.test(name) && spared-- === 0 ? this.failure(['EIO', 'ENOSPC', 'POWER']) : undefined;
    await this.attempt(() => this.store.vacuum(this.table(this.pick(TABLES))));
    disk.fault = fault;
  }

  changeWeather() {
    this.faultRate = this.pick([0, 0, 0.003, 0.03]);
  }

  /** After a clean end, the files are exactly those of the live rows. */
  async finish() {
    this.faultRate = 0;
    await Promise.all(this.background);
    if (this.unexpected) throw this.unexpected;
    await this.crash();
    for (const name of TABLES) await this.store.vacuum(this.table(name));
    await this.store.close();
    await this.open();
    await this.checkRecovered();
    const segments = mapTables((name) => this.store.segments(this.table(name)));
    const stored = mapTables((name) => segments[name].reduce((sum, { rows }) => sum + rows, 0));
    assert.deepEqual(
      stored,
      mapTables((name) => this.committed[name].length),
    );
    const onDisk = this.disk.files().flatMap(([name]) => (name.includes('.parquet') ? [name] : []));
    assert.deepEqual(
      onDisk.sort(),
      Object.values(segments)
        .flat()
        .map(({ path }) => path)
        .sort(),
    );
    await this.store.close();
    await checkFiles(this.disk, { objectStore: this.storageOn(this.disk) });
  }
}

/** The files of segments and runs are whole, and none is left over. */
async function checkFiles(disk, options = {}) {
  const { files, damage } = await checkData(disk, { dataDir: DATA_DIR, ...options }, () => {});
  assert.deepEqual(damage, []);
  assert.equal(disk.files().filter(([name]) => name.includes('/segments/')).length, files);
}

function deferred() {
  let resolve;
  return { promise: new Promise((settle) => (resolve = settle)), resolve };
}

const runMerges = vi.spyOn(MergedFiles.prototype, 'write');
const rewrites = vi.spyOn(TabletFiles.prototype, 'rewrite');
const failedMerges = { runs: 0, segments: 0 };

function countFailures(spy, counts = (..._args) => true) {
  const { calls, settledResults } = spy.mock;
  const failures = calls.filter((args, at) => counts(...args) && settledResults[at]?.type === 'rejected').length;
  spy.mockClear();
  return failures;
}

afterEach(() => {
  failedMerges.runs += countFailures(runMerges);
  failedMerges.segments += countFailures(rewrites, (_, states, zone) => zone === 'shared' && states.length > 1);
});
afterAll(() => {
  for (const [what, count] of Object.entries(failedMerges))
    assert.ok(count >= Math.floor(SEEDS / 5), `faults strike merges of ${what}`);
});

beforeEach(() => vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'performance'] }));
afterEach(() => vi.useRealTimers());

test.each(Array.from({ length: SEEDS }, (_, at) => FIRST_SEED + at))('seed %i agrees with the model', (seed) =>
  new Simulation(seed).run(),
);
