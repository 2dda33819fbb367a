// Three nodes and three ZooKeeper servers, with writers and readers on every node, while things break.
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { seeded } from '../../../bench/random.ts';
import { freePort } from '../../../src/cli/local-zookeeper.ts';
import { openZooKeeper } from '../../../src/cluster/keeper/zookeeper.ts';
import { LEASES } from '../../../src/cluster/lease.ts';
import { deriveKeys } from '../../../src/cluster/secret.ts';
import { COUNTERS, History } from '../../cluster/history.ts';
import { CLUSTER_SECRET, eventually, newCluster, startEnsemble } from '../../support/cluster.ts';
import { startProxy } from '../../support/proxy.ts';
import { varveBin } from '../../support/varve.ts';

const NAMES = ['a', 'b', 'c'];
const SIZES = [1, 1, 3, 50, 2000];
const EXPECTED = ['23505', '40001', '40P01', '57P03', '72000', '08007'];
const TIMEOUT_MS = 600_000;

const SCHEMA = `
  CREATE TABLE events (at timestamptz, txn int, n int) WITH (series_key = 'n', partitions = 4);
  CREATE TABLE keys (key int PRIMARY KEY, txn int, serial serial);
  CREATE TABLE counters (id int PRIMARY KEY, value int);
  INSERT INTO counters SELECT g, 0 FROM generate_series(0, ${COUNTERS - 1}) g`;

const LOOK = `SELECT
  (SELECT json_agg(json_build_array(txn, rows)) FROM (SELECT txn, count(*) AS rows FROM events GROUP BY txn) e),
  (SELECT json_agg(json_build_array(key, txn)) FROM keys),
  (SELECT json_agg(value) FROM counters)`;

let zooKeeper;
beforeAll(async () => void (zooKeeper = await startEnsemble(3)));
afterAll(() => zooKeeper.stop());

class Run {
  history = new History();
  /** Errors that no fault accounts for. */
  surprises = [];
  /** By node name. */
  readFailures = { a: 0, b: 0, c: 0 };
  private random = seeded(1);
  private stopped = false;
  private clients = [];
  /** For each node, the relay through which other nodes reach it, and its own to each ZooKeeper server. */
  links = {};
  cluster;

  static async start(bin = undefined) {
    const run = new Run();
    run.cluster = newCluster(zooKeeper, { bin, lease: null });
    onTestFinished(() => run.close());
    for (const name of NAMES) {
      const keepers = await Promise.all(zooKeeper.servers.map(({ port }) => startProxy(port)));
      run.links[name] = { peers: await startProxy(), keepers };
    }
    await Promise.all(NAMES.map((name) => run.boot(name)));
    await run.ask('a', SCHEMA);
    for (const name of NAMES) {
      for (const work of [run.write, run.write, run.read]) run.clients.push(run.repeat(name, work));
    }
    return run;
  }

  async boot(name) {
    const { peers, keepers } = this.links[name];
    const port = (peers.target = await freePort());
    const servers = keepers.map((proxy) => `127.0.0.1:${proxy.port}`).join(',');
    const flags = {
      zookeeper: servers + this.cluster.root,
      'cluster-port': port,
      advertise: `127.0.0.1:${peers.port}`,
    };
    await this.cluster.start(
      name,
      Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`),
    );
  }

  async ask(name, sql) {
    const client = await this.cluster.nodes[name].connect();
    return client.rows(sql).finally(() => client.end());
  }

  coordinator() {
    return eventually(async () => (await this.ask('a', 'SELECT node_id FROM varve.nodes WHERE is_coordinator'))[0][0]);
  }

  async leases() {
    const password = deriveKeys(CLUSTER_SECRET).zooKeeperPassword;
    const keeper = await openZooKeeper({
      servers: zooKeeper.address,
      root: this.cluster.root,
      password,
      lease: 30_000,
    });
    return (await keeper.children(LEASES).finally(() => keeper.close())).length;
  }

  /** Resolves when each of the nodes has acknowledged a write that began after the call, and has answered a read. */
  async progress(names = NAMES) {
    const { writes, reads } = this.history;
    const [written, read] = [writes.length, reads.length];
    const works = (name) =>
      writes.slice(written).some(({ node, outcome }) => node === name && outcome === 'acknowledged') &&
      reads.slice(read).some(({ node }) => node === name);
    await eventually(() => names.every(works));
  }

  async finish() {
    this.stopped = true;
    await Promise.all(this.clients);
    for (const name of NAMES)
      await this.history.read(name, async () => seen(await eventually(() => this.ask(name, LOOK))), true);
    return [...this.surprises, ...this.history.faults()];
  }

  private async close() {
    this.stopped = true;
    await this.cluster.stop();
    for (const { peers, keepers } of Object.values(this.links)) for (const proxy of [peers, ...keepers]) proxy.close();
  }

  private async repeat(name, work) {
    let client;
    while (!this.stopped) {
      try {
        client ??= !this.cluster.nodes[name].exited() && (await this.cluster.nodes[name].connect());
        if (client) await work.call(this, name, client);
        else client = undefined;
      } catch (error) {
        if (work === this.read) this.readFailures[name]++;
        if (error.severity && !EXPECTED.includes(error.code)) this.surprises.push(`${error.code} ${error.message}`);
        client = await client?.query('ROLLBACK').then(
          () => client,
          () => void client.end(),
        );
      }
      await sleep(this.random.below(work === this.read ? 300 : 100));
    }
    await client?.end();
  }

  private async write(node, client) {
    const { random } = this;
    const record = this.history.beginWrite({ node, size: random.pick(SIZES) });
    const { txn, size } = record;
    try {
      await client.query(`BEGIN; INSERT INTO events SELECT now(), ${txn}, g FROM generate_series(1, ${size}) g`);
      [[record.serial]] = await client.rows(
        `INSERT INTO keys VALUES (${txn + random.below(4)}, ${txn}) RETURNING serial`,
      );
      await client.query(`UPDATE counters SET value = value + 1 WHERE id = ${random.below(COUNTERS)}`);
      await sleep(random.pick([0, 0, 0, 150]));
    } catch (error) {
      record.end('refused');
      throw error;
    }
    await client.query('COMMIT').catch((error) => {
      if (error.severity === 'ERROR' && error.code !== '08007') record.end('refused');
      throw error;
    });
    record.end('acknowledged');
  }

  private read(name, client) {
    return this.history.read(name, async () => seen(await client.rows(LOOK)));
  }
}

function seen([row]) {
  const [sizes, keys, counters] = row.map((json) => JSON.parse(json) ?? []);
  return { sizes, keys, counters };
}

const others = (name) => NAMES.filter((other) => other !== name);

async function kill(run, name, { wipe = false } = {}) {
  const failures = others(name).map((other) => run.readFailures[other]);
  await run.cluster.nodes[name].stop('SIGKILL');
  await run.progress(others(name));
  expect(others(name).map((other) => run.readFailures[other])).toEqual(failures);
  if (wipe) fs.rmSync(run.cluster.nodes[name].dataDir, { recursive: true });
  await run.boot(name);
}

const FAULTS = {
  'a node is killed and its disk wiped': async (run) => kill(run, others(await run.coordinator())[0], { wipe: true }),
  async 'the coordinator is killed'(run) {
    const name = await run.coordinator();
    const locker = await run.cluster.nodes[others(name)[0]].connect();
    await locker.query('SELECT pg_advisory_lock(1)');
    const told = once(locker, 'error');
    await kill(run, name);
    expect((await told)[0].code).toBe('40001');
  },
  async 'the coordinator is frozen past its lease'(run) {
    const name = await run.coordinator();
    process.kill(run.cluster.nodes[name].pid, 'SIGSTOP');
    await run.progress(others(name));
    await eventually(async () => (await run.leases()) < NAMES.length);
    process.kill(run.cluster.nodes[name].pid, 'SIGCONT');
  },
  async 'the links to the coordinator are reset'(run) {
    for (let count = 0; count < 3; count++) {
      run.links[await run.coordinator()].peers.reset();
      await run.progress();
    }
  },
  async 'the links to the coordinator go silent'(run) {
    const name = await run.coordinator();
    run.links[name].peers.hold();
    await run.progress(others(name));
    run.links[name].peers.release();
  },
  async 'the coordinator is cut off from ZooKeeper'(run) {
    const name = await run.coordinator();
    for (const proxy of run.links[name].keepers) proxy.hold();
    await run.progress(others(name));
    for (const proxy of run.links[name].keepers) proxy.release();
  },
  async "ZooKeeper's leader is killed"(run) {
    const leader = await eventually(zooKeeper.leader);
    await leader.kill();
    await run.progress();
    await leader.start();
  },
  async 'every node is killed at once'(run) {
    await Promise.all(NAMES.map((name) => run.cluster.nodes[name].stop('SIGKILL')));
    await Promise.all(NAMES.map((name) => run.boot(name)));
  },
};

test(
  'no write is lost, partial or doubled, no key is duplicated, and no read is stale',
  { timeout: TIMEOUT_MS },
  async () => {
    const run = await Run.start();
    await run.progress();
    for (const [name, fault] of Object.entries(FAULTS)) {
      await fault(run)
        .then(() => run.progress())
        .catch((cause) => Promise.reject(new Error(`when ${name}: ${run.surprises}`, { cause })));
    }
    expect(await run.finish()).toEqual([]);
  },
);

/** A copy of the bundle, with the one line of coordinator/fencing.ts that refuses taken out. */
function withoutFencing() {
  const [from, line] = [path.dirname(varveBin()), 'if (!isOpen) throw claimsLost();'];
  const to = fs.mkdtempSync(`${from}-unfenced-`);
  onTestFinished(() => fs.rmSync(to, { recursive: true }));
  fs.cpSync(from, to, { recursive: true });
  const scripts = fs
    .readdirSync(to)
    .filter((name) => name.endsWith('.js'))
    .map((name) => path.join(to, name));
  const fencing = scripts.filter((file) => fs.readFileSync(file, 'utf8').includes(line));
  expect(fencing).not.toEqual([]);
  for (const file of fencing) fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(line, ''));
  return path.join(to, 'varve.js');
}

test('without fencing, the checker finds a fault', { timeout: TIMEOUT_MS }, async () => {
  const run = await Run.start(withoutFencing());
  for (let count = 0; count < 100 && run.history.faults().length === 0; count++) {
    run.links[await run.coordinator()].peers.reset();
    await sleep(500);
  }
  expect(run.history.faults().join()).toMatch(/duplicate|lost update/);
});
