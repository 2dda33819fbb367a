// What needs no broker. The subscriptions are disabled, so nothing connects.
import { expect, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();
const create = (name, options = "target = 'events'", connection = 'kafka://ana:hunter2@127.0.0.1:1') =>
  `CREATE SUBSCRIPTION ${name} CONNECTION '${connection}' PUBLICATION topic WITH (enabled = false, ${options})`;

async function connect() {
  const client = await varve.connect();
  await client.query('CREATE TABLE IF NOT EXISTS events (ts timestamptz); CREATE TABLE IF NOT EXISTS timeless (n int)');
  return client;
}

test('only an administrator manages subscriptions, and nobody is shown their secrets', async () => {
  const [admin, watcher] = [await connect(), await varve.connect()];
  await admin.query("CREATE ROLE clerk LOGIN PASSWORD 'x'; GRANT ALL ON events TO clerk");
  await admin.query(create('secret'));
  const everything = 'SELECT query FROM pg_stat_activity UNION ALL SELECT s::text FROM varve.subscriptions s';
  const shown = (await watcher.rows(everything)).join();
  expect(shown).toMatch(/CREATE SUBSCRIPTION \.\.\..*kafka:\/\/127.0.0.1:1/s);
  expect(shown).not.toContain('hunter2');
  const clerk = await varve.connect({ user: 'clerk', password: 'x' });
  for (const sql of [create('mine'), 'ALTER SUBSCRIPTION secret ENABLE', 'DROP SUBSCRIPTION secret'])
    expect(await failure(clerk.query(sql))).toBe('42501');
  await admin.query('DROP SUBSCRIPTION secret');
});

test('a subscription is part of its transaction, and holds on to its tables', async () => {
  const client = await connect();
  await client.query(`BEGIN; ${create('undone')}; ROLLBACK`);
  await client.query(
    `CREATE TABLE kept (ts timestamptz); ${create('keeper', "target = 'kept'")}; ALTER TABLE kept RENAME TO renamed`,
  );
  expect(await failure(client.query(create('keeper')))).toBe('42710');
  const listed = () => client.rows('SELECT name, target, dead_letter, state FROM varve.subscriptions');
  expect(await listed()).toEqual([['keeper', 'renamed', 'keeper_dead_letters', 'disabled']]);
  expect(await failure(client.query('DROP TABLE renamed'))).toBe('2BP01');
  await client.query('DROP TABLE renamed CASCADE; DROP SUBSCRIPTION IF EXISTS keeper');
  expect(await listed()).toEqual([]);
});

test.each([
  ["format = 'json'", undefined, '42601'],
  ["target = 'absent'", undefined, '42P01'],
  ["target = 'timeless'", undefined, '42P16'],
  ["target = 'events', dead_letter = 'timeless'", undefined, '42P16'],
  ["target = 'events', format = 'avro'", undefined, '22023'],
  ["target = 'events', format = 'xml'", undefined, '22023'],
  ["target = 'events', format = 'line_protocol'", undefined, '22023'],
  ["target = 'events', format = 'avro', schema_registry = 'ftp://a:hunter2@127.0.0.1'", undefined, '22023'],
  ["target = 'events', paths = '[1]'", undefined, '22023'],
  [`target = 'events', paths = '{"absent": "a.b"}'`, undefined, '42703'],
  ["target = 'events', other_fields = 'ts'", undefined, '42804'],
  ["target = 'events', slot_name = 'x'", undefined, '42601'],
  ["target = 'events', tls = true, tls_cert = 'hunter2', tls_key = 'hunter2'", undefined, '22023'],
  ["target = 'events'", 'host=db password=hunter2', '22023'],
])('refuses %s with %s', async (options, connection, code) => {
  const error = await (await connect()).query(create('bad', options, connection)).catch((thrown) => thrown);
  expect(error.code).toBe(code);
  expect(error.message + JSON.stringify(error)).not.toContain('hunter2');
});
