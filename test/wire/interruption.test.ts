import { once } from 'node:events';
import { expect, test } from 'vitest';
import { eventually, failure, useVarve } from '../support/fixture.ts';
import { openSocket, serialize, summary } from '../support/raw-client.ts';

const varve = useVarve();
const ENDLESS = "SELECT repeat('x', 100), generate_series(1, 2000000000)";

async function cancel({ processID, secretKey }) {
  const socket = await openSocket(varve.server);
  await once(socket.end(serialize.cancel(processID, secretKey)).resume(), 'close');
}

async function watcher() {
  const client = await varve.connect();
  const stateOf = async ({ key }) =>
    (await client.rows(`SELECT state FROM pg_stat_activity WHERE pid = ${key.processID}`))[0]?.[0];
  return Object.assign(client, {
    sees: (other, state) => eventually(() => stateOf(other)).toBe(state),
  });
}

test.each([
  'SELECT pg_sleep(1000)',
  'SELECT count(*) FROM generate_series(1, 1000000) a, generate_series(1, 1000000) b WHERE a + b = 0',
])('a cancel request stops %s', async (text) => {
  const [client, admin] = [await varve.raw(), await watcher()];
  const reply = client.query(text);
  await admin.sees(client, 'active');
  await cancel({ ...client.key, secretKey: ~client.key.secretKey });
  await admin.sees(client, 'active');
  await cancel(client.key);
  expect((await reply).slice(-2)).toEqual(['ERROR 57014', 'ready I']);
  await cancel(client.key);
  expect(await client.query('SELECT 1')).toContain('row 1');
});

test('statement_timeout reaches into a cursor and a waiting COPY', async () => {
  const client = await varve.raw();
  await client.query('CREATE TABLE waiting (id int4)');
  await client.query('BEGIN; DECLARE slow CURSOR FOR SELECT pg_sleep(1000); SET LOCAL statement_timeout = 50');
  expect((await client.query('FETCH slow')).slice(-2)).toEqual(['ERROR 57014', 'ready E']);
  await client.query('ROLLBACK; SET statement_timeout = 200');
  expect((await client.query('COPY waiting FROM STDIN')).slice(-2)).toEqual(['ERROR 57014', 'ready I']);
});

test('lock_timeout ends a wait for a lock', async () => {
  const [holder, waiter] = [await varve.connect(), await varve.connect()];
  await holder.query('CREATE TABLE locked (id int4)');
  await holder.query('BEGIN; LOCK locked');
  expect(await failure(waiter.query('SET lock_timeout = 20; INSERT INTO locked VALUES (1)'))).toBe('55P03');
});

test.each([
  ['SET idle_in_transaction_session_timeout = 20; BEGIN', 'FATAL 25P03'],
  ['SET idle_session_timeout = 20', 'FATAL 57P05'],
])('%s ends an idle connection', async (text, fatal) => {
  const client = await varve.raw();
  await client.query(text);
  expect((await client.until()).map(summary)).toEqual([fatal, 'closed']);
});

test('pg_terminate_backend ends a connection in mid-statement', async () => {
  const [client, admin] = [await varve.raw(), await watcher()];
  const reply = client.query('SELECT pg_sleep(1000)');
  await admin.sees(client, 'active');
  await admin.query(`SELECT pg_terminate_backend(${client.key.processID})`);
  expect((await reply).slice(-2)).toEqual(['FATAL 57P01', 'closed']);
  await admin.sees(client, undefined);
});

test('a client that stops reading holds back only its own query, which can still be cancelled', async () => {
  const [client, admin] = [await varve.raw(), await watcher()];
  await admin.query('CREATE SEQUENCE produced');
  const produced = async () => Number((await admin.rows('SELECT last_value FROM produced'))[0][0]);
  client.socket.pause();
  client.send(serialize.query(`SELECT nextval('produced'), * FROM (${ENDLESS}) AS rows`));

  let before = 0;
  const hasStopped = async () => {
    const previous = before;
    before = await produced();
    return before > 1 && before === previous;
  };
  await eventually(hasStopped, 300).toBe(true);
  expect(before).toBeLessThan(1_000_000);

  await cancel(client.key);
  await admin.sees(client, 'idle');
  client.socket.resume();
  expect((await client.until()).slice(-2).map(summary)).toEqual(['ERROR 57014', 'ready I']);
});

test('a client that vanishes in mid-result frees its connection', async () => {
  const [client, admin] = [await varve.raw(), await watcher()];
  client.send(serialize.query(ENDLESS));
  await client.until('dataRow');
  client.socket.destroy();
  await admin.sees(client, undefined);
});
