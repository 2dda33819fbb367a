// Queries that outgrow a small --memory, against the same on a server where they fit.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { scratchFolder, startVarve } from '../support/varve.ts';

const ROWS = 300_000;
const SMALL = { args: ['--memory', '128MB'], env: { VARVE_MASTER_KEY: 'a key that is long enough' } };
const SETUP = `
  CREATE TABLE t AS SELECT n, n::int8 * 7919 % 200003 AS k, nullif(n % 1000, 7) AS g, (n % 977) / 4.0::float8 AS f,
    'recognisable ' || (n::int8 * 104729 % 250007) || repeat('x', 100) AS s
  FROM generate_series(1, ${ROWS}) n;
  CHECKPOINT`;

const inOrder = (sql) => `SELECT count(*), md5(string_agg(left(md5(q::text), 2), '')) FROM (${sql}) q`;
const inAnyOrder = (sql) => `SELECT count(*), sum(ascii(md5(q::text)) * length(q::text)) FROM (${sql}) q`;

const QUERIES = {
  'a sort with ties and NULLs': inOrder('SELECT n, s FROM (SELECT * FROM t ORDER BY n) t ORDER BY g DESC'),
  'a sort by text': inOrder('SELECT n FROM t ORDER BY s DESC, n'),
  'a large OFFSET': inOrder('SELECT n, s FROM t ORDER BY k, n OFFSET 250000 LIMIT 1000'),
  'DISTINCT ON': inOrder('SELECT DISTINCT ON (s) s, n FROM t ORDER BY s, n DESC'),
  'GROUP BY': inAnyOrder('SELECT s, count(*), sum(k), avg(g), min(n), max(f), bool_or(g > 5) FROM t GROUP BY s'),
  'the first groups': 'SELECT s, sum(k) AS total, avg(n) FROM t GROUP BY s ORDER BY total DESC, s LIMIT 5 OFFSET 2',
  'distinct counts': inAnyOrder(`
    SELECT g, count(DISTINCT s), sum(DISTINCT k) FILTER (WHERE n % 3 = 0), count(*) FROM t GROUP BY ROLLUP (g)`),
  'aggregates that keep their input': inAnyOrder(
    `SELECT g, string_agg(s, ',' ORDER BY n), mode() WITHIN GROUP (ORDER BY f) FROM t GROUP BY g`,
  ),
  'a join under an aggregate':
    'SELECT count(*), sum(a.k - b.n), max(b.s) FROM t a JOIN t b ON a.s = b.s AND a.n <= b.n',
  'a full join': inAnyOrder('SELECT a.n, a.s, b.n, b.s FROM t a FULL JOIN t b ON a.k = b.n + 50000 AND a.g = b.g'),
  'NOT EXISTS': inAnyOrder('SELECT n FROM t a WHERE NOT EXISTS (SELECT FROM t b WHERE b.s = a.s AND b.n > a.n)'),
  EXCEPT: inAnyOrder('SELECT s || s FROM t EXCEPT SELECT s || s FROM t WHERE g < 100'),
  'INTERSECT ALL': inAnyOrder('SELECT s, g FROM t WHERE n % 2 = 0 INTERSECT ALL SELECT s, g FROM t'),
  'a window with large partitions': inOrder(`
    SELECT n, row_number() OVER w, rank() OVER w, dense_rank() OVER w, lag(s, 3) OVER w, lead(n, 2, 0) OVER w,
      sum(k) OVER w, count(g) OVER (w ROWS UNBOUNDED PRECEDING), max(k) OVER (w ROWS BETWEEN 20 PRECEDING AND 1 FOLLOWING)
    FROM (SELECT * FROM t ORDER BY n) t WINDOW w AS (PARTITION BY n < 100, n > 299000 ORDER BY f)`),
  'a window with partitions': inOrder(`
    SELECT n, rank() OVER w, lag(s) OVER w, sum(k) OVER w FROM t WINDOW w AS (PARTITION BY g ORDER BY f, n)`),
};

const dataDir = scratchFolder();
const folder = path.join(dataDir, 'spill');
const spillFiles = () => (fs.existsSync(folder) ? fs.readdirSync(folder).map((name) => path.join(folder, name)) : []);
let servers, small, large;

beforeAll(async () => {
  fs.mkdirSync(folder);
  fs.writeFileSync(path.join(folder, '1.spill'), 'left by a crash');
  servers = await Promise.all([startVarve({ ...SMALL, dataDir }), startVarve({ args: ['--memory', '4GB'] })]);
  [small, large] = await Promise.all(servers.map((server) => server.connect()));
  await Promise.all([small, large].map((client) => client.query(SETUP)));
}, 120_000);

afterAll(async () => {
  await Promise.all(servers.map((server) => server.stop()));
  fs.rmSync(dataDir, { recursive: true, force: true });
});

test('spill files are removed at start', () => expect(spillFiles()).toEqual([]));

test.each(Object.entries(QUERIES))('%s spills', { timeout: 120_000 }, async (_, sql) => {
  fs.rmSync(folder, { recursive: true, force: true });
  const [spilled, held] = await Promise.all([small.rows(sql), large.rows(sql)]);
  expect(spilled).toEqual(held);
  expect(fs.readdirSync(folder)).toEqual([]);
});

async function pausedInMerge() {
  await small.query('BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT s FROM t ORDER BY k; FETCH 1 FROM c');
  return spillFiles()[0];
}

test('a spill file is sealed, and goes with its cursor', { timeout: 120_000 }, async () => {
  const contents = fs.readFileSync(await pausedInMerge());
  expect([contents.length > 100 * ROWS, contents.includes('recognisable')]).toEqual([true, false]);
  await small.query('COMMIT');
  await expect.poll(spillFiles).toEqual([]);
});

test('a damaged spill file is noticed', { timeout: 120_000 }, async () => {
  const file = await pausedInMerge();
  const contents = fs.readFileSync(file);
  contents[contents.length - 100] ^= 1;
  fs.writeFileSync(file, contents);
  await expect(small.query('MOVE ALL FROM c')).rejects.toMatchObject({ code: 'XX001' });
  await small.query('ROLLBACK');
});

test.each(['ORDER BY 1', 'GROUP BY 1'])('%s is cancelled while it spills', { timeout: 120_000 }, async (clause) => {
  const [[pid]] = await small.rows('SELECT pg_backend_pid()');
  const running = small.query(`SELECT a.s || b.n FROM t a, t b ${clause}`).catch((error) => error.code);
  while (spillFiles().length === 0) await setTimeout(10);
  const other = await servers[0].connect();
  await other.query(`SELECT pg_cancel_backend(${pid})`);
  expect(await running).toBe('57014');
  await expect.poll(spillFiles).toEqual([]);
  await other.end();
});
