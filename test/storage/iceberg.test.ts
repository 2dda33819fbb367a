// Tables published as Iceberg, read by icebird, and the REST catalog.
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { eventually, failure, useVarve } from '../support/fixture.ts';
import { filesOf, icebergRows, serveFileUris } from '../support/iceberg.ts';
import { site } from '../support/site.ts';
import { PASSWORD } from '../support/varve.ts';

const varve = useVarve();
serveFileUris();

async function metadataPath(client, table) {
  return (await client.rows(`SELECT iceberg_metadata FROM varve.tables WHERE table_name = '${table}'`))[0][0];
}

async function newest(client, table) {
  return JSON.parse(fs.readFileSync(await metadataPath(client, table), 'utf8'));
}

async function published(client, table, ...statements) {
  for (const sql of [...statements, 'CHECKPOINT']) await client.rows(sql);
  return newest(client, table);
}

const pathsOf = async (metadata) => (await filesOf(metadata)).map((file) => file.file_path.slice('file://'.length));

test('a snapshot lists the segments themselves, with position deletes, and older snapshots stay readable', async () => {
  const client = await varve.connect();
  const first = await published(
    client,
    'a',
    'CREATE TABLE a (n int, note text) WITH (iceberg = true)',
    `INSERT INTO a VALUES (1, 'one'), (2, 'two'), (3, NULL)`,
  );
  const before = [
    [1, 'one'],
    [2, 'two'],
    [3, null],
  ];
  expect(await icebergRows(first)).toEqual(before);
  expect(await pathsOf(first)).toEqual(
    (await client.rows(`SELECT path FROM varve.segments WHERE table_name = 'a'`)).flat(),
  );
  const second = await published(client, 'a', 'DELETE FROM a WHERE n = 1', `UPDATE a SET note = 'three' WHERE n = 3`);
  const after = [
    [2, 'two'],
    [3, 'three'],
  ];
  expect(await icebergRows(second)).toEqual(after);
  expect((await filesOf(second)).map(({ content }) => content)).toContain(1);
  const third = await published(client, 'a', 'VACUUM a');
  expect(await icebergRows(third)).toEqual(after);
  expect(await published(client, 'a')).toEqual(third);
  expect(await icebergRows(await published(client, 'a', 'TRUNCATE a'))).toEqual([]);
  expect([await icebergRows(first), await icebergRows(second)]).toEqual([before, after]);
});

test('a snapshot appears by itself, with the rows that are still in the log zone', async () => {
  const client = await varve.connect();
  await client.rows('CREATE TABLE b AS SELECT generate_series(1, 3) AS n');
  await client.rows('DELETE FROM b WHERE n = 2');
  expect(await metadataPath(client, 'b')).toBeNull();
  await client.rows('ALTER TABLE b SET (iceberg = on)');
  await eventually(() => metadataPath(client, 'b')).not.toBeNull();
  expect(await icebergRows(await newest(client, 'b'))).toEqual([[1], [3]]);
  expect(await client.rows(`SELECT zone FROM varve.segments WHERE table_name = 'b'`)).toEqual([['log']]);
});

test('manifests give the bounds of columns as the specification encodes them', async () => {
  const metadata = await published(
    await varve.connect(),
    'c',
    'CREATE TABLE c (n int, at timestamptz, price numeric(9, 2), note text, level float8, odd numeric(9, 2)) WITH (iceberg)',
    `INSERT INTO c VALUES (1, 'epoch', -1.29, 'a', 1, 1), (258, '1970-01-01 00:00:00.000001Z', 1.28, NULL, 'NaN', 'NaN')`,
  );
  const [file] = await filesOf(metadata);
  const inHex = (pairs) => Object.fromEntries(pairs.map(({ key, value }) => [key, Buffer.from(value).toString('hex')]));
  expect(metadata.schemas[0].fields.map(({ type }) => type)).toEqual([
    'int',
    'timestamptz',
    'decimal(9, 2)',
    'string',
    'double',
    'decimal(9, 2)',
  ]);
  expect(inHex(file.lower_bounds)).toEqual({ 1: '01000000', 2: '0000000000000000', 3: 'ff7f', 4: '61' });
  expect(inHex(file.upper_bounds)).toEqual({ 1: '02010000', 2: '0100000000000000', 3: '0080', 4: '61' });
  expect(file.null_value_counts.map(({ value }) => Number(value))).toEqual([0, 0, 0, 1, 0]);
});

test('schemas follow the table, and a change that Iceberg forbids starts a new table', async () => {
  const client = await varve.connect();
  const first = await published(client, 'd', 'CREATE TABLE d WITH (iceberg) AS SELECT 1 AS n, 2 AS gone');
  const second = await published(client, 'd', `ALTER TABLE d DROP gone, ADD empty int, ADD filled text DEFAULT 'x'`);
  expect(await icebergRows(second)).toEqual([[1, null, 'x']]);
  const third = await published(
    client,
    'd',
    'ALTER TABLE d RENAME filled TO note',
    'ALTER TABLE d ALTER empty TYPE int8',
  );
  const fields = third.schemas.at(-1).fields.map(({ id, name, type }) => `${id} ${name} ${type}`);
  expect(fields).toEqual(['1 n int', '3 empty long', '4 note string']);
  expect(third['table-uuid']).toBe(first['table-uuid']);
  const fourth = await published(client, 'd', 'ALTER TABLE d ALTER n TYPE text');
  expect(fourth['table-uuid']).not.toBe(first['table-uuid']);
  expect(await icebergRows(fourth)).toEqual([['1', null, 'x']]);
});

test('every snapshot is a committed state while an updater runs', async () => {
  const [client, updater] = [await varve.connect(), await varve.connect()];
  await client.rows('CREATE TABLE e WITH (iceberg) AS SELECT n, 0 AS balance FROM generate_series(0, 49) n');
  let isDone = false;
  const transfers = (async () => {
    for (let at = 0; !isDone; at++)
      await updater.query(`UPDATE e SET balance = balance + ${at} WHERE n = ${at % 50};
        UPDATE e SET balance = balance - ${at} WHERE n = ${(7 * at + 1) % 50}`);
  })();
  for (let round = 0; round < 6; round++) {
    const rows = await icebergRows(await published(client, 'e', ...(round === 3 ? ['VACUUM e'] : [])));
    expect(rows.map(([n]) => n)).toEqual([...Array(50).keys()]);
    expect(rows.reduce((sum, [, balance]) => sum + balance, 0)).toBe(0);
  }
  isDone = true;
  await transfers;
});

test('files stay through a crash while a snapshot names them, and go when it expires or the table does', async () => {
  const { start } = site();
  let server = await start();
  const first = await published(server, 'f', 'CREATE TABLE f WITH (iceberg) AS SELECT generate_series(1, 2) AS n');
  const [replaced] = await pathsOf(first);
  const second = await published(server, 'f', 'DELETE FROM f WHERE n = 1', 'VACUUM f');
  await server.stop('SIGKILL');
  server = await start();
  const third = await published(server, 'f', 'INSERT INTO f VALUES (3)');
  expect(third.snapshots.slice(0, second.snapshots.length)).toEqual(second.snapshots);
  expect(await icebergRows(first)).toEqual([[1], [2]]);
  const last = await published(server, 'f', `ALTER TABLE f SET (iceberg_history = '0')`);
  expect(last.snapshots).toHaveLength(1);
  await eventually(() => fs.existsSync(replaced)).toBe(false);
  expect(await icebergRows(last)).toEqual([[2], [3]]);
  const folder = last.location.slice('file://'.length);
  await server.rows('ALTER TABLE f RESET (iceberg)');
  await eventually(() => fs.readdirSync(folder, { recursive: true }).filter((name) => name.includes('/'))).toEqual([]);
  expect(await metadataPath(server, 'f')).toBeNull();
  expect(Number(await server.value('SELECT sum(n) FROM f'))).toBe(5);
});

test('bad options are refused, and so is publishing encrypted data', async () => {
  const client = await varve.connect();
  const cases = {
    'iceberg = maybe': '22023',
    [`iceberg_history = '-1 hour'`]: '22023',
    'iceberg_history = long': '22007',
  };
  for (const [option, code] of Object.entries(cases))
    expect(await failure(client.rows(`CREATE TABLE g (n int) WITH (${option})`))).toBe(code);
  const encrypted = await site({ env: { VARVE_MASTER_KEY: 'a key that is long enough to use' } }).start();
  expect(await failure(encrypted.rows('CREATE TABLE g (n int) WITH (iceberg)'))).toBe('0A000');
});

test('the REST catalog gives a role the tables that it may read', async () => {
  const client = await varve.connect();
  const metadata = await published(
    client,
    'open one',
    `CREATE SCHEMA lake; CREATE ROLE analyst LOGIN PASSWORD 'secret'; GRANT USAGE ON SCHEMA lake TO analyst;
    CREATE TABLE lake."open one" (n int) WITH (iceberg); CREATE TABLE lake.closed (n int) WITH (iceberg);
    CREATE TABLE lake.plain (n int); GRANT SELECT ON lake."open one", lake.plain TO analyst`,
  );
  const ask = async (path, { token = 'analyst:secret', method = 'GET' } = {}) => {
    const headers = { authorization: `Bearer ${token}` };
    const response = await fetch(`http://127.0.0.1:${varve.server.httpPort}/v1/${path}`, { method, headers });
    const body = response.status === 200 || method !== 'HEAD' ? await response.json() : undefined;
    return response.status === 200 ? body : `${response.status} ${body?.error?.type ?? ''}`.trim();
  };
  const tables = 'postgres/namespaces/lake/tables';
  expect(await ask('config?warehouse=postgres')).toMatchObject({ overrides: { prefix: 'postgres' } });
  expect(await ask('namespaces')).toEqual({ namespaces: [['lake']] });
  expect(await ask(tables)).toEqual({ identifiers: [{ namespace: ['lake'], name: 'open one' }] });
  expect((await ask(`${tables}/open%20one`)).metadata).toEqual(metadata);
  expect(await ask(`${tables}/open%20one`, { method: 'HEAD' })).toBe('204');
  expect(await ask(`${tables}/closed`)).toBe('403 ForbiddenException');
  expect(await ask(`${tables}/closed`, { token: `postgres:${PASSWORD}` })).toHaveProperty('metadata-location');
  expect(await ask(`${tables}/plain`)).toBe('404 NoSuchTableException');
  expect(await ask('postgres/namespaces/none')).toBe('404 NoSuchNamespaceException');
  expect(await ask('config?warehouse=none')).toBe('404 NoSuchWarehouseException');
  expect(await ask(`${tables}/%ff`)).toBe('400 BadRequestException');
  expect(await ask(tables, { token: 'analyst:wrong' })).toBe('401 NotAuthorizedException');
  expect(await ask(tables, { method: 'POST' })).toBe('405');
});
