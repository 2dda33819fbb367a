// Aggregates with enough groups to be drained, left unhashed and partitioned on workers, against a Map.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startVarve } from '../support/varve.ts';

const ROWS = 320_000;
const numbers = Array.from({ length: ROWS }, (_, at) => at + 1);

/** Each column in SQL and in JavaScript. */
const COLUMNS = {
  rare: ['nullif(n::int8 * 7919 % 250007 * 100003, 0)', (n) => ((n * 7919) % 250007) * 100003 || null],
  recent: ['(n / 5 + n % 97)::int8 * 100003', (n) => (Math.floor(n / 5) + (n % 97)) * 100003],
  small: ['(n::int8 * 7919 % 60013)::int4', (n) => (n * 7919) % 60013],
  page: [
    `'page ' || nullif(n / 2 - n / 8 * (n % 2), 5)`,
    (n) => pageOf(Math.floor(n / 2) - Math.floor(n / 8) * (n % 2)),
  ],
  coded: [`'page ' || nullif(n * 3 / 7, 5)`, (n) => pageOf(Math.floor((n * 3) / 7))],
  kind: [`'kind ' || n % 3`, (n) => `kind ${n % 3}`],
};
const pageOf = (page) => (page === 5 ? null : `page ${page}`);

let server, client;

beforeAll(async () => {
  server = await startVarve({ args: ['--workers', '2'] });
  client = await server.connect();
  const columns = Object.entries(COLUMNS).map(([name, [sql]]) => `${sql} AS ${name}`);
  await client.query(`
    CREATE TABLE t AS SELECT timestamptz '2024-01-01 00:00Z' + n * interval '1 second' AS time, n, ${columns}
    FROM generate_series(1, ${ROWS}) n;
    CHECKPOINT`);
});
afterAll(() => server.stop());

function groupsBy(keyOf) {
  const groups = new Map();
  for (const n of numbers) {
    const key = keyOf(n);
    if (groups.has(key)) groups.get(key).push(n);
    else groups.set(key, [n]);
  }
  return [...groups.values()];
}
const total = (values) => values.reduce((sum, value) => sum + value, 0);
const numbersIn = async (sql) => (await client.rows(sql)).map((row) => row.map(Number));

test.each(['rare', 'recent', 'small', 'page', 'coded', 'kind, recent', 'coded, small'])('GROUP BY %s', async (keys) => {
  const readers = keys.split(', ').map((name) => COLUMNS[name][1]);
  const groups = groupsBy((n) => readers.map((read) => read(n)).join());
  const [found] = await numbersIn(`
    SELECT count(*), sum(rows * rows), sum(rows * least), sum(rows * summed)
    FROM (SELECT count(*) AS rows, min(n) AS least, sum(n) AS summed FROM t GROUP BY ${keys}) g`);
  const weighted = (measure) => total(groups.map((group) => group.length * measure(group)));
  expect(found).toEqual([groups.length, weighted(({ length }) => length), weighted(([n]) => n), weighted(total)]);
});

test.each(['rare', 'coded'])('count(DISTINCT %s)', async (name) => {
  const distinctIn = (group) => new Set(group.map(COLUMNS[name][1]).filter((value) => value !== null)).size;
  expect(await numbersIn(`SELECT count(DISTINCT ${name}) FROM t`)).toEqual([[distinctIn(numbers)]]);
  expect(await numbersIn(`SELECT count(DISTINCT ${name}) FROM t GROUP BY kind ORDER BY min(n)`)).toEqual(
    groupsBy((n) => n % 3).map((group) => [distinctIn(group)]),
  );
});

test('a field of the time is computed once for each run of rows', async () => {
  const hourOf = (n) => Math.floor(n / 3600) % 24;
  const found = await numbersIn(`
    SELECT extract(hour FROM time), count(*) FILTER (WHERE n % 7 = 1), sum(CASE WHEN n >= 1000 THEN 2 ELSE 0 END)
    FROM t WHERE n % 7 <> 0 GROUP BY 1 ORDER BY 1`);
  expect(found).toEqual(
    groupsBy(hourOf).map((group) => [
      hourOf(group[0]),
      group.filter((n) => n % 7 === 1).length,
      2 * group.filter((n) => n % 7 !== 0 && n >= 1000).length,
    ]),
  );
});

test('a join whose held side is many groups', async () => {
  const groups = groupsBy(COLUMNS.recent[1]);
  const sql = (keys) => `
    SELECT count(*), sum(g.rows), sum(g.least) FROM (SELECT ${keys} AS key, count(*) AS rows, min(n) AS least FROM t GROUP BY 1) g
    JOIN t ON ${keys} = g.key`;
  const weighted = (measure) => total(groups.map((group) => group.length * measure(group)));
  expect(await numbersIn(sql('recent'))).toEqual([[ROWS, weighted(({ length }) => length), weighted(([n]) => n)]]);
  expect(await numbersIn(sql('n'))).toEqual([[ROWS, ROWS, total(numbers)]]);
});

test('integers in a small range are compared and gathered in their narrow form', async () => {
  await client.query(`
    CREATE TABLE narrow AS SELECT time, (n % 256 - 100)::int2 AS step, 2147483647 - n % 256 AS high, n % 257 AS wide FROM t;
    CHECKPOINT`);
  const readers = { step: (n) => (n % 256) - 100, high: (n) => 2147483647 - (n % 256), wide: (n) => n % 257 };
  const tests = { '<': (a, b) => a < b, '>=': (a, b) => a >= b, '=': (a, b) => a === b, '<>': (a, b) => a !== b };
  for (const [name, read] of Object.entries(readers)) {
    for (const [operator, holds] of Object.entries(tests)) {
      for (const bound of [0, 77, 255].map(read)) {
        const passed = numbers.map(read).filter((value) => holds(value, bound));
        const sql = `SELECT count(*), coalesce(sum(${name}), 0) FROM narrow WHERE ${name} ${operator} ${bound}`;
        expect(await numbersIn(sql), sql).toEqual([[passed.length, total(passed)]]);
      }
    }
  }
});
