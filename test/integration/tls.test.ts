import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { useVarve } from '../support/fixture.ts';
import { openRaw, serialize } from '../support/raw-client.ts';
import { scratchFolder } from '../support/varve.ts';

const folder = scratchFolder();
const [cert, key] = ['varve.crt', 'varve.key'].map((name) => path.join(folder, name));
const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1'];
execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject], {
  stdio: 'ignore',
});
afterAll(() => fs.rmSync(folder, { recursive: true }));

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

test('plain text sent ahead of the handshake is refused', async () => {
  const client = await openRaw(varve.server);
  const reply = await client.exchange(serialize.requestSsl(), serialize.startup({ user: 'postgres' }));
  expect(reply).toEqual(['FATAL 08P01', 'closed']);
});
