// A view must tell a reader nothing of the rows that it hides: not by an error, by an effect, or by a count.
import { beforeAll, describe, expect, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();
const reader = () => varve.connect({ user: 'ada', password: 'secret' });

const VIEWS = {
  by_subquery: 'SELECT * FROM notes WHERE tenant IN (SELECT tenant FROM members WHERE login = current_user)',
  by_join: 'SELECT n.* FROM notes n JOIN members m USING (tenant) WHERE m.login = current_user',
  by_condition: 'SELECT * FROM notes WHERE 10 / tenant = 10',
  by_having: 'SELECT tenant, note, at FROM notes GROUP BY 1, 2, 3 HAVING max(tenant) = 1',
  by_except: 'SELECT * FROM notes EXCEPT SELECT * FROM notes WHERE tenant > 1',
  by_empty_set: 'SELECT n.* FROM notes n, generate_series(n.tenant, 1)',
  by_union: 'SELECT * FROM by_join WHERE false UNION ALL SELECT * FROM by_subquery',
  by_nesting: 'SELECT * FROM by_join',
  by_rollup: 'SELECT tenant, note, at FROM hourly WHERE 10 / tenant = 10',
};

/** Each gives 7 over the visible rows, and fails if it sees the hidden one. */
const PRYING = [
  'SELECT note FROM @ WHERE note::int > 0',
  'SELECT note FROM (SELECT note, note::int AS n FROM @) s WHERE n > 0',
  'SELECT note FROM @ JOIN (VALUES (7), (8)) v (n) ON note::int = n',
  'SELECT note FROM (VALUES (7)) v (n) LEFT JOIN @ ON note::int > 0',
  'SELECT n::text FROM (VALUES (7), (8)) v (n) WHERE EXISTS (SELECT FROM @ WHERE note::int = n)',
  'SELECT n::text FROM (VALUES (7), (8)) v (n) WHERE n IN (SELECT note::int FROM @)',
  'SELECT (SELECT note FROM @ WHERE note::int <= n ORDER BY note::int DESC LIMIT 1) FROM (VALUES (9)) v (n)',
  'SELECT note FROM @ WHERE note::int IN (SELECT 7)',
  'SELECT note FROM @ WHERE (SELECT note::int + n FROM generate_series(1, 1) n) > 0',
  'SELECT note FROM @, generate_series(7, note::int)',
  'SELECT max(note::int)::text FROM @',
  'SELECT note FROM @ GROUP BY note HAVING note::int > 0',
  'SELECT note FROM @ ORDER BY note::int LIMIT 1',
  'WITH w AS (SELECT note FROM @) SELECT note FROM w WHERE note::int > 0',
  // These fail on any row that reaches them, which would answer whether tenant 2 has one.
  `SELECT '7' WHERE NOT EXISTS (SELECT FROM @ WHERE tenant = 2 AND note ~ '(')`,
  `SELECT '7' WHERE NOT EXISTS (SELECT FROM @ WHERE note LIKE 'only for\\')`,
  `SELECT '7' WHERE NOT EXISTS (SELECT FROM @ WHERE tenant = 2 AND date_trunc('eon', at) IS NULL)`,
  `SELECT '7' WHERE NOT EXISTS (SELECT FROM @ WHERE tenant = 2 AND note = (SELECT n::text FROM generate_series(1, 2) n))`,
];

beforeAll(async () => {
  const admin = await varve.server.connect();
  await admin.query(`
    CREATE USER ada PASSWORD 'secret';
    GRANT CREATE ON SCHEMA public TO ada;
    CREATE TABLE members (login name, tenant int);
    CREATE TABLE notes (tenant int, note text, at timestamptz);
    INSERT INTO members VALUES ('ada', 1), ('postgres', 1);
    INSERT INTO notes VALUES (1, '7', '2024-01-01'), (2, 'only for tenant two', '2024-01-01');
    CREATE MATERIALIZED VIEW hourly WITH (timescaledb.continuous) AS
      SELECT tenant, note, time_bucket('1 hour', at) AS at, count(*) FROM notes GROUP BY 1, 2, 3`);
  for (const [name, sql] of Object.entries(VIEWS))
    await admin.query(`CREATE VIEW ${name} AS ${sql}; GRANT SELECT ON ${name} TO ada`);
  await admin.query(`CREATE VIEW numbers AS SELECT note::int AS n FROM by_join; GRANT SELECT ON numbers TO ada`);
  await admin.end();
});

describe.each(['in the log', 'in segments'])('rows %s', (place) => {
  test.each(Object.keys(VIEWS))('no expression of the reader sees a row hidden %s', async (view) => {
    if (place === 'in segments') await (await varve.connect()).query('CHECKPOINT');
    const ada = await reader();
    for (const query of PRYING) expect(await ada.rows(query.replace('@', view)), query).toEqual([['7']]);
  });
});

test("a reader's condition does not make the view compute its own columns for hidden rows", async () => {
  expect(await (await reader()).rows('SELECT n FROM numbers WHERE n > 0')).toEqual([['7']]);
});

test('effects happen only for visible rows', async () => {
  const ada = await reader();
  await ada.query('CREATE SEQUENCE seen');
  await ada.query(`SELECT FROM by_join WHERE nextval('seen') > 0 AND set_config('my.note', note, false) <> ''`);
  expect(await ada.rows(`SELECT currval('seen'), current_setting('my.note')`)).toEqual([['1', '7']]);
});

test("a reader's own view does not see hidden rows when a superuser runs it", async () => {
  await (await reader()).query('CREATE VIEW trap AS SELECT note FROM by_join WHERE note::int > 0');
  expect(await (await varve.connect()).rows('SELECT * FROM trap')).toEqual([['7']]);
});

test('a kept plan gains its barrier when the role changes or loses the tables', async () => {
  const admin = await varve.connect();
  const text = 'SELECT note FROM by_join WHERE note::int > $1';
  const run = () => admin.query({ name: 'kept', text, values: [0] });
  const runUnguarded = async () => {
    for (let i = 0; i < 5; i++) expect(await failure(run())).toBe('22P02');
  };
  await runUnguarded();
  await admin.query('SET ROLE ada');
  expect((await run()).rows).toEqual([{ note: '7' }]);
  await admin.query('RESET ROLE; GRANT SELECT ON notes, members TO ada; SET ROLE ada');
  await runUnguarded();
  await (await varve.connect()).query('REVOKE SELECT ON notes, members FROM ada');
  expect((await run()).rows).toEqual([{ note: '7' }]);
});

test('conditions that cannot fail reach the scan, and EXPLAIN counts no rows', async () => {
  const ada = await reader();
  const where = `at > now() - interval '1 day' AND note LIKE '7%' AND note::int > 0`;
  const plan = (await ada.rows(`EXPLAIN ANALYZE SELECT * FROM by_subquery WHERE ${where}`)).join('\n');
  const [above, below] = plan.split(/Scan on notes/);
  expect(above).toMatch(/::integer/);
  expect(below).toMatch(/at > .*note ~~/);
  expect(plan).not.toMatch(/rows=/);
});

test('the owner may put up the barrier for everyone, or take it down', async () => {
  const admin = await varve.connect();
  const query = 'SELECT note FROM by_join WHERE note::int > 0';
  await admin.query('ALTER VIEW by_join SET (security_barrier)');
  expect(await admin.rows(query)).toEqual([['7']]);
  await admin.query('ALTER VIEW by_join SET (security_barrier = false)');
  expect(await failure((await reader()).query(query))).toBe('22P02');
  await admin.query('ALTER VIEW by_join RESET (security_barrier), SET (security_invoker)');
  expect(await failure((await reader()).query(query))).toBe('42501');
});
