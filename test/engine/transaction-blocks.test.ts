import { expect, test } from 'vitest';
import { eventually, failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();

test('ReadyForQuery follows the block through failure and recovery', async () => {
  const client = await varve.raw();
  const steps = [
    ['COMMIT', 'WARNING 25P01', 'COMMIT', 'ready I'],
    ['BEGIN; SAVEPOINT s', 'BEGIN', 'SAVEPOINT', 'ready T'],
    ['BEGIN', 'WARNING 25001', 'BEGIN', 'ready T'],
    ['SELEC', 'ERROR 42601', 'ready E'],
    ['RELEASE s', 'ERROR 25P02', 'ready E'],
    ['ROLLBACK TO absent', 'ERROR 3B001', 'ready E'],
    ['ROLLBACK TO s; RELEASE s', 'ROLLBACK', 'RELEASE', 'ready T'],
    ['ROLLBACK TO s', 'ERROR 3B001', 'ready E'],
    ['COMMIT AND CHAIN', 'ROLLBACK', 'ready T'],
    ['VACUUM', 'ERROR 25001', 'ready E'],
    ['ROLLBACK', 'ROLLBACK', 'ready I'],
    ['BEGIN ISOLATION LEVEL SERIALIZABLE', 'ERROR 0A000', 'ready I'],
  ];
  for (const [text, ...reply] of steps) expect([text, ...(await client.query(text))]).toEqual([text, ...reply]);
});

test('statements sent together are one transaction, which a COMMIT among them divides', async () => {
  const client = await varve.connect();
  await client.query('CREATE TABLE together (n int4)');
  const script = 'INSERT INTO together VALUES (1); COMMIT; INSERT INTO together VALUES (2); SELECT 1 / 0';
  expect(await failure(client.query(script))).toBe('22012');
  await client.query('INSERT INTO together VALUES (3); BEGIN');
  await client.query('ROLLBACK');
  expect(await client.rows('TABLE together')).toEqual([['1']]);
});

test('a failed transaction gives up its locks before its ROLLBACK', async () => {
  const [failed, other] = [await varve.connect(), await varve.connect()];
  await failed.query('CREATE TABLE contested (id int4 PRIMARY KEY)');
  await failure(failed.query('BEGIN; INSERT INTO contested VALUES (1); SELECT 1 / 0'));
  expect((await other.query('INSERT INTO contested VALUES (1)')).rowCount).toBe(1);
});

test('the snapshot of REPEATABLE READ is that of its first query', async () => {
  const [reader, writer] = [await varve.connect(), await varve.connect()];
  const add = () => writer.query('INSERT INTO growing VALUES (1)');
  await writer.query('CREATE TABLE growing (n int4)');
  await reader.query('BEGIN; SET TRANSACTION ISOLATION LEVEL REPEATABLE READ');
  await add();
  await reader.query('SELECT 1');
  await add();
  expect(await reader.rows('SELECT count(*) FROM growing')).toEqual([['1']]);
  expect(await failure(reader.query('SET TRANSACTION ISOLATION LEVEL READ COMMITTED'))).toBe('25001');
});

test('a statement that starts again returns each row once, as it finally is', async () => {
  const [first, second] = [await varve.connect(), await varve.connect()];
  await first.query('CREATE TABLE counters AS SELECT id, 0 AS n FROM generate_series(1, 3) AS id');
  await first.query('BEGIN; UPDATE counters SET n = 10 WHERE id = 3');
  const updated = second.rows('UPDATE counters SET n = n + 1 RETURNING id, n');
  const active = () => first.rows("SELECT count(*) FROM pg_stat_activity WHERE state = 'active'");
  await eventually(active).toEqual([['2']]);
  await first.query('COMMIT');
  expect((await updated).sort()).toEqual([
    ['1', '1'],
    ['2', '1'],
    ['3', '11'],
  ]);
});

test('a read-only transaction changes only temporary tables', async () => {
  const client = await varve.connect();
  await client.query('CREATE TABLE guarded (id serial, ts timestamptz); CREATE TEMP TABLE scratch (id serial)');
  await client.query('SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY');
  for (const text of [
    'WITH gone AS (DELETE FROM guarded RETURNING id) SELECT 1',
    'EXPLAIN ANALYZE INSERT INTO guarded DEFAULT VALUES',
    "SELECT nextval('guarded_id_seq')",
    "SELECT create_hypertable('guarded', 'ts')",
    'COPY guarded FROM STDIN',
    'DROP TABLE guarded',
  ]) {
    expect([text, await failure(client.query(text))]).toEqual([text, '25006']);
  }
  expect((await client.query('INSERT INTO scratch DEFAULT VALUES')).rowCount).toBe(1);
});

test('temporary tables go with their connection', async () => {
  const [owner, other] = [await varve.server.connect(), await varve.connect()];
  const count = () => other.rows("SELECT count(*) FROM pg_class WHERE relname = 'fleeting'");
  await owner.query('CREATE TEMP TABLE fleeting (n int4)');
  expect(await count()).toEqual([['1']]);
  expect(await failure(other.query('TABLE fleeting'))).toBe('42P01');
  await owner.end();
  await eventually(count).toEqual([['0']]);
});

test.each([
  ['LISTEN news', 'LISTEN'],
  ["CREATE TYPE mood AS ENUM ('calm')", 'CREATE TYPE'],
  ["PREPARE TRANSACTION 'x'", 'two-phase commit'],
])('%s is refused by name', async (text, name) => {
  const client = await varve.connect();
  await expect(client.query(text)).rejects.toMatchObject({ code: '0A000', message: `${name} is not supported` });
});
