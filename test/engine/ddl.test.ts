import { expect, test } from 'vitest';
import { eventually, failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();

async function layoutOf(client, table) {
  const sql = 'SELECT time_column, series_key, partitions FROM varve.tables WHERE table_name = $1';
  return (await client.rows(sql, [table]))[0];
}

/** Runs `second` while a transaction that has run `first` is open, then commits that. Gives `second`'s SQLSTATE. */
async function behind(first, second) {
  const [leader, follower, watcher] = [await varve.connect(), await varve.connect(), await varve.connect()];
  await leader.query(`BEGIN; ${first}`);
  const outcome = failure(follower.query(second));
  const state = 'SELECT state FROM pg_stat_activity WHERE query = $1 AND pid = $2';
  await eventually(() => watcher.rows(state, [second, follower.processID])).toEqual([['active']]);
  await leader.query('COMMIT');
  return outcome;
}

test.each([
  ['(v int)', [null, '{}', '1']],
  ['(a timestamp, b timestamptz)', ['a', '{}', '1']],
  ['(site int, device text, ts timestamptz, PRIMARY KEY (site, device, ts))', ['ts', '{site,device}', '4']],
  ['(id int PRIMARY KEY, device text, ts timestamptz); CREATE INDEX ON laid (device, ts)', ['ts', '{device}', '1']],
  ['(v float8, k int, ts timestamptz); CREATE INDEX ON laid (v, ts); CREATE INDEX ON laid (k, ts)', ['ts', '{k}', '4']],
  ["(a timestamp, b timestamp, k text) WITH (time_column='b', series_key='k', partitions=8)", ['b', '{k}', '8']],
  ['(ts timestamp, k text) WITH (series_key=\'k\'); ALTER TABLE laid RENAME k TO "K"', ['ts', '{K}', '4']],
  ["(ts timestamp, k text) WITH (series_key='k'); ALTER TABLE laid DROP k", ['ts', '{}', '1']],
  ["(a timestamp, b timestamp, k int); SELECT create_hypertable('laid', 'b', 'k', 2)", ['b', '{k}', '2']],
  ["(a timestamp, b timestamp); SELECT create_hypertable('laid', by_range('b', interval '1 day'))", ['b', '{}', '1']],
])('the layout of %s', async (definition, layout) => {
  const client = await varve.connect();
  await client.query(`BEGIN; CREATE TABLE laid ${definition}`);
  expect(await layoutOf(client, 'laid')).toEqual(layout);
  await client.query('ROLLBACK');
});

test.each([
  ["(v float8) WITH (time_column='v')", '22023'],
  ["(v int) WITH (series_key='w')", '42703'],
  ['(v int) WITH (partitions=0)', '22023'],
  ["(ts timestamp) WITH (retention='-1 day')", '22023'],
  ["(v int) WITH (on_duplicate='merge')", '22023'],
  ['(v int REFERENCES other)', '42P01'],
  ['(v int) PARTITION BY HASH (v)', '0A000'],
  ['(v int UNIQUE DEFERRABLE)', '0A000'],
  [`(${Array.from({ length: 1601 }, (_, i) => `c${i} int`)})`, '54011'],
])('refused definition %#', async (definition, code) => {
  expect(await failure((await varve.connect()).query(`CREATE TABLE refused ${definition}`))).toBe(code);
});

test('adding, dropping and renaming columns leaves the files alone', async () => {
  const client = await varve.connect();
  await client.query('CREATE TABLE kept AS SELECT now() AS ts, g AS a, g AS b FROM generate_series(1, 10) g');
  await client.query('VACUUM kept');
  const paths = () => client.rows("SELECT path FROM varve.segments WHERE table_name = 'kept'");
  const before = await paths();
  await client.query("ALTER TABLE kept DROP a, ADD c text DEFAULT 'x'; ALTER TABLE kept RENAME b TO a");
  expect(before).toHaveLength(1);
  expect(await paths()).toEqual(before);
});

test('of two transactions that create one name, the later fails or skips', async () => {
  expect(await behind('CREATE TABLE raced (a int)', 'CREATE VIEW raced AS SELECT 1')).toBe('42P07');
  expect(await behind('CREATE TABLE twice (a int)', 'CREATE TABLE IF NOT EXISTS twice (a int)')).toBeUndefined();
  expect(await behind('CREATE ROLE raced', 'CREATE USER raced')).toBe('42710');
});

test('a drop sees what came to depend on its object while it waited', async () => {
  await (await varve.connect()).query('CREATE SCHEMA busy; CREATE TABLE base (a int); CREATE ROLE needed');
  expect(await behind('CREATE TABLE busy.t (a int)', 'DROP SCHEMA busy')).toBe('2BP01');
  expect(await behind('CREATE VIEW above AS SELECT a FROM base', 'DROP TABLE base')).toBe('2BP01');
  expect(await behind('GRANT SELECT ON base TO needed', 'DROP ROLE needed')).toBe('2BP01');
  expect(await behind('DROP TABLE busy.t', 'CREATE VIEW late AS SELECT * FROM busy.t')).toBe('42P01');
});

test('a rewrite keeps the rows of the writer that it waited for, and of the one that waited for it', async () => {
  const client = await varve.connect();
  await client.query('CREATE TABLE moving (k int, ts timestamptz)');
  expect(await behind('INSERT INTO moving VALUES (1, now())', 'ALTER TABLE moving ADD UNIQUE (k, ts)')).toBeUndefined();
  expect(await behind('ALTER TABLE moving ALTER k TYPE int8', 'INSERT INTO moving VALUES (2, now())')).toBeUndefined();
  expect(await behind('ALTER TABLE moving ADD a int', 'ALTER TABLE moving ADD b int')).toBeUndefined();
  expect(await client.rows('SELECT k, a, b FROM moving ORDER BY k')).toEqual([
    ['1', null, null],
    ['2', null, null],
  ]);
  expect(await behind('INSERT INTO moving (k) VALUES (NULL)', 'ALTER TABLE moving ALTER k SET NOT NULL')).toBe('23502');
});

test('DROP DATABASE waits for a connection that is closing, and FORCE ends one that is not', async () => {
  const admin = await varve.connect();
  await admin.query('CREATE DATABASE brief');
  const closing = await varve.server.connect({ database: 'brief' });
  await closing.query('CREATE TABLE t (a serial)');
  await Promise.all([admin.query('DROP DATABASE brief'), closing.end()]);

  await admin.query('CREATE DATABASE brief');
  const idle = await varve.connect({ database: 'brief' });
  expect(await failure(idle.query('SELECT * FROM t'))).toBe('42P01');
  await admin.query('DROP DATABASE brief WITH (FORCE)');
  expect(await admin.rows('SELECT datname FROM pg_database')).toEqual([['postgres']]);
});

test("a view's column takes no default, since nothing is written through a view", async () => {
  const client = await varve.connect();
  await client.query('CREATE TEMP VIEW plain AS SELECT 1 AS a');
  expect(await failure(client.query('ALTER VIEW plain ALTER COLUMN a SET DEFAULT 2'))).toBe('0A000');
});
