import { expect, test } from 'vitest';
import { eventually, failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();

function connections(count) {
  return Promise.all(Array.from({ length: count }, () => varve.connect()));
}

test('FOR UPDATE holds just the rows returned, through a flush, until its savepoint is undone', async () => {
  const [holder, other] = await connections(2);
  await holder.query('CREATE TABLE held (id int PRIMARY KEY, n int); INSERT INTO held SELECT generate_series(1, 5), 0');
  await holder.query('BEGIN; SAVEPOINT s; SELECT FROM held ORDER BY id LIMIT 2 FOR UPDATE');
  await other.query('CHECKPOINT; SET lock_timeout = 20');
  expect(await other.rows('SELECT id FROM held ORDER BY id FOR UPDATE SKIP LOCKED')).toEqual([['3'], ['4'], ['5']]);
  for (const sql of [
    'SELECT FROM held FOR UPDATE NOWAIT',
    'SELECT FROM held FOR SHARE',
    'DELETE FROM held WHERE id = 1',
    'INSERT INTO held VALUES (2) ON CONFLICT (id) DO UPDATE SET n = 1',
    'TRUNCATE held',
  ])
    expect(await failure(other.query(sql)), sql).toBe('55P03');
  await holder.query('ROLLBACK TO s');
  expect((await other.query('DELETE FROM held')).rowCount).toBe(5);
});

test('reading FOR UPDATE and then writing loses no update', async () => {
  const clients = await connections(4);
  await clients[0].query('CREATE TABLE counter AS SELECT 0 AS n');
  const add = async (client) => {
    for (let round = 0; round < 10; round++) {
      await client.query('BEGIN');
      const [[n]] = await client.rows('SELECT n FROM counter FOR UPDATE');
      await client.query(`UPDATE counter SET n = ${n} + 1; COMMIT`);
    }
  };
  await Promise.all(clients.map(add));
  expect(await clients[0].rows('TABLE counter')).toEqual([['40']]);
});

test('under REPEATABLE READ, a row changed since the snapshot cannot be locked', async () => {
  const [reader, writer] = await connections(2);
  await writer.query('CREATE TABLE moved AS SELECT 0 AS n');
  await reader.query('BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE moved');
  await writer.query('UPDATE moved SET n = 1');
  expect(await failure(reader.query('SELECT FROM moved FOR UPDATE'))).toBe('40001');
});

test('workers that skip locked rows take each job once', async () => {
  const clients = await connections(4);
  await clients[0].query('CREATE TABLE queue AS SELECT generate_series(1, 60) AS id');
  const take =
    'DELETE FROM queue WHERE id IN (SELECT id FROM queue ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING id';
  const work = async (client) => {
    const ids = [];
    for (let round = 0; round < 15; round++) ids.push(...(await client.rows(take)).flat());
    return ids;
  };
  expect(new Set((await Promise.all(clients.map(work))).flat()).size).toBe(60);
});

test("a session's advisory lock outlasts its transaction, and ends with its connection", async () => {
  const [waiter, watcher] = await connections(2);
  const holder = await varve.server.connect();
  await holder.query('BEGIN; SELECT pg_advisory_lock(1); ROLLBACK');
  expect(await waiter.rows('SELECT pg_try_advisory_lock(1), pg_try_advisory_xact_lock_shared(1)')).toEqual([
    ['f', 'f'],
  ]);
  const waiting = waiter.query('SELECT pg_advisory_lock(1)');
  const granted = () => watcher.rows('SELECT granted FROM pg_locks WHERE objid = 1 ORDER BY 1');
  await eventually(granted).toEqual([['f'], ['t']]);
  await holder.end();
  await waiting;
  expect(await granted()).toEqual([['t']]);
});

test('a deadlock between an advisory lock and a row is detected', async () => {
  const [first, second] = await connections(2);
  await first.query('CREATE TABLE crossed AS SELECT 0 AS n; SELECT pg_advisory_lock(2)');
  await second.query('BEGIN; DELETE FROM crossed');
  const waiting = second.query('SELECT pg_advisory_lock(2)');
  await eventually(() => first.rows('SELECT FROM pg_locks WHERE NOT granted')).toHaveLength(1);
  expect(await failure(first.query('DELETE FROM crossed'))).toBe('40P01');
  await first.query('SELECT pg_advisory_unlock_all()');
  await waiting;
});
