import { beforeAll, expect, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();

beforeAll(async () => {
  const client = await varve.server.connect();
  await client.query(`
    CREATE TABLE m (t int, k text, v float8);
    INSERT INTO m VALUES (10, 'a', 1), (12, 'a', 3), (40, 'a', 8), (20, 'b', 4), (30, 'b', NULL), (-10, 'b', 1), (70, 'b', 9);
    CREATE TABLE r (ts timestamptz, v int);
    INSERT INTO r VALUES ('2024-01-15Z', 0), ('2024-03-31 12:00Z', 60)`);
  await client.end();
});

async function column(sql, values = undefined) {
  const client = await varve.connect();
  return (await client.rows(sql, values)).map((row) => row.map((cell) => cell ?? '-').join(':')).join(' ');
}

const byKey = (value) => `SELECT ${value} FROM m WHERE t >= 0 AND t < 60
  GROUP BY k, time_bucket_gapfill(10, t) ORDER BY k, time_bucket_gapfill(10, t)`;
const near = (what, test, order) => `(SELECT ${what} FROM m o WHERE o.k = m.k AND ${test} ORDER BY t ${order} LIMIT 1)`;

test.each([
  ['avg(v)', '- 2 - - 8 - - - 4 - - -'],
  ['coalesce(count(*), -1)', '-1 2 -1 -1 1 -1 -1 -1 1 1 -1 -1'],
  ['locf(avg(v))', '- 2 2 2 8 8 - - 4 - - -'],
  ['locf(avg(v), treat_null_as_missing => true)', '- 2 2 2 8 8 - - 4 4 4 4'],
  ['locf(coalesce(max(v), 0) * 2, 7::float8) + 1', '8 7 7 7 17 17 8 8 9 1 1 1'],
  [`locf(avg(v), ${near('v', 't < 0', 'DESC')})`, '- 2 2 2 8 8 1 1 4 - - -'],
  ['interpolate(avg(v))', '- 2 4 6 8 - - - 4 - - -'],
  ['interpolate(sum(t)::int4)', '- 22 28 34 40 - - - 20 30 - -'],
  [
    `interpolate(coalesce(avg(v), 5), ${near('(t, v)', 't < 0', 'DESC')}, ${near('(t, v)', 't >= 60', 'ASC')})`,
    '- 2 4 6 8 - 2 3 4 5 6 7',
  ],
  ['sum(locf(avg(v))) OVER (PARTITION BY k ORDER BY time_bucket_gapfill(10, t))', '- 2 4 6 14 22 - - 4 4 4 4'],
])('fills %s in each group', async (value, expected) => {
  expect(await column(byKey(value))).toBe(expected);
});

test.each([
  ['(10, t, 5, 30)', "k = 'a'", '0:- 10:2 20:- 40:1'],
  ['(10, t, 20, 40)', "k = 'none'", '20:- 30:-'],
  ['(10, t, finish => 30)', "k = 'a' AND t > 9", '10:2 20:- 40:1'],
  ['(10, t)', "t BETWEEN 0 AND 50 AND 19 < t AND k = 'a'", '20:- 30:- 40:1 50:-'],
  ['(10, t, 50, 50)', 'false', ''],
  ['(10, nullif(t, 40), 0, 30)', "k = 'a'", '0:- 10:2 20:- -:1'],
])('takes the range of time_bucket_gapfill%s WHERE %s', async (args, where, expected) => {
  expect(await column(`SELECT time_bucket_gapfill${args}, count(*) FROM m WHERE ${where} GROUP BY 1 ORDER BY 1`)).toBe(
    expected,
  );
});

test('has no groups to fill when there are other keys and no rows', async () => {
  expect(await column(`SELECT time_bucket_gapfill(10, t, 0, 30), k FROM m WHERE t > 99 GROUP BY 1, 2`)).toBe('');
});

test('treats the buckets that HAVING leaves out as gaps', async () => {
  const sql = `SELECT time_bucket_gapfill(10, t, 10, 50), locf(count(*)) FROM m WHERE k = 'a' GROUP BY 1 HAVING count(*) > 1`;
  expect(await column(sql)).toBe('10:2 20:2 30:2 40:2');
});

test('fills before an outer condition, and for each row of an outer query', async () => {
  const filled = (key) =>
    `SELECT time_bucket_gapfill(10, t, 0, 60) b, locf(max(v)) v FROM m WHERE k = ${key} GROUP BY 1`;
  expect(await column(`SELECT v FROM (${filled("'a'")}) f WHERE b = 30`)).toBe('3');
  expect(
    await column(
      `SELECT count(*), sum(v) FROM unnest('{a,z}'::text[]) o, LATERAL (${filled('o')}) f GROUP BY o ORDER BY o`,
    ),
  ).toBe('6:25 6:-');
});

test('counts months, and days across a change of clocks', async () => {
  const months = `SELECT time_bucket_gapfill('1 month', ts)::date, interpolate(max(v)) FROM r WHERE ts >= $1 AND ts <= $2
    GROUP BY time_bucket_gapfill('1 month', ts)`;
  expect(await column(months, ['2024-01-01Z', '2024-04-01Z'])).toBe(
    '2024-01-01:0 2024-02-01:31 2024-03-01:60 2024-04-01:-',
  );
  const zoned = (width, from, to) => `SELECT to_char(b, 'DD"T"HH24'), n FROM (
    SELECT time_bucket_gapfill('${width}', ts, 'Europe/Berlin') b, count(*) n FROM r
    WHERE ts >= '${from}' AND ts < '${to}' GROUP BY 1) f`;
  expect(await column(zoned('1 day', '2024-03-30Z', '2024-04-01Z'))).toBe('29T23:- 30T23:1 31T22:-');
  expect(await column(zoned('1 hour', '2024-03-31 00:00Z', '2024-03-31 03:00Z'))).toBe('31T00:- 31T01:- 31T02:-');
});

test('fills both hours when clocks go back', async () => {
  const sql = `SELECT to_char(b, 'HH24'), n FROM (
    SELECT time_bucket_gapfill('1 hour', ts, 'Europe/Oslo', '2023-10-28 23:00Z', '2023-10-29 03:00Z') b, count(*) n
    FROM (VALUES (timestamptz '2023-10-28 23:10Z')) s (ts) GROUP BY b) f ORDER BY b`;
  expect(await column(sql)).toBe('23:1 00:- 01:- 02:-');
});

test('takes its range from an inner join, but not from an outer one', async () => {
  const joined = (join) => `SELECT time_bucket_gapfill(1, a.n)
    FROM (VALUES (0)) a (n) ${join} (VALUES (0)) b (n) ON a.n = b.n AND a.n >= 0 AND a.n < 3
    LEFT JOIN (VALUES (0)) c (n) ON a.n < 1 GROUP BY 1 ORDER BY 1`;
  expect(await column(joined('JOIN'))).toBe('0 1 2');
  expect(await failure(column(joined('LEFT JOIN')))).toBe('22023');
});

test.each([
  ['locf(max(v), 99, true)', '- 99 99 1'],
  ['locf(max(v), 99)', '- 99 99 1'],
  ['interpolate(max(v), (40, 4))', '- 3 2 1'],
])('%s starts from prev in the range, and not before it', async (value, expected) => {
  const sql = `SELECT v FROM (SELECT time_bucket_gapfill(10, n, 50, 70) b, ${value} v
    FROM (VALUES (5, NULL::int), (70, 1)) s (n, v) GROUP BY b) f ORDER BY b`;
  expect(await column(sql)).toBe(expected);
});

test.each([
  ['-inf', 'inf', 'Infinity'],
  ['-inf', '1', '-Infinity'],
  ['1.5e308', '1.7e308', '1.6e+308'],
  ['NaN', '1', 'NaN'],
])('interpolates between %s and %s', async (from, to, expected) => {
  const sql = `SELECT v FROM (SELECT time_bucket_gapfill(1, n, 0, 3) b, interpolate(max(v)) v
    FROM (VALUES (0, '${from}'::float8), (2, '${to}')) s (n, v) GROUP BY b) f WHERE b = 1`;
  expect(await column(sql)).toBe(expected);
});

test('a histogram may span nearly all floats', async () => {
  const sql = `SELECT histogram(v, -1.7e308, 1.7e308, 4) FROM unnest('{21.5,-1e308,1.69e308}'::float8[]) v`;
  expect(await column(sql)).toBe('{0,1,0,1,1,0}');
});

test('takes untyped bounds, with a zone and without', async () => {
  const count = (args, values = undefined) =>
    column(`SELECT count(*) FROM (SELECT time_bucket_gapfill('1 day', ts, ${args}) FROM r GROUP BY 1) f`, values);
  expect(await count(`'2024-01-14Z', '2024-01-17Z'`)).toBe('4');
  expect(await count(`'Asia/Tokyo', '2024-01-14Z', '2024-01-17Z'`)).toBe('5');
  expect(await count(`start => $1, finish => $2`, ['2024-01-14Z', '2024-01-17Z'])).toBe('4');
});

test.each([
  ['SELECT time_bucket_gapfill(10, t) FROM m WHERE t > 0 OR t < 9 GROUP BY 1', '22023'],
  ['SELECT time_bucket_gapfill(0, t, 0, 9) FROM m WHERE false GROUP BY 1', '22023'],
  [`SELECT time_bucket_gapfill('1 day', ts, '-infinity', now()) FROM r GROUP BY 1`, '22023'],
  ['SELECT time_bucket_gapfill(10, t, t, 9) FROM m GROUP BY 1', '0A000'],
  ['SELECT time_bucket_gapfill(10, t, 0, 9) FROM m', '0A000'],
  ['SELECT time_bucket_gapfill(10, t, 0, 9), time_bucket_gapfill(5, t, 0, 9) FROM m GROUP BY 1, 2', '0A000'],
  ['SELECT locf(avg(v)) FROM m', '0A000'],
  [byKey('locf(sum(count(*)) OVER ())'), '0A000'],
  [byKey('interpolate(count(*), (1, rank() OVER ()))'), '0A000'],
  [byKey('locf(generate_series(1, count(*)))'), '0A000'],
  [byKey('locf(interpolate(avg(v)))'), '0A000'],
  [`SELECT time_bucket_gapfill('1 day', ts, NULL::text, now(), now()) FROM r GROUP BY 1`, '22023'],
  [byKey(`interpolate(avg(v), (SELECT (now(), 1)))`), '42804'],
])('refuses %s', async (sql, code) => {
  expect(await failure(column(sql))).toBe(code);
});
