import http from 'node:http';
import { expect, test } from 'vitest';
import { readAnswer, recordsOf } from '../../console/messages.ts';
import { eventually, useVarve } from '../support/fixture.ts';
import { PASSWORD } from '../support/varve.ts';

const varve = useVarve({ args: ['--http-names', 'Varve.test'] });

function post(path, authorization, options = {}) {
  const url = `http://127.0.0.1:${varve.server.httpPort}/console/${path}`;
  return fetch(url, { method: 'POST', ...options, headers: { authorization, ...options.headers } });
}

async function logIn(user = 'postgres', password = PASSWORD) {
  const token = `Bearer ${await (await post('login', `Basic ${btoa(`${user}:${password}`)}`)).text()}`;
  const start = (body, mode = 'write', options = {}) =>
    post(`run?database=postgres&mode=${mode}`, token, { body, ...options });
  return { token, start, run: async (body, mode = undefined) => answerOf(await start(body, mode)) };
}

async function answerOf(response) {
  return readAnswer(new Uint8Array(await response.arrayBuffer()));
}

function statusAs(host, path) {
  return new Promise((resolve, reject) => {
    const request = { host: '127.0.0.1', port: varve.server.httpPort, path, headers: { host } };
    http.get(request, (response) => resolve(response.resume().statusCode)).on('error', reject);
  });
}

test('a run answers with its results, notices and error', async () => {
  const { run } = await logIn();
  const sql = `SELECT 'é' AS a, NULL AS b, 9007199254740993 AS c; DROP TABLE IF EXISTS absent; SELECT 'é', nope`;
  const answer = await run(sql);
  expect(recordsOf(answer.results[0])).toEqual([{ a: 'é', b: null, c: '9007199254740993' }]);
  expect(answer.tags).toEqual(['SELECT 1', 'DROP TABLE']);
  expect(answer.notices).toMatchObject([{ message: expect.stringContaining('absent') }]);
  expect(answer.error).toMatchObject({ code: '42703', position: sql.indexOf('nope') + 1 });
  expect((await run('COPY (SELECT 1) TO STDOUT')).error.code).toBe('0A000');
});

test('a login has the grants of its role, and ends with its password or a logout', async () => {
  const admin = await varve.connect();
  await admin.query(`CREATE ROLE guest LOGIN PASSWORD 'first'; CREATE TABLE private (n int4)`);
  expect((await (await logIn('guest', 'wrong')).start('SELECT 1')).status).toBe(401);
  const guest = await logIn('guest', 'first');
  expect((await guest.run('TABLE private')).error.code).toBe('42501');
  await admin.query('ALTER ROLE guest NOLOGIN');
  expect((await guest.start('SELECT 1')).status).toBe(401);
  await admin.query(`ALTER ROLE guest LOGIN PASSWORD 'second'`);
  expect((await guest.start('SELECT 1')).status).toBe(401);

  const again = await logIn('guest', 'second');
  expect((await again.run('SELECT 1')).tags).toEqual(['SELECT 1']);
  await post('logout', again.token);
  expect((await again.start('SELECT 1')).status).toBe(401);
});

test('nothing is written by an open transaction, an explanation, a repeat or a result that is too large', async () => {
  const { run } = await logIn();
  await run('CREATE TABLE untouched (n int4)');
  const insert = 'INSERT INTO untouched VALUES (1)';
  expect((await run(`BEGIN; ${insert}`)).error.code).toBe('25001');
  expect((await run(`${insert}; -- why`, 'explain')).tags).toEqual(['BEGIN', 'EXPLAIN', 'ROLLBACK']);
  expect((await run(`${insert}; COMMIT`, 'explain')).error.code).toBe('42601');
  expect((await run('SELECT nope', 'explain')).error.position).toBe(8);
  expect((await run(insert, 'read')).error.code).toBe('25006');
  const cut = await run('INSERT INTO untouched SELECT generate_series(1, 200001) RETURNING n');
  expect([cut.results[0].rows.length, cut.error.code]).toEqual([200_000, '54000']);
  expect((await run('TABLE untouched')).tags).toEqual(['SELECT 0']);
  expect((await run('SELECT generate_series(1, 200000)')).tags).toEqual(['SELECT 200000']);
});

test('a run ends when it is cancelled, or when its page goes away', async () => {
  const [admin, { start }] = [await varve.connect(), await logIn()];
  const runs = () => admin.rows(`SELECT count(*) FROM pg_stat_activity WHERE application_name = 'console'`);
  const sleeping = await start('SELECT pg_sleep(600)');
  await post(`cancel?run=${sleeping.headers.get('x-run')}`, '');
  expect((await answerOf(sleeping)).error.code).toBe('57014');

  for (const sql of ['SELECT pg_sleep(600)', `SELECT repeat('x', 500) FROM generate_series(1, 190000)`]) {
    const abandoned = await start(sql);
    await eventually(runs).toEqual([['1']]);
    await abandoned.body.cancel();
    await eventually(runs).toEqual([['0']]);
  }
});

test("another site's requests are refused, even with a login", async () => {
  const { start } = await logIn();
  for (const headers of [{ origin: 'http://other.test' }, { origin: 'null' }, { 'sec-fetch-site': 'same-site' }])
    expect((await start('SELECT 1', 'write', { headers })).status).toBe(403);
  for (const path of ['/', '/metrics']) {
    for (const host of ['other.test:5480', 'localhost.other.test', '127.0.0.1.other.test'])
      expect(await statusAs(host, path)).toBe(403);
    for (const host of ['localhost:1', '[::1]:5480', 'varve.test']) expect(await statusAs(host, path)).toBe(200);
  }
});

test('segments show the times that they span, in every zone', async () => {
  const client = await varve.connect();
  const span = () =>
    client.rows(`SELECT min(min_time), max(max_time) FROM varve.segments WHERE table_name = 'spanned'`);
  await client.query(
    `CREATE TABLE spanned (ts timestamptz); INSERT INTO spanned VALUES ('2024-01-01 10:00Z'), (NULL), ('2024-01-01 08:00Z')`,
  );
  const expected = [['2024-01-01 08:00:00+00', '2024-01-01 10:00:00+00']];
  expect(await span()).toEqual(expected);
  await client.query('CHECKPOINT');
  expect(await span()).toEqual(expected);
});

test('a shutdown ends a run, and tells its page why', async () => {
  const sleeping = await (await logIn()).start('SELECT pg_sleep(600)');
  await varve.server.stop();
  expect((await answerOf(sleeping)).error.code).toBe('57P01');
});
