import { expect, test } from 'vitest';
import { eventually, failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();

async function roleWith(name, settings) {
  const admin = await varve.connect();
  await admin.query(`CREATE ROLE ${name} LOGIN PASSWORD 'secret'`);
  for (const setting of settings) await admin.query(`ALTER ROLE ${name} SET ${setting}`);
  return { admin, connect: (overrides = {}) => varve.connect({ user: name, password: 'secret', ...overrides }) };
}

test('a change is reported once, and again when it is undone', async () => {
  const client = await varve.raw();
  expect(await client.query("BEGIN; SET TIME ZONE 'asia/tokyo'")).toEqual([
    'BEGIN',
    'SET',
    'TimeZone=Asia/Tokyo',
    'ready T',
  ]);
  expect(await client.query("SET TIME ZONE 'Asia/Tokyo'")).toEqual(['SET', 'ready T']);
  expect(await client.query('ROLLBACK')).toEqual(['ROLLBACK', 'TimeZone=UTC', 'ready I']);
});

test('client_min_messages holds notices back', async () => {
  const client = await varve.raw();
  expect(await client.query('DROP TABLE IF EXISTS absent')).toContain('NOTICE 00000');
  await client.query('SET client_min_messages = warning');
  expect(await client.query('DROP TABLE IF EXISTS absent')).toEqual(['DROP TABLE', 'ready I']);
});

test.each([
  ['standard_conforming_strings = off', '0A000'],
  ["client_encoding = 'LATIN1'", '0A000'],
  ["default_transaction_isolation = 'serializable'", '0A000'],
  ['varve.misspelt = 1', '42704'],
])('SET %s is refused rather than ignored', async (assignment, code) => {
  expect(await failure((await varve.connect()).query(`SET ${assignment}`))).toBe(code);
});

test('a role can become only what it is a member of', async () => {
  const { admin, connect } = await roleWith('member', []);
  await admin.query('CREATE ROLE team; GRANT team TO member');
  const client = await connect();
  await client.query('SET ROLE team');
  expect(await client.rows('SELECT current_user, session_user')).toEqual([['team', 'member']]);
  expect(await failure(client.query('SET ROLE postgres'))).toBe('42501');
  expect(await failure(client.query('SET SESSION AUTHORIZATION postgres'))).toBe('42501');
  expect(await failure(client.query('CHECKPOINT'))).toBe('42501');
  expect(await failure(connect({ options: '-c role=postgres' }))).toBe('42501');
});

test('a role cannot lift its own limits', async () => {
  const limit = 'varve.max_concurrent_statements';
  const { connect } = await roleWith('bound', [`${limit} = 5`]);
  const client = await connect();
  for (const text of [
    `SET ${limit} = 0`,
    `RESET ${limit}`,
    `ALTER ROLE bound SET ${limit} = 0`,
    `ALTER ROLE bound RESET ${limit}`,
  ]) {
    expect([text, await failure(client.query(text))]).toEqual([text, '42501']);
  }
  expect(await failure(connect({ options: `-c ${limit}=0` }))).toBe('42501');
  await failure(client.query('ALTER ROLE bound RESET ALL'));
  await client.query('DISCARD ALL');
  for (const session of [client, await connect()]) expect(await session.rows(`SHOW ${limit}`)).toEqual([['5']]);
});

test('concurrent statements are counted across connections', async () => {
  const { admin, connect } = await roleWith('single', ['varve.max_concurrent_statements = 1']);
  const [first, second] = [await connect(), await connect()];
  const sleeping = failure(first.query('SELECT pg_sleep(1000)'));
  await eventually(() => admin.rows(`SELECT state FROM pg_stat_activity WHERE pid = ${first.processID}`)).toEqual([
    ['active'],
  ]);
  expect(await failure(second.query('SELECT 1'))).toBe('53400');
  await admin.query(`SELECT pg_cancel_backend(${first.processID})`);
  expect(await sleeping).toBe('57014');
  expect(await second.rows('SELECT 1')).toEqual([['1']]);
});

test('statements beyond their rate wait', async () => {
  const client = await (
    await roleWith('slow', ['varve.statements_per_second = 1', 'statement_timeout = 100'])
  ).connect();
  expect(await client.rows('SELECT 1')).toEqual([['1']]);
  expect(await failure(client.query('SELECT 1; SELECT 2'))).toBe('57014');
});

test('writes beyond their rate wait', async () => {
  const client = await (await roleWith('paced', ['varve.rows_written_per_second = 10'])).connect();
  await client.query('CREATE TEMP TABLE written AS SELECT 1 AS n');
  await client.query('SET statement_timeout = 100');
  expect(await failure(client.query('INSERT INTO written SELECT generate_series(1, 10000)'))).toBe('57014');
  const hidden = 'WITH w AS (INSERT INTO written SELECT generate_series(1, 10000)) SELECT 1';
  expect(await failure(client.query(hidden))).toBe('57014');
  expect(await failure(client.query('CREATE TEMP TABLE more AS SELECT generate_series(1, 10000)'))).toBe('57014');
  await client.query('RESET statement_timeout; INSERT INTO written VALUES (2)');
  expect(await client.rows('SELECT count(*) FROM written')).toEqual([['2']]);
});
