import fs from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { HttpServer } from '../../src/http/server.ts';
import { failure } from '../support/fixture.ts';
import { testFolder } from '../support/site.ts';
import { startVarve } from '../support/varve.ts';

async function start(options = {}) {
  const server = await startVarve(options);
  onTestFinished(() => server.stop());
  return { ...server, client: await server.connect(), get: (at) => fetch(`http://127.0.0.1:${server.httpPort}${at}`) };
}

test('a server that is starting is healthy, but not ready', async () => {
  const starting = await HttpServer.bind({ host: '127.0.0.1', port: 0, names: [], loginTimeout: 30_000 });
  onTestFinished(() => (starting.close(), starting.disconnect()));
  expect((await fetch(`${starting.url}/health`)).status).toBe(200);
  expect((await fetch(`${starting.url}/ready`)).status).toBe(503);
});

test('metrics count what happens, and name nothing', async () => {
  const { client, get } = await start();
  for (const at of ['/health', '/ready']) expect(await (await get(at)).json()).toEqual({ status: 'pass' });
  await client.query('CREATE TABLE hushed (n int4); INSERT INTO hushed VALUES (1), (2), (3)');
  await client.query('CHECKPOINT');
  await failure(client.query('SELECT hushed_too'));
  await client.query('BEGIN');
  const text = await (await get('/metrics')).text();
  expect(text).not.toMatch(/hushed|postgres/);
  expect(text.split('\n').filter((line) => /^(varve|process)_/.test(line))).toEqual(
    expect.arrayContaining([
      'varve_statement_duration_seconds_count{kind="insert"} 1',
      'varve_statement_errors_total 1',
      'varve_connections{state="idle in transaction"} 1',
      'varve_connections{state="active"} 0',
      expect.stringMatching(/^varve_stored_rows\{zone=".*shared"\} 3$/),
      expect.stringMatching(/^process_resident_memory_bytes \d+$/),
    ]),
  );
});

test('slow statements are logged without their values', async () => {
  const file = path.join(testFolder(), 'log');
  const stderr = fs.openSync(file, 'w');
  const { client } = await start({ args: ['--slow-query-ms', '0', '--log-level', 'debug'], stderr });
  fs.closeSync(stderr);
  await client.query(
    `SELECT 'secret', E'\\'secret\u0001', $x$secret$x$, U&'secret', 1.5 AS "a b" /* secret */ -- secret`,
  );
  await client.query('SELECT $1::text', ['secret']);
  await client.query(`SELECT 1, '${'secret '.repeat(1000)}'`);
  await client.query(`CREATE ROLE someone PASSWORD 'secret'; SET my.key = secret`);
  await failure(client.query(`SELECT ('secret' || n)::int4 FROM generate_series(1, 2) n`));
  await client.query(`SET log_min_duration_statement = '1h'; SELECT 2`);
  const entries = fs.readFileSync(file, 'utf8').trim().split('\n').map(JSON.parse);
  expect(entries[0]).toMatchObject({ level: 'warn', msg: 'slow statement', user: 'postgres', ms: expect.any(Number) });
  expect(entries.map(({ statement }) => statement)).toEqual([
    'SELECT ?, ?, ?, ?, ? AS "a b"',
    'SELECT $1::text',
    'SELECT ?, ...',
    'CreateRoleStmt',
    'VariableSetStmt',
    'SELECT (? || n)::int4 FROM generate_series(?, ?) n',
  ]);
});
