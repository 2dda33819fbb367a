import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { useCertificate } from '../support/certificate.ts';
import { useVarve } from '../support/fixture.ts';
import { openRaw, serialize } from '../support/raw-client.ts';
import { PASSWORD, varveBin } from '../support/varve.ts';

const { cert, key } = useCertificate();
const varve = useVarve({ args: ['--tls-cert', cert, '--tls-key', key] });

test('a client that verifies the certificate reads a large result', async () => {
  const client = await varve.connect({ ssl: { ca: fs.readFileSync(cert) } });
  expect(client.connection.stream.authorized).toBe(true);
  expect(await client.rows("SELECT repeat('x', 100), generate_series(1, 100000)")).toHaveLength(100_000);
});

test('psql connects with verify-full', () => {
  const env = { ...varve.server.env, PGSSLMODE: 'verify-full', PGSSLROOTCERT: cert };
  expect(String(execFileSync('psql', ['-XAtc', 'SHOW ssl'], { env }))).toBe('on\n');
});

test('pgJDBC connects with verify-full', () => {
  const url = `jdbc:postgresql://127.0.0.1:${varve.server.port}/postgres?sslmode=verify-full&sslrootcert=${cert}`;
  const args = ['-cp', '/usr/share/java/postgresql.jar', 'test/integration/Encrypted.java', url, PASSWORD];
  expect(String(execFileSync('java', args))).toBe('true\n');
});

test('plain text sent ahead of the handshake is refused', async () => {
  const client = await openRaw(varve.server);
  const reply = await client.exchange(serialize.requestSsl(), serialize.startup({ user: 'postgres' }));
  expect(reply).toEqual(['FATAL 08P01', 'closed']);
});

test('line protocol and varve import go over TLS too', async () => {
  const { httpPort, env } = varve.server;
  const curl = (scheme) => [
    '-sf',
    '--cacert',
    cert,
    '-u',
    `postgres:${PASSWORD}`,
    '-d',
    'secure n=1i',
    `${scheme}://127.0.0.1:${httpPort}/write?db=postgres`,
  ];
  execFileSync('curl', curl('https'));
  expect(() => execFileSync('curl', curl('http'))).toThrow();

  const file = path.join(path.dirname(cert), 'secure.csv');
  fs.writeFileSync(file, 'time,n\n2024-01-01,2\n');
  const load = (more) =>
    execFileSync(process.execPath, [varveBin(), 'import', file], {
      env: { ...env, PGSSLMODE: 'verify-full', ...more },
      stdio: 'pipe',
    });
  expect(() => load({})).toThrow(/self.signed/);
  load({ PGSSLROOTCERT: cert });
  expect(await (await varve.connect()).rows('SELECT n FROM secure ORDER BY n')).toEqual([['1'], ['2']]);
});
