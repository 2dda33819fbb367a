// What the SQL cases cannot show: functions that PostgreSQL lacks, and that a state can be split anywhere.
import { expect, test } from 'vitest';
import { functionByKey } from '../../src/functions/registry.ts';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';
import { T } from '../../src/types/sql-type.ts';
import { failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();

test('first and last go by the time, skip NULL times and keep NULL values', async () => {
  const rows = await (
    await varve.connect()
  ).rows(`
    SELECT g, first(v, t), last(v, t)
    FROM (VALUES (1, 'b', 2), (1, 'a', 1), (1, 'x', NULL), (1, NULL, 3), (2, 'y', NULL)) s (g, v, t)
    GROUP BY g ORDER BY g`);
  expect(rows).toEqual([
    ['1', 'a', null],
    ['2', null, null],
  ]);
});

test('a long window can be cancelled', async () => {
  const client = await varve.connect();
  await client.query("SET statement_timeout = '200ms'");
  const sql = `SELECT max(length(s)) FROM
    (SELECT left(string_agg('', '') OVER (ROWS 100000 PRECEDING), 1) AS s FROM generate_series(1, 200000)) t`;
  expect(await failure(client.query(sql))).toBe('57014');
});

const NUMBERS = [3, -1, 4, 1, -5, 9, 2, 6];

test.each([
  ['avg(int4)', [T.int4], (n) => [n]],
  ['stddev(int4)', [T.int4], (n) => [n]],
  ['var_samp(float8)', [T.float8], (n) => [n]],
  ['corr(float8,float8)', [T.float8, T.float8], (n) => [n, n * n]],
  ['min(int4)', [T.int4], (n) => [n]],
  ['last(anyelement,any)', [T.int4, T.int4], (n) => [n, n % 4]],
  ['string_agg(text,text)', [T.text, T.text], (n) => [`${n}`, n < 0 ? null : ',']],
  ['array_agg(anynonarray)', [T.int4], (n) => [n]],
])('%s gives one result wherever its input is split', (key, argTypes, argsOf) => {
  const reducer = functionByKey(key).reducer({ argTypes, context: DEFAULT_FORMAT });
  const stateOf = (numbers) => numbers.reduce((state, n) => reducer.add(state, ...argsOf(n)), reducer.start());
  const whole = reducer.finish(stateOf(NUMBERS));
  for (let cut = 0; cut <= NUMBERS.length; cut++) {
    const merged = reducer.merge(stateOf(NUMBERS.slice(0, cut)), structuredClone(stateOf(NUMBERS.slice(cut))));
    expect(reducer.finish(merged)).toEqual(typeof whole === 'number' ? expect.closeTo(whole, 10) : whole);
  }
});
