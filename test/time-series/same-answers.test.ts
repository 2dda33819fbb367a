// Rollups and the result cache never change an answer, whatever is written, flushed, merged or lost in a crash.
// TEST_SEEDS and TEST_STEPS make it run for longer.
import fs from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { scratchFolder, startVarve } from '../support/varve.ts';

const STEPS = Number(process.env.TEST_STEPS ?? 8);
const HOURS = 48;
const START = `timestamptz '2024-01-31 00:00Z'`;
const SEEDS = Array.from({ length: Number(process.env.TEST_SEEDS ?? 1) }, (_, at) => at + 1);

// Floats are whole numbers, so that their sums do not depend on the order.
const AGGREGATES = [
  'count(*)',
  'count(v)',
  'sum(n)',
  'avg(n)',
  'avg(v)',
  'min(v)',
  'max(ts)',
  'sum(v) FILTER (WHERE n > 5)',
  'last(ts, ts)',
  'round(stddev(v)::numeric, 5)',
  'var_pop(n)',
  'approx_count_distinct(n)',
  'approx_percentile(0.9, percentile_agg(v))',
];
const VIEWS = {
  hourly: `SELECT time_bucket('1 hour', ts) AS b, host, ${AGGREGATES.map((call, at) => `${call} AS a${at}`)} FROM m GROUP BY 1, 2`,
  coarse: `SELECT time_bucket('6 hours', ts) AS b, host, ${AGGREGATES.map((call, at) => `${call} AS a${at}`)} FROM m GROUP BY 1, 2`,
  busy: `SELECT time_bucket('10 minutes', ts) AS b, count(*), avg(v) FROM m WHERE n > 5 GROUP BY 1 HAVING count(*) > 1`,
};
const KEYS = [
  [],
  ['host'],
  [`time_bucket('1 hour', ts)`, 'host'],
  [`time_bucket('6 hours', ts)`],
  [`time_bucket('90 minutes', ts)`],
  [`time_bucket('1 day', ts, interval '3 hours')`, 'upper(host)'],
  [`time_bucket('1 month', ts)`],
  [`date_trunc('day', ts)`],
  [`date_trunc('month', ts)`, 'host'],
];
const FILTERS = ['true', 'true', 'true', `host <> 'h1'`, `host IN ('h0', 'h2', 'h3')`, 'n > 5', 'v < 90'];
const ZONES = ['UTC', 'Etc/GMT-3', 'Asia/Kolkata'];

const moment = (random) =>
  `${START} + interval '${random.next() < 0.7 ? random.below(HOURS * 3600) : 3600 * random.below(HOURS)} s'`;

function rows(random, count) {
  return `SELECT 'h' || i % 5, ${moment(random)} + i * interval '1 s', nullif(i * ${random.below(99)} % 101, 7), i % 11
    FROM generate_series(1, ${count}) i`;
}

function change(random) {
  const from = moment(random);
  const some = `ts >= ${from} AND ts < ${from} + interval '${random.below(7200)} s' AND n <> ${random.below(11)}`;
  return random.pick([
    `INSERT INTO m ${rows(random, random.below(3000))} ON CONFLICT DO NOTHING`,
    `INSERT INTO m ${rows(random, random.below(300))} ON CONFLICT (host, ts) DO UPDATE SET v = m.v + 1, n = excluded.n`,
    `INSERT INTO m VALUES ('h0', ${random.pick(['NULL', `'infinity'`, `'1969-12-31Z'`])}, 1, 6) ON CONFLICT DO NOTHING`,
    `UPDATE m SET v = v + 2 WHERE ${some}`,
    `DELETE FROM m WHERE ${some}`,
    `DELETE FROM m WHERE ts = ${moment(random)}`,
  ]);
}

function dashboard(random) {
  const keys = random.pick(KEYS);
  const calls = random.pick([['count(*)', 'avg(v)'], AGGREGATES.filter(() => random.next() < 0.25).concat('sum(n)')]);
  const filter = random.pick(FILTERS);
  const grouping = keys.length > 0 ? `GROUP BY ${random.pick([keys, keys, `ROLLUP (${keys})`])}` : '';
  return () => {
    const near = (hour) => `${START} + interval '${3600 * hour + random.pick([0, random.below(3600)])} s'`;
    const bounds = [
      `ts ${random.pick(['>', '>='])} ${near(random.below(3) - 2)}`,
      `${near(HOURS - random.below(4))} ${random.pick(['>', '>='])} ts`,
    ];
    const where = [filter, ...bounds.filter(() => random.next() < 0.7)].join(' AND ');
    return `SELECT ${[...keys, ...calls]} FROM m WHERE ${where} ${grouping}`;
  };
}

async function answer(client, sql, { rollups = 'off', cache = 'off' } = {}) {
  await client.query(`SET varve.rollups = ${rollups}; SET varve.result_cache = ${cache}`);
  return (await client.rows(sql)).map(String).sort();
}

async function compare(client, random, dashboards, seen) {
  await client.query(`SET TIME ZONE '${random.pick(['UTC', ...ZONES])}'`);
  const sql = random.pick(dashboards)();
  const expected = await answer(client, sql);
  for (const options of [{ cache: 'on' }, { cache: 'on' }, { cache: 'on' }, { cache: 'on', rollups: 'on' }])
    expect(await answer(client, sql, options), `${JSON.stringify(options)} ${sql}`).toEqual(expected);
  const plan = (await client.rows(`EXPLAIN ANALYZE ${sql}`)).join('\n');
  if (/Rollup Scan.*actual.* rows=[1-9]/.test(plan)) seen.add('rollup');
  if (Number(await client.rows(`SELECT hits FROM varve.cache WHERE contents = 'results'`)) > 0) seen.add('cache');
  const [name, definition] = random.pick(Object.entries(VIEWS));
  const where = `WHERE ${random.pick(['true', `b >= ${moment(random)}`])}`;
  expect(await answer(client, `SELECT * FROM ${name} ${where}`)).toEqual(
    await answer(client, `SELECT * FROM (${definition}) v ${where}`),
  );
}

test.each(SEEDS)('seed %i', { timeout: 600_000 }, async (seed) => {
  const random = seeded(seed);
  const dataDir = scratchFolder();
  let server = await startVarve({ dataDir });
  onTestFinished(() => server.stop().then(() => fs.rmSync(dataDir, { recursive: true })));
  let [writer, reader] = [await server.connect(), await server.connect()];
  await writer.query(`CREATE TABLE m (host text, ts timestamptz, v float8, n int, UNIQUE (host, ts));
    INSERT INTO m SELECT 'h' || i % 4, ${START} + i * interval '1 s', i % 97, i % 13 FROM generate_series(0, ${HOURS * 3600}) i`);
  await writer.query('CHECKPOINT');
  for (const [name, sql] of Object.entries(VIEWS))
    await writer.query(`CREATE MATERIALIZED VIEW ${name} WITH (timescaledb.continuous) AS ${sql}`);

  const dashboards = Array.from({ length: 6 }, () => dashboard(random));
  const seen = new Set();
  const check = (client) => compare(client, random, dashboards, seen);
  const refresh = () => writer.query(`REFRESH MATERIALIZED VIEW ${random.pick(Object.keys(VIEWS))}`);
  const events = {
    write: () => writer.query(change(random)),
    checkpoint: () => writer.query('CHECKPOINT').then(refresh),
    vacuum: () => writer.query('VACUUM m'),
    async ownChanges() {
      await writer.query(`BEGIN; ${change(random)}; SAVEPOINT s; ${change(random)}`);
      await refresh();
      await check(writer);
      await writer.query(random.pick(['COMMIT', 'ROLLBACK', 'ROLLBACK TO s; COMMIT', 'TRUNCATE m; ROLLBACK']));
    },
    async olderSnapshot() {
      await reader.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM m');
      for (const event of [events.write, events.write, events.checkpoint]) await event();
      await check(reader);
      await reader.query('COMMIT');
    },
    async restart() {
      await events.write();
      await server.stop(random.pick(['SIGKILL', 'SIGTERM']));
      server = await startVarve({ dataDir });
      [writer, reader] = [await server.connect(), await server.connect()];
    },
  };
  const schedule = [...Object.values(events), events.write, events.write, events.write, events.checkpoint];
  for (let step = 0; step < STEPS; step++) {
    await (step < schedule.length ? schedule[step] : random.pick(schedule))();
    await check(reader);
  }
  expect([...seen].sort()).toEqual(['cache', 'rollup']);
});
