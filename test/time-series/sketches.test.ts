import { beforeAll, expect, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();
const rows = async (sql) => (await varve.connect()).rows(sql);

beforeAll(async () => {
  const client = await varve.server.connect();
  await client.query(`CREATE TABLE s AS
    SELECT i, i % 7 AS part, (i % 5 - 1) * exp(i * 7919::int8 % 1000 / 40.0::float8) AS v FROM generate_series(1, 60000) i`);
  await client.end();
});

test.each(['percentile_agg(v)', 'uddsketch(100, 0.01, v)'])(
  '%s stays within the error that it states',
  async (sketch) => {
    const found = await rows(`SELECT approx_percentile(p, sketch), error(sketch), exact
    FROM (SELECT ${sketch} AS sketch FROM s) a, unnest('{0,0.01,0.2,0.3,0.5,0.9,0.999,1}'::float8[]) p,
    LATERAL (SELECT percentile_disc(p) WITHIN GROUP (ORDER BY v) AS exact FROM s) e`);
    expect(found).toHaveLength(8);
    for (const [estimate, error, exact] of found)
      expect(Math.abs(estimate - exact)).toBeLessThanOrEqual(Math.abs(exact) * error * 1.000001);
  },
);

test('distinct counts are exact when small, and within four standard errors beyond', async () => {
  const [[small, none, spellings]] =
    await rows(`SELECT approx_count_distinct(i % 4096), approx_count_distinct(NULL::int),
    distinct_count(approx_count_distinct(round(part::numeric, i % 3))) FROM s`);
  expect([small, none, spellings]).toEqual(['4096', '0', '7']);
  const found = await rows(`SELECT n, distinct_count(h), stderror(h) FROM (
    SELECT n, hyperloglog(size, 'user ' || i) h FROM s, unnest('{300,5000,60000}'::int[]) n, unnest('{1024,32768}'::int[]) size
    WHERE i <= n GROUP BY n, size) a`);
  for (const [count, estimate, error] of found) expect(Math.abs(estimate / count - 1)).toBeLessThan(4 * error);
});

test('merged sketches answer as one sketch of all the values does', async () => {
  const read = (p, h) =>
    `approx_percentile_array('{0.1,0.5,0.99}', ${p}), approx_percentile_rank(0, ${p}), error(${p}), num_vals(${p}), ${h}`;
  const [p, h] = ['uddsketch(300, 0.001, v)', 'hyperloglog(256, i)'];
  expect(
    await rows(`SELECT ${read('rollup(p)', 'rollup(h)')} FROM (SELECT ${p} p, ${h} h FROM s GROUP BY i % 3001) parts`),
  ).toEqual(await rows(`SELECT ${read(p, h)} FROM s`));
});

test.each([
  [`approx_percentile(0.5, '\\x0101'::bytea)`, '22023'],
  ['approx_percentile(1.5, percentile_agg(1))', '22003'],
  ['distinct_count(percentile_agg(1))', '22023'],
  [`percentile_agg('NaN')`, '22003'],
  ['hyperloglog(3, 1)', '22023'],
  ['uddsketch(100, 0, 1)', '22023'],
  ['rollup(h) FROM (SELECT hyperloglog(16, 1) UNION ALL SELECT hyperloglog(32, 1)) t (h)', '22023'],
])('refuses %s', async (select, code) => {
  expect(await failure(rows(`SELECT ${select}`))).toBe(code);
});
