import { once } from 'node:events';
import { expect, test } from 'vitest';
import { LoginThrottle } from '../../src/wire/login-throttle.ts';
import { eventually, failure, useVarve } from '../support/fixture.ts';
import { frame, int32, openRaw, openSocket, serialize, summary } from '../support/raw-client.ts';

const varve = useVarve({ args: ['--login-timeout', '5', '--max-connections', '8'] });
const SSL_REQUEST = frame('', 80877103);
const GSS_REQUEST = frame('', 80877104);
const STARTUP = serialize.startup({ user: 'postgres' });

async function replyTo(...messages) {
  const client = await openRaw(varve.server);
  client.send(...messages);
  return (await client.until()).map(summary);
}

test('a login reports the settings that drivers read', async () => {
  const { greeting } = await varve.raw({ application_name: 'probe', client_encoding: "'utf-8'", DateStyle: 'ISO' });
  expect(greeting).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/^server_version=15\./),
      'application_name=probe',
      'client_encoding=UTF8',
      'DateStyle=ISO, MDY',
      'integer_datetimes=on',
      'standard_conforming_strings=on',
      'session_authorization=postgres',
      'is_superuser=on',
    ]),
  );
  expect(greeting.slice(-2)).toEqual(['backendKeyData', 'ready I']);
});

test('settings given at login are the ones RESET returns to', async () => {
  const client = await varve.connect({ options: '-c search_path=a,\\ b --statement-timeout=5s' });
  await client.query('SET statement_timeout = 0; RESET ALL');
  expect(await client.rows('SHOW statement_timeout')).toEqual([['5s']]);
  expect(await client.rows('SHOW search_path')).toEqual([['a, b']]);
});

test.each([
  [{ password: 'wrong' }, '28P01'],
  [{ database: 'absent' }, '3D000'],
  [{ options: '-c absent=1' }, '42704'],
  [{ options: '-x' }, '42601'],
  [{ options: '-c client_encoding=LATIN1' }, '0A000'],
  [{ replication: 'database' }, '0A000'],
])('%j is refused', async (overrides, code) => {
  expect(await failure(varve.server.connect(overrides))).toBe(code);
});

test('an unknown user looks like a wrong password', async () => {
  const attempts = [await varve.raw({ user: 'nobody' }), await varve.raw({ user: 'nobody' })];
  const known = await varve.raw({ password: 'wrong' });
  const saltOf = ({ challenge }) => challenge.slice(challenge.indexOf(',s='));
  expect(attempts[0].greeting).toEqual(known.greeting);
  expect(saltOf(attempts[0])).toBe(saltOf(attempts[1]));
  expect(saltOf(attempts[0])).toHaveLength(saltOf(known).length);
});

test('each failure slows the next attempt on that name from that address, until one succeeds', () => {
  const throttle = new LoginThrottle();
  expect([false, false, false].map((right) => throttle.delay('a', 'user', right))).toEqual([100, 200, 400]);
  expect([throttle.delay('b', 'user', true), throttle.delay('a', 'other', true)]).toEqual([0, 0]);
  expect([true, true].map((right) => throttle.delay('a', 'user', right))).toEqual([800, 0]);
});

test('without a certificate, encryption is declined and the login goes on', async () => {
  const socket = await openSocket(varve.server);
  const firstByte = async (request) => (
    socket.write(request),
    (await once(socket, 'data'))[0].toString('latin1', 0, 1)
  );
  expect([await firstByte(GSS_REQUEST), await firstByte(SSL_REQUEST), await firstByte(STARTUP)]).toEqual([
    'N',
    'N',
    'R',
  ]);
  socket.destroy();
});

test('a newer minor version and its options are negotiated away', async () => {
  const socket = await openSocket(varve.server);
  socket.write(frame('', (3 << 16) + 2, 'user\0postgres\0_pq_.extra\0on\0\0'));
  const expected = frame('v', 3 << 16, 1, '_pq_.extra\0');
  expect((await once(socket, 'data'))[0].subarray(0, expected.length)).toEqual(expected);
  socket.destroy();
});

test.each([
  ['protocol 2', [frame('', 2 << 16, '\0')], ['FATAL 0A000']],
  ['no user', [frame('', 3 << 16, '\0')], ['FATAL 28000']],
  ['no terminator', [frame('', 3 << 16, 'user\0postgres\0')], ['FATAL 08P01']],
  ['a length below its own size', [int32(3)], ['FATAL 08P01']],
  ['a long packet', [int32(20_000)], ['FATAL 54000']],
  ['a query for a password', [STARTUP, serialize.query('SELECT 1')], ['authenticationSASL', 'FATAL 08P01']],
  ['a long password', [STARTUP, Buffer.from('p'), int32(20_000)], ['authenticationSASL', 'FATAL 54000']],
  ['another mechanism', [STARTUP, frame('p', 'PLAIN\0', -1)], ['authenticationSASL', 'FATAL 08P01']],
  ['bad SCRAM', [STARTUP, frame('p', 'SCRAM-SHA-256\0', 1, 'x')], ['authenticationSASL', 'FATAL 08P01']],
  ['silence', [STARTUP], ['authenticationSASL', 'FATAL 57014']],
])('a login with %s ends the connection', async (_, messages, reply) => {
  expect(await replyTo(...messages)).toEqual([...reply, 'closed']);
});

test('connections are limited, and the last few are kept for superusers', async () => {
  const admin = await varve.connect();
  await admin.query("CREATE ROLE reader LOGIN PASSWORD 'secret'");
  await eventually(() => admin.rows('SELECT count(*) FROM pg_stat_activity')).toEqual([['1']]);
  const reader = { user: 'reader', password: 'secret' };
  for (let open = 1; open < 5; open++) await varve.connect(reader);
  expect(await failure(varve.server.connect(reader))).toBe('53300');
  for (let open = 5; open < 8; open++) await varve.connect();
  expect(await failure(varve.server.connect())).toBe('53300');
});
