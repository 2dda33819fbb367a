// What the SQL cases cannot show of foreign keys: concurrency, large loads, and Varve's own ways to write.
import { expect, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';
import { foreignKeyCases } from '../txn/foreign-key-cases.ts';

const varve = useVarve();

foreignKeyCases(() => Promise.all([varve.connect(), varve.connect(), varve.connect()]));

test('a load of more keys than are held at once is checked in full', async () => {
  const client = await varve.connect();
  await client.query('CREATE TABLE tree (id int PRIMARY KEY, up int REFERENCES tree)');
  const load = (up) => client.query(`INSERT INTO tree SELECT n, ${up} FROM generate_series(1, 280000) n`);
  expect(await failure(load('n - 1'))).toBe('23503');
  expect((await load('280001 - n')).rowCount).toBe(280000);
});

test('a deferred key is remembered through thousands of later statements', async () => {
  const client = await varve.connect();
  await client.query(`CREATE TABLE boxes (id int PRIMARY KEY); INSERT INTO boxes VALUES (1);
    CREATE TABLE items (box int REFERENCES boxes INITIALLY DEFERRED)`);
  await client.query(`BEGIN; INSERT INTO items VALUES (2); ${'INSERT INTO items VALUES (1);'.repeat(4100)}`);
  expect(await failure(client.query('COMMIT'))).toBe('23503');
});

test('a parent cannot have a way to lose keys unchecked', async () => {
  const client = await varve.connect();
  await client.query(`CREATE TABLE runs (id int PRIMARY KEY, code text UNIQUE, at timestamptz);
    CREATE TABLE steps (run int REFERENCES runs ON DELETE CASCADE, at timestamptz) WITH (retention = '30 days');
    ALTER TABLE runs SET (on_duplicate = 'replace');
    INSERT INTO runs VALUES (1, 'a'); INSERT INTO steps VALUES (1, now()); INSERT INTO runs VALUES (1, 'b')`);
  expect(await client.rows('SELECT code FROM runs JOIN steps ON run = id')).toEqual([['b']]);
  for (const sql of [
    "ALTER TABLE runs SET (retention = '30 days')",
    "SELECT add_retention_policy('runs', interval '30 days')",
    'ALTER TABLE steps ADD code text REFERENCES runs (code)',
  ])
    expect(await failure(client.query(sql)), sql).toBe('0A000');
});

test('line protocol obeys foreign keys, and a merged point keeps its children', async () => {
  const client = await varve.connect();
  await client.query(`CREATE TABLE hosts (host text, time timestamptz, rack float8, PRIMARY KEY (host, time)) WITH (on_duplicate = 'replace');
    CREATE TABLE load (time timestamptz, host text, value float8, FOREIGN KEY (host, time) REFERENCES hosts ON DELETE CASCADE)`);
  const write = async (body) => {
    const { httpPort, options } = varve.server;
    const url = `http://127.0.0.1:${httpPort}/write?db=postgres&u=postgres&p=${options.password}`;
    return (await fetch(url, { method: 'POST', body })).status;
  };
  expect(await write('hosts,host=a rack=1 1000')).toBe(204);
  expect(await write('load,host=a value=1 1000\nload,host=b value=2 1000')).toBe(400);
  expect(await write('hosts,host=a rack=2 1000')).toBe(204);
  expect(await client.rows('SELECT host, rack, value FROM load LEFT JOIN hosts USING (host)')).toEqual([
    ['a', '2', '1'],
  ]);
});
