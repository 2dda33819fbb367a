import { beforeAll, expect, test } from 'vitest';
import { eventually, failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();
const as = (user, overrides = {}) => varve.connect({ user, password: 'secret', ...overrides });

beforeAll(async () => {
  const admin = await varve.server.connect();
  await admin.query(`
    CREATE USER alice PASSWORD 'secret';
    CREATE USER mallory PASSWORD 'secret';
    GRANT CREATE ON SCHEMA public TO alice, mallory;
    SET ROLE alice;
    CREATE TABLE ledger (id serial PRIMARY KEY, at timestamptz, amount int);
    INSERT INTO ledger (at, amount) VALUES (now(), 7);
    CREATE VIEW totals AS SELECT sum(amount) FROM ledger;
    RESET ROLE`);
  await admin.query('CHECKPOINT');
  await admin.end();
});

test.each([
  'SELECT count(*) FROM ledger',
  'SELECT * FROM totals',
  'SELECT 1 WHERE EXISTS (SELECT FROM ledger)',
  'WITH gone AS (DELETE FROM ledger) SELECT 1',
  'EXPLAIN SELECT * FROM ledger',
  'PREPARE peek AS SELECT * FROM ledger; EXECUTE peek',
  'DECLARE peek CURSOR WITH HOLD FOR SELECT * FROM ledger',
  'COPY ledger TO STDOUT',
  'COPY (SELECT * FROM ledger) TO STDOUT',
  'COPY ledger FROM STDIN',
  'CREATE TABLE mine AS SELECT * FROM ledger',
  'CREATE VIEW mine AS SELECT * FROM ledger; SELECT * FROM mine',
  'INSERT INTO ledger (id) VALUES (9)',
  'UPDATE ledger SET amount = 0',
  'TRUNCATE ledger',
  'SELECT FROM ledger FOR UPDATE',
  'BEGIN; LOCK ledger',
  'SELECT * FROM ledger_id_seq',
  "SELECT nextval('ledger_id_seq')",
  "SELECT setval('ledger_id_seq', 1)",
  'ALTER SEQUENCE ledger_id_seq RESTART',
  "SELECT create_hypertable('ledger', 'at')",
  'ALTER TABLE ledger OWNER TO mallory',
  'ALTER TABLE ledger RENAME TO mine',
  'ALTER INDEX ledger_pkey RENAME TO mine',
  'CREATE OR REPLACE VIEW totals AS SELECT 0::int8 AS sum',
  'DROP VIEW totals',
  'DROP SCHEMA public CASCADE',
  'DROP OWNED BY alice',
  'REASSIGN OWNED BY alice TO mallory',
  'GRANT SELECT ON ledger TO mallory',
  'GRANT alice TO mallory',
  'ALTER DEFAULT PRIVILEGES FOR ROLE alice GRANT SELECT ON TABLES TO mallory',
  "ALTER ROLE alice PASSWORD 'taken'",
  "ALTER ROLE alice SET search_path = 'elsewhere'",
  'ALTER ROLE mallory CREATEROLE',
  "ALTER DATABASE postgres SET search_path = 'elsewhere'",
  'SET ROLE alice',
  'SET SESSION AUTHORIZATION alice',
  'SELECT * FROM pg_authid',
  'SELECT * FROM pg_shadow',
])('without a grant, %s is denied', async (sql) => {
  expect(await failure((await as('mallory')).query(sql))).toBe('42501');
});

test('the system views keep paths, counters and verifiers from those without a grant', async () => {
  const sql = `SELECT (SELECT count(*) > 0 FROM varve.segments), (SELECT count(*) > 0 FROM varve.partitions),
    (SELECT last_value FROM pg_sequences), (SELECT rolpassword FROM pg_roles WHERE rolname = 'alice')`;
  expect(await (await as('alice')).rows(sql)).toEqual([['t', 't', '1', '********']]);
  expect(await (await as('mallory')).rows(sql)).toEqual([['f', 'f', null, '********']]);
  const [[stored]] = await (await varve.connect()).rows("SELECT rolpassword FROM pg_authid WHERE rolname = 'alice'");
  expect(stored).toMatch(/^SCRAM-SHA-256\$4096:/);
});

test("a role can neither see nor stop another's statement, but can stop its own", async () => {
  const [alice, aliceAgain, mallory] = [await as('alice'), await as('alice'), await as('mallory')];
  const [[pid]] = await alice.rows('SELECT pg_backend_pid()');
  const sleeping = failure(alice.query('SELECT pg_sleep(600)'));
  const query = `SELECT query FROM pg_stat_activity WHERE pid = ${pid}`;
  await eventually(() => aliceAgain.rows(query)).toEqual([['SELECT pg_sleep(600)']]);
  expect(await mallory.rows(query)).toEqual([['<insufficient privilege>']]);
  expect(await failure(mallory.query(`SELECT pg_cancel_backend(${pid})`))).toBe('42501');
  expect(await failure(mallory.query(`SELECT pg_terminate_backend(${pid})`))).toBe('42501');
  await aliceAgain.query(`SELECT pg_cancel_backend(${pid})`);
  expect(await sleeping).toBe('57014');
});

test('a revoke reaches a statement that is already prepared', async () => {
  const [alice, mallory] = [await as('alice'), await as('mallory')];
  const prepared = { name: 'totals', text: 'SELECT * FROM totals' };
  await alice.query('GRANT SELECT ON totals TO mallory');
  expect((await mallory.query(prepared)).rows).toEqual([{ sum: '7' }]);
  await alice.query('REVOKE SELECT ON totals FROM mallory');
  expect(await failure(mallory.query(prepared))).toBe('42501');
});

test('pg_read_all_data reads every table, but changes none and sees no verifier', async () => {
  await (await varve.connect()).query("CREATE USER bi PASSWORD 'secret' IN ROLE pg_read_all_data");
  const bi = await as('bi');
  expect(await bi.rows('SELECT amount FROM ledger')).toEqual([['7']]);
  expect(await failure(bi.query('DELETE FROM ledger'))).toBe('42501');
  expect(await failure(bi.query('SELECT FROM ledger FOR UPDATE'))).toBe('42501');
  expect(await failure(bi.query('SELECT * FROM pg_authid'))).toBe('42501');
});

test('a role that may only write learns no stored value, even from an error', async () => {
  const [alice, mallory] = [await as('alice'), await as('mallory')];
  await alice.query(`
    CREATE TABLE inbox (id int PRIMARY KEY, note text, n int CHECK (n > 0));
    INSERT INTO inbox VALUES (1, 'private', 1);
    GRANT INSERT, UPDATE, DELETE ON inbox TO mallory`);
  for (const sql of [
    'UPDATE inbox SET n = note::int',
    'UPDATE inbox SET n = 1 RETURNING inbox',
    "DELETE FROM inbox WHERE EXISTS (SELECT WHERE note > 'p')",
    'INSERT INTO inbox VALUES (1) ON CONFLICT ON CONSTRAINT inbox_pkey DO UPDATE SET n = inbox.note::int',
  ])
    expect(await failure(mallory.query(sql)), sql).toBe('42501');
  await expect(mallory.query('UPDATE inbox SET n = 0')).rejects.toMatchObject({ code: '23514', detail: undefined });
});

test("temporary tables are closed to the same role's other connections", async () => {
  const [first, second] = [await as('alice'), await as('alice')];
  await first.query('CREATE TEMP TABLE scratch (a int)');
  const [[schema]] = await first.rows('SELECT pg_my_temp_schema()::regnamespace');
  expect(await failure(second.query(`SELECT * FROM ${schema}.scratch`))).toBe('0A000');
  expect(await failure(second.query(`DROP TABLE ${schema}.scratch`))).toBe('0A000');
});

test("another database's objects cannot be reached by OID", async () => {
  await (await varve.connect()).query('CREATE DATABASE apart');
  const apart = await varve.connect({ database: 'apart' });
  await apart.query('CREATE VIEW v AS SELECT 1; CREATE SEQUENCE s; GRANT ALL ON s TO PUBLIC');
  const [[view, sequence]] = await apart.rows("SELECT 'v'::regclass::oid, 's'::regclass::oid");
  const mallory = await as('mallory');
  expect(await mallory.rows(`SELECT pg_get_viewdef(${view}), ${view}::regclass`)).toEqual([[null, view]]);
  expect(await failure(mallory.query(`SELECT nextval(${sequence})`))).toBe('42P01');
});

test('logging in takes LOGIN, a password still valid, CONNECT and a free place', async () => {
  const admin = await varve.connect();
  await admin.query('CREATE DATABASE private');
  await admin.query(`
    REVOKE CONNECT ON DATABASE private FROM PUBLIC;
    CREATE ROLE barred PASSWORD 'secret';
    CREATE USER expired PASSWORD 'secret' VALID UNTIL '2001-01-01';
    CREATE USER single PASSWORD 'secret' CONNECTION LIMIT 1`);
  expect(await failure(as('barred'))).toBe('28000');
  expect(await failure(as('expired'))).toBe('28P01');
  expect(await failure(as('alice', { database: 'private' }))).toBe('42501');
  const single = await as('single');
  expect(await failure(as('single'))).toBe('53300');
  await single.query("ALTER ROLE single PASSWORD 'changed'");
  expect(await failure(as('single'))).toBe('28P01');
});
