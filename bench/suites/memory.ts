// Loads that are large beside the server's memory: how much stays resident, and how long another connection waits.
import { setTimeout as sleep } from 'node:timers/promises';
import { serialize } from 'pg-protocol';
import { varveEngine } from '../engines/servers.ts';
import { timedConnection } from '../engines/timed-connection.ts';
import { figure, printTable } from '../report.ts';

const MEMORY = '256MB';
const PROBE_EVERY_MS = 10;
const { query, parse, bind, execute, sync } = serialize;

const times = (length, make) => Array.from({ length }, (_, at) => make(at));
const withParameter = (text, value) => Buffer.concat([parse({ text }), bind({ values: [value] }), execute(), sync()]);
const tuple = (n) => `(${n},'2024-01-01 00:00:00','d${n % 100}',${n % 977}.5,${n % 7})`;
const insertion = (rows, row = tuple) => query(`INSERT INTO t VALUES ${times(rows, row)}`);
const document = (items) =>
  JSON.stringify(times(items, (n) => ({ id: n, name: `item ${n}`, tags: ['a', 'b'], place: { x: n / 8, y: 1 } })));

const EMPTY = 'CREATE TABLE t (id int8, ts timestamptz, device text, reading float8, status int4)';
const DOCUMENTS = 'CREATE TABLE documents (body jsonb)';
const filled = (rows) => `${EMPTY} WITH (series_key = 'device');
  INSERT INTO t SELECT g, timestamptz '2024-01-01' + g * interval '1 s', 'd' || g % 100, random(), g % 7
  FROM generate_series(1, ${rows}) g`;
const TEXTS = `CREATE TABLE texts AS SELECT g AS id, repeat(md5(g::text), 2500) AS body FROM generate_series(0, 9) g;
  CREATE TABLE picks AS SELECT g % 10 AS id, g FROM generate_series(1, 15000) g`;
const joined = (expression) => query(`SELECT sum(length(${expression})) FROM picks JOIN texts USING (id)`);

const LOADS = [
  { name: '15,000 rows joined to 80 kB texts, upper', setup: TEXTS, messages: () => joined('upper(body || g)') },
  { name: 'The same, to_json', setup: TEXTS, messages: () => joined('to_json(body || g)::text') },
  {
    name: 'upper(repeat(...)) of 1 MB on 1,900 rows',
    messages: () => query('SELECT sum(length(upper(repeat(md5(g::text), 32768)))) FROM generate_series(1, 1900) g'),
  },
  { name: 'One 6 MB multi-row INSERT', setup: EMPTY, messages: () => insertion(140_000) },
  { name: '24 of 0.8 MB at once', setup: EMPTY, clients: 24, messages: () => insertion(19_000) },
  {
    name: 'One 6 MB INSERT of expressions',
    setup: EMPTY,
    messages: () => insertion(130_000, (n) => `(${n},to_timestamp(${n}),upper('d'),${n}/2,DEFAULT)`),
  },
  {
    name: 'A 6 MB VALUES list in a query',
    messages: () => query(`SELECT sum(column4) FROM (VALUES ${times(140_000, tuple)}) v`),
  },
  {
    name: 'A 6 MB IN list',
    setup: filled(100_000),
    messages: () => query(`SELECT count(*) FROM t WHERE id IN (${times(850_000, (n) => n)})`),
  },
  {
    name: 'A 6 MB script of one-row INSERTs',
    setup: EMPTY,
    messages: () => query(times(95_000, (n) => `INSERT INTO t VALUES ${tuple(n)}`).join(';')),
  },
  {
    name: 'One 40 MB jsonb parameter',
    setup: DOCUMENTS,
    messages: () => withParameter('INSERT INTO documents VALUES ($1)', document(530_000)),
  },
  {
    name: 'One 15 MB jsonb literal',
    setup: DOCUMENTS,
    messages: () => query(`INSERT INTO documents VALUES ('${document(200_000)}')`),
  },
  {
    name: 'One 16 MB array parameter',
    messages: () => withParameter('SELECT sum(n) FROM unnest($1::int8[]) n', `{${times(2_200_000, (n) => n)}}`),
  },
  {
    name: '60 percentile_cont queries at once',
    setup: filled(1_000_000),
    clients: 60,
    messages: () => query('SELECT device, percentile_cont(0.5) WITHIN GROUP (ORDER BY reading) FROM t GROUP BY 1'),
  },
  {
    name: 'Creating a percentile_agg rollup on 6M rows',
    setup: filled(6_000_000),
    messages: () =>
      query(`CREATE MATERIALIZED VIEW hourly WITH (timescaledb.continuous) AS
        SELECT time_bucket('1 hour', ts), device, percentile_agg(reading) FROM t GROUP BY 1, 2`),
  },
];

/** Each load has a server of its own, whose peak includes the setup. */
async function measure({ setup, clients = 1, messages }) {
  const engine = await varveEngine({ args: ['--memory', MEMORY] });
  try {
    if (setup) await engine.client.query(`${setup}; CHECKPOINT`);
    const sent = messages();
    const connections = await Promise.all(times(clients, () => timedConnection(engine.server)));
    let [longest, outcomes] = [0, undefined];
    const start = performance.now();
    void Promise.allSettled(connections.map((each) => each.exchange(sent))).then((settled) => (outcomes = settled));
    while (!outcomes) {
      longest = Math.max(longest, await engine.time('SELECT 1'));
      await sleep(PROBE_EVERY_MS);
    }
    const seconds = (performance.now() - start) / 1000;
    for (const connection of connections) await connection.close();
    const failures = outcomes.filter(({ reason }) => reason);
    if (failures.length > 0) console.log(failures[0].reason.message);
    return [figure(engine.peakMemory() / 2 ** 20), figure(longest), figure(seconds), failures.length];
  } finally {
    await engine.stop();
  }
}

export async function memory({ only }) {
  const lines = [];
  for (const load of LOADS.filter(({ name }) => only.test(name))) lines.push([load.name, ...(await measure(load))]);
  const header = ['work', 'resident MB', 'SELECT 1 waits, ms', 'seconds', 'failed'];
  printTable(`memory: large loads under --memory ${MEMORY}`, header, lines);
}
