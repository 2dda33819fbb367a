// A GIN index on jsonb gives the rows that a scan gives.
import { beforeAll, expect, test } from 'vitest';
import { useVarve } from '../support/fixture.ts';

const varve = useVarve();
const LONG = 'x'.repeat(200);

beforeAll(async () => {
  const client = await varve.server.connect();
  await client.query('CREATE TABLE t (id int, doc jsonb); CREATE INDEX members ON t USING gin (doc)');
  for (const first of [0, 10_000, 20_000]) {
    await client.query(`
      INSERT INTO t SELECT i, CASE i % 50 WHEN 0 THEN NULL WHEN 1 THEN '["host"]' WHEN 2 THEN '{"host": null}' ELSE
        jsonb_build_object('all', 'same', 'host', 'h' || i % 997, 'n', (i % 500)::numeric(5, 1), 'é"', '${LONG}' || i % 400,
          'inner', jsonb_build_object('host', 'h' || i % 13)) END
      FROM generate_series(${first}, ${first} + 9999) i`);
    if (first < 20_000) await client.query(first ? 'CHECKPOINT' : 'VACUUM t');
  }
  await client.query('DELETE FROM t WHERE id % 11 = 0');
  await client.end();
});

test.each([
  [`doc ->> 'host' = 'h5'`, true],
  [`doc ->> 'host' IN ('h5', 'h6', 'h5', NULL, 'none')`, true],
  [`(doc ->> 'host' = 'h5' OR doc ->> 'host' = 'h7')`, true],
  [`doc @> '{"all": "same", "host": "h5"}'`, true],
  [`doc ->> 'all' = 'same' AND doc ->> 'n' = '7.0'`, true],
  [`doc ->> 'é"' = '${LONG}7'`, false],
  [`doc @> '{"n": 7}'`, false],
  [`doc @> '{"inner": {"host": "h5"}}'`, false],
  [`(doc ->> 'host' = 'h5' OR doc ->> 'n' = '7.0')`, false],
  [`doc ->> 0 = 'host'`, false],
])('%s', async (condition, usesIndex) => {
  const client = await varve.connect();
  const sql = `SELECT id FROM t WHERE ${condition} ORDER BY id`;
  expect(/Index: members rows=[1-9]/.test((await client.rows(`EXPLAIN ANALYZE ${sql}`)).join())).toBe(usesIndex);
  const found = await client.rows(sql);
  await client.query('SET varve.disabled_optimizations = index_lookup');
  expect(found.length).toBeGreaterThan(0);
  expect(found).toEqual(await client.rows(sql));
});
