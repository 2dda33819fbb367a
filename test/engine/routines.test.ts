// What the SQL cases cannot show of routines and triggers: plans, the protocol, limits, other writers and restarts.
import fs from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { eventually, failure, useVarve } from '../support/fixture.ts';
import { PASSWORD, scratchFolder, startVarve } from '../support/varve.ts';

const varve = useVarve({ args: ['--memory', '256MB'] });

async function withNotices() {
  const client = await varve.connect();
  const notices = [];
  client.on('notice', ({ severity, message }) => notices.push(`${severity} ${message}`));
  return { client, notices };
}

test('a SQL function of one expression is planned as that expression', async () => {
  const client = await varve.connect();
  await client.query(`CREATE TABLE sizes (n int);
    CREATE FUNCTION doubled(v int) RETURNS int LANGUAGE sql STRICT RETURN v * 2;
    CREATE FUNCTION slowly(v int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN v * 2; END'`);
  const plan = async (call) =>
    (await client.rows(`EXPLAIN (COSTS OFF) SELECT n FROM sizes WHERE ${call} > 4`)).join('\n');
  expect(await plan('doubled(n)')).toBe(await plan('n * 2'));
  expect(await plan('slowly(n)')).toContain('Call');
});

test('a stable function of no column is called once for a condition', async () => {
  const { client, notices } = await withNotices();
  await client.query(
    `CREATE FUNCTION cutoff() RETURNS int STABLE LANGUAGE plpgsql AS $$BEGIN RAISE INFO 'asked'; RETURN 97; END$$`,
  );
  expect(await client.rows('SELECT count(*) FROM generate_series(1, 100) n WHERE n > cutoff()')).toEqual([['3']]);
  expect(notices).toEqual(['INFO asked']);
});

test('a connection sees a function that another has replaced', async () => {
  const [client, other] = [await varve.connect(), await varve.connect()];
  await other.query(`CREATE FUNCTION inner_value() RETURNS int RETURN 1;
    CREATE FUNCTION outer_value() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN inner_value(); END'`);
  const read = async () =>
    (await client.query({ name: 'kept', text: 'SELECT outer_value() + inner_value() AS v' })).rows[0].v;
  for (let run = 0; run < 5; run++) expect(await read()).toBe('2');
  await other.query('CREATE OR REPLACE FUNCTION inner_value() RETURNS int RETURN 5');
  expect(await read()).toBe('10');
});

test('CALL takes parameters, returns its outputs and commits through the extended protocol', async () => {
  const client = await varve.connect();
  await client.query(`CREATE TABLE kept (n int);
    CREATE PROCEDURE keep(n int, INOUT label text) LANGUAGE plpgsql AS $$
    BEGIN INSERT INTO kept VALUES (n); COMMIT; label := label || 10 / n; END$$`);
  expect(await client.rows('CALL keep($1, $2)', [5, 'got '])).toEqual([['got 2']]);
  expect(await failure(client.rows('CALL keep($1, $2)', [0, '']))).toBe('22012');
  expect(await client.rows('SELECT n FROM kept ORDER BY n')).toEqual([['0'], ['5']]);
});

test('an error says where in each routine it arose', async () => {
  const client = await varve.connect();
  await client.query(`CREATE FUNCTION fails(n int) RETURNS int LANGUAGE plpgsql AS $$BEGIN\nRETURN 1 / n; END$$`);
  await expect(client.query('DO $$BEGIN PERFORM fails(0); END$$')).rejects.toMatchObject({
    position: undefined,
    where: `PL/pgSQL function fails(integer) line 2 at RETURN
SQL statement "SELECT fails(0)"
PL/pgSQL function inline_code_block line 1 at PERFORM`,
  });
});

test('an endless loop holds up no other connection, and can be cancelled', async () => {
  const [client, other] = [await varve.connect(), await varve.connect()];
  const [[pid]] = await client.rows('SELECT pg_backend_pid()');
  const running = failure(
    client.query('DO $$BEGIN LOOP BEGIN LOOP END LOOP; EXCEPTION WHEN query_canceled THEN END; END LOOP; END$$'),
  );
  await eventually(() => other.rows(`SELECT state FROM pg_stat_activity WHERE pid = ${pid}`)).toEqual([['active']]);
  await other.query(`SELECT pg_cancel_backend(${pid})`);
  expect(await running).toBe('57014');
});

test('results and variables that grow without end are stopped', async () => {
  const client = await varve.connect();
  await client.query(`CREATE FUNCTION flood() RETURNS SETOF text LANGUAGE plpgsql AS $$
    BEGIN LOOP RETURN NEXT repeat('x', 1000000); END LOOP; END$$`);
  expect(await failure(client.query('SELECT count(*) FROM flood()'))).toBe('53200');
  for (const grow of ['t := t || t', 'a := a || a'])
    expect(
      await failure(client.query(`DO $$DECLARE t text := 'x'; a int[] := '{1}'; BEGIN LOOP ${grow}; END LOOP; END$$`)),
    ).toMatch(/^(53200|54000)$/);
});

test('an UPDATE that waits for another writer fires each trigger once', async () => {
  const { client, notices } = await withNotices();
  const other = await varve.connect();
  await client.query(`CREATE TABLE counters (id int PRIMARY KEY, n int); INSERT INTO counters VALUES (1, 0), (2, 0);
    CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE '% %', TG_NAME, NEW.n; RETURN NEW; END$$;
    CREATE TRIGGER first BEFORE UPDATE ON counters EXECUTE FUNCTION tell();
    CREATE TRIGGER early BEFORE UPDATE ON counters FOR EACH ROW EXECUTE FUNCTION tell();
    CREATE TRIGGER late AFTER UPDATE ON counters FOR EACH ROW EXECUTE FUNCTION tell()`);
  await other.query('BEGIN; UPDATE counters SET n = 10 WHERE id = 2');
  const [[pid]] = await client.rows('SELECT pg_backend_pid()');
  const waiting = client.query('UPDATE counters SET n = n + 1');
  await eventually(() => other.rows(`SELECT state FROM pg_stat_activity WHERE pid = ${pid}`)).toEqual([['active']]);
  await other.query('COMMIT');
  await waiting;
  expect(notices.sort()).toEqual(
    ['early 1', 'early 11', 'first <NULL>', 'late 1', 'late 11'].map((text) => `NOTICE ${text}`),
  );
});

test('line protocol fires triggers as an upsert does, and a line that one refuses is rejected alone', async () => {
  const client = await varve.connect();
  const headers = { authorization: `Basic ${btoa(`postgres:${PASSWORD}`)}` };
  const post = async (body) =>
    (
      await fetch(`http://127.0.0.1:${varve.server.httpPort}/write?db=postgres&precision=s`, {
        method: 'POST',
        body,
        headers,
      })
    ).status;
  expect(await post('heat,room=a v=1 1')).toBe(204);
  await client.query(`CREATE TABLE audit (n serial, what text);
    CREATE FUNCTION vet() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
      IF NEW.v < 0 THEN RAISE 'negative'; ELSIF NEW.v = 0 THEN RETURN NULL; END IF;
      NEW.v := round(NEW.v); RETURN NEW;
    END$$;
    CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN INSERT INTO audit (what) VALUES (concat_ws(' ', TG_OP, OLD.v, NEW.v)); RETURN NULL; END$$;
    CREATE TRIGGER vet BEFORE INSERT ON heat FOR EACH ROW EXECUTE FUNCTION vet();
    CREATE TRIGGER audit AFTER INSERT OR UPDATE ON heat FOR EACH ROW EXECUTE FUNCTION audit()`);
  expect(await post('heat,room=b v=0 1\nheat,room=a v=2.2 1\nheat,room=b v=3.3 2\nheat,room=c v=-1 1')).toBe(400);
  expect(await client.rows('SELECT room, v FROM heat ORDER BY 1')).toEqual([
    ['a', '2'],
    ['b', '3'],
  ]);
  expect(await client.rows('SELECT what FROM audit ORDER BY 1')).toEqual([['INSERT 3'], ['UPDATE 1 2']]);
});

test('routines and triggers outlast a crash', async () => {
  const dataDir = scratchFolder();
  let server = await startVarve({ dataDir });
  onTestFinished(() => server.stop().then(() => fs.rmSync(dataDir, { recursive: true })));
  await (
    await server.connect()
  ).query(`CREATE TABLE t (n int); CREATE FUNCTION step() RETURNS int RETURN 7;
    CREATE FUNCTION raise_it() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.n := NEW.n + step(); RETURN NEW; END';
    CREATE TRIGGER up BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.n > 0) EXECUTE FUNCTION raise_it()`);
  await server.stop('SIGKILL');
  server = await startVarve({ dataDir });
  expect(await (await server.connect()).rows('INSERT INTO t VALUES (0), (1) RETURNING n')).toEqual([['0'], ['8']]);
});
