// Years of a trickle, and many tables that each get a few rows: how many files that makes, and what it costs.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BUCKET, startS3 } from '../../test/support/s3.ts';
import { startVarve } from '../../test/support/varve.ts';
import { cpuSeconds } from '../engines/processes.ts';
import { figure, printTable, ratio } from '../report.ts';

const WRITE_EVERY_MS = 10_000;
/** The slowest tables are flushed once in twelve minutes, so a shorter run counts too few files. */
const STEADY_SECONDS = 900;
const CLIENTS = 8;

const range = (count) => Array.from({ length: count }, (_, at) => at);

async function withServer(options, work) {
  const server = await startVarve(options);
  try {
    const client = await server.connect();
    await client.query('SET varve.result_cache = off');
    return await work(server, client);
  } finally {
    await server.stop();
  }
}

/** Runs the statements over several connections, so that they share commits. */
async function runAll(clients, statements) {
  const left = statements.values();
  await Promise.all(
    clients.map(async (client) => {
      for (const sql of left) await client.query(sql);
    }),
  );
}

const connectAll = (server) => Promise.all(range(CLIENTS).map(() => server.connect()));
const startSeconds = (dataDir) => withServer({ dataDir }, async ({ pid }) => cpuSeconds(pid));

/** The server's CPU milliseconds for one run, once warm. */
async function cpuOf(server, client, sql, runs = 200) {
  for (const run of range(runs)) await client.query(sql(run));
  const before = cpuSeconds(server.pid);
  for (const run of range(runs)) await client.query(sql(runs + run));
  return (1000 * (cpuSeconds(server.pid) - before)) / runs;
}

async function years({ folder, scale }) {
  const [dataDir, emptyDir] = ['years', 'empty'].map((name) => path.join(folder, name));
  const days = Math.ceil(3 * 365 * scale);
  const dayOf = (table, day) => `INSERT INTO ${table}
    SELECT timestamptz '2020-01-01Z' + ${day} * interval '1 day' + hour * interval '1 hour', device, random()
    FROM generate_series(0, 18, 6) hour, generate_series(1, 20) device`;
  const newest = (table) => (run) => `SELECT * FROM ${table} WHERE device = ${1 + (run % 20)} ORDER BY ts DESC LIMIT 1`;
  const lines = await withServer({ dataDir }, async (server, client) => {
    for (const table of ['old', 'young'])
      await client.query(
        `CREATE TABLE ${table} (ts timestamptz, device int, value float8) WITH (series_key = 'device')`,
      );
    for (const day of range(days)) await client.query(dayOf('old', day)).then(() => client.query('CHECKPOINT'));
    await client.query(dayOf('young', days));
    await client.query('VACUUM');
    const [[segments]] = await client.rows(`SELECT count(*) FROM varve.segments WHERE table_name = 'old'`);
    const [young, old] = [await cpuOf(server, client, newest('young')), await cpuOf(server, client, newest('old'))];
    return [
      [`${days} days of 80 rows: segments`, segments],
      ["a newest row, of a new table's CPU", ratio(old / young)],
    ];
  });
  await startSeconds(emptyDir);
  return [
    ...lines,
    ["a start, of an empty one's CPU", ratio((await startSeconds(dataDir)) / (await startSeconds(emptyDir)))],
  ];
}

/** Writes a row for each host to each table every ten seconds, and calls `look` after each round. */
async function trickle(server, { tables, hosts, seconds }, look = () => {}) {
  const clients = await connectAll(server);
  await runAll(
    clients,
    range(tables).map(
      (at) => `CREATE TABLE t${at} (ts timestamptz, host int, value float8) WITH (series_key = 'host')`,
    ),
  );
  const [start, cpu] = [performance.now(), cpuSeconds(server.pid)];
  for (let round = 1; round <= Math.ceil((1000 * seconds) / WRITE_EVERY_MS); round++) {
    const rows = range(hosts).map((host) => `('${new Date().toISOString()}', ${host}, ${Math.random()})`);
    await runAll(
      clients,
      range(tables).map((at) => `INSERT INTO t${at} VALUES ${rows}`),
    );
    await sleep(Math.max(0, start + round * WRITE_EVERY_MS - performance.now()));
    look();
  }
  const elapsed = (performance.now() - start) / 1000;
  return { elapsed, cores: (cpuSeconds(server.pid) - cpu) / elapsed };
}

async function manyTables({ scale }) {
  return withServer({}, async (server) => {
    const seen = new Set();
    const look = () => {
      for (const name of fs.readdirSync(path.join(server.dataDir, 'storage'), { recursive: true })) seen.add(name);
    };
    const { elapsed, cores } = await trickle(server, { tables: 600, hosts: 10, seconds: STEADY_SECONDS * scale }, look);
    return [
      ['600 tables × 10 hosts: objects a minute', figure((60 * seen.size) / elapsed)],
      ['cores', figure(cores)],
    ];
  });
}

async function onS3(work) {
  const s3 = await startS3();
  try {
    return await withServer({ args: ['--storage', `s3://${BUCKET}/history`], env: s3.env }, (server) =>
      work(server, s3),
    );
  } finally {
    await s3.stop();
  }
}

const puts = ({ scale }) =>
  onS3(async (server, s3) => {
    const before = s3.puts;
    const { elapsed } = await trickle(server, { tables: 20, hosts: 20, seconds: STEADY_SECONDS * scale });
    return [['20 tables × 20 hosts on S3: PUTs an hour', figure((3600 * (s3.puts - before)) / elapsed)]];
  });

const slowStorage = ({ scale }) =>
  onS3(async (server, s3) => {
    s3.latencyMs = 30;
    await trickle(server, { tables: 500, hosts: 20, seconds: 60 * scale });
    const start = performance.now();
    await server.stop();
    return [['500 tables on S3 at 30 ms: seconds to stop', figure((performance.now() - start) / 1000)]];
  });

async function tinyTables({ folder, scale }) {
  const [dataDir, tables] = [path.join(folder, 'tiny'), Math.ceil(10_000 * scale)];
  await withServer({ dataDir }, async (server, client) => {
    const create = (at) => `CREATE TABLE t${at} AS SELECT now() AS ts, 1 AS host, 0.5::float8 AS value`;
    await runAll(await connectAll(server), range(tables).map(create));
    await client.query('CHECKPOINT');
  });
  return [[`${figure(tables)} tiny tables: CPU seconds to start`, figure(await startSeconds(dataDir))]];
}

async function churn({ scale }) {
  return withServer({}, async (server, client) => {
    await client.query(`CREATE TABLE pods (ts timestamptz, pod text, value float8) WITH (series_key = 'pod')`);
    const [lines, perDay] = [[], Math.ceil(50_000 * scale)];
    for (let day = 1; day <= 32; day++) {
      await client.query(`INSERT INTO pods
        SELECT timestamptz '2020-01-01Z' + ${day} * interval '1 day' + tick * interval '1 hour', md5('${day} ' || n), random()
        FROM generate_series(1, ${perDay}) n, generate_series(1, 2) tick`);
      if (day !== 8 && day !== 32) continue;
      await client.query('VACUUM');
      const lookUp = (run) => `SELECT * FROM pods WHERE pod = md5('${1 + (run % day)} ${1 + run}')`;
      lines.push([
        `a look-up among ${figure(day * perDay)} series: CPU ms`,
        figure(await cpuOf(server, client, lookUp, 50)),
      ]);
    }
    return lines;
  });
}

/** `--only` chooses among these by name. At full scale the two steady loads take a quarter of an hour each. */
const LOADS = { years, 'many-tables': manyTables, puts, 'slow-storage': slowStorage, 'tiny-tables': tinyTables, churn };

export async function history(options) {
  const lines = [];
  for (const [name, load] of Object.entries(LOADS)) if (options.only.test(name)) lines.push(...(await load(options)));
  printTable('history', ['load', 'figure'], lines);
}
