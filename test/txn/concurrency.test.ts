import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { startVarve } from '../support/varve.ts';
import { rowLockCases } from './row-lock-cases.ts';

let server;
let a, b, c;

beforeAll(async () => (server = await startVarve()));
afterAll(() => server.stop());

beforeEach(async () => {
  [a, b, c] = await Promise.all([server.connect(), server.connect(), server.connect()]);
  await a.query(`
    DROP TABLE IF EXISTS t, other;
    CREATE TABLE t (id int PRIMARY KEY, v int NOT NULL);
    INSERT INTO t VALUES (1, 0), (2, 0), (3, 0)`);
});
afterEach(() => Promise.all([a, b, c].map((client) => client.end())));

const values = async (client = c) => (await client.rows('SELECT v FROM t ORDER BY id')).flat().map(Number);
const outcome = (query) =>
  query.then(
    ({ rowCount }) => rowCount,
    ({ code }) => code,
  );

/** Shows that the statement has to wait, then starts it. `result` is its row count or error code. */
async function startBlocked(client, sql) {
  await client.query('BEGIN; SAVEPOINT trial; SET LOCAL lock_timeout = 20');
  expect(await outcome(client.query(sql))).toBe('55P03');
  await client.query('ROLLBACK TO trial');
  const result = outcome(client.query(sql));
  await c.query('SELECT pg_sleep(0.05)');
  return { result };
}

describe.each([
  ['in the log zone', 'SELECT'],
  ['moved meanwhile', 'VACUUM t'],
])('with rows %s', (_, upkeep) => {
  test('an update waits for the row, and then works on its new version', async () => {
    await a.query('BEGIN; UPDATE t SET v = v + 1 WHERE id = 1');
    await c.query(upkeep);
    const { result } = await startBlocked(b, 'UPDATE t SET v = v + 10 WHERE id <= 2');
    await a.query('COMMIT');
    expect(await result).toBe(2);
    await b.query('COMMIT');
    expect(await values()).toEqual([11, 10, 0]);
  });

  test('an update leaves a row that no longer matches', async () => {
    await a.query('BEGIN; UPDATE t SET v = 5 WHERE id = 1');
    const { result } = await startBlocked(b, 'DELETE FROM t WHERE id = 1 AND v = 0');
    await c.query(upkeep);
    await a.query('COMMIT');
    expect(await result).toBe(0);
  });

  test.each([
    ['INSERT INTO t VALUES (4, 0)', 'COMMIT', 4, '23505'],
    ['INSERT INTO t VALUES (4, 0)', 'ROLLBACK', 4, 1],
    ['SAVEPOINT s; INSERT INTO t VALUES (4, 0)', 'ROLLBACK TO s', 4, 1],
    ['DELETE FROM t WHERE id = 1', 'COMMIT', 1, 1],
    ['DELETE FROM t WHERE id = 1', 'ROLLBACK', 1, '23505'],
  ])('an insert waits on %s until %s', async (change, end, id, expected) => {
    await a.query(`BEGIN; ${change}`);
    await c.query(upkeep);
    const { result } = await startBlocked(b, `INSERT INTO t VALUES (${id}, 9)`);
    await a.query(end);
    expect(await result).toBe(expected);
  });

  test('REPEATABLE READ keeps its snapshot, and fails only on rows changed since', async () => {
    await a.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM t');
    await b.query('UPDATE t SET v = 7 WHERE id = 1; INSERT INTO t VALUES (4, 7)');
    await c.query(upkeep);
    await a.query('UPDATE t SET v = 2 WHERE id = 2');
    await a.query('INSERT INTO t VALUES (3, 3) ON CONFLICT (id) DO UPDATE SET v = excluded.v');
    expect(await values(a)).toEqual([0, 2, 3]);
    await a.query('SAVEPOINT s');
    for (const [sql, code] of [
      ['DELETE FROM t WHERE id = 1', '40001'],
      ['INSERT INTO t VALUES (4, 0) ON CONFLICT DO NOTHING', '40001'],
      ['INSERT INTO t VALUES (4, 0)', '23505'],
    ]) {
      expect(await outcome(a.query(sql))).toBe(code);
      await a.query('ROLLBACK TO s');
    }
    await a.query('COMMIT');
    expect(await values()).toEqual([7, 2, 3, 7]);
  });
});

test('appends and writers of other keys do not wait', async () => {
  await c.query('CREATE TABLE other (n int)');
  await a.query('BEGIN; INSERT INTO other VALUES (1); INSERT INTO t VALUES (4, 0); UPDATE t SET v = 1 WHERE id = 1');
  await b.query('INSERT INTO other VALUES (1); INSERT INTO t VALUES (5, 5); UPDATE t SET v = 2 WHERE id = 2');
  expect(await values()).toEqual([0, 2, 0, 5]);
});

test.each([
  ['rows', (n) => `UPDATE t SET v = 1 WHERE id = ${n}`],
  ['keys', (n) => `INSERT INTO t VALUES (${n + 10}, 0) ON CONFLICT DO NOTHING`],
  ['tables', (n) => `LOCK TABLE ${n === 1 ? 't' : 'other'}`],
])('a deadlock on %s fails one of the two', async (_, take) => {
  await c.query('CREATE TABLE other (n int)');
  await a.query(`BEGIN; ${take(1)}`);
  await b.query(`BEGIN; ${take(2)}`);
  const outcomes = await Promise.all([outcome(a.query(take(2))), outcome(b.query(take(1)))]);
  expect(outcomes.filter((result) => typeof result === 'string')).toEqual(['40P01']);
});

test('a waiting statement can be cancelled', async () => {
  await a.query('BEGIN; DELETE FROM t');
  const { result } = await startBlocked(b, 'DELETE FROM t');
  await c.query(`SELECT pg_cancel_backend(${b.processID})`);
  expect(await result).toBe('57014');
});

test('DDL waits for writers and keeps their rows', async () => {
  await a.query('BEGIN; INSERT INTO t VALUES (4, 4)');
  const { result } = await startBlocked(b, 'ALTER TABLE t ALTER v TYPE bigint');
  await a.query('INSERT INTO t VALUES (5, 5); COMMIT');
  await result;
  await b.query('COMMIT');
  expect(await values()).toEqual([0, 0, 0, 4, 5]);
});

test('a rewrite under REPEATABLE READ keeps rows newer than its snapshot', async () => {
  await a.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM t');
  await b.query('INSERT INTO t VALUES (4, 4)');
  await a.query('ALTER TABLE t ALTER v TYPE bigint; COMMIT');
  expect(await values()).toEqual([0, 0, 0, 4]);
});

test('a writer that waited for DDL uses the new definition', async () => {
  await a.query('BEGIN; TRUNCATE t; ALTER TABLE t ADD note text DEFAULT $$new$$');
  const { result } = await startBlocked(b, 'INSERT INTO t VALUES (1, 1)');
  await a.query('COMMIT');
  expect(await result).toBe(1);
  expect(await b.rows('TABLE t')).toEqual([['1', '1', 'new']]);
});

test('no update is lost, and a whole-table update is not starved', async () => {
  const clients = await Promise.all(Array.from({ length: 8 }, () => server.connect()));
  const changes = [
    'UPDATE t SET v = v + 1 WHERE id = 1',
    'INSERT INTO t VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET v = t.v + 1',
  ];
  let running = true;
  const counts = clients.map(async (client, at) => {
    let count = 0;
    for (; running; count++) await client.query(changes[at % 2]);
    await client.end();
    return count;
  });
  for (let round = 0; round < 20; round++) {
    await a.query('UPDATE t SET v = v + 1000000');
    await a.query(round % 2 ? 'CHECKPOINT' : 'VACUUM t');
  }
  running = false;
  const total = (await Promise.all(counts)).reduce((sum, count) => sum + count);
  expect(await values()).toEqual([20_000_000 + total, 20_000_000, 20_000_000]);
});

test('racing inserts of the same keys let one in', async () => {
  const insert = 'INSERT INTO t SELECT g, 1 FROM generate_series($1::int, $1 + 999) g ON CONFLICT DO NOTHING';
  const load = async (client) => {
    let inserted = 0;
    for (let first = 10; first < 20_010; first += 1000) inserted += (await client.query(insert, [first])).rowCount;
    return inserted;
  };
  const [first, second] = await Promise.all([load(a), load(b), c.query('CHECKPOINT')]);
  expect(first + second).toBe(20_000);
  expect(await c.rows('SELECT count(*), count(DISTINCT id) FROM t')).toEqual([['20003', '20003']]);
});

test("on_duplicate = 'replace' shows one version of a row at a time", async () => {
  await a.query("CREATE TABLE other (id int PRIMARY KEY, v int) WITH (on_duplicate = 'replace')");
  await a.query('INSERT INTO other VALUES (1, 1), (2, 1), (2, 2); CHECKPOINT');
  await a.query('BEGIN; INSERT INTO other VALUES (1, 3)');
  const { result } = await startBlocked(b, 'INSERT INTO other VALUES (1, 4)');
  expect(await c.rows('SELECT v FROM other ORDER BY id')).toEqual([['1'], ['2']]);
  await a.query('COMMIT');
  await result;
  await b.query('COMMIT');
  expect(await c.rows('SELECT v FROM other ORDER BY id')).toEqual([['4'], ['2']]);
});

rowLockCases(() => server.connect());
