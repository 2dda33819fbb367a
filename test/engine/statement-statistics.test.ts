// pg_stat_statements, through the socket.
import { beforeEach, expect, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();
let client;

beforeEach(async () => {
  client = await varve.connect();
  await client.query('CREATE EXTENSION IF NOT EXISTS pg_stat_statements; SELECT pg_stat_statements_reset()');
});

const counted = (like, reader = client) =>
  reader.rows(`SELECT query, calls, rows FROM public.pg_stat_statements WHERE query LIKE $1 ORDER BY 1`, [like]);

test('statements that differ only in their constants share an entry, however they are sent', async () => {
  await client.query('CREATE TABLE t (n float8, w text)');
  for (const [n, w] of [
    [1, "'a'"],
    [-2.5, "'it''s'"],
    [3, '$$c$$'],
  ])
    await client.query(`INSERT INTO t VALUES (${n}, ${w})`);
  for (let n = 0; n < 5; n++) await client.query(`SELECT w FROM t WHERE n > ${n}`);
  await client.query('SELECT w FROM t WHERE n > $1', [-9]);
  await client.query('UPDATE t SET n = 0; UPDATE t SET n = 1');
  expect(await failure(client.query('SELECT 1 / (n - 1) FROM t'))).toBe('22012');
  expect(await counted('% t %')).toEqual([
    ['CREATE TABLE t (n float8, w text)', '1', '0'],
    ['INSERT INTO t VALUES ($1, $2)', '3', '3'],
    ['SELECT w FROM t WHERE n > $1', '6', '7'],
    ['UPDATE t SET n = $1', '2', '6'],
  ]);
  expect(await counted('SELECT $1 /%')).toEqual([]);
});

test('long statements are told apart by their start', async () => {
  for (const word of ['hush', 'éa']) await client.query(`SELECT 1 AS long, length('${word.repeat(5000)}')`);
  expect(await counted('%AS long%')).toEqual([['SELECT ? AS long, ...', '2', '2']]);
});

test('a result that is read in parts is one call', async () => {
  await client.query({ text: 'SELECT generate_series(1, $1::int)', values: [25], rows: 10 });
  expect(await counted('SELECT generate_series%')).toEqual([['SELECT generate_series($2, $1::int)', '1', '25']]);
});

test('the times are those that the statement took', async () => {
  for (const seconds of [0.02, 0.04]) await client.query(`SELECT pg_sleep(${seconds})`);
  const sql = `SELECT min_exec_time >= 19, max_exec_time >= 39, abs(total_exec_time - min_exec_time - max_exec_time) < 1e-6,
    abs(stddev_exec_time - (max_exec_time - mean_exec_time)) < 1e-3, wal_bytes FROM pg_stat_statements WHERE query = 'SELECT pg_sleep($1)'`;
  expect(await client.rows(sql)).toEqual([['t', 't', 't', 't', '0']]);
});

test('no password shows, and a role sees only its own texts and cannot reset', async () => {
  await client.query(`CREATE ROLE guest LOGIN PASSWORD 'hush'; SET app.key = hush; COMMENT ON ROLE guest IS 'hush'`);
  expect(await counted('%hush%')).toEqual([]);
  const guest = await varve.connect({ user: 'guest', password: 'hush' });
  await guest.query('SELECT 1');
  expect(await guest.rows('SELECT DISTINCT query, queryid IS NULL FROM pg_stat_statements ORDER BY 2')).toEqual([
    ['SELECT $1', 'f'],
    ['<insufficient privilege>', 't'],
  ]);
  expect(await failure(guest.query('SELECT pg_stat_statements_reset()'))).toBe('42501');
  await client.query(`SELECT pg_stat_statements_reset('guest'::regrole)`);
  expect(await client.rows('SELECT DISTINCT userid::regrole FROM pg_stat_statements')).toEqual([['postgres']]);
});

test('the entries are bounded, and the frequent ones stay', async () => {
  await client.query('SELECT 1 AS frequent; SELECT 2 AS frequent');
  await client.query(Array.from({ length: 5100 }, (_, n) => `SELECT 1 AS c${n}`).join(';'));
  expect(
    await client.rows('SELECT count(*) <= 5000, (SELECT dealloc FROM pg_stat_statements_info) FROM pg_stat_statements'),
  ).toEqual([['t', '1']]);
  expect(await counted('%frequent')).toEqual([['SELECT $1 AS frequent', '2', '2']]);
});
