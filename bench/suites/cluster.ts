// Three nodes beside one, on one machine: what the protocol costs, how scans are shared, and how long a takeover takes.
import fs from 'node:fs';
import { eventually, startGateway } from '../../test/support/cluster.ts';
import { varveEngine } from '../engines/servers.ts';
import { loadTables, measureQuery, writeTables } from '../measure.ts';
import { seeded } from '../random.ts';
import { figure, printTable, ratio } from '../report.ts';
import { cpuOnly } from '../workloads/cpu-only.ts';

const CLIENTS = 16;
const MICROSECONDS_PER_TICK = 10_000;
const SMALL_STATEMENTS = [
  { name: 'SELECT 1', sql: () => 'SELECT 1' },
  { name: 'insert one row', sql: (random) => `INSERT INTO plain VALUES (now(), ${random.below(100)})` },
  { name: 'insert one key', sql: () => 'INSERT INTO keyed (at) VALUES (now())' },
];

/** User and system time so far. */
function cpuMicroseconds(pid) {
  const [user, system] = fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13);
  return (Number(user) + Number(system)) * MICROSECONDS_PER_TICK;
}

/** Runs `work`, which resolves with a count, and gives what each process spent on one. */
async function costsOf({ server }, work) {
  const { a, b, c } = server.cluster?.nodes ?? {};
  const pids = a ? [a.pid, b.pid, c.pid, server.zooKeeper.servers[0].process.pid] : [server.pid];
  const [before, start] = [pids.map(cpuMicroseconds), performance.now()];
  const count = await work();
  const rate = (1000 * count) / (performance.now() - start);
  return { rate, cpu: pids.map((pid, at) => (cpuMicroseconds(pid) - before[at]) / count) };
}

async function workOf({ client }) {
  const rows = await client.rows('SELECT node_id, rows_scanned, bytes_gathered FROM varve.nodes ORDER BY 1');
  return rows.map(([node, scanned, bytes]) => ({ node, scanned: Number(scanned), bytes: Number(bytes) }));
}

async function printShares(cluster) {
  const rows = [];
  const [[quarter]] = await cluster.answer('SELECT min(time) + (max(time) - min(time)) / 4 FROM cpu');
  for (const [groupBy, where] of [
    ['tags_id', 'true'],
    ['tags_id', `time < '${quarter}'`],
    ["tags_id, time_bucket('1 hour', time)", 'true'],
  ]) {
    const before = await workOf(cluster);
    const groups = await cluster.answer(`SELECT avg(usage_user) FROM cpu WHERE ${where} GROUP BY ${groupBy}`);
    const done = (await workOf(cluster)).map(({ scanned, bytes }, at) => [
      scanned - before[at].scanned,
      bytes - before[at].bytes,
    ]);
    const [scanned, bytes] = [0, 1].map((column) => done.reduce((sum, each) => sum + each[column], 0));
    const shares = done.map(([own]) => `${Math.round((100 * own) / scanned)}%`);
    rows.push([figure(scanned), figure(groups.length), ...shares, figure(bytes)]);
  }
  const names = (await workOf(cluster)).map(({ node }) => `node ${node}`);
  printTable('cluster: shares of a scan, gathered on node b', ['rows', 'groups', ...names, 'bytes gathered'], rows);
}

async function repeated({ server }, sql, seconds) {
  const clients = await Promise.all(Array.from({ length: CLIENTS }, () => server.connect()));
  const run = async (duration) => {
    const deadline = performance.now() + 1000 * duration;
    let count = 0;
    const repeat = async (client) => {
      for (; performance.now() < deadline; count++) await client.query(sql);
    };
    await Promise.all(clients.map(repeat));
    return count;
  };
  await run(seconds);
  return costsOf({ server }, () => run(seconds)).finally(() => Promise.all(clients.map((client) => client.end())));
}

async function measureCosts(engine, tables, files, seconds) {
  const load = await costsOf(engine, async () => {
    const { rows } = await loadTables(engine, tables, files);
    return engine.client.query('CHECKPOINT').then(() => rows);
  });
  await engine.settle(tables);
  await engine.client.query(
    'CREATE TABLE plain (at timestamptz, n int); CREATE TABLE keyed (id serial PRIMARY KEY, at timestamptz)',
  );
  return {
    'row loaded and flushed': load,
    [`one-row commit, ${CLIENTS} clients`]: await repeated(engine, 'INSERT INTO plain VALUES (now(), 0)', seconds),
    [`SELECT 1, ${CLIENTS} clients`]: await repeated(engine, 'SELECT 1', seconds),
  };
}

async function printTakeover({ server, client }) {
  const [[coordinator]] = await client.rows('SELECT node_id FROM varve.nodes WHERE is_coordinator');
  const start = performance.now();
  await server.cluster.nodes[coordinator].stop('SIGKILL');
  await eventually(() => client.query('INSERT INTO plain VALUES (now(), 0)'));
  console.log(`\nWrites resumed ${figure(performance.now() - start)} ms after the coordinator was killed.`);
}

export async function cluster(options) {
  const { folder, seed, seconds, only, keep } = options;
  const { tables, queries } = cpuOnly(options);
  const files = await writeTables(tables, folder);
  const args = ['--memory', '2GB', '--workers', '2'];
  const engines = [keep(await varveEngine({ args })), keep(await varveEngine({ args }, startGateway))];
  const alone = await measureCosts(engines[0], tables, files, seconds);
  const together = await measureCosts(engines[1], tables, files, seconds);
  printTable(
    'cluster: rates a second, and CPU microseconds for each',
    ['', 'one node', 'three nodes', 'CPU: one node', 'coordinator', 'gateway', 'third node', 'ZooKeeper'],
    Object.entries(alone).map(([name, { rate, cpu }]) => [
      name,
      ...[rate, together[name].rate, ...cpu, ...together[name].cpu].map(figure),
    ]),
  );
  const row = (name, [one, three]) => [name, figure(one), figure(three), ratio(three / one)];
  const random = seeded(seed);
  const latencies = [];
  for (const query of [...SMALL_STATEMENTS, ...queries.filter(({ name }) => only.test(name))]) {
    latencies.push(row(query.name, await measureQuery(engines, query, random, seconds)));
  }
  printTable('cluster: median milliseconds', ['statement', 'one node', 'three nodes', 'ratio'], latencies);
  await printShares(engines[1]);
  await printTakeover(engines[1]);
}
