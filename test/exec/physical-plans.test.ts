// EXPLAIN shows the plan that runs, and the settings that steer it take effect. The SQL cases check the answers.
import { beforeAll, describe, expect, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';

const varve = useVarve({ args: ['--memory', '256MB'] });

beforeAll(async () => {
  const client = await varve.server.connect();
  await client.query(`
    CREATE TABLE meters AS SELECT g AS id, g % 10 AS site FROM generate_series(0, 499) g;
    CREATE TABLE samples (ts timestamptz, meter int4, watts float8) WITH (series_key = 'meter');
    INSERT INTO samples
      SELECT timestamptz '2024-01-01' + g * interval '1 second', g % 500, g % 7 FROM generate_series(1, 5000) g;
    CREATE TABLE texts AS SELECT g AS id, repeat(md5(g::text), 2500) AS body FROM generate_series(0, 9) g`);
  await client.query('CHECKPOINT');
  await client.end();
});

async function tuned(thresholds, disabled = '') {
  const client = await varve.connect();
  await client.query(`SET varve.thresholds = '${thresholds}'; SET varve.disabled_optimizations = '${disabled}'`);
  return client;
}

const nodesUnder = (plan) => [plan, ...(plan.Plans ?? []).flatMap(nodesUnder)];

/** The first node of each type. */
async function analyzed(client, sql) {
  const [[document]] = await client.rows(`EXPLAIN (ANALYZE, FORMAT JSON) ${sql}`);
  const nodes = nodesUnder(JSON.parse(document)[0].Plan);
  return Object.fromEntries(nodes.reverse().map((node) => [node['Node Type'], node]));
}

describe('exchanges', () => {
  const JOINED =
    'SELECT site, array_length(ARRAY[sum(watts * site)], 1) FROM samples JOIN meters ON id = meter GROUP BY 1';

  test('a small table has none, and nor has any when they are off', async () => {
    expect(await analyzed(await tuned(''), JOINED)).not.toHaveProperty('Gather');
    expect(await analyzed(await tuned('parallel_rows=1000', 'exchanges'), JOINED)).not.toHaveProperty('Gather');
  });

  test('a gather sends many rows to the workers, with the build side, and keeps few', async () => {
    const client = await tuned('parallel_rows=1000');
    const many = await analyzed(client, JOINED);
    expect(many.Gather).toMatchObject({ 'Partial Step': 'Aggregate', 'Actual Rows': 5000 });
    expect(many.Gather.Fragments).toBeGreaterThan(0);
    expect([many.Broadcast['Actual Rows'], many['Hash Join']['Actual Rows']]).toEqual([500, 5000]);
    const few = await analyzed(client, 'SELECT count(*) FROM samples WHERE meter = 3');
    expect([few.Gather['Actual Rows'], few.Gather.Fragments]).toEqual([10, undefined]);
  });

  test.each([
    ['join', 'broadcast_rows=50', JOINED],
    [
      'window',
      'parallel_window_rows=50',
      'SELECT max(n) FROM (SELECT count(*) OVER (PARTITION BY meter) n FROM samples) s',
    ],
  ])('a large %s runs by partition', async (_, threshold, sql) => {
    const client = await tuned(`parallel_rows=1000, range_rows=1000, ${threshold}`);
    const { Gather, Repartition } = await analyzed(client, sql);
    expect(Repartition['Hash Key']).toHaveLength(1);
    expect(Gather['Actual Rows']).toBe(5000);
    expect(Gather.Fragments).toBeGreaterThan(4);
  });
});

describe('varve.disabled_optimizations', () => {
  test.each([
    ['synopsis_aggregates', 'SELECT sum(watts) FROM samples', 'Blocks Summarized'],
    ['block_synopses', 'SELECT * FROM samples WHERE watts > 9', 'Blocks Skipped'],
    ['series_ends', 'SELECT DISTINCT ON (meter) * FROM samples ORDER BY meter, ts DESC', 'Rows of Each Series'],
    ['key_filters', 'SELECT * FROM samples JOIN meters ON id = meter', 'Join Keys'],
  ])('%s is used unless it is named, or all are', async (name, sql, sign) => {
    const isUsed = async (disabled) =>
      !!(await analyzed(await tuned('synopsis_rows=1', disabled), sql))['Seq Scan'][sign];
    expect([await isUsed(''), await isUsed(name), await isUsed('all')]).toEqual([true, false, false]);
  });

  test('an unknown name is refused, and so is a rule that cannot be done without', async () => {
    const client = await varve.connect();
    for (const value of ['fast_mode', 'all, normalize'])
      expect(await failure(client.query(`SET varve.disabled_optimizations = '${value}'`))).toBe('22023');
    expect(await failure(client.query("SET varve.thresholds = 'parallel_rows=0'"))).toBe('22023');
  });

  test('a kept plan is not used under other switches', async () => {
    const client = await varve.connect();
    await client.query('PREPARE one (int) AS SELECT * FROM samples WHERE watts > $1 ORDER BY ts LIMIT 1');
    for (let run = 0; run < 6; run++) await client.query(`EXECUTE one (${run})`);
    expect(await analyzed(client, 'EXECUTE one (1)')).toHaveProperty('Time Probe');
    await client.query('SET varve.disabled_optimizations = time_probe');
    expect(await analyzed(client, 'EXECUTE one (1)')).not.toHaveProperty('Time Probe');
  });
});

test('serial columns are drawn in bulk, and other effects in row order', async () => {
  const client = await varve.connect();
  await client.query('CREATE TEMP TABLE t (id serial, r float8)');
  const paceOf = async (sql) => (await analyzed(client, sql)).Call.Pace;
  expect(await paceOf('INSERT INTO t (r) SELECT random() FROM generate_series(1, 9)')).toBe('bulk');
  expect(await paceOf('INSERT INTO t VALUES (DEFAULT, 1), (DEFAULT, 2)')).toBe('bulk');
  expect(await paceOf("SELECT nextval('t_id_seq'), lastval() FROM generate_series(1, 9)")).toBe('rows');
});

describe('rows that grow wide', () => {
  test('a function is given fewer rows from the first wide one on', async () => {
    const client = await tuned('batch_bytes=100000');
    const sql = `SELECT sum(length(upper(repeat('x', CASE WHEN g > 3000 THEN 30000 ELSE 1 END + g % 2))))
      FROM generate_series(1, 3100) g`;
    expect(await client.rows(sql)).toEqual([[`${3000 + 100 * 30_000 + 1550}`]]);
  });

  test.each([
    ['a join', 'SELECT body FROM meters JOIN texts ON texts.id = site'],
    ['a function', 'SELECT repeat(md5(random()::text), 2500) FROM meters'],
    ['a window', 'SELECT first_value(body) OVER () FROM texts, meters WHERE texts.id = 1 AND meters.id < 200'],
    ['a set-returning function', 'SELECT body, generate_series(1, 500) FROM texts WHERE id = 1'],
  ])('after %s, a limit is reached within a batch of 4 MB', async (_, sql) => {
    const client = await tuned('', 'all');
    const [[document]] = await client.rows(`EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM (${sql}) s LIMIT 1 OFFSET 1`);
    const limit = nodesUnder(JSON.parse(document)[0].Plan).find((node) => node['Node Type'] === 'Limit');
    expect(limit.Plans[0]['Actual Rows']).toBeLessThanOrEqual(2 ** 23 / 80_000);
  });
});

test('aggregates that keep their input wait for memory, and none fails', async () => {
  const clients = await Promise.all(Array.from({ length: 12 }, () => varve.connect()));
  const sql = 'SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY site) FROM samples, meters WHERE id < 200';
  for (const rows of await Promise.all(clients.map((client) => client.rows(sql)))) expect(rows).toEqual([['4']]);
});
