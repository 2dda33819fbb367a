// The shapes that the optimizer is meant to reach. That they give the right rows is for the SQL cases to show.
import { beforeAll, expect, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();

beforeAll(async () => {
  const client = await varve.server.connect();
  await client.query(`
    CREATE TABLE sites (site int4 PRIMARY KEY, region text);
    CREATE TABLE meters (id int4 PRIMARY KEY, site int4, name text);
    CREATE TABLE samples (ts timestamptz, meter int4, watts float8) WITH (series_key = 'meter');
    INSERT INTO sites SELECT g, 'region ' || g FROM generate_series(0, 9) g;
    INSERT INTO meters SELECT g, g % 10, 'meter ' || g FROM generate_series(0, 49) g;
    INSERT INTO samples
      SELECT timestamptz '2024-01-01' + g * interval '1 second', g % 50, g % 7 FROM generate_series(1, 20000) g`);
  await client.query('CHECKPOINT');
  await client.end();
});

async function planOf(sql, options = 'FORMAT JSON') {
  const [[document]] = await (await varve.connect()).rows(`EXPLAIN (${options}) ${sql}`);
  return JSON.parse(document)[0].Plan;
}

function nodesOf(plan, type = undefined) {
  const all = [plan, ...(plan.Plans ?? []).flatMap((child) => nodesOf(child))];
  return all.filter((node) => !type || node['Node Type'] === type);
}

function scanOf(plan, table) {
  return nodesOf(plan, 'Seq Scan').find((node) => node['Relation Name'] === table);
}

function tablesOf(plan) {
  return nodesOf(plan, 'Seq Scan')
    .map((node) => node['Relation Name'])
    .sort();
}

test('a condition reaches the scan in the type of its column, and crosses a join', async () => {
  const plan = await planOf('SELECT * FROM samples s LEFT JOIN meters m ON m.id = s.meter WHERE m.id < 1 + 1.5');
  expect(scanOf(plan, 'samples').Filter).toBe('(meter <= 2)');
  expect(nodesOf(plan, 'Hash Join')[0]['Join Type']).toBe('Inner');
});

test('small tables join first, whatever the written order', async () => {
  const plan = await planOf(
    "SELECT * FROM samples s, sites t, meters m WHERE s.meter = m.id AND m.site = t.site AND t.region = 'region 3'",
  );
  expect(tablesOf(nodesOf(plan, 'Hash Join')[1])).toEqual(['meters', 'sites']);
  expect(scanOf(plan, 'samples')['Join Keys']).toEqual(['meter']);
  expect(plan['Plan Rows']).toBeGreaterThan(1000);
  expect(plan['Plan Rows']).toBeLessThan(4000);
});

test('a large table is aggregated before it joins a small one', async () => {
  const plan = await planOf('SELECT site, avg(watts) FROM samples JOIN meters ON id = meter GROUP BY site');
  const [partial] = nodesOf(nodesOf(plan, 'Hash Join')[0], 'Aggregate');
  expect(partial['Group Key']).toEqual(['meter']);
});

test.each([
  ['EXISTS (SELECT FROM samples WHERE meter = id)', 'Semi'],
  ['NOT EXISTS (SELECT FROM samples WHERE meter = id)', 'Anti'],
  ['id IN (SELECT meter FROM samples)', 'Semi'],
  ['id NOT IN (SELECT meter FROM samples)', 'Mark'],
])('%s is a hash join', async (condition, type) => {
  const joins = nodesOf(await planOf(`SELECT * FROM meters WHERE ${condition}`), 'Hash Join');
  expect(joins.map((join) => join['Join Type'])).toEqual([type]);
});

test.each([
  'SELECT * FROM meters, LATERAL (SELECT * FROM samples WHERE meter = id ORDER BY ts DESC LIMIT 1) newest',
  'SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY meter ORDER BY ts DESC) AS n FROM samples) s WHERE n = 1',
])('only the newest row of each series is read for %s', async (sql) => {
  expect(scanOf(await planOf(sql), 'samples')['Rows of Each Series']).toBe('last 1');
});

test('what nothing reads is not computed', async () => {
  const plan = await planOf(
    'SELECT count(*) FROM (SELECT rank() OVER (ORDER BY ts), (SELECT name FROM meters WHERE id = meter) FROM samples ORDER BY watts) s',
  );
  expect(nodesOf(plan).map((node) => node['Node Type'])).not.toContain('Sort');
  expect([nodesOf(plan, 'WindowAgg'), tablesOf(plan)]).toEqual([[], ['samples']]);
});

test('an expression does not double with each nested subquery', async () => {
  let sql = 'SELECT 1::float8 * id AS x FROM meters WHERE id = 1';
  for (let level = 0; level < 50; level++) sql = `SELECT x + x AS x FROM (${sql}) s`;
  const rows = await (await varve.connect()).rows(`SELECT x::int8 FROM (${sql}) s WHERE x > 0 ORDER BY x LIMIT 1`);
  expect(rows).toEqual([[`${2 ** 50}`]]);
});

test('EXPLAIN ANALYZE shows estimates, rows and pruning', async () => {
  const client = await varve.connect();
  const lines = (await client.rows('EXPLAIN ANALYZE SELECT count(*) FROM samples WHERE watts > 100')).flat();
  expect(lines[0]).toMatch(/^Aggregate {2}\(cost=0\.00\.\.[\d.]+ rows=1 width=8\) \(actual .*rows=1 loops=1\)$/);
  expect(lines).toContainEqual(expect.stringMatching(/^ +Blocks: read=0 skipped=[1-9]/));
  expect(lines.at(-1)).toMatch(/^Execution Time: [\d.]+ ms$/);
});

test.each([
  'SELECT (SELECT sum(site) OVER (ROWS m.id PRECEDING) FROM sites LIMIT 1) FROM meters m',
  "INSERT INTO sites VALUES (1, '') ON CONFLICT (site) DO UPDATE SET region = (SELECT min(name) FROM meters m WHERE m.site = sites.site)",
])('a correlation that has no plan is refused: %s', async (sql) => {
  expect(await failure((await varve.connect()).query(sql))).toBe('0A000');
});

test('a costly expression that several aggregates read is computed once, and shifted sums are one sum', async () => {
  const text = async (sql) => JSON.stringify(await planOf(sql, 'FORMAT JSON, VERBOSE'));
  const shared = await text('SELECT min(md5(watts::text)), max(md5(watts::text)) FROM samples');
  expect(shared.match(/md5\(/g)).toHaveLength(1);
  const shifted = await text('SELECT sum(meter + 1), sum(meter + 2), sum(meter - 3), sum(meter + 4) FROM samples');
  expect(shifted.match(/sum\(/g)).toHaveLength(1);
});
