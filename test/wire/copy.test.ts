import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { from, to } from 'pg-copy-streams';
import { expect, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';
import { frame, serialize, summary } from '../support/raw-client.ts';

const varve = useVarve();
const { query, copyData, copyDone, copyFail, parse, bind, execute, sync } = serialize;
const data = (text) => copyData(Buffer.from(text));

function load(client, sql, bytes, pieceSize = 65_531) {
  const pieces = [];
  for (let at = 0; at < bytes.length; at += pieceSize) pieces.push(bytes.subarray(at, at + pieceSize));
  return pipeline(Readable.from(pieces), client.query(from(sql)));
}

test.each(['text', 'csv', 'binary'])('many rows go out and back in as %s, split anywhere', async (format) => {
  const client = await varve.connect();
  await client.query(`CREATE TEMP TABLE source AS
    SELECT n, timestamptz '2024-01-01' + n * interval '1 s' AS ts, nullif(E'a\\t"\\n,é' || n % 7, E'a\\t"\\n,é0') AS label, n / 7.0::float8 AS v
    FROM generate_series(1, 60000) AS n;
    CREATE TEMP TABLE target (n int4, ts timestamptz, label text, v float8)`);
  const bytes = await buffer(client.query(to(`COPY source TO STDOUT (FORMAT ${format})`)));
  await load(client, `COPY target FROM STDIN (FORMAT ${format})`, bytes);
  expect(await client.rows('SELECT count(*), count(label) FROM target')).toEqual([['60000', '51429']]);
  expect(await client.rows('TABLE source EXCEPT TABLE target')).toEqual([]);
});

test("the binary header shares the first row's message, or the trailer's", async () => {
  const client = await varve.raw();
  const sizes = async (rows) => {
    client.send(query(`COPY (SELECT generate_series(1, ${rows})) TO STDOUT (FORMAT binary)`));
    return (await client.until()).filter(({ name }) => name === 'copyData').map(({ chunk }) => chunk.length);
  };
  expect([await sizes(2), await sizes(0)]).toEqual([[19 + 10, 10, 2], [19 + 2]]);
});

test('a bad row far into the data is named, and nothing is loaded', async () => {
  const client = await varve.connect();
  await client.query('CREATE TEMP TABLE target (n int4, v int4)');
  const lines = Array.from(
    { length: 400_000 },
    (_, index) => `${index}\t${[300_000, 390_000].includes(index) ? 'x' : 1}\n`,
  );
  await expect(load(client, 'COPY target FROM STDIN', Buffer.from(lines.join('')))).rejects.toMatchObject({
    code: '22P02',
    where: 'COPY target, line 300001, column v: "x"',
  });
  expect(await client.rows('SELECT count(*) FROM target')).toEqual([['0']]);
});

test('defaults, constraints and WHERE apply to copied rows', async () => {
  const client = await varve.connect();
  await client.query(
    "CREATE TEMP TABLE target (id serial, n int4 NOT NULL CHECK (n < 10), source text DEFAULT 'copy')",
  );
  await load(client, 'COPY target (n) FROM STDIN WHERE n <> 2', Buffer.from('1\n2\n3\n'));
  expect(await client.rows('SELECT n, source FROM target ORDER BY id')).toEqual([
    ['1', 'copy'],
    ['3', 'copy'],
  ]);
  expect(await failure(load(client, 'COPY target (n) FROM STDIN', Buffer.from('\\N\n')))).toBe('23502');
  expect(await failure(load(client, 'COPY target (n) FROM STDIN', Buffer.from('10\n')))).toBe('23514');
});

test('data may be sent before it is asked for, and is dropped if the COPY fails', async () => {
  const client = await varve.raw();
  const copy = (table) =>
    client.exchange(query(`COPY ${table} FROM STDIN`), data('1\n'), data(''), data('2'), copyDone());
  await client.query('CREATE TEMP TABLE target (n int4)');
  expect(await copy('absent')).toEqual(['ERROR 42P01', 'ready I']);
  expect(await copy('target')).toEqual(['copyInResponse', 'COPY 2', 'ready I']);
});

test('the extended protocol can copy, and its early Sync is passed over', async () => {
  const client = await varve.raw();
  await client.query('CREATE TEMP TABLE target (n int4)');
  client.send(parse({ text: 'COPY target FROM STDIN' }), bind(), execute(), sync());
  expect((await client.until('copyInResponse')).map(summary)).toEqual([
    'parseComplete',
    'bindComplete',
    'copyInResponse',
  ]);
  expect(await client.exchange(data('1\n'), copyDone(), sync())).toEqual(['COPY 1', 'ready I']);
});

test('a COPY that is abandoned or interrupted loads nothing', async () => {
  const [client, other] = [await varve.raw(), await varve.raw()];
  await client.query('CREATE TABLE abandoned (n int4)');
  const start = [query('COPY abandoned FROM STDIN'), data('1\n')];
  expect(await client.exchange(...start, copyFail('changed my mind'))).toEqual([
    'copyInResponse',
    'ERROR 57014',
    'ready I',
  ]);
  expect(await client.exchange(...start, frame('Q', 'SELECT 1\0'))).toEqual([
    'copyInResponse',
    'FATAL 08P01',
    'closed',
  ]);
  other.socket.end(Buffer.concat(start));
  await other.until();
  expect(await (await varve.raw()).query('SELECT count(*) FROM abandoned')).toContain('row 0');
});

test.each([
  ["COPY target FROM 'rows.csv'", '0A000'],
  ["COPY target TO PROGRAM 'true'", '0A000'],
  ['COPY target (absent) FROM STDIN', '42703'],
  ['COPY target (n, n) TO STDOUT', '42701'],
  ['COPY target TO STDOUT (FORMAT xml)', '22023'],
  ['COPY target TO STDOUT (FORMAT csv, FORMAT csv)', '42601'],
  ['COPY target TO STDOUT (FORMAT binary, HEADER)', '0A000'],
  ["COPY target TO STDOUT (DELIMITER 'ab')", '0A000'],
  ["COPY target TO STDOUT (QUOTE '''')", '0A000'],
  ["COPY target TO STDOUT (FORMAT csv, DELIMITER '\"')", '22023'],
  ['COPY target FROM STDIN (FORMAT csv, FORCE_QUOTE *)', '0A000'],
  ['COPY target FROM STDIN (ON_ERROR ignore)', '42601'],
  ['COPY (DELETE FROM target) TO STDOUT', '0A000'],
  ['COPY pg_tables TO STDOUT', '42809'],
])('%s fails with %s', async (text, code) => {
  const client = await varve.raw();
  await client.query('CREATE TEMP TABLE target (n int4)');
  expect(await client.query(text)).toEqual([`ERROR ${code}`, 'ready I']);
});
