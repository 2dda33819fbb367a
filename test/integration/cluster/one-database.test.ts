// Clients of different gateways see one database.
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { eventually, startGateway } from '../../support/cluster.ts';
import { foreignKeyCases } from '../../txn/foreign-key-cases.ts';
import { rowLockCases } from '../../txn/row-lock-cases.ts';

let server;
let a, b, c;

beforeAll(async () => void (server = await startGateway()));
afterAll(() => server.stop());
beforeEach(async () => {
  [a, b, c] = await Promise.all(['a', 'b', 'c'].map((name) => server.cluster.nodes[name].connect()));
});
afterEach(() => Promise.all([a, b, c].map((client) => client.end())));

const codeOf = (promise) =>
  promise.then(
    () => 'ok',
    ({ code }) => code,
  );

/** Whether the statement is held up by another transaction. */
async function waits(client, sql) {
  await client.query("BEGIN; SET LOCAL lock_timeout = '50ms'");
  const code = await codeOf(client.query(sql));
  await client.query('ROLLBACK');
  return code === '55P03';
}

rowLockCases((at) => server.cluster.nodes['abc'[at]].connect());
describe('foreign keys', () => foreignKeyCases(async () => [a, b, c]));

describe('transactions', () => {
  beforeEach(() =>
    a.query('DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0)'),
  );

  test('only writers of one key or row wait for each other', async () => {
    await b.query('BEGIN; INSERT INTO t VALUES (3, 0); UPDATE t SET n = 1 WHERE id = 1');
    await b.query('INSERT INTO t VALUES (2, 0) ON CONFLICT DO NOTHING');
    expect(await waits(c, 'INSERT INTO t VALUES (4, 0); UPDATE t SET n = 2 WHERE id = 2')).toBe(false);
    expect(await waits(c, 'INSERT INTO t VALUES (3, 0)')).toBe(true);
    expect(await waits(c, 'DELETE FROM t WHERE id = 1')).toBe(true);
    expect(await waits(c, 'INSERT INTO t VALUES (1, 0)')).toBe(true);
    expect(await waits(c, 'ALTER TABLE t ADD z int')).toBe(true);
  });

  test.each([
    ['INSERT INTO t VALUES (3, 0)', 3, 'COMMIT', '23505'],
    ['INSERT INTO t VALUES (3, 0)', 3, 'ROLLBACK', 'ok'],
    ['DELETE FROM t WHERE id = 1', 1, 'COMMIT', 'ok'],
    ['DELETE FROM t WHERE id = 1', 1, 'ROLLBACK', '23505'],
  ])('after %s, inserting key %i and %s gives %s', async (sql, key, end, code) => {
    await b.query(`BEGIN; ${sql}`);
    const inserted = codeOf(c.query(`INSERT INTO t VALUES (${key}, 9)`));
    await a.query('CHECKPOINT');
    await b.query(end);
    expect(await inserted).toBe(code);
  });

  test('a savepoint gives back what came after it', async () => {
    await b.query(
      'BEGIN; INSERT INTO t VALUES (3, 0); SAVEPOINT s; INSERT INTO t VALUES (4, 0); DELETE FROM t WHERE id = 1',
    );
    expect(await waits(c, 'INSERT INTO t VALUES (4, 0)')).toBe(true);
    await b.query('ROLLBACK TO s');
    await c.query('INSERT INTO t VALUES (4, 0); DELETE FROM t WHERE id = 1');
    expect(await waits(c, 'INSERT INTO t VALUES (3, 0)')).toBe(true);
  });

  test('a deadlock between two nodes ends one transaction', async () => {
    await b.query('BEGIN; UPDATE t SET n = 1 WHERE id = 1');
    await c.query('BEGIN; UPDATE t SET n = 1 WHERE id = 2');
    const codes = await Promise.all([b, c].map((client) => codeOf(client.query('UPDATE t SET n = 2'))));
    expect(codes.sort()).toEqual(['40P01', 'ok']);
  });

  test('an old snapshot, and deletes that are pending, outlive a compaction', async () => {
    await a.query('CHECKPOINT');
    await b.query('BEGIN ISOLATION LEVEL REPEATABLE READ; DELETE FROM t WHERE id = 2');
    await c.query('UPDATE t SET n = 5 WHERE id = 1; INSERT INTO t VALUES (0, 0)');
    await c.query('VACUUM t');
    expect(await b.rows('TABLE t')).toEqual([['1', '0']]);
    await b.query('SAVEPOINT s');
    expect(await codeOf(b.query('UPDATE t SET n = 6'))).toBe('40001');
    await b.query('ROLLBACK TO s; COMMIT');
    expect(await a.rows('SELECT id FROM t ORDER BY 1')).toEqual([['0'], ['1']]);
  });

  test('updates and upserts of one row from every node all count', async () => {
    const statements = [
      'UPDATE t SET n = n + 1 WHERE id = 1',
      'INSERT INTO t VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1',
    ];
    const add = async (client) => {
      for (let count = 0; count < 20; count++) await client.query(statements[count % 2]);
    };
    await Promise.all([a, b, c].map(add));
    expect(await b.rows('SELECT n FROM t WHERE id = 1')).toEqual([['60']]);
  });
});

test('a sequence counts on from node to node', async () => {
  await a.query('CREATE TABLE serials (id serial PRIMARY KEY, n int)');
  for (const client of [b, c, a]) await client.query('INSERT INTO serials (n) VALUES (0), (0)');
  expect(await b.rows('SELECT max(id), (SELECT last_value FROM serials_id_seq) FROM serials')).toEqual([['6', '6']]);
  await c.query("SELECT setval('serials_id_seq', 40)");
  expect(await b.rows("SELECT nextval('serials_id_seq')")).toEqual([['41']]);
});

test('advisory locks hold across nodes, and one that is only tried in passing is not kept', async () => {
  await b.query('SELECT pg_advisory_lock(1)');
  const tried = 'SELECT g FROM generate_series(1, 4) g WHERE CASE WHEN g < 4 THEN pg_try_advisory_lock(g) END';
  expect(await c.rows(tried)).toEqual([['2'], ['3']]);
  expect(await waits(a, 'SELECT pg_advisory_xact_lock(2)')).toBe(true);
  await a.query('SELECT pg_advisory_xact_lock(4)');
  const waiting = codeOf(a.query('SELECT pg_advisory_lock(1)'));
  await b.query('SELECT pg_advisory_unlock(1)');
  expect(await waiting).toBe('ok');
});

test('temporary tables belong to one connection, and go with it', async () => {
  const visitor = await server.cluster.nodes.b.connect();
  await visitor.query('CREATE TEMP TABLE mine AS SELECT 1');
  await c.query('CREATE TEMP TABLE mine AS SELECT 2');
  await visitor.end();
  await eventually(async () => (await a.rows("SELECT 1 FROM pg_class WHERE relname = 'mine'")).length === 1);
  expect(await c.rows('TABLE mine')).toEqual([['2']]);
});

test("a role made on one node logs in on another, and its limits count every node's", async () => {
  await a.query(
    "CREATE ROLE limited LOGIN PASSWORD 'x' CONNECTION LIMIT 2; ALTER ROLE limited SET varve.max_concurrent_statements = 1",
  );
  const logIn = (name) => server.cluster.nodes[name].connect({ user: 'limited', password: 'x' });
  const [first, second] = [await logIn('b'), await logIn('c')];
  expect(await codeOf(logIn('a'))).toBe('53300');
  const [[pid]] = await first.rows('SELECT pg_backend_pid()');
  const sleeping = codeOf(first.query('SELECT pg_sleep(600)'));
  await eventually(
    async () => (await a.rows(`SELECT 1 FROM pg_stat_activity WHERE pid = ${pid} AND state = 'active'`)).length,
  );
  expect(await codeOf(second.query('SELECT 1'))).toBe('53400');
  expect(await c.rows(`SELECT pg_cancel_backend(${pid})`)).toEqual([['t']]);
  expect(await sleeping).toBe('57014');
  await eventually(() => second.query('SELECT 1'));
  await Promise.all([first.end(), second.end()]);
});

describe('a large scan', () => {
  const ROWS = 600_000;
  const TOTALS =
    'SELECT count(*), sum(value) FROM (SELECT host, sum(value) AS value FROM cpu WHERE value % 7 < 9 GROUP BY 1) g';
  const work = async () =>
    (await b.rows('SELECT rows_scanned, bytes_gathered FROM varve.nodes ORDER BY node_id')).map((row) =>
      row.map(Number),
    );

  const rowsScanned = async () => (await work()).map(([rows]) => rows);
  const metric = async (name, pattern) => {
    const response = await fetch(`http://127.0.0.1:${server.cluster.nodes[name].httpPort}/metrics`);
    const values = (await response.text()).matchAll(new RegExp(`^varve_${pattern}(?:{.*})? (\\S+)`, 'gm'));
    return [...values].reduce((sum, [, value]) => sum + Number(value), 0);
  };

  beforeAll(async () => {
    const client = await server.connect();
    // The note makes the rows more than a transaction keeps in memory, so their gateway writes the segments.
    await client.query(`
      CREATE TABLE cpu (at timestamptz, host int, value int, note text DEFAULT 'twenty bytes of text')
        WITH (series_key = 'host', partitions = 24);
      CREATE TABLE hosts AS SELECT g AS host, 'rack ' || g % 2 AS rack FROM generate_series(0, 199) g;
      INSERT INTO cpu SELECT timestamptz '2024-01-01' + g * interval '10ms', g % 200, g FROM generate_series(1, ${ROWS}) g`);
    await client.query('CHECKPOINT');
    await client.end();
  });

  test('is shared among the nodes, which send back groups and not rows', async () => {
    expect(await b.rows(TOTALS)).toEqual([['200', `${(ROWS * (ROWS + 1)) / 2}`]]);
    const done = await work();
    expect(done.reduce((sum, [rows]) => sum + rows, 0)).toBe(ROWS);
    for (const [rows, bytes] of done) expect([rows > ROWS / 5, bytes < 20_000]).toEqual([true, true]);
  });

  test("sees its transaction's own changes, joins a small table, and keeps a limit's order", async () => {
    await b.query('BEGIN; DELETE FROM cpu WHERE value <= 1000; INSERT INTO cpu VALUES (now(), 1, 0)');
    const before = await rowsScanned();
    const byRack = await b.rows(
      'SELECT rack, count(*) FROM cpu JOIN hosts USING (host) WHERE value % 7 < 9 GROUP BY 1 ORDER BY 1',
    );
    expect(byRack).toEqual([
      ['rack 0', `${ROWS / 2 - 500}`],
      ['rack 1', `${ROWS / 2 - 499}`],
    ]);
    expect((await rowsScanned()).map((rows, at) => rows > before[at])).toEqual([true, true, true]);
    expect(await b.rows('SELECT value FROM cpu ORDER BY abs(value) LIMIT 2')).toEqual([['0'], ['1001']]);
  });

  test("gives a query's own error from another node", async () => {
    expect(await codeOf(b.query('SELECT sum(1 / (value % 1000)) FROM cpu'))).toBe('22012');
  });

  test('is cancelled on every node', async () => {
    const running = async () =>
      (await Promise.all(['a', 'c'].map((name) => metric(name, 'fragments_running')))).map(Boolean).join();
    await eventually(async () => (await running()) === 'false,false');
    const [[pid]] = await b.rows('SELECT pg_backend_pid()');
    const endless = codeOf(
      b.query('SELECT max(md5((value + g)::text)) FROM cpu JOIN generate_series(1, 50000) g ON host * 0 = g * 0'),
    );
    await eventually(async () => (await running()) === 'true,true');
    await c.query(`SELECT pg_cancel_backend(${pid})`);
    expect(await endless).toBe('57014');
    await eventually(async () => (await running()) === 'false,false');
  });

  test('counts each row once while a historical node joins, loads its segments and is drained, and no file moves', async () => {
    const files = () => b.rows("SELECT path FROM varve.segments WHERE table_name = 'cpu' ORDER BY 1");
    const check = async () => expect(await b.rows(TOTALS)).toEqual([['200', `${(ROWS * (ROWS + 1)) / 2}`]]);
    const checkUntil = async (isDone) => {
      do await check();
      while (!(await isDone()));
    };
    await b.query('VACUUM cpu');
    await b.query('SET varve.result_cache = off');
    const before = await files();
    const joined = await server.cluster.start('d', ['--roles=historical']);
    await eventually(() => metric('d', 'cache_misses_total'));
    await checkUntil(async () => (await rowsScanned())[3] > 0);
    const stopped = joined.stop();
    await checkUntil(joined.exited);
    await stopped.then(check);
    expect(await files()).toEqual(before);
  });

  test("goes on when a node has just died, and that node's partitions change hands", async () => {
    const partitions = () =>
      b.rows("SELECT owner, epoch FROM varve.partitions WHERE table_name = 'cpu' ORDER BY partition");
    const before = await partitions();
    await server.cluster.nodes.c.stop('SIGKILL');
    expect(await b.rows(TOTALS.replace('< 9', '< 8'))).toEqual([['200', `${(ROWS * (ROWS + 1)) / 2}`]]);
    await eventually(async () => (await partitions()).every(([owner]) => owner !== 'c'));
    const after = await partitions();
    expect(after.map(([, epoch]) => epoch)).toEqual(before.map(([owner]) => (owner === 'c' ? '2' : '1')));
    expect(after.filter((_, at) => before[at][0] !== 'c')).toEqual(before.filter(([owner]) => owner !== 'c'));
  });
});
