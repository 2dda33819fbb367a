// Three nodes beside one, on one machine: what the protocol costs, how scans are shared, and how long a takeover takes.
import { eventually, startGateway } from '../../test/support/cluster.ts';
import { varveEngine } from '../engines/servers.ts';
import { loadTables, measureQuery, writeTables } from '../measure.ts';
import { seeded } from '../random.ts';
import { figure, printTable, ratio } from '../report.ts';
import { cpuOnly } from '../workloads/cpu-only.ts';

const WRITERS = 16;
const SMALL_STATEMENTS = [
  { name: 'SELECT 1', sql: () => 'SELECT 1' },
  { name: 'insert one row', sql: (random) => `INSERT INTO plain VALUES (now(), ${random.below(100)})` },
  { name: 'insert one key', sql: () => 'INSERT INTO keyed (at) VALUES (now())' },
];

async function workOf({ client }) {
  const rows = await client.rows('SELECT node_id, rows_scanned, bytes_gathered FROM varve.nodes ORDER BY 1');
  return rows.map(([node, scanned, bytes]) => ({ node, scanned: Number(scanned), bytes: Number(bytes) }));
}

async function printShares(cluster) {
  const rows = [];
  await cluster.client.query('SET varve.result_cache = off');
  for (const [groupBy, where] of [
    ['tags_id', 'true'],
    ['tags_id', 'time < (SELECT min(time) + (max(time) - min(time)) / 4 FROM cpu)'],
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

async function commitsPerSecond({ server }, seconds) {
  const clients = await Promise.all(Array.from({ length: WRITERS }, () => server.connect()));
  const deadline = performance.now() + 1000 * seconds;
  let commits = 0;
  const write = async (client) => {
    for (; performance.now() < deadline; commits++) await client.query('INSERT INTO plain VALUES (now(), 0)');
    await client.end();
  };
  await Promise.all(clients.map(write));
  return commits / seconds;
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
  const loads = [];
  const commits = [];
  for (const engine of engines) {
    const { rows, seconds: taken } = await loadTables(engine, tables, files);
    loads.push(rows / taken);
    await engine.settle(tables);
    await engine.client.query(
      'CREATE TABLE plain (at timestamptz, n int); CREATE TABLE keyed (id serial PRIMARY KEY, at timestamptz)',
    );
    commits.push(await commitsPerSecond(engine, seconds));
  }
  const row = (name, [one, three]) => [name, figure(one), figure(three), ratio(three / one)];
  const header = ['one node', 'three nodes', 'ratio'];
  printTable(
    'cluster: rates',
    ['a second', ...header],
    [row('rows loaded', loads), row(`commits by ${WRITERS} writers`, commits)],
  );
  const random = seeded(seed);
  const latencies = [];
  for (const query of [...SMALL_STATEMENTS, ...queries.filter(({ name }) => only.test(name))]) {
    latencies.push(row(query.name, await measureQuery(engines, query, random, seconds)));
  }
  printTable('cluster: median milliseconds', ['statement', ...header], latencies);
  await printShares(engines[1]);
  await printTakeover(engines[1]);
}
