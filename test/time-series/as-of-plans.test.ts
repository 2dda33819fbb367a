// The answers are checked against PostgreSQL's in test/sql-cases/as-of-joins.sql.
import { beforeAll, expect, test } from 'vitest';
import { useVarve } from '../support/fixture.ts';

const varve = useVarve();
const plan = async (sql) => (await (await varve.connect()).rows(`EXPLAIN (ANALYZE, TIMING OFF) ${sql}`)).join('\n');
const nearest = (test, order) => `SELECT v FROM q WHERE k = t.k AND ${test} ORDER BY ${order} LIMIT 1`;

beforeAll(async () => {
  const client = await varve.server.connect();
  await client.query(`CREATE TABLE q (k int, ts timestamptz, v int, PRIMARY KEY (k, ts));
    INSERT INTO q SELECT i % 10, timestamptz '2024-01-01Z' + i * interval '1 s', i FROM generate_series(0, 9999) i;
    CREATE TABLE t AS SELECT k, ts FROM q WHERE v IN (3, 993)`);
  await client.end();
});

test.each([
  `SELECT * FROM t, LATERAL (${nearest('ts <= t.ts', 'ts DESC')}) n`,
  `SELECT * FROM t LEFT JOIN LATERAL (${nearest('t.ts < ts', 'ts')}) n ON v > 5`,
  `SELECT (${nearest(`ts BETWEEN t.ts - interval '1 min' AND t.ts`, 'ts DESC, v')}) FROM t`,
  'SELECT (SELECT max(ts) FROM q WHERE k = t.k AND ts < t.ts) FROM t',
])('merges %s', async (sql) => {
  expect(await plan(sql)).toMatch(/As-Of (Inner|Left) Join/);
});

test('reads only the keys and times that can match', async () => {
  expect(await plan(`SELECT (${nearest('ts <= t.ts', 'ts DESC')}) FROM t`)).toMatch(/Seq Scan on q .*actual rows=100 /);
});
