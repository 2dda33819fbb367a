import { expect, test } from 'vitest';
import { eventually, failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();
const HOURLY = `SELECT time_bucket('1 hour', ts) AS hour, host, avg(v), count(*) FROM m GROUP BY 1, 2`;
const create = (name, sql) => `CREATE MATERIALIZED VIEW ${name} WITH (timescaledb.continuous) AS ${sql}`;
let databases = 0;

/** A database with two days of rows and their hourly rollup. */
async function setUp() {
  const database = `rollups_${++databases}`;
  await (await varve.connect()).query(`CREATE DATABASE ${database}`);
  const client = await varve.connect({ database });
  await client.query(`CREATE TABLE m (host text, ts timestamptz, v float8, PRIMARY KEY (host, ts));
    INSERT INTO m SELECT 'h' || i % 2, timestamptz '2024-01-01Z' + i * interval '1 min', i % 10 FROM generate_series(0, 2879) i`);
  await client.query('VACUUM m');
  await client.query(create('hourly', HOURLY));
  const plan = async (sql) => (await client.rows(`EXPLAIN (ANALYZE, TIMING OFF) ${sql}`)).join('\n');
  /** How many of the table's own rows the query reads. */
  const rawRows = async (sql) =>
    [...(await plan(sql)).matchAll(/Seq Scan on m .*actual rows=(\d+)/g)].reduce(
      (sum, [, rows]) => sum + Number(rows),
      0,
    );
  return {
    client,
    database,
    plan,
    rawRows,
    count: async (from) => Number(await client.rows(`SELECT sum(count) FROM ${from}`)),
  };
}

test('a query on the table uses the rollup only when the answer is the same', async () => {
  const { client, plan, rawRows } = await setUp();
  for (const [sql, rows] of [
    [`SELECT time_bucket('1 day', ts), sum(v) FROM m GROUP BY 1`, 0],
    [`SELECT date_trunc('month', ts), count(*) FROM m WHERE host LIKE 'h%' GROUP BY 1`, 0],
    [`SELECT host, avg(v) FROM m WHERE ts >= '2024-01-01 00:50Z' AND ts <= '2024-01-02 03:04Z' GROUP BY 1`, 15],
    [
      `SELECT time_bucket_gapfill('2 hours', ts, '2024-01-01Z'::timestamptz, '2024-01-04Z'), locf(avg(v)) FROM m GROUP BY 1`,
      0,
    ],
  ]) {
    expect(await plan(sql)).toContain('Rollup Scan on hourly');
    expect(await rawRows(sql)).toBe(rows);
  }
  for (const sql of [
    `SELECT time_bucket('90 minutes', ts), count(*) FROM m GROUP BY 1`,
    `SELECT time_bucket('1 day', ts, 'Asia/Kolkata'), count(*) FROM m GROUP BY 1`,
    'SELECT max(v) FROM m',
    'SELECT count(DISTINCT v) FROM m',
    'SELECT count(*) FROM m WHERE v > 1',
    'SELECT count(*) FROM m WHERE random() < 2',
  ])
    expect(await plan(sql)).not.toContain('Rollup');
  await client.query('SET varve.rollups = off');
  expect(await plan('SELECT count(*) FROM m')).not.toContain('Rollup');
});

test('the coarsest rollup is read, and the ends of the range from a finer one', async () => {
  const { client, plan, rawRows } = await setUp();
  await client.query(create('coarse', HOURLY.replace('1 hour', '6 hours')));
  const read = async (sql) => [...(await plan(sql)).matchAll(/Rollup Scan on (\w+)/g)].map(([, name]) => name);
  expect(await read('SELECT host, avg(v) FROM m GROUP BY 1')).toEqual(['coarse']);
  expect(await read(`SELECT time_bucket('2 hours', ts), avg(v) FROM m GROUP BY 1`)).toEqual(['hourly']);
  const bounded = `SELECT count(*) FROM m WHERE ts >= '2024-01-01 00:50Z' AND ts <= '2024-01-02 03:04Z'`;
  expect(await read(bounded)).toEqual(['coarse', 'hourly', 'hourly']);
  expect(await rawRows(bounded)).toBe(15);
  expect(await client.rows(bounded)).toEqual([['1575']]);
});

test.each([[[]], [['6 hours', '1 day', '90 minutes']]])(
  'a kept plan cuts any bounds at the edges of hours and %j',
  async (widths) => {
    const { client, plan } = await setUp();
    for (const width of widths) await client.query(create(`"${width}"`, HOURLY.replace('1 hour', width)));
    await client.query(`INSERT INTO m VALUES ('h0', 'infinity', 1), ('h0', '-infinity', 2)`);
    await client.query('CHECKPOINT');
    await client.query('REFRESH MATERIALIZED VIEW hourly');
    const times = ['2024-01-01 00:50Z', '2024-01-02 03:00Z', '2024-01-02 03:04Z', 'infinity', '-infinity', null];
    for (const [low, high] of [
      ['>', '<='],
      ['>=', '<'],
    ]) {
      const text = (time) => `SELECT count(*), sum(v) FROM m WHERE ${time} ${low} $1 AND ${time} ${high} $2`;
      const answer = async (name, time, values) => (await client.query({ name, text: text(time), values })).rows;
      expect(await plan(text('ts').replace(/\$(.)/g, (_, at) => `'${times[at - 1]}'`))).toContain('Rollup Scan');
      for (const values of times.flatMap((from) => times.map((to) => [from, to])))
        expect(await answer(low, 'ts', values), `${values}`).toEqual(await answer(high, 'coalesce(ts, ts)', values));
    }
  },
);

test('the background catches up with late rows and deletes, and the view is exact meanwhile', async () => {
  const { client, rawRows, count } = await setUp();
  await client.query(
    `INSERT INTO m VALUES ('h0', '2023-06-01Z', 1); DELETE FROM m WHERE ts < '2024-01-01 00:10Z' AND host = 'h1'`,
  );
  expect(await count('hourly')).toBe(2876);
  await client.query('CHECKPOINT');
  await eventually(() => rawRows('SELECT * FROM hourly'), 200).toBe(0);
  expect(await count('hourly')).toBe(2876);
});

test('a delete rewrites only the groups that lost rows', async () => {
  const { client, count, rawRows } = await setUp();
  const size = async () => Number(await client.rows(`SELECT pg_relation_size('hourly')`));
  const before = await size();
  await client.query(`DELETE FROM m WHERE ts = '2024-01-01 05:00Z'`);
  await client.query('REFRESH MATERIALIZED VIEW hourly');
  const plan = (await client.rows('EXPLAIN (ANALYZE, TIMING OFF) TABLE hourly')).join('\n');
  expect(plan).toMatch(/Rollup Scan on hourly .*actual rows=96/);
  expect([await count('hourly'), await rawRows('TABLE hourly')]).toEqual([2879, 0]);
  // A row of the rollup takes about 60 bytes in the log zone, and the segment has 24 groups or more.
  expect((await size()) - before).toBeLessThan(500);
});

test.each([
  ['int4', '10', '30', (n) => `${n}`, ['-2147483648', '2147483647']],
  ['int8', '10, 3', '30, 3', (n) => `${n}`, ['-9223372036854775808', '9223372036854775807']],
  ['date', `interval '2 days'`, `interval '2 weeks'`, (n) => `date '2024-01-01' + ${n}`, ['-infinity', 'infinity']],
])('a query on a time of type %s is cut at the edges of its buckets', async (type, fine, coarse, time, ends) => {
  const client = await varve.connect();
  const table = `counted_${type}`;
  const bucket = (size, column = 't') => `time_bucket(${size.replace(/(, \d+)?$/, `, ${column}$1`)})`;
  await client.query(`CREATE TABLE ${table} (t ${type}) WITH (time_column = 't');
    INSERT INTO ${table} SELECT ${time('i')} FROM generate_series(-100, 100) i; INSERT INTO ${table} VALUES ('${ends[1]}'), (NULL)`);
  await client.query(`VACUUM ${table}`);
  await client.query(create(`${table}_fine`, `SELECT ${bucket(fine)}, count(*) FROM ${table} GROUP BY 1`));
  const bounds = [...ends.map((end) => `'${end}'`), ...[-41, 3, 10].map(time)];
  const query = (t, low, high, from, to) =>
    `SELECT ${bucket(coarse, t)}, count(*) FROM ${table} WHERE ${t} ${low} ${from} AND ${t} ${high} ${to} GROUP BY 1 ORDER BY 1`;
  expect((await client.rows(`EXPLAIN ${query('t', '>', '<', bounds[2], bounds[4])}`)).join()).toContain('Rollup Scan');
  for (const operators of [
    ['>', '<='],
    ['>=', '<'],
  ]) {
    for (const range of bounds.flatMap((from) => bounds.map((to) => [from, to]))) {
      const [fast, plain] = ['t', 'coalesce(t, t)'].map((t) => query(t, ...operators, ...range));
      expect(await client.rows(fast), fast).toEqual(await client.rows(plain));
    }
  }
});

test('a prepared statement whose plan is kept follows the segments', async () => {
  const { client } = await setUp();
  for (const text of ['SELECT count(*) AS n FROM m', 'SELECT sum(count) AS n FROM hourly']) {
    const run = async () => Number((await client.query({ name: text, text })).rows[0].n);
    let before;
    for (let runs = 0; runs < 10; runs++) before = await run();
    await client.query('DELETE FROM m WHERE ts = (SELECT min(ts) FROM m)');
    expect(await run()).toBe(before - 1);
    await client.query('REFRESH MATERIALIZED VIEW hourly');
    expect(await run()).toBe(before - 1);
  }
});

test('agrees with the table in every statement while others write, refresh and merge', async () => {
  const { client, database } = await setUp();
  await client.query('SET varve.rollups = off');
  const repeat = async (statementAt) => {
    const other = await varve.connect({ database });
    for (let step = 0; step < 20; step++) await other.query(statementAt(step));
  };
  let isDone = false;
  const others = Promise.all([
    repeat((step) => `INSERT INTO m VALUES ('h2', timestamptz '2024-01-01Z' + interval '${step} h', 1)`),
    repeat((step) => `DELETE FROM m WHERE ts = timestamptz '2024-01-01Z' + interval '${61 * step + 1} min'`),
    repeat((step) => ['CHECKPOINT', 'REFRESH MATERIALIZED VIEW hourly', 'VACUUM m'][step % 3]),
    repeat(() => 'REFRESH MATERIALIZED VIEW hourly'),
  ]).finally(() => (isDone = true));
  do
    expect(
      await client.rows(`(TABLE hourly EXCEPT ALL ${HOURLY}) UNION ALL (${HOURLY} EXCEPT ALL TABLE hourly)`),
    ).toEqual([]);
  while (!isDone);
  await others;
});

test('outlives the rows that retention drops, while queries on the table see only what is left', async () => {
  const { client, count } = await setUp();
  const totals = async () => [await count('hourly'), await count('(SELECT count(*) FROM m) t')];
  const dropFirstDay = `drop_chunks('m', timestamptz '2024-01-02Z')`;
  const before = await client.rows('TABLE hourly ORDER BY 1, 2');
  expect(await failure(client.query(`SELECT ${dropFirstDay}, drop_chunks('m', now())`))).toBe('27000');
  await client.query(`BEGIN; SELECT ${dropFirstDay}; ROLLBACK; SELECT ${dropFirstDay}`);
  await client.query('VACUUM m');
  await client.query('REFRESH MATERIALIZED VIEW hourly');
  expect(await client.rows('TABLE hourly ORDER BY 1, 2')).toEqual(before);
  await client.query(`INSERT INTO m VALUES ('h0', '2024-01-01 23:59:30Z', 1)`);
  expect(await totals()).toEqual([2881, 1441]);
  await client.query(`ALTER TABLE m SET (retention = '1 day')`);
  await eventually(totals, 200).toEqual([2881, 0]);
  await client.query('TRUNCATE m');
  expect(await totals()).toEqual([0, 0]);
});

test('loses its old buckets to a retention of its own, whether or not the table has their rows', async () => {
  const { client, count } = await setUp();
  await client.query(`SELECT drop_chunks('m', timestamptz '2024-01-02Z'); INSERT INTO m VALUES ('h0', now(), 1)`);
  await client.query(`SELECT add_retention_policy('hourly', interval '30 days')`);
  expect(await failure(client.query(`SELECT add_retention_policy('hourly', interval '1 day')`))).toBe('42710');
  await eventually(() => count('hourly'), 200).toBe(1);
  await client.query(`SELECT remove_retention_policy('hourly'); INSERT INTO m VALUES ('h0', '2023-12-31Z', 1)`);
  expect([await count('hourly'), await count('(SELECT count(*) FROM m) t')]).toEqual([1, 1442]);
});

test('follows TRUNCATE, a rewrite and renames', async () => {
  const { client, count, rawRows } = await setUp();
  await client.query(
    `ALTER TABLE m DROP CONSTRAINT m_pkey; ALTER TABLE m RENAME v TO w; ALTER MATERIALIZED VIEW hourly RENAME TO h`,
  );
  expect(await count('h')).toBe(2880);
  await client.query('CHECKPOINT');
  await client.query(`CALL refresh_continuous_aggregate('h', NULL, NULL)`);
  expect(await rawRows('SELECT avg(w) FROM m')).toBe(0);
  await client.query(`TRUNCATE m; INSERT INTO m VALUES ('a', now(), 1)`);
  expect(await count('h')).toBe(1);
});

test('reads its literals under the settings of its creation', async () => {
  const { client, count } = await setUp();
  await client.query(
    `SET TIME ZONE 'Etc/GMT+1'; ${create('late', `SELECT count(*) FROM m WHERE ts >= '2024-01-02'`)} WITH NO DATA`,
  );
  await client.query('RESET TIME ZONE; ALTER MATERIALIZED VIEW late SET (timescaledb.materialized_only = false)');
  expect(await count('late')).toBe(1380);
});

test('is refreshed in a transaction that may write, and only from its own database', async () => {
  const { client } = await setUp();
  const [[oid]] = await client.rows(`SELECT 'hourly'::regclass::oid`);
  const refresh = `SELECT refresh_continuous_aggregate(${oid}, NULL, NULL)`;
  expect(await failure((await varve.connect()).query(refresh))).toBe('22023');
  await client.query(`BEGIN; REFRESH MATERIALIZED VIEW CONCURRENTLY hourly; ${refresh}; COMMIT; BEGIN READ ONLY`);
  expect(await failure(client.query(refresh))).toBe('25006');
});

test('is granted, listed and dropped like any relation', async () => {
  const { client, database } = await setUp();
  await client.query(`CREATE ROLE viewer LOGIN PASSWORD 'pw'; GRANT CREATE ON SCHEMA public TO viewer`);
  const viewer = await varve.connect({ database, user: 'viewer', password: 'pw' });
  expect(await failure(viewer.query('TABLE hourly'))).toBe('42501');
  await client.query('GRANT SELECT ON hourly TO viewer');
  expect(await viewer.rows('SELECT count(*) FROM hourly')).toEqual([['96']]);
  for (const sql of [
    HOURLY,
    'REFRESH MATERIALIZED VIEW hourly',
    `CALL refresh_continuous_aggregate('hourly', NULL, NULL)`,
  ])
    expect(await failure(viewer.query(sql))).toBe('42501');
  await client.query('GRANT SELECT ON m TO viewer');
  expect(await failure(viewer.query(create('theirs', HOURLY)))).toBe('42501');

  const relations = `SELECT relname, relkind FROM pg_class WHERE oid >= 16384 AND relkind <> 'i' ORDER BY 1`;
  expect((await client.rows(relations)).join(' ')).toBe('hourly,m m,r');
  expect(await client.rows(`SELECT matviewname, pg_relation_size('hourly') > 0 FROM pg_matviews`)).toEqual([
    ['hourly', 't'],
  ]);
  expect(await failure(client.query('DROP TABLE m'))).toBe('2BP01');
  expect(await failure(client.query('ALTER TABLE m ALTER v TYPE int'))).toBe('0A000');
  expect(await failure(client.query('DROP VIEW hourly'))).toBe('42809');
  await client.query(`${create('other', HOURLY)}; DROP MATERIALIZED VIEW hourly; DROP TABLE m CASCADE`);
  expect(await client.rows(relations)).toEqual([]);
});

test('refuses what it could not keep exact', async () => {
  const { client } = await setUp();
  for (const sql of [
    `CREATE MATERIALIZED VIEW r AS ${HOURLY}`,
    create('r', 'SELECT * FROM m'),
    create('r', `SELECT date_trunc('day', ts), count(*) FROM m GROUP BY 1`),
    create('r', `SELECT count(*) FROM m WHERE ts > 'today'`),
    create('r', 'SELECT count(DISTINCT v) FROM m'),
    create('r', 'SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY v) FROM m'),
    create('r', 'SELECT count(*) FROM m a JOIN m b USING (ts)'),
    create('r', 'SELECT host, count(*) FROM m GROUP BY ROLLUP (host)'),
    create('r', 'SELECT DISTINCT sum(count) FROM hourly GROUP BY host'),
    create('r', 'SELECT count(m.v) FROM hourly LEFT JOIN m USING (host)'),
    create('r', 'SELECT count(*) FROM m JOIN pg_class ON relname = host'),
  ])
    expect(await failure(client.query(sql)), sql).toBe('0A000');
});
