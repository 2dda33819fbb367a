// Queries that name a few series or a few values take short cuts. Each is compared with itself behind a fence that no
// filter passes.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { startVarve } from '../support/varve.ts';

let server;
let client;

beforeAll(async () => {
  server = await startVarve();
  client = await server.connect();
});
afterAll(() => server.stop());

async function expectSame(sql, table, values = undefined) {
  const rows = await client.rows(sql.replace('@', table), values);
  expect(rows, sql).toEqual(await client.rows(sql.replace('@', `(SELECT * FROM ${table} LIMIT 1e12) r`), values));
  return rows;
}

const KEYS = {
  int4: (n) => `(${n} - 9)`,
  int8: (n) => `(${n} - 9) * 5000000000`,
  text: (n) => `(ARRAY['a', 'é', '😀', '｡'])[${n} % 4 + 1] || ${n}`,
};

test.each([
  ['int4', 'key', 300_000],
  ['int8', 'key, part', 20_000],
  ['text', 'key', 20_000],
])('series named by %s, with the key (%s)', async (type, seriesKey, rows) => {
  const [table, keyOf] = [`by_${type}`, KEYS[type]];
  // The times straddle 1970, with gaps that leave buckets empty.
  const insert = (first, last) =>
    client.query(`
      INSERT INTO ${table}
      SELECT ${keyOf('nullif(g % 30, 7)')}, g % 7, timestamptz '1969-12-31Z' + (g / 60 + g / 6000 * 500) * interval '31 s',
             nullif(g % 53, 0)
      FROM generate_series(${first}, ${last}) g`);
  await client.query(
    `CREATE TABLE ${table} (key ${type}, part int4, ts timestamptz, v float8) WITH (series_key = '${seriesKey}')`,
  );
  await insert(0, rows);
  await client.query(`VACUUM ${table}`);
  await insert(3000, 5000);
  await client.query('CHECKPOINT');
  await client.query(`DELETE FROM ${table} WHERE key = ${keyOf(3)} AND v < 5`);

  const random = seeded(rows);
  let answered = 0;
  for (let round = 0; round < 20; round++) {
    if (round === 16) await insert(100, 300);
    const keys = Array.from({ length: 1 + random.below(3) }, () => keyOf(random.pick([3, 7, random.below(33)])));
    const start = `timestamptz '1969-12-31Z' + ${random.below(1600)} * interval '1 minute'`;
    const other = random.pick(['true', 'part = 2', 'v > 40', `ts >= ${start}`, `ts <= ${start}`]);
    const where = `key IN (${[...keys, random.pick(['NULL', keys[0]])]}) AND ${other}`;
    const bucket = `time_bucket('${random.pick(['1 second', '7 minutes', '1 day'])}', ts)`;
    const order = random.pick(['ASC', 'DESC']);
    const calls = 'count(*), max(v), sum(part), avg(v), min(ts), bool_or(part = 1), array_agg(DISTINCT part)'.split(
      ', ',
    );
    const some = calls.slice(0, random.pick([1, 5, 5, 7]));
    await expectSame(`SELECT ${some} FROM @ WHERE ${where}`, table);
    const sql = `SELECT ${bucket}, ${some} FROM @ WHERE ${where} GROUP BY 1 ORDER BY 1 ${order}`;
    answered += Number((await expectSame(sql, table)).length > 1);
    const width = random.pick(['7 minutes', '1 hour', '1 month', null]);
    const open = `SELECT time_bucket($1::interval, ts), max(v) FROM @ WHERE key = ${keyOf(3)} GROUP BY 1 ORDER BY 1`;
    await expectSame(open, table, [width]);
  }
  expect(answered).toBeGreaterThan(6);
});

test('values of a small table, asked for again and again while it changes', async () => {
  await client.query(`
    CREATE TABLE things AS
    SELECT g AS id, nullif(g % 300, 5)::int8 * 4000000000 AS wide, ('é' || nullif(g % 200, 9))::varchar AS name, g % 2 AS half
    FROM generate_series(1, 1500) g`);
  await client.query('CHECKPOINT');
  const random = seeded(1);
  let answered = 0;
  for (let round = 0; round < 400; round++) {
    if (round % 150 === 149)
      await client.query(
        `UPDATE things SET name = 'é3' WHERE id % 10 = ${round % 7}; DELETE FROM things WHERE id % 13 = 1`,
      );
    const name = () => `'é${random.below(12)}'`;
    const where = random.pick([
      `name = ${name()}`,
      `name IN (${name()}, ${name()}, NULL) AND id > ${random.below(1500)}`,
      `(id = ${random.below(30)} OR id = ${random.pick([5, 2 ** 32 + 5])})`,
      `wide = ${random.below(9) * 4e9} AND half = 1`,
    ]);
    answered += Number((await expectSame(`SELECT * FROM @ WHERE ${where} ORDER BY id`, 'things')).length > 0);
  }
  expect(answered).toBeGreaterThan(200);
});
