// A small query is answered in one step, but a cursor always runs the operators. The two must agree.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { startVarve } from '../support/varve.ts';

let server;
let client;

const rowsFrom = (first, last) => `
  INSERT INTO readings
  SELECT g, CASE WHEN g % 97 <> 0 THEN g % 20 END, timestamptz '2024-01-01' + g / 20 * interval '1 minute',
         CASE WHEN g % 503 = 0 THEN 'NaN' WHEN g % 11 <> 0 THEN (g % 101)::float8 END
  FROM generate_series(${first}, ${last}) g`;

beforeAll(async () => {
  server = await startVarve();
  client = await server.connect();
  await client.query(`
    CREATE TABLE readings (id int8, device int4, ts timestamptz, v float8) WITH (series_key = 'device');
    CREATE INDEX ON readings (id);
    CREATE TABLE devices AS SELECT g AS id, 'site' || g % 6 AS site FROM generate_series(0, 23) g;
    ${rowsFrom(1, 12_000)}`);
  await client.query('CHECKPOINT');
  await client.query(`DELETE FROM readings WHERE device = 3 AND id % 7 = 0; ${rowsFrom(12_001, 12_300)}`);
  await client.query('SELECT * FROM readings');
});
afterAll(() => server.stop());

function randomQuery(random) {
  const site = `'site${random.below(7)}'`;
  const condition = () =>
    random.pick([
      'true',
      `ts >= timestamptz '2024-01-01' + ${random.below(700)} * interval '1 minute'`,
      `device IN (${random.below(22)}, 3, NULL)`,
      `device IN (SELECT id FROM devices WHERE site = ${site})`,
      `device = (SELECT id FROM devices WHERE site = ${site} AND id < ${random.below(9)})`,
      `r.id = ${random.below(13_000)}`,
      `r.id IN (${random.below(13_000)}, ${random.below(13_000)})`,
      `100 / (v - ${random.below(300)}) > 1`,
    ]);
  const where = `WHERE ${condition()} AND ${condition()}`;
  const join = `readings r ${random.pick(['', 'LEFT', 'RIGHT', 'FULL'])} JOIN devices d ON d.id = device AND site <> ${site}`;
  const limit = random.pick(['', `LIMIT ${random.below(5)} OFFSET ${random.below(3)}`, 'LIMIT NULL', 'LIMIT -1']);
  return random.pick([
    `SELECT id, v + 1 FROM readings r ${where} ORDER BY v DESC, id ${limit}`,
    `SELECT count(*), sum(v), min(ts) FROM readings r ${where}`,
    `SELECT time_bucket('1 hour', ts), max(v) FROM readings r ${where} GROUP BY 1 HAVING count(v) > 1 ORDER BY 1`,
    `SELECT site, count(*), avg(v) FROM ${join} ${where} GROUP BY 1 ORDER BY 1 ${limit}`,
    `SELECT id FROM devices d WHERE NOT EXISTS (SELECT FROM readings r ${where} AND device = d.id) ORDER BY 1`,
  ]);
}

const outcomeOf = (work) => work.catch(({ code }) => code);

test('the same rows, or the same error', async () => {
  const random = seeded(1);
  let answered = 0;
  for (let round = 0; round < 300; round++) {
    const sql = randomQuery(random);
    const throughCursor = client.query({ text: `DECLARE c CURSOR FOR ${sql}; FETCH ALL c`, rowMode: 'array' });
    const expected = await outcomeOf(throughCursor.then((results) => results[1].rows));
    expect(await outcomeOf(client.rows(sql)), sql).toEqual(expected);
    answered += Number(Array.isArray(expected) && expected.length > 0);
  }
  expect(answered).toBeGreaterThan(120);
});
