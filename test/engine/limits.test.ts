import { expect, test } from 'vitest';
import { useVarve } from '../support/fixture.ts';

const varve = useVarve();
const list = (count, item) => Array.from({ length: count }, (_, at) => item(at)).join();

test.each([
  ['nesting', `SELECT ${'(SELECT '.repeat(1500)}1${')'.repeat(1500)}`, '54001', 1000],
  ['a chain of operators', `SELECT 1${'+1'.repeat(20_000)}`, '54001', 1000],
  ['result columns', `SELECT ${list(2000, String)}`, '54011', 1664],
  ['table columns', `CREATE TABLE wide (${list(2000, (at) => `c${at} int`)})`, '54011', 1600],
  ['parameters', 'PREPARE p AS SELECT $65536::int', '42P02', 65_535],
  ['JSON nesting', "SELECT repeat('[', 100000)::jsonb", '54001', 2000],
  ['custom settings', "SELECT count(set_config('a.b' || n, 'x', false)) FROM generate_series(1, 1e6) n", '54000', 500],
  ['session locks', 'SELECT count(pg_try_advisory_lock(-n)) FROM generate_series(1, 20000) n', '54000', 10_000],
  ['transaction locks', 'SELECT count(pg_advisory_xact_lock(n)) FROM generate_series(1, 200000) n', '54000', 100_000],
])('past the limit on %s, the error names it', async (_, sql, code, limit) => {
  const client = await varve.connect();
  const error = await client.query(sql).catch((refusal) => refusal);
  expect(error.code).toBe(code);
  expect(`${error.message} ${error.hint}`).toContain(`${limit}`);
});
