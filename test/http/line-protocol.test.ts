import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';
import { PASSWORD } from '../support/varve.ts';

const varve = useVarve();
const basic = (user, password) => ({ authorization: `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}` });

/** The status, and the message if there is one. */
async function post(body, headers = {}, path = '/write?db=postgres') {
  const request = { method: 'POST', body, duplex: 'half', headers: { ...basic('postgres', PASSWORD), ...headers } };
  const response = await fetch(`http://127.0.0.1:${varve.server.httpPort}${path}`, request);
  expect(response.headers.has('www-authenticate')).toBe(false);
  return response.status === 204 ? '204' : `${response.status} ${(await response.json()).message}`;
}

async function query(sql) {
  return (await varve.connect()).rows(sql);
}

test('tables and columns are created as they appear, with the tags as the series key', async () => {
  expect(await post('cpu,host=a,Rack\\ "1"=x load=0.5,jobs=3i 1700000000', {}, '/write?db=postgres&precision=s')).toBe(
    '204',
  );
  const headers = { authorization: `Token postgres:${PASSWORD}`, 'content-encoding': 'gzip' };
  const body = gzipSync('cpu,host=b,zone=z load=1i,up=true,note="hi" 1700000001500\n');
  expect(await post(body, headers, '/api/v2/write?org=any&bucket=postgres&precision=ms')).toBe('204');
  expect(await query('SELECT time, host, "Rack ""1""", zone, load, jobs, up, note FROM cpu ORDER BY time')).toEqual([
    ['2023-11-14 22:13:20+00', 'a', 'x', null, '0.5', '3', null, null],
    ['2023-11-14 22:13:21.5+00', 'b', null, 'z', '1', null, 't', 'hi'],
  ]);
  const layout = "SELECT time_column, array_to_string(series_key, '|') FROM varve.tables WHERE table_name = 'cpu'";
  expect(await query(layout)).toEqual([['time', 'host|Rack "1"']]);
});

test('bad lines are reported by number and kept, and the others are stored', async () => {
  await query('CREATE TABLE typed (time timestamptz, n smallint CHECK (n < 9), at date DEFAULT $$2024-01-01$$)');
  await query('CREATE VIEW seen AS SELECT 1');
  const lines = [
    'typed n=1i 0',
    '',
    'typed n=oops',
    'typed n=1.5',
    'typed n=9i',
    'seen v=1',
    'typed n=2,at="2025-01-01" 0',
  ];
  expect((await post(lines.join('\n'))).split('\n')).toEqual([
    expect.stringMatching(/^400 partial write: line 3: "oops" .*: 'typed n=oops'$/),
    expect.stringMatching(/^line 4: field type conflict: the column "n" of "typed" is smallint/),
    expect.stringMatching(/^line 5: .* violates check constraint/),
    `line 6: "seen" is not a table: 'seen v=1' dropped=4`,
  ]);
  expect(await query('SELECT * FROM typed ORDER BY n')).toEqual([
    ['1970-01-01 00:00:00+00', '1', '2024-01-01'],
    ['1970-01-01 00:00:00+00', '2', '2025-01-01'],
  ]);
  expect(await query("SELECT writer, time_unit, encode(line, 'escape') FROM line_protocol_dead_letters")).toEqual(
    lines.slice(2, 6).map((line) => ['postgres', 'ns', line]),
  );
});

test('a role that may only insert has its bad lines kept, and cannot read them', async () => {
  await query('CREATE DATABASE fresh');
  const owner = await varve.connect({ database: 'fresh' });
  await owner.query("CREATE TABLE m (time timestamptz, v float8); CREATE ROLE meek LOGIN PASSWORD 'x'");
  await owner.query('GRANT INSERT ON m TO meek');
  expect(await post('m v=1\nm v', basic('meek', 'x'), '/write?db=fresh')).toMatch(/^400 partial write/);
  expect(await owner.rows('SELECT writer, (SELECT count(*) FROM m) FROM line_protocol_dead_letters')).toEqual([
    ['meek', '1'],
  ]);
  expect(await failure(owner.query('SET ROLE meek; TABLE line_protocol_dead_letters'))).toBe('42501');
});

test("version 3's endpoint tells the precision by size, and can refuse a whole request", async () => {
  const send = async (body, options = '') => {
    const url = `http://127.0.0.1:${varve.server.httpPort}/api/v3/write_lp?db=postgres${options}`;
    const response = await fetch(url, {
      method: 'POST',
      body,
      headers: { authorization: `Bearer postgres:${PASSWORD}` },
    });
    return response.ok ? response.status : response.json();
  };
  const sizes = ['', '000', '000000', '000000000'].map((zeros, at) => `third,k=${at} v=1 1710000000${zeros}`);
  expect(await send(sizes.join('\n'))).toBe(204);
  expect(await send('third,k=4 v=1 1710000000000', '&precision=millisecond')).toBe(204);
  const bad = { original_line: 'third v=', line_number: 2, error_message: 'the field "v" has no value' };
  expect(await send('third,k=5 v=1 1710000000\nthird v=')).toMatchObject({ data: [bad] });
  expect(await send('third,k=6,new=x v=1 1710000000\nthird v=', '&accept_partial=false')).toMatchObject({ data: bad });
  expect(await query('SELECT time, count(*) FROM third GROUP BY 1')).toEqual([['2024-03-09 16:00:00+00', '6']]);
});

test('/ping names a version', async () => {
  const { status, headers } = await fetch(`http://127.0.0.1:${varve.server.httpPort}/ping`);
  expect([status, headers.get('x-influxdb-version')]).toEqual([204, '1.8.0']);
});

test('requests that race to create the same tables and columns all succeed', async () => {
  const bodies = Array.from({ length: 16 }, (_, at) => ['left_', 'right_'].map((name) => `${name} f${at % 5}=1`));
  const replies = await Promise.all(bodies.map((lines, at) => post((at % 2 ? lines : lines.toReversed()).join('\n'))));
  expect(new Set(replies)).toEqual(new Set(['204']));
  expect(await query('SELECT (SELECT count(*) FROM left_), (SELECT count(*) FROM right_)')).toEqual([['16', '16']]);
});

test('a large request arrives whole', async () => {
  const lines = Array.from({ length: 100_000 }, (_, at) => `large,k=${at % 7} n=${at}i ${at}000`);
  expect(await post(lines.join('\n'))).toBe('204');
  expect(await query('SELECT count(DISTINCT time), count(DISTINCT k), sum(n) FROM large')).toEqual([
    ['100000', '7', '4999950000'],
  ]);
});

test('series from many requests keep their tags in segments', async () => {
  for (let request = 0; request < 5; request++) {
    const tags = (n) => `,a=${n % 7}${n % 3 ? `,b=${n % 3}` : ''}`;
    const numbers = Array.from({ length: 1000 }, (_, at) => 1000 * request + at);
    expect(await post(numbers.map((n) => `tagged${tags(n)} n=${n}i ${n}000`).join('\n'))).toBe('204');
  }
  await query('VACUUM tagged');
  const right = 'a::int = n % 7 AND b::int IS NOT DISTINCT FROM nullif(n % 3, 0)';
  expect(await query(`SELECT count(*) FROM tagged WHERE ${right}`)).toEqual([['5000']]);
  expect(await query("SELECT count(*) FROM tagged WHERE a = '0' AND b = '1'")).toEqual([['238']]);
});

test("a writer has its role's privileges, and a remembered password ends with a change to the role", async () => {
  await query("CREATE TABLE granted (time timestamptz, v float8); CREATE ROLE agent LOGIN PASSWORD 'pä:ss'");
  const write = (line, password = 'pä:ss') => post(line, basic('agent', password));
  expect(await write('granted v=1')).toMatch(/^403 permission denied for table/);
  await query('GRANT INSERT ON granted TO agent');
  expect(await write('granted v=1')).toBe('204');
  expect(await write('granted v=1,w=2')).toMatch(/^403 must be owner/);
  expect(await write('ungranted v=1')).toMatch(/^403 permission denied for schema/);
  await query("ALTER ROLE agent PASSWORD 'new'");
  expect(await write('granted v=1')).toMatch(/^401/);
  expect(await write('granted v=1', 'new')).toBe('204');
  for (const [change, status] of [
    ['SET default_transaction_read_only = on', 403],
    ['CONNECTION LIMIT 0', 503],
    ['NOLOGIN', 401],
    ["LOGIN VALID UNTIL '2001-01-01'", 401],
  ]) {
    await query(`ALTER ROLE agent ${change}`);
    expect(await write('granted v=1', 'new')).toMatch(new RegExp(`^${status}`));
  }
  expect(await query('SELECT count(*) FROM granted')).toEqual([['2']]);
});

test("the role's statement timeout ends a request that waits for a lock", async () => {
  await query("CREATE TABLE held (time timestamptz, v float8); CREATE ROLE hasty SUPERUSER LOGIN PASSWORD 'x'");
  await query("ALTER ROLE hasty SET statement_timeout = '50ms'");
  await (await varve.connect()).query('BEGIN; LOCK TABLE held');
  expect(await post('held v=1', basic('hasty', 'x'))).toMatch(/^503 .*statement timeout/);
});

test('an unknown user is answered like a wrong password', async () => {
  expect(await post('m v=1', basic('nobody', 'x'))).toBe('401 password authentication failed for user "nobody"');
  expect(await post('m v=1', { authorization: '' })).toMatch(/^401 log in/);
  expect(await failure(query('SELECT * FROM m'))).toBe('42P01');
});

test.each([{ origin: 'https://example.com' }, { origin: 'null' }, { 'sec-fetch-site': 'same-site' }])(
  "another site's page cannot write, even with the password: %j",
  async (headers) => expect(await post('m v=1', headers)).toMatch(/^403/),
);

test('a body over the limit is refused, as sent, in chunks, or once unpacked', async () => {
  const body = Buffer.alloc(33 * 2 ** 20, '\n');
  expect(await post(body)).toMatch(/^413 .*32 MB/);
  expect(await post(new Blob([body]).stream())).toMatch(/^413 .*32 MB/);
  expect(await post(gzipSync(body), { 'content-encoding': 'gzip' })).toMatch(/^413 .*unpacks/);
});

test.each([
  ['/write', {}, /^400 .*db=/],
  ['/write?db=absent', {}, /^404 database "absent"/],
  ['/write?db=postgres&precision=days', {}, /^400 the precision/],
  ['/write?db=postgres&rp=weekly', {}, /^400 retention/],
  ['/write?db=postgres', { 'content-encoding': 'gzip' }, /^400 .*gzip/],
  ['/write?db=postgres', { 'content-encoding': 'br' }, /^415/],
  ['/ping', {}, /^405/],
  ['/elsewhere', {}, /^404/],
])('POST %s with %j is refused', async (path, headers, reply) =>
  expect(await post('m v=1', headers, path)).toMatch(reply),
);
