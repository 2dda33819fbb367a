// What the SQL cases cannot hold, since PostgreSQL answers otherwise.
import { beforeAll, expect, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();

beforeAll(async () => {
  const client = await varve.server.connect();
  await client.query(`CREATE TABLE m (ts timestamptz, v float8);
    INSERT INTO m SELECT now(), n FROM generate_series(-1, 10) n`);
  await client.end();
});

test.each([
  ['SELECT tstzrange(now(), now())', '0A000', 'function tstzrange'],
  ["SELECT to_tsvector('a')", '0A000', 'function to_tsvector'],
  ['SELECT pg_current_wal_lsn()', '0A000', 'function pg_current_wal_lsn'],
  ['SELECT int4pl(1, 2)', '0A000', 'function int4pl'],
  ["SELECT add_reorder_policy('m', 'i')", '0A000', 'function add_reorder_policy'],
  ['SELECT current_time', '0A000', 'current_time'],
  ['SELECT pg_sleep(true)', '42883', 'pg_sleep(boolean)'],
  ['SELECT lenght(1)', '42883', 'lenght(integer)'],
  ['CREATE TABLE nested (reading m)', '0A000', 'row type of "m"'],
  ['CREATE VIEW shaped AS SELECT (NULL::m).v', '0A000', 'row type in a view'],
  ['ALTER TABLE m ADD CHECK ((NULL::m).v > 0)', '0A000', "row type in a table's definition"],
  ['DROP FUNCTION IF EXISTS now', '0A000', 'built-in function now'],
  ['DROP TYPE IF EXISTS m', '0A000', 'DROP TYPE of "m"'],
  ["COMMENT ON CONSTRAINT positive ON DOMAIN price IS 'x'", '0A000', 'of a domain'],
  ['ALTER TABLE m SET (tsdb.associated_schema = s)', '0A000', 'tsdb.associated_schema'],
])('%s is refused by name', async (sql, code, words) => {
  const client = await varve.connect();
  await expect(client.query(sql)).rejects.toMatchObject({ code, message: expect.stringContaining(words) });
});

test("TimescaleDB's histogram, row count and compression calls", async () => {
  const client = await varve.connect();
  await client.query(`ALTER TABLE m SET (timescaledb.compress, timescaledb.compress_orderby = 'ts DESC');
    SELECT add_compression_policy('m', interval '7 days')`);
  expect(
    await client.rows(`SELECT histogram(v, 0, 10, 2), histogram(v, 0, 1, 1) FILTER (WHERE v > 99),
      approximate_row_count('m') FROM m`),
  ).toEqual([['{1,5,5,1}', null, '12']]);
  expect(await failure(client.query('SELECT histogram(v, 0, 10, v::int + 2) FROM m'))).toBe('22023');
});

test('pg_terminate_backend with a timeout returns once the connection has gone', async () => {
  const [client, victim] = [await varve.connect(), await varve.connect()];
  const sleeping = victim.query('SELECT pg_sleep(600)').catch(() => {});
  expect(await client.rows(`SELECT pg_terminate_backend(${victim.processID}, 600000)`)).toEqual([['t']]);
  expect(await client.rows(`SELECT pid FROM pg_stat_activity WHERE pid = ${victim.processID}`)).toEqual([]);
  await sleeping;
});
