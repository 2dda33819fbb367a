// What a rollup keeps of the rows that retention has dropped.
import { expect, test } from 'vitest';
import { eventually, failure, useVarve } from '../support/fixture.ts';
import { OLD, rollupWithHistory } from '../support/rollup-history.ts';
import { PASSWORD } from '../support/varve.ts';

const varve = useVarve();
const setUp = (table = undefined) => rollupWithHistory(varve, table);

test('a row that is sent again is refused, however it is written', async () => {
  const { client, database, total } = await setUp();
  for (const sql of [
    `INSERT INTO r VALUES ('c', now(), 1), (${OLD}, 5)`,
    `INSERT INTO r VALUES (${OLD}, 5) ON CONFLICT (dev, time) DO UPDATE SET kwh = excluded.kwh`,
    `UPDATE r SET (dev, time) = (${OLD})`,
    `ALTER TABLE r SET (on_duplicate = 'replace'); INSERT INTO r VALUES (${OLD}, 5)`,
  ])
    expect(await failure(client.query(sql)), sql).toBe('23514');
  const reply = await fetch(`http://127.0.0.1:${varve.server.httpPort}/write?db=${database}&precision=s`, {
    method: 'POST',
    headers: { authorization: `Basic ${btoa(`postgres:${PASSWORD}`)}` },
    body: 'r,dev=a kwh=5 1704103200',
  });
  expect([reply.status, await reply.text()]).toEqual([400, expect.stringContaining('dropped by retention')]);
  expect(await total()).toBe(42);
});

test('ON CONFLICT DO NOTHING skips it with a warning, and takes the other rows', async () => {
  const { client, total } = await setUp();
  const warnings = [];
  client.on('notice', ({ severity, message }) => warnings.push(`${severity}: ${message}`));
  const insert = `INSERT INTO r VALUES (${OLD}, 5), ('a', '2024-01-01 12:00Z', 100) ON CONFLICT DO NOTHING RETURNING kwh`;
  expect(await client.rows(insert)).toEqual([['100']]);
  expect(warnings).toEqual([expect.stringMatching(/^WARNING: rows are skipped.*2024-01-01 10:00/)]);
  await client.query(`ALTER TABLE r SET (retention = '100 years'); SELECT drop_chunks('r', date '2024-02-01')`);
  expect(await client.rows(insert)).toEqual([]);
  expect(await total()).toBe(142);
});

test('a writer that waits for the drop to commit is refused too', async () => {
  const { client, database, total } = await setUp();
  const writer = await varve.connect({ database });
  await client.query(`BEGIN; SELECT drop_chunks('r', date '2024-04-01')`);
  const resent = failure(writer.query(`INSERT INTO r VALUES ('b', '2024-03-01Z', 30)`));
  const observer = await varve.connect({ database });
  await eventually(() =>
    observer.rows(`SELECT state FROM pg_stat_activity WHERE query LIKE 'INSERT%03-01Z'', 30)'`),
  ).toEqual([['active']]);
  await client.query('COMMIT');
  expect([await resent, await total()]).toEqual(['23514', 42]);
});

test.each([
  'r (dev text, time timestamptz, kwh float8)',
  'r (dev text, time timestamptz, kwh float8, id serial PRIMARY KEY)',
])('late rows of %s still add to their bucket', async (table) => {
  const { client, total } = await setUp(table);
  await client.query(`INSERT INTO r VALUES (${OLD}, 1)`);
  expect(await total()).toBe(43);
});

test.each(['TRUNCATE r', 'TRUNCATE daily_history', 'DROP MATERIALIZED VIEW daily'])(
  'after %s the old rows may be loaded again',
  async (sql) => {
    const { client } = await setUp();
    await client.query(sql);
    expect((await client.query(`INSERT INTO r VALUES (${OLD}, 5)`)).rowCount).toBe(1);
  },
);

test('DELETE erases groups from the history, by their keys', async () => {
  const { client, database, total } = await setUp();
  await client.query(`CREATE ROLE clerk LOGIN PASSWORD 'pw'; GRANT SELECT ON daily TO clerk`);
  const clerk = await varve.connect({ database, user: 'clerk', password: 'pw' });
  for (const sql of ['DELETE FROM daily', 'TABLE daily_history']) expect(await failure(clerk.query(sql))).toBe('42501');
  expect(await failure(client.query('DELETE FROM daily WHERE sum > 1'))).toBe('0A000');
  await client.query(
    `BEGIN; DELETE FROM daily; ROLLBACK; GRANT DELETE ON daily TO clerk; DELETE FROM r WHERE dev = 'b'`,
  );
  expect(await total()).toBe(12);
  const erase = `DELETE FROM daily d USING (VALUES ('B')) gone (name) WHERE d.device = name RETURNING day::date`;
  expect(await clerk.rows(erase)).toEqual([['2024-01-01']]);
  await client.query('VACUUM daily');
  expect(await client.rows('SELECT device, sum FROM daily')).toEqual([['A', '5']]);
  expect(await client.rows(`SELECT sum(rows) FROM varve.segments WHERE table_name = 'daily_history'`)).toEqual([['1']]);
});

test.each([
  ['HAVING', 'r GROUP BY 1, 2 HAVING sum(kwh) < 10'],
  ['a join', 'r JOIN listed USING (dev) GROUP BY 1, 2'],
])('DELETE shows the groups that %s hides only to a role that may read the history', async (_, from) => {
  const { client, database } = await setUp();
  const user = `eraser_of_${database}`;
  await client.query(`CREATE TABLE listed (dev text PRIMARY KEY);
    CREATE MATERIALIZED VIEW few WITH (timescaledb.continuous) AS
      SELECT time_bucket('1 day', time), r.dev, sum(kwh) FROM ${from};
    CREATE ROLE ${user} LOGIN PASSWORD 'pw'; GRANT SELECT, DELETE ON few TO ${user}`);
  await client.query(`SELECT drop_chunks('r', date '2024-04-01')`);
  const eraser = await varve.connect({ database, user, password: 'pw' });
  expect(await eraser.rows('TABLE few')).toEqual([]);
  expect(await failure(eraser.query('DELETE FROM few RETURNING dev'))).toBe('42501');
  await client.query(`GRANT SELECT ON few_history TO ${user}`);
  expect(await eraser.rows('DELETE FROM few RETURNING dev')).toEqual([['b']]);
});

test('the history follows its rollup, and cannot be altered or dropped alone', async () => {
  const { client, total } = await setUp();
  expect(await failure(client.query('ALTER TABLE daily_history DROP dev'))).toBe('42809');
  expect(await failure(client.query('DROP TABLE daily_history'))).toBe('2BP01');
  await client.query(`CREATE SCHEMA s; CREATE ROLE heir; GRANT SELECT ON r TO heir; SET search_path = public, s;
    ALTER MATERIALIZED VIEW daily SET SCHEMA s; ALTER MATERIALIZED VIEW daily OWNER TO heir`);
  const tables = `SELECT schemaname, tableowner FROM pg_tables WHERE tablename = 'daily_history'`;
  expect([await client.rows(tables), await total()]).toEqual([[['s', 'heir']], 42]);
  await client.query('DROP MATERIALIZED VIEW daily');
  expect(await client.rows(tables)).toEqual([]);
});

test("a rollup's own retention goes by the bucket of the table's time", async () => {
  const { client } = await setUp(
    'r (built timestamptz, dev text, time timestamptz, kwh float8, PRIMARY KEY (dev, time))',
  );
  await client.query(`INSERT INTO r VALUES ('2019-01-01Z', 'fresh', now(), 1);
    CREATE MATERIALIZED VIEW aged WITH (timescaledb.continuous, retention = '30 days') AS
      SELECT built, time_bucket('1 day', time), dev FROM r GROUP BY 1, 2, 3`);
  await client.query('VACUUM aged');
  expect(await client.rows('SELECT dev FROM aged')).toEqual([['fresh']]);
  expect(await failure(client.query(`ALTER MATERIALIZED VIEW aged SET (retention = '6m')`))).toBe('22023');
});

test('TRUNCATE of a rollup empties its history, so that the old days can be loaded again', async () => {
  const { client, total } = await setUp();
  await client.query('BEGIN; TRUNCATE daily; ROLLBACK');
  expect(await total()).toBe(42);
  await client.query('TRUNCATE daily');
  expect(await total()).toBe(30);
  await client.query(`INSERT INTO r VALUES (${OLD}, 5)`);
  expect(await total()).toBe(35);
});

test('drop_chunks leaves the rows that a foreign key may refer to', async () => {
  const { client } = await setUp();
  await client.query(`CREATE TABLE notes (dev text, time timestamptz, FOREIGN KEY (dev, time) REFERENCES r);
    INSERT INTO notes VALUES ('b', '2024-03-01Z')`);
  expect(await failure(client.query(`SELECT drop_chunks('r', now())`))).toBe('0A000');
  await client.query(`SELECT drop_chunks('notes', now())`);
  expect(await client.rows('SELECT (SELECT count(*) FROM r), count(*) FROM notes')).toEqual([['1', '0']]);
});
