// A query must answer the same the tenth time as the first, whatever has been kept for it.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startVarve } from '../support/varve.ts';

let server;
let client;
const TIMES = [0, 1, 2, 3, 4, 5, 6];

beforeAll(async () => {
  server = await startVarve();
  client = await server.connect();
  await client.query(`
    CREATE TABLE t (id int4, big int8, name varchar(9), at timestamptz);
    INSERT INTO t SELECT g, g * 3000000000, 'it''s ' || g, timestamptz '2024-01-01' + g * interval '1 hour'
    FROM generate_series(0, 9) g`);
});
afterAll(() => server.stop());

const outcomeOf = (connection, sql) =>
  connection.rows(sql).catch(({ code, message, position }) => ({ code, message, position }));

test.each([
  (n) => `SELECT id FROM t WHERE id = ${n}`,
  (n) => `SELECT id FROM t WHERE big = ${n * 3e9} OR id = -${n}`,
  (n) => `SELECT id, ${n} AS n, '${n}' FROM t WHERE name IN ('it''s ${n}', 'é') ORDER BY ${1 + (n % 2)} LIMIT ${n}`,
  (n) => `SELECT id FROM t WHERE at BETWEEN '2024-01-01 0${n}:00' AND timestamptz '2024-01-01 07:00' ORDER BY 1`,
  (n) => `SELECT id FROM t WHERE at < '2024-01-01 ${n * 5}:00' ORDER BY 1`,
  (n) => `SELECT id /* don't */ FROM t WHERE id = ${n} -- nor ${n}'`,
  (n) => `SELECT id FROM t WHERE name = E'it\\'s ${n}' OR name = $$it's ${n + 1}$$ ORDER BY 1`,
  (n) => `SELECT id FROM t WHERE name = 'it''s'\n' ${n}'`,
  (n) => `SELECT id FROM t WHERE id = ${n} AND big = $1`,
  (n) => `SELECT (SELECT id FROM t WHERE id = ${n}) FROM t GROUP BY (SELECT id FROM t WHERE id = ${n})`,
])('literals that change: %#', async (sqlFor) => {
  for (const n of TIMES) {
    const fresh = await server.connect();
    expect(await outcomeOf(client, sqlFor(n)), sqlFor(n)).toEqual(await outcomeOf(fresh, sqlFor(n)));
    await fresh.end();
  }
});

test('the clock is read each time', async () => {
  const seen = new Set();
  for (const n of TIMES) {
    await client.query('SELECT pg_sleep(0.002)');
    seen.add(`${await client.rows(`SELECT now() FROM t WHERE id = ${n}`)}`);
  }
  expect(seen.size).toBe(TIMES.length);
});

test('a window that ends now moves on', async () => {
  await client.query('CREATE TABLE recent (at timestamptz)');
  for (const n of TIMES) {
    await client.query('INSERT INTO recent VALUES (now()); SELECT pg_sleep(0.002)');
    const sql = `SELECT count(*), current_date - now()::date FROM recent WHERE at BETWEEN now() - interval '1 day' AND now()`;
    expect(await client.rows(sql)).toEqual([[`${n + 1}`, '0']]);
  }
});

test('new rows, settings, definitions and grants are seen', async () => {
  const count = async () => Number(await client.rows(`SELECT count(*) FROM u WHERE at >= '2024-01-01 08:00'`));
  await client.query('CREATE TABLE u AS SELECT * FROM t; CREATE ROLE reader; GRANT SELECT ON u TO reader');
  for (const n of TIMES) {
    expect(await count()).toBe(2 + n);
    await client.query(`INSERT INTO u (at) VALUES ('2025-01-01')`);
  }
  await client.query(`SET TIME ZONE 'Europe/Madrid'`);
  expect(await count()).toBe(10);
  await client.query('TRUNCATE u; SET ROLE reader');
  expect([await count(), await count(), await count(), await count()]).toEqual([0, 0, 0, 0]);
  const admin = await server.connect();
  await admin.query('REVOKE SELECT ON u FROM reader');
  await admin.end();
  await expect(count()).rejects.toMatchObject({ code: '42501' });
  await client.query('RESET ROLE; RESET TIME ZONE');
});

test('named statements keep their own literals, also after DDL', async () => {
  const run = async (n) =>
    (await client.query({ name: `s${n}`, text: `SELECT big FROM t WHERE id = ${n}` })).rows[0].big;
  for (const pass of ['first', 'again', 'after']) {
    for (const n of TIMES) expect(await run(n)).toBe(`${n * 3e9}`);
    if (pass === 'again') await client.query('ALTER TABLE t ADD COLUMN extra int4');
  }
});

test('a text with parameters that is sent again sees new definitions, settings and failures', async () => {
  const run = (text, values) =>
    client.query(text, values).then(
      ({ rows }) => rows,
      ({ code }) => code,
    );
  const read = (n) => run('SELECT * FROM again WHERE id = $1 AND at <= $2', [n, '2024-01-01']);
  const at = '2024-01-01 00:00:00+00';
  await client.query(`CREATE TABLE again (id int4, at timestamptz); SET TimeZone = 'UTC'`);
  for (const n of TIMES) {
    await client.query('INSERT INTO again VALUES ($1, $2)', [n, at]);
    expect(await read(n)).toEqual([{ id: `${n}`, at }]);
  }
  expect(await read('x')).toBe('22P02');
  await client.query('ALTER TABLE again ADD v int4 DEFAULT 7');
  for (const n of TIMES) expect(await read(n)).toEqual([{ id: `${n}`, at, v: '7' }]);
  await client.query('BEGIN');
  expect(await read(1)).toHaveLength(1);
  expect(await run('SELECT 1 / 0')).toBe('22012');
  expect(await read(1)).toBe('25P02');
  await client.query(`ROLLBACK; SET TimeZone = 'Asia/Tokyo'`);
  expect(await read(1)).toEqual([]);
  await client.query('RESET TimeZone; DROP TABLE again');
  expect(await read(1)).toBe('42P01');
});

test.each([
  (n) => `UPDATE w SET a = a + ${n - 3}, b = ${n - 2}.5, c = 'v' || ${n}, d = '${n}' WHERE id = ${n} RETURNING *`,
  (n) => `UPDATE w SET a = a -${n}, b = 2 ^ ${n - 3}, c = ${n - 3}::int4 WHERE id <>${n - 3} RETURNING *`,
  (n) => `UPDATE w SET a = ${2147483645 + n}, c = '${'x'.repeat(3 * n)}' WHERE id = 1 RETURNING *`,
  (n) => `INSERT INTO w VALUES (${n}, ${n}.5, abs(-1), ${n}) ON CONFLICT (id) DO UPDATE SET a = w.a * ${n} RETURNING *`,
  (n) => `DELETE FROM w WHERE id = ${n} OR b < ${n - 3}.25 RETURNING *`,
])('literals that change in a write: %#', async (sqlFor) => {
  await client.query(`
    DROP TABLE IF EXISTS w;
    CREATE TABLE w (id int4 PRIMARY KEY, a int4, b float8, c varchar(9), d interval hour);
    INSERT INTO w SELECT g, g, g FROM generate_series(0, 4) g`);
  const undone = async (connection, sql) => {
    await connection.query('BEGIN');
    return outcomeOf(connection, sql).finally(() => connection.query('ROLLBACK'));
  };
  for (const n of TIMES) {
    const fresh = await server.connect();
    expect(await undone(client, sqlFor(n)), sqlFor(n)).toEqual(await undone(fresh, sqlFor(n)));
    await fresh.end();
  }
});

test('a plan outlasts changes to other objects, but not to those that it reads or could read', async () => {
  const other = await server.connect();
  await client.query(`
    CREATE SCHEMA front; CREATE SCHEMA back; SET search_path = front, back;
    CREATE TABLE back.r (at timestamptz NOT NULL, v int4); INSERT INTO back.r VALUES ('2024-01-01', 1);
    PREPARE kept AS SELECT sum(v) FROM r`);
  /** Gives the answer, and how often the query was planned anew on the way. */
  const after = async (change) => {
    const planned = async () =>
      Number(await client.rows(`SELECT custom_plans FROM pg_prepared_statements WHERE name = 'kept'`));
    for (let left = TIMES.length; left > 0; left--) await client.query('EXECUTE kept');
    const before = await planned();
    await other.query(change);
    return [Number(await client.rows('EXECUTE kept')), (await planned()) - before];
  };
  expect(await after('CREATE TABLE front.unrelated (v int4); CREATE VIEW v AS SELECT 1; CREATE ROLE x')).toEqual([
    1, 0,
  ]);
  expect(await after('CREATE TEMP TABLE r (v int4); DROP TABLE front.unrelated')).toEqual([1, 0]);
  expect(await after('CREATE INDEX ON back.r (v)')).toEqual([1, 1]);
  const rollup = `CREATE MATERIALIZED VIEW back.daily WITH (timescaledb.continuous) AS
    SELECT time_bucket('1 day', at), sum(v) FROM back.r GROUP BY 1`;
  expect(await after(rollup)).toEqual([1, 1]);
  expect(await after('DROP MATERIALIZED VIEW back.daily')).toEqual([1, 1]);
  expect(await after('CREATE TABLE front.r AS SELECT 2 AS v')).toEqual([2, 1]);
  expect(await after('ALTER SCHEMA front RENAME TO aside')).toEqual([1, 1]);
  await client.query('RESET search_path');
  await other.end();
});
