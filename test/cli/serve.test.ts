import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { failure } from '../support/fixture.ts';
import { connectRaw, summary } from '../support/raw-client.ts';
import { scratchFolder, startVarve, varveBin } from '../support/varve.ts';

function folder() {
  const made = scratchFolder();
  onTestFinished(() => fs.rmSync(made, { recursive: true, force: true }));
  return made;
}

async function start(options) {
  const server = await startVarve(options);
  onTestFinished(() => server.stop());
  return server;
}

function refusal(args, env = {}) {
  const command = [varveBin(), 'serve', '--data-dir', folder(), '--port', '0', '--http-port', '0', ...args];
  const { status, stderr } = spawnSync(process.execPath, command, { env: { ...process.env, ...env }, timeout: 60_000 });
  expect(status).toBe(1);
  expect(String(stderr)).not.toContain('    at ');
  return String(stderr);
}

test('the first start makes up a password that only the owner can read, and that outlasts a restart', async () => {
  const dataDir = folder();
  await (await startVarve({ dataDir, env: { VARVE_PASSWORD: '' } })).stop();
  const file = path.join(dataDir, 'password');
  expect(fs.statSync(file).mode & 0o777).toBe(0o600);

  const server = await start({ dataDir });
  expect(await failure(server.connect())).toBe('28P01');
  const client = await server.connect({ password: fs.readFileSync(file, 'utf8').trim() });
  expect(await client.rows('SELECT current_user')).toEqual([['postgres']]);
});

test('nothing in the data folder is open to other users', async () => {
  const server = await start({ dataDir: folder() });
  const client = await server.connect();
  await client.query('CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)');
  await client.query('CHECKPOINT');
  await server.stop();
  const names = fs.readdirSync(server.dataDir, { recursive: true });
  expect(names).toContain('storage/checkpoints');
  expect(names.filter((name) => fs.statSync(path.join(server.dataDir, name)).mode & 0o077)).toEqual([]);
});

test('a password may come from a file, and a flag from a variable', async () => {
  const file = path.join(folder(), 'secret');
  fs.writeFileSync(file, 'fröm a file\n');
  const server = await start({ env: { VARVE_PASSWORD: '', VARVE_PASSWORD_FILE: file, VARVE_MAX_CONNECTIONS: '7' } });
  const client = await server.connect({ password: 'fröm a file' });
  expect(await client.rows('SHOW max_connections')).toEqual([['7']]);
  expect(fs.existsSync(path.join(server.dataDir, 'password'))).toBe(false);
});

test('a shutdown tells clients why, and keeps what they committed', async () => {
  const dataDir = folder();
  const first = await start({ dataDir });
  const client = await connectRaw(first);
  await client.query('CREATE TABLE kept AS SELECT 1 AS n; CREATE TEMP TABLE fleeting (n int4)');
  await client.query('BEGIN; INSERT INTO kept VALUES (2)');
  await first.stop();
  expect((await client.until()).map(summary)).toEqual(['FATAL 57P01', 'closed']);

  const again = await (await start({ dataDir })).connect();
  expect(await again.rows('TABLE kept')).toEqual([['1']]);
  expect(await failure(again.query('TABLE fleeting'))).toBe('42P01');
});

test('a port or a data folder in use stops a second server', async () => {
  const server = await start();
  expect(refusal(['--port', `${server.port}`])).toMatch(/in use.*--port/);
  expect(refusal(['--data-dir', server.dataDir])).toMatch(/in use|another/);
});

test('a mistake in the flags says what to do', () => {
  const file = path.join(folder(), 'file');
  fs.writeFileSync(file, 'not a certificate');
  expect(refusal(['--data-dir', path.join(file, 'data')])).toContain('--data-dir');
  expect(refusal(['--memory', 'lots'])).toContain('4GB');
  expect(refusal(['--host', '0.0.0.0'])).toContain('openssl req');
  expect(refusal(['--tls-cert', file, '--tls-key', file])).toContain('not a PEM certificate');
  expect(refusal([], { VARVE_PASSWORD: 'a', VARVE_PASSWORD_FILE: file })).toContain('only one');
});
