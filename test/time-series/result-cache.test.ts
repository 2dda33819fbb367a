import { beforeAll, expect, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();
const since = (hour, value = 'sum(v * v)') =>
  `SELECT ${value} FROM m WHERE ts >= timestamptz '2024-01-01Z' + interval '${hour} hours'`;

beforeAll(async () => {
  const client = await varve.server.connect();
  await client.query(`CREATE TABLE m AS
    SELECT timestamptz '2024-01-01Z' + i * interval '2 s' AS ts, 1 AS v FROM generate_series(0, 4 * 43200 - 1) i`);
  await client.query('VACUUM m');
  await client.end();
});

async function warm(client, sql) {
  for (let run = 0; run < 2; run++) await client.query(sql);
}

test('a sliding window reads only the segment that it cuts', async () => {
  const client = await varve.connect();
  const scan = async (sql) => (await client.rows(`EXPLAIN (ANALYZE, TIMING OFF) ${sql}`)).slice(1).join('\n');
  await warm(client, since(1));
  expect(await scan(since(23))).toMatch(/actual rows=1800 [^]*cached=3/);
  expect(await client.rows(since(23))).toEqual([[`${3 * 43200 + 1800}`]]);
  await client.query('SET varve.result_cache = off');
  expect(await scan(since(23))).not.toContain('cached');
});

test('tells apart parameters, settings, clocks and columns of one name', async () => {
  const client = await varve.connect();
  const value = async (sql) => Number(await client.rows(sql));
  await warm(client, since(0, 'sum(v + (SELECT count(*) FROM generate_series(1, 1)))'));
  expect(await value(since(0, 'sum(v + (SELECT count(*) FROM generate_series(1, 2)))'))).toBe(3 * 172800);

  const lastDay = since(0, 'max(extract(day FROM ts))');
  await warm(client, lastDay);
  await client.query(`SET TIME ZONE 'Asia/Tokyo'`);
  expect(await value(lastDay)).toBe(5);

  const clock = since(0, `min((CASE WHEN v = 1 THEN 'now' END)::timestamptz) = now()`);
  await warm(client, clock);
  expect(await client.rows(clock)).toEqual([['t']]);

  for (const fill of [1, 2]) {
    await client.query(`BEGIN; ALTER TABLE m ADD w int DEFAULT ${fill}`);
    await warm(client, since(0, 'max(w)'));
    expect(await value(since(0, 'max(w)'))).toBe(fill);
    await client.query('ROLLBACK');
  }
});

test("keeps one transaction's deletes from another's, and results from a role without a grant", async () => {
  const [one, other] = [await varve.connect(), await varve.connect()];
  await one.query(`BEGIN; DELETE FROM m WHERE ts = '2024-01-02 00:00:00Z'`);
  await other.query(`BEGIN; DELETE FROM m WHERE ts = '2024-01-02 23:59:58Z'`);
  const ends = since(0, `count(*) FILTER (WHERE ts < '2024-01-02 12:00Z')`);
  await warm(one, ends);
  expect([await one.rows(ends), await other.rows(ends)].flat(2)).toEqual(['64799', '64800']);
  await Promise.all([one.query('ROLLBACK'), other.query('ROLLBACK')]);

  await warm(one, ends);
  await one.query('CREATE ROLE stranger; SET ROLE stranger');
  expect(await failure(one.query(ends))).toBe('42501');
});

test('counts no block twice, and misses none, when the synopses answer for some of a segment', async () => {
  const client = await varve.connect();
  await client.query(`CREATE TABLE dense AS
    SELECT timestamptz '2024-01-01Z' + i * interval '10 ms' AS ts, i FROM generate_series(1, 4 * 65536) i`);
  await client.query('VACUUM dense');
  await client.query('DELETE FROM dense WHERE i IN (1, 70000, 140000)');
  const sql = 'SELECT count(i) FROM dense';
  const planOf = async () => (await client.rows(`EXPLAIN ANALYZE ${sql}`)).join('\n');
  await warm(client, sql);
  expect(await planOf()).toMatch(/cached=1[^]*summarized=1/);
  expect(await client.rows(sql)).toEqual([[`${4 * 65536 - 3}`]]);

  // A result that was kept under other switches is not used.
  await client.query('SET varve.disabled_optimizations = synopsis_aggregates');
  expect(await planOf()).not.toMatch(/cached|summarized/);
  expect(await client.rows(sql)).toEqual([[`${4 * 65536 - 3}`]]);
});
