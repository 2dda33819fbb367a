// COPY TO in the format parquet, read back by DuckDB.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { DuckDBInstance } from '@duckdb/node-api';
import copyStreams from 'pg-copy-streams';
import { afterAll, expect, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();
const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'varve-parquet-'));
const duck = await (await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' })).connect();
const read = async (sql) => (await duck.runAndReadAll(sql)).getRows();
let files = 0;

afterAll(() => fs.rmSync(folder, { recursive: true }));

async function exported(client, source) {
  const file = path.join(folder, `${files++}.parquet`);
  const stream = client.query(copyStreams.to(`COPY ${source} TO STDOUT (FORMAT parquet)`));
  await pipeline(stream, fs.createWriteStream(file));
  return `'${file}'`;
}

test('each type keeps its name and value, and one that Parquet lacks is its text', async () => {
  const cases = [
    ['true', 'BOOLEAN', 'true'],
    ['7::int2', 'SMALLINT', '7'],
    ['-7::int8', 'BIGINT', '-7'],
    ['1.5::float4', 'FLOAT', '1.5'],
    ['1.5::numeric(10, 2)', 'DECIMAL(10,2)', '1.50'],
    ['1.50', 'VARCHAR', '1.50'],
    [`date '2024-01-02'`, 'DATE', '2024-01-02'],
    [`timestamp '2024-01-02 03:04:05.000006'`, 'TIMESTAMP', '2024-01-02 03:04:05.000006'],
    [`'żółw'`, 'VARCHAR', 'żółw'],
    ['NULL', 'VARCHAR', null],
    [`'{"a":1}'::jsonb`, 'JSON', '{"a": 1}'],
    [`'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid`, 'UUID', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
    [`interval '1 day'`, 'VARCHAR', '1 day'],
    ['ARRAY[1, 2]', 'VARCHAR', '{1,2}'],
    [`ROW(1, 'a')`, 'VARCHAR', '(1,a)'],
    [`'pg_class'::regclass`, 'VARCHAR', 'pg_class'],
    ['pg_sleep(0)', 'VARCHAR', ''],
  ];
  const file = await exported(await varve.connect(), `(SELECT ${cases.map(([sql], at) => `${sql} AS c${at}`)})`);
  const [row] = await read(`SELECT ${cases.map((_, at) => `typeof(c${at}), c${at}::text`)} FROM ${file}`);
  expect(row).toEqual(cases.flatMap(([, type, text]) => [type, text]));
});

test('a large result comes in several row groups, in order, and an empty one has only its columns', async () => {
  const client = await varve.connect();
  await client.query(`CREATE TABLE t AS
    SELECT n, 'd' || n % 7 AS device, nullif(n % 1000, 5) / 4.0::float8 AS level FROM generate_series(1, 150000) n`);
  const sums = 'count(*)::int, count(DISTINCT device)::int, count(level)::int, sum(level)';
  const whole = await exported(client, 't');
  expect(await read(`SELECT ${sums} FROM ${whole}`)).toEqual([[150_000, 7, 149_850, 18_731_062.5]]);
  expect(await read(`SELECT num_row_groups FROM parquet_file_metadata(${whole})`)).toEqual([[3n]]);
  const some = await exported(client, '(SELECT n FROM t WHERE n % 2 = 0 ORDER BY n)');
  const inOrder = `SELECT count(*) FROM read_parquet(${some}, file_row_number = true) WHERE n = 2 * file_row_number + 2`;
  expect(await read(inOrder)).toEqual([[75_000n]]);
  expect(await read(`SELECT count(device) FROM ${await exported(client, '(SELECT * FROM t WHERE n < 0)')}`)).toEqual([
    [0n],
  ]);
});

test('a NaN in a DECIMAL is NULL, with a warning', async () => {
  const client = await varve.connect();
  const notices = [];
  client.on('notice', (notice) => notices.push(notice));
  const file = await exported(client, `(SELECT unnest('{1,NaN}'::text[])::numeric(5, 1) AS price)`);
  expect(await read(`SELECT price::text FROM ${file}`)).toEqual([['1.0'], [null]]);
  await client.query('SELECT 1');
  expect(notices).toMatchObject([{ severity: 'WARNING', message: expect.stringContaining('"price"') }]);
});

test('what does not fit the format is refused, and an error in the query ends the copy', async () => {
  const client = await varve.connect();
  await client.query('CREATE TABLE target (n int)');
  const cases = {
    'COPY (SELECT 1, 2) TO STDOUT (FORMAT parquet)': '42701',
    'COPY (SELECT) TO STDOUT (FORMAT parquet)': '0A000',
    'COPY target TO STDOUT (FORMAT parquet, HEADER)': '0A000',
    [`COPY target TO STDOUT (FORMAT parquet, DELIMITER ',')`]: '42601',
    'COPY target FROM STDIN (FORMAT parquet)': '0A000',
    'COPY (SELECT 1 / (70000 - n) FROM generate_series(1, 70000) n) TO STDOUT (FORMAT parquet)': '22012',
  };
  for (const [sql, code] of Object.entries(cases)) expect(await failure(client.query(sql)), sql).toBe(code);
});
