import { beforeAll, expect, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();
const SLOW = String.raw`'(a*)\1[bc]'`;

beforeAll(async () => {
  const client = await varve.server.connect();
  await client.query("CREATE TABLE s AS SELECT i, repeat('a', 100) || i AS t FROM generate_series(1, 8000) i");
  await client.end();
});

// Each would take minutes, and all of its rows are in one batch.
test.each([
  `SELECT count(*) FROM s WHERE t ~ ${SLOW}`,
  `SELECT i FROM s WHERE t ~ ANY (ARRAY[${SLOW}])`,
  `SELECT sum(regexp_count(t, ${SLOW})) FROM s`,
  `SELECT i FROM s ORDER BY t ~ ${SLOW} LIMIT 1`,
  `SELECT 1 FROM s a JOIN s b ON a.i = b.i AND a.t || b.i ~ ${SLOW}`,
  `SELECT 1 FROM s a JOIN s b ON a.t || b.i ~ ${SLOW}`,
  `SELECT regexp_matches(t, ${SLOW}) FROM s`,
  `UPDATE s SET i = 0 WHERE t ~ ${SLOW}`,
])('a slow pattern is stopped between values: %s', async (sql) => {
  const client = await varve.connect();
  await client.query('SET statement_timeout = 100');
  expect(await failure(client.query(sql))).toBe('57014');
});

test('a large pattern is given up on one long text', async () => {
  const client = await varve.connect();
  const sql = "SELECT regexp_match(repeat('ab', 100000), repeat('[ab]{0,200}', 100) || '[cd]')";
  expect(await failure(client.query(sql))).toBe('54000');
});
