// Pruned against unpruned: the same queries on a sorted, partly flushed table, and on its rows behind a fence that
// no filter, key or limit passes.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { startVarve } from '../support/varve.ts';

let server;
let client;

const rowsFrom = (first, last, step) => `
  INSERT INTO readings
  SELECT g, CASE WHEN g % 97 <> 0 THEN g % 40 END, timestamptz '2024-01-01' + g / 80 * interval '${step}',
         CASE WHEN g % 5003 = 0 THEN 'NaN' WHEN g % 11 <> 0 THEN (g % 1013)::float8 END, 'tag' || g % 7
  FROM generate_series(${first}, ${last}) g`;

beforeAll(async () => {
  server = await startVarve({ args: ['--workers', '2'] });
  client = await server.connect();
  await client.query(`
    CREATE TABLE readings (id int8, device int4, ts timestamptz, v float8, tag text) WITH (series_key = 'device');
    CREATE TABLE devices AS SELECT g::int8 AS id, g % 5 AS site FROM generate_series(0, 44) g`);
  await client.query(rowsFrom(1, 150_000, '2 minutes'));
  await client.query('VACUUM readings');
  await client.query(rowsFrom(150_001, 190_000, '1 minute'));
  await client.query('CHECKPOINT');
  await client.query(`DELETE FROM readings WHERE device = 3 AND ts > '2024-01-03' OR id % 1000 = 7 AND device < 10`);
  await client.query(rowsFrom(190_001, 191_000, '95 seconds'));
});
afterAll(() => server.stop());

function randomQuery(random) {
  const instant = () => `timestamptz '2024-01-01' + ${random.below(4000)} * interval '1 minute'`;
  const condition = () =>
    random.pick([
      'true',
      `ts ${random.pick(['<', '<=', '>', '>=', '='])} ${instant()}`,
      `ts BETWEEN ${instant()} AND ${instant()}`,
      `date_trunc('hour', ts) <= ${instant()}`,
      `device IN (${random.below(42)}, ${random.below(42)}, 3)`,
      `device IN (SELECT id FROM devices WHERE id <> ${random.below(60)})`,
      `(device <> ${random.below(40)} OR device IS NULL)`,
      `device IN (SELECT id FROM devices WHERE site = ${random.below(6)})`,
      `v > ${1000 + random.below(20)}`,
      `tag = 'tag${random.below(8)}'`,
      `id < ${random.below(200_000)}`,
    ]);
  const where = `${condition()} AND ${condition()}`;
  const direction = random.pick(['ASC', 'DESC', 'DESC NULLS LAST']);
  const limit = `LIMIT ${1 + random.below(3)} OFFSET ${random.below(2)}`;
  const bucket = `time_bucket('${random.pick(['7 minutes', '1 hour', '1 day'])}', ts)`;
  return random.pick([
    `SELECT count(*), count(v), sum(v), min(v), max(v), sum(id), min(ts) FROM @ WHERE ${where}`,
    `SELECT ${bucket}, device, count(*), avg(v), max(id) FROM @ WHERE ${where} GROUP BY 1, 2 ORDER BY 1 ${direction}, 2 LIMIT 50`,
    `SELECT ${bucket}, min(v) FROM @ WHERE ${where} GROUP BY 1 ORDER BY 1`,
    `SELECT id FROM @ WHERE ${where} ORDER BY ts ${direction}, id ${limit}`,
    `SELECT device, max(ts) FROM @ WHERE ${where} GROUP BY 1 ORDER BY 1`,
    `SELECT DISTINCT ON (device) device, id FROM @ WHERE ${where} ORDER BY device, ts ${direction}, id`,
    `SELECT d.id, l.id FROM devices d LEFT JOIN LATERAL (
       SELECT id FROM @ WHERE device = d.id AND ${where} ORDER BY ts ${direction}, id ${limit}) l ON true ORDER BY 1, 2`,
    `SELECT site, count(*), sum(v) FROM (SELECT * FROM @ WHERE ${where}) x JOIN devices d ON d.id = device GROUP BY 1 ORDER BY 1`,
  ]);
}

async function compareRandomQueries(seed, wanted = /./) {
  const random = seeded(seed);
  for (let round = 0; round < 60; round++) {
    const sql = randomQuery(random);
    if (!wanted.test(sql)) continue;
    const unpruned = await client.rows(sql.replace('@', '(SELECT * FROM readings LIMIT 1e12) r'));
    expect(await client.rows(sql.replace('@', 'readings')), sql).toEqual(unpruned);
  }
}

test('pruning changes no answer', () => compareRandomQueries(1));

test('nor does it when the ends of the series are among unsorted rows', async () => {
  await client.query('BEGIN');
  for (const [first, last] of [
    [200_001, 205_000],
    [205_001, 206_000],
    [-600, -10],
  ])
    await client.query(rowsFrom(first, last, '2 minutes'));
  await client.query('DELETE FROM readings WHERE id > 205900 AND device < 20 AND id % 3 > 0');
  await compareRandomQueries(3, /DISTINCT ON|LATERAL|max\(ts/);
  await client.query('ROLLBACK');
});

test('nor does skipping the blocks that come after a limit', async () => {
  const random = seeded(3);
  for (let round = 0; round < 24; round++) {
    const key = `${random.pick(['id', 'v', 'device', 'tag'])} ${random.pick(['ASC', 'DESC'])} NULLS ${random.pick(['FIRST', 'LAST'])}`;
    const where = random.pick(['true', 'true', 'device > 20', 'id > 100000', `ts < '2024-01-02 12:00'`]);
    const sql = `SELECT id FROM @ WHERE ${where} ORDER BY ${key}, id LIMIT 3 OFFSET ${random.pick([0, 1, 30, 9000])}`;
    const unpruned = await client.rows(sql.replace('@', '(SELECT * FROM readings LIMIT 1e12) r'));
    expect(await client.rows(sql.replace('@', 'readings')), sql).toEqual(unpruned);
  }
  const [[plan]] = await client.rows(`EXPLAIN (ANALYZE, FORMAT json) SELECT * FROM readings ORDER BY id DESC LIMIT 2`);
  expect(Number(/"Blocks Skipped": (\d+)/.exec(plan)[1])).toBeGreaterThan(3);
});

test('nor does it with NULL and infinite times', async () => {
  await client.query(`INSERT INTO readings VALUES (-1, 1, NULL, 1), (-2, 2, 'infinity', 2), (-3, 4, '-infinity', 3)`);
  await client.query('CHECKPOINT');
  await compareRandomQueries(2);
});

test('EXPLAIN ANALYZE shows blocks skipped by keys found at run time', async () => {
  const plan = await client.rows(`
    EXPLAIN (ANALYZE, FORMAT json) SELECT max(v) FROM readings WHERE device IN (SELECT id FROM devices WHERE id * 2 = 14)`);
  const skipped = [...plan[0][0].matchAll(/"Blocks Skipped": (\d+)/g)].map((match) => Number(match[1]));
  expect(Math.max(...skipped)).toBeGreaterThan(3);
});

test('the ends of series that are kept for a segment of several blocks', async () => {
  await client.query(`
    CREATE TABLE busy (id int4, device int4, ts timestamptz, v float8) WITH (series_key = 'device');
    INSERT INTO busy SELECT g, nullif(g % 40, 5), timestamptz '2024-01-01Z' + g / 80 * interval '1 s', nullif(g % 90, 0)
    FROM generate_series(0, 319999) g`);
  await client.query('VACUUM busy');
  const ends = (direction, where, columns = 'id') =>
    `SELECT DISTINCT ON (device) device, ${columns} FROM @ WHERE ${where} ORDER BY device, ts ${direction}, id DESC`;
  const middle = `'2024-01-01 00:30Z'`;
  const expectSame = async (sql) =>
    expect(await client.rows(sql.replace('@', 'busy')), sql).toEqual(
      await client.rows(sql.replace('@', '(SELECT * FROM busy LIMIT 1e12) r')),
    );
  const blocksRead = async (sql) =>
    Number((await client.rows(`EXPLAIN ANALYZE ${sql.replace('@', 'busy')}`)).join().match(/Blocks: read=(\d+)/)[1]);
  for (const direction of ['ASC', 'DESC']) {
    for (const where of ['true', 'device > 3', `ts < ${middle}`, `ts > ${middle}`, 'v < 9'])
      await expectSame(ends(direction, where));
    await expectSame(ends(direction, 'true', 'v, ts'));
  }
  expect(await blocksRead(ends('DESC', 'true'))).toBeLessThan(await blocksRead(ends('DESC', 'v < 9')));
  await client.query('DELETE FROM busy WHERE id > 319900');
  await expectSame(ends('DESC', 'true'));
});

test('sums and extremes of floats come from the synopses only where those tell them', async () => {
  await client.query(`
    CREATE TABLE levels AS SELECT timestamptz '2024-01-01Z' + g * interval '2 s' AS ts,
      nullif(g % 1013 + 0.5, 7.5)::float8 AS fine, (g % 9 + 1)::float4 AS few, '-0'::float8 AS zero, NULL::float8 AS absent,
      CASE g WHEN 5 THEN 'NaN'::float8 ELSE 1 END AS odd, CASE g WHEN 100000 THEN '-infinity'::float8 ELSE g END AS low
    FROM generate_series(0, 129999) g`);
  await client.query('CHECKPOINT');
  await client.query('DELETE FROM levels WHERE low = 129000');
  const reads = () => client.rows(`SELECT hits + misses FROM varve.cache WHERE contents = 'data'`).then(Number);
  const readsOf = async (sql) => -(await reads()) + (await client.query(sql).then(reads));
  for (const column of ['fine', 'few', 'zero', 'absent', 'odd', 'low']) {
    const calls = ['sum', 'avg', 'min', 'max'].map((call) => `(SELECT ${call}(${column}) FROM @)::text`).join();
    const expected = await client.rows(`SELECT ${calls.replaceAll('@', '(SELECT * FROM levels LIMIT 1e12) r')}`);
    expect(await client.rows(`SELECT ${calls.replaceAll('@', 'levels')}`), column).toEqual(expected);
  }
  expect(await readsOf('SELECT avg(fine) FROM levels')).toBeLessThan(await readsOf('SELECT avg(fine + 1) FROM levels'));
});

test('integer sums of whole blocks come from their synopses', async () => {
  await client.query(`
    CREATE TABLE sums AS SELECT timestamptz '2024-01-01Z' + g * interval '1 second' AS ts, (g % 7 - 3)::int2 AS small,
      nullif(g, 9) * -16000 AS medium, 9223372036854775807 - nullif(g % 5, 0) AS high, -9223372036854775807 + g AS low,
      nullif(g % 9, 0) * -5000000001 AS wide, g::int8 * 1500001 AS edge, NULL::int4 AS absent
    FROM generate_series(1, 130000) g`);
  await client.query('VACUUM sums');
  const reads = async () =>
    await client.rows(`SELECT hits + misses FROM varve.cache WHERE contents = 'data' AND tier = 'memory'`);
  const before = await reads();
  await client.query('SELECT sum(wide), avg(small), sum(medium) FROM sums');
  expect(await reads()).toEqual(before);
  for (const change of ['', 'DELETE FROM sums WHERE medium = -80000', 'INSERT INTO sums SELECT * FROM sums LIMIT 9']) {
    await client.query(change);
    for (const column of 'small medium high low wide edge absent'.split(' ')) {
      const sql = `SELECT sum(${column}), avg(${column}), count(*) FROM @`;
      const unpruned = await client.rows(sql.replace('@', '(SELECT * FROM sums LIMIT 1e12) r'));
      expect(await client.rows(sql.replace('@', 'sums')), sql).toEqual(unpruned);
    }
  }
});
