import postgres from 'postgres';
import { expect, onTestFinished, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';
import { frame, int32, serialize, summary } from '../support/raw-client.ts';

const varve = useVarve();
const { parse, bind, describe, execute, close, sync, flush } = serialize;
const run = (text) => [parse({ text }), bind(), execute()];
const STARTED = ['parseComplete', 'bindComplete'];

test('a simple query answers each statement, and stops at the first error', async () => {
  const client = await varve.raw();
  expect(await client.query("SELECT 1, 'é'; SELECT WHERE false; SELECT absent; SELECT 2")).toEqual([
    ...['rowDescription', 'row 1,é', 'SELECT 1', 'rowDescription', 'SELECT 0'],
    ...['ERROR 42703', 'ready I'],
  ]);
  expect(await client.query('; -- nothing')).toEqual(['emptyQuery', 'ready I']);
  expect(await client.exchange(...run(''), sync())).toEqual([...STARTED, 'emptyQuery', 'ready I']);
});

test('an error counts its position in characters, across statements', async () => {
  const client = await varve.connect();
  await expect(client.query("SELECT '🧪é'; SELECT absent")).rejects.toMatchObject({ code: '42703', position: '21' });
  await expect(client.query("SELECT '🧪é' FROM FROM")).rejects.toMatchObject({ code: '42601', position: '18' });
});

test('a description has types, modifiers and the table that a column comes from', async () => {
  const client = await varve.raw();
  await client.query('CREATE TABLE described (id int8, label varchar(5))');
  client.send(parse({ text: 'SELECT label, $2::int2 FROM described WHERE id = $1' }), describe({ type: 'S' }), sync());
  const [, parameters, { fields }] = await client.until();
  expect(parameters.dataTypeIDs).toEqual([20, 21]);
  expect(fields).toMatchObject([
    { name: 'label', columnID: 2, dataTypeID: 1043, dataTypeModifier: 9, dataTypeSize: -1 },
    { name: 'int2', tableID: 0, dataTypeID: 21, dataTypeSize: 2 },
  ]);
  expect(await client.query(`SELECT ${fields[0].tableID}::regclass`)).toContain('row described');
});

test('parameters and results may each be text or binary', async () => {
  const client = await varve.raw();
  const values = [int32(0x41424343), '1', null];
  const reply = await client.exchange(
    parse({ text: 'SELECT $1::int4 + $2, $3::text' }),
    bind({ values, binary: true }),
    execute(),
    sync(),
  );
  expect(reply).toContain('row ABCD,');
  expect(await client.exchange(bind({ values: [Buffer.of(1, 2, 3, 4, 5), '1', null] }), sync())).toEqual([
    'ERROR 22P03',
    'ready I',
  ]);
  expect(await client.exchange(bind({ values: ['1'] }), sync())).toEqual(['ERROR 08P01', 'ready I']);
});

test('a statement takes 65,535 parameters', async () => {
  const client = await varve.connect();
  const values = Array.from({ length: 65_535 }, (_, index) => index);
  const text = `SELECT sum(n) FROM (VALUES ${values.map((index) => `($${index + 1}::int4)`)}) AS v (n)`;
  expect(await client.rows(text, values)).toEqual([[String((65_534 * 65_535) / 2)]]);
});

test('an error skips to Sync and undoes the pipeline before it', async () => {
  const client = await varve.raw();
  await client.query('CREATE TABLE piped (id int4 PRIMARY KEY)');
  const insert = (id) => run(`INSERT INTO piped VALUES (${id})`);
  expect(await client.exchange(...insert(1), ...insert(1), ...insert(2), sync(), ...insert(3), sync())).toEqual([
    ...[...STARTED, 'INSERT 0 1'],
    ...[...STARTED, 'ERROR 23505', 'ready I'],
  ]);
  expect((await client.until()).map(summary)).toEqual([...STARTED, 'INSERT 0 1', 'ready I']);
  expect(await client.query('TABLE piped')).toEqual(['rowDescription', 'row 3', 'SELECT 1', 'ready I']);
});

test('Flush sends replies without ending the transaction', async () => {
  const client = await varve.raw();
  client.send(...run("SET application_name = 'flushed'"), flush());
  expect((await client.until('commandComplete')).map(summary)).toEqual([...STARTED, 'SET']);
  expect(await client.exchange(parse({ text: 'SELECT absent' }), sync())).toEqual(['ERROR 42703', 'ready I']);
  expect(await client.query('SHOW application_name')).toContain('row ');
});

test('portals are read in steps, side by side, until their transaction ends', async () => {
  const client = await varve.raw();
  const step = (portal, rows) => client.exchange(execute({ portal, rows }), sync());
  await client.query('BEGIN');
  await client.exchange(
    parse({ text: 'SELECT generate_series(1, 4)' }),
    bind({ portal: 'a' }),
    bind({ portal: 'b' }),
    sync(),
  );
  expect(await step('a', 2)).toEqual(['row 1', 'row 2', 'portalSuspended', 'ready T']);
  expect(await client.query('MOVE 3 IN b')).toEqual(['MOVE 3', 'ready T']);
  expect(await step('b', 2)).toEqual(['row 4', 'SELECT 1', 'ready T']);
  expect(await step('a', 2)).toEqual(['row 3', 'row 4', 'portalSuspended', 'ready T']);
  expect(await step('a', 2)).toEqual(['SELECT 0', 'ready T']);
  await client.query('COMMIT');
  expect(await step('a', 1)).toEqual(['ERROR 34000', 'ready I']);
});

test('a write runs once and in full, whatever the row limit', async () => {
  const client = await varve.raw();
  await client.query('CREATE TABLE limited (id int4)');
  const insert = parse({ text: 'INSERT INTO limited VALUES (1), (2) RETURNING id' });
  expect(await client.exchange(insert, bind(), execute({ rows: 1 }), sync())).toContain('portalSuspended');
  const twice = await client.exchange(...run('INSERT INTO limited VALUES (3)'), execute(), sync());
  expect(twice.slice(-2)).toEqual(['ERROR 55000', 'ready I']);
  expect(await client.query('SELECT count(*) FROM limited')).toContain('row 2');
});

test('SQL and the protocol share the names of statements', async () => {
  const client = await varve.raw();
  await client.exchange(parse({ name: 'wire', text: 'SELECT $1::int4 + 1' }), sync());
  expect(await client.query('EXECUTE wire(1.6)')).toContain('row 3');
  expect(await client.query('PREPARE wire AS SELECT 1')).toContain('ERROR 42P05');
  await client.query('DEALLOCATE wire; PREPARE sql AS SELECT 7');
  expect(await client.exchange(bind({ statement: 'wire' }), sync())).toContain('ERROR 26000');
  expect(
    await client.exchange(bind({ statement: 'sql' }), execute(), close({ type: 'S', name: 'sql' }), sync()),
  ).toContain('row 7');
  expect(await client.query('EXECUTE sql')).toContain('ERROR 26000');
  expect(await client.exchange(parse({ text: 'SELECT 1; SELECT 2' }), sync())).toContain('ERROR 42601');
});

test('a prepared statement follows DDL and the search path, unless its result changes', async () => {
  const client = await varve.connect();
  const read = async () => (await client.query({ name: 'read', text: 'SELECT * FROM moving' })).rows;
  await client.query(
    'CREATE SCHEMA other; CREATE TABLE moving AS SELECT 1 AS n; CREATE TABLE other.moving AS SELECT 2 AS n',
  );
  expect(await read()).toEqual([{ n: '1' }]);
  await client.query('SET search_path = other');
  expect(await read()).toEqual([{ n: '2' }]);
  await client.query('ALTER TABLE moving ADD extra text');
  await expect(read()).rejects.toMatchObject({ code: '0A000', routine: 'RevalidateCachedQuery' });
  await client.query('DROP TABLE moving');
  expect(await failure(read())).toBe('42P01');
});

test('messages may arrive a byte at a time', async () => {
  const client = await varve.raw();
  for (const byte of Buffer.concat([...run('SELECT 5'), sync()])) {
    await new Promise((resolve) => client.socket.write(Buffer.of(byte), () => setTimeout(resolve)));
  }
  expect((await client.until()).map(summary)).toContain('row 5');
});

test('text that is not UTF-8 is an error that the connection survives', async () => {
  const client = await varve.raw();
  expect(await client.exchange(frame('Q', "SELECT '", [0xff], "'\0"))).toEqual(['ERROR 22021', 'ready I']);
  expect(await client.exchange(frame('F', 1))).toEqual(['ERROR 0A000', 'ready I']);
  expect(await client.query('SELECT 1')).toContain('row 1');
});

test('a large result keeps its order, and names objects as a small one does', async () => {
  const client = await varve.connect();
  const rows = await client.rows("SELECT n, 'r' || n FROM generate_series(1, 100000) AS n");
  expect(rows).toEqual(Array.from({ length: 100_000 }, (_, index) => [`${index + 1}`, `r${index + 1}`]));
  const names = await client.rows('SELECT (23 + n * 0)::regtype FROM generate_series(1, 30000) AS n');
  expect(new Set(names.flat())).toEqual(new Set(['integer']));
});

test('postgres.js pipelines queries, and an error touches only its own', async () => {
  const sql = postgres({ ...varve.server.options, max: 1 });
  onTestFinished(() => sql.end());
  const divide = (n) =>
    sql`SELECT 6 / ${n}::int4 AS q`.then(
      ([{ q }]) => q,
      (error) => error.code,
    );
  expect(await Promise.all([2, 0, 3].map(divide))).toEqual([3, '22012', 2]);
});
