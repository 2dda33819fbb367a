// Starting, stopping and rearranging a cluster.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { CLUSTER_SECRET, eventually, newCluster, startEnsemble } from '../../support/cluster.ts';
import { endpoint, waitForLine } from '../../support/endpoint.ts';
import { startProxy } from '../../support/proxy.ts';
import { BUCKET, startS3 } from '../../support/s3.ts';
import { PASSWORD, scratchFolder, startVarve, varveBin } from '../../support/varve.ts';

let zooKeeper;
beforeAll(async () => void (zooKeeper = await startEnsemble()));
afterAll(() => zooKeeper.stop());

function cluster(options = {}, keeper = zooKeeper) {
  const made = newCluster(keeper, options);
  onTestFinished(made.stop);
  return made;
}

async function ask(node, ...statements) {
  const client = await node.connect();
  let rows;
  try {
    for (const sql of statements) rows = await client.rows(sql);
    return rows;
  } finally {
    await client.end();
  }
}

/** What a node that must not start says. */
async function refusal({ folder, root, storage }, flags = [], env = {}) {
  const args = ['--data-dir', path.join(folder, 'refused'), '--port', '0', '--http-port', '0', '--storage', storage];
  const started = promisify(execFile)(
    process.execPath,
    [varveBin(), 'serve', ...args, '--zookeeper', zooKeeper.address + root, ...flags],
    {
      env: { ...process.env, VARVE_CLUSTER_SECRET: CLUSTER_SECRET, ...env },
      timeout: 100_000,
    },
  );
  return (await started.catch((failure) => failure)).stderr;
}

test('each role runs alone, and writes go on without a coordinator node', async () => {
  const { start, nodes } = cluster({ args: ['--replicas', '1'] });
  await start('gateway', ['--roles=gateway']);
  await Promise.all(['ingest', 'historical', 'coordinator'].map((role) => start(role, [`--roles=${role}`])));
  await eventually(
    async () => `${await ask(nodes.gateway, 'SELECT node_id FROM varve.nodes WHERE is_coordinator')}` === 'coordinator',
  );
  await ask(
    nodes.gateway,
    'CREATE TABLE t AS SELECT g FROM generate_series(1, 200000) g',
    'CHECKPOINT',
    'SELECT sum(g % 3) FROM t',
  );
  expect(await ask(nodes.gateway, 'SELECT node_id FROM varve.nodes WHERE rows_scanned > 0')).toEqual([['historical']]);
  expect(await ask(nodes.gateway, 'SELECT owner FROM varve.partitions')).toEqual([['ingest']]);
  for (const [role, { httpPort }] of Object.entries(nodes)) {
    const statusOf = async (path) => (await fetch(`http://127.0.0.1:${httpPort}${path}`)).status;
    const statuses = await Promise.all(['/health', '/ready', '/metrics', '/', '/ping'].map(statusOf));
    expect(statuses).toEqual([200, 200, 200, ...(role === 'gateway' ? [200, 204] : [404, 404])]);
  }
  await nodes.coordinator.stop();
  expect(await ask(nodes.gateway, 'INSERT INTO t VALUES (0)', 'SELECT count(*) FROM t')).toEqual([['200001']]);
});

test('a cluster on S3 loses nothing with its coordinator and that disk, and open writes go on', async () => {
  const s3 = await startS3();
  onTestFinished(s3.stop);
  const made = Object.assign(cluster({ env: s3.env }), { storage: `s3://${BUCKET}/cluster` });
  const first = await made.start('a');
  const [b, c] = await Promise.all([made.start('b'), made.start('c')]);
  const insert = (from, to) => `INSERT INTO t SELECT generate_series(${from}, ${to})`;
  await ask(b, 'CREATE TABLE t (id int PRIMARY KEY)', insert(1, 1000), 'CHECKPOINT', insert(1001, 2000));
  const open = await c.connect();
  onTestFinished(() => open.end());
  await open.query(`BEGIN; DELETE FROM t WHERE id % 2 = 0; ${insert(2001, 3000)}`);
  await first.stop('SIGKILL');
  fs.rmSync(first.dataDir, { recursive: true });
  await ask(b, insert(3001, 4000), 'VACUUM t');
  await open.query('COMMIT');
  const again = await made.start('a');
  await expect(ask(again, insert(1, 1))).rejects.toMatchObject({ code: '23505' });
  for (const node of [again, b, c])
    expect(await ask(node, 'SELECT count(*), sum(id) FROM t')).toEqual([['3000', '7001000']]);
  const paths = await ask(again, 'CHECKPOINT', 'SELECT DISTINCT left(path, 5) FROM varve.segments');
  expect(paths).toEqual([['s3://']]);
});

test('too few replicas refuse rows, and strangers are kept out', async () => {
  const made = cluster();
  const node = await made.start('a');
  await expect(ask(node, 'CREATE TABLE t (n int)', 'INSERT INTO t VALUES (1)')).rejects.toMatchObject({
    code: '57P03',
  });
  expect(await ask(node, 'TABLE t')).toEqual([]);
  expect(await refusal(made, [], { VARVE_CLUSTER_SECRET: 'another' })).toMatch(/not open to this VARVE_CLUSTER_SECRET/);
  expect(await refusal(made, [], { VARVE_CLUSTER_SECRET: '' })).toMatch(/needs VARVE_CLUSTER_SECRET/);
  expect(await refusal({ ...made, storage: path.join(made.folder, 'other') })).toMatch(/is not the cluster's/);
  expect(await refusal({ ...made, root: '/another' })).toMatch(/is in other use, by a cluster/);
  const [[address]] = await ask(node, 'SELECT address FROM varve.nodes');
  const plain = net.connect(Number(address.split(':')[1]), '127.0.0.1').end('not a TLS handshake\n');
  expect((await buffer(plain).catch(() => '')).length).toBeLessThan(10);
  expect(await ask(node, 'SELECT node_id FROM varve.nodes')).toEqual([['a']]);
});

test("a single server's backup starts a cluster, whose last checkpoint starts another", async () => {
  const env = { VARVE_MASTER_KEY: 'sixteen characters or more' };
  const first = cluster({ args: ['--replicas', '1'], env });
  const [single, archive] = [await startVarve({ env }), path.join(first.folder, 'archive')];
  const varve = (...args) => promisify(execFile)(process.execPath, [varveBin(), ...args], { env: single.env });
  await ask(single, "CREATE TABLE t (id serial PRIMARY KEY, note text); INSERT INTO t (note) VALUES ('alone')");
  await varve('backup', archive).finally(single.stop);
  await varve('restore', archive, '--data-dir', path.join(first.folder, 'a'), '--storage', first.storage);
  expect(await refusal(first, [], env)).toMatch(/Start the first node with that --data-dir/);
  const node = await first.start('a');
  await ask(node, "INSERT INTO t (note) VALUES ('clustered')", 'CHECKPOINT');
  await node.stop('SIGKILL');
  const files = fs
    .readdirSync(first.folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile());
  expect(
    files.filter(({ parentPath, name }) => fs.readFileSync(path.join(parentPath, name)).includes('clustered')),
  ).toEqual([]);

  first.root = '/after/the/loss';
  fs.rmSync(path.join(first.storage, 'owners'), { recursive: true });
  const rows = await ask(
    await first.start('a'),
    "INSERT INTO t (note) VALUES ('recovered')",
    'SELECT * FROM t ORDER BY id',
  );
  expect(rows.map(([, note]) => note)).toEqual(['alone', 'clustered', 'recovered']);
});

test('a node that has lost ZooKeeper refuses statements, but for last-known reads, until it has a new lease', async () => {
  const proxy = await startProxy(zooKeeper.servers[0].port);
  onTestFinished(proxy.close);
  const node = await cluster({ args: ['--replicas', '1'], lease: null }, { address: `127.0.0.1:${proxy.port}` }).start(
    'a',
  );
  const [reader, writer, stale] = await Promise.all([node.connect(), node.connect(), node.connect()]);
  await writer.query('CREATE TABLE t AS SELECT 1');
  proxy.hold();
  await stale.query("SET varve.read_consistency = 'last_known'");
  expect(await stale.rows('TABLE t')).toEqual([['1']]);
  const refused = await Promise.allSettled([reader.query('TABLE t'), writer.query('INSERT INTO t VALUES (2)')]);
  expect(refused.map(({ reason }) => reason.code)).toEqual(['57P03', '57P03']);
  const ended = once(stale, 'error');
  proxy.reset();
  expect((await ended)[0].code).toBe('72000');
  expect(await eventually(() => ask(node, 'TABLE t'))).toEqual([['1']]);
});

test('one command starts three nodes and their ZooKeeper, and stops them', async () => {
  const folder = scratchFolder();
  const args = [varveBin(), 'cluster', '--data-dir', folder, '--port', '0', '--http-port', '0'];
  const child = spawn(process.execPath, args, {
    env: { ...process.env, VARVE_PASSWORD: PASSWORD, VARVE_LOG_LEVEL: 'error' },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  try {
    const [, port] = await waitForLine(child, child.stdout, /node3 .* listening on \S+:(\d+)\s/);
    const rows = await ask(
      endpoint(Number(port), PASSWORD),
      'CREATE TABLE t AS SELECT node_id FROM varve.nodes',
      'TABLE t ORDER BY 1',
    );
    expect(rows.flat()).toEqual(['node1', 'node2', 'node3']);
  } finally {
    child.kill();
    expect(await exited).toEqual([0, null]);
    fs.rmSync(folder, { recursive: true });
  }
});
