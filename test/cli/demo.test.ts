import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { endpoint, waitForLine } from '../support/endpoint.ts';
import { eventually } from '../support/fixture.ts';
import { testFolder } from '../support/site.ts';
import { varveBin } from '../support/varve.ts';

test('the demo feeds its table, suggests queries that work, and leaves nothing behind', async () => {
  const real = testFolder();
  const child = spawn(process.execPath, [varveBin(), 'demo', '--port', '0', '--http-port', '0'], {
    env: { ...process.env, VARVE_PASSWORD: '', VARVE_DATA_DIR: real, VARVE_STORAGE: real },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => void child.kill());
  const greeting = /listening on \S+:(\d+).*data is in (\S+).*password is (\w+).*to try:(.*)Ctrl-C/s;
  const [, port, dataDir, password, suggestions] = await waitForLine(child, child.stdout, greeting);
  const client = await endpoint(Number(port), password).connect();
  const results = await client.query(suggestions);
  expect(results.map(({ rows }) => rows.length > 0)).toEqual([true, true, true, true]);
  const count = async () => Number((await client.rows('SELECT count(*) FROM readings'))[0][0]);
  await eventually(count, 200).toBeGreaterThan(await count());

  child.kill('SIGINT');
  expect(await once(child, 'exit')).toEqual([0, null]);
  expect([fs.existsSync(dataDir), fs.readdirSync(real)]).toEqual([false, []]);
});

test('a demo whose terminal is closed leaves nothing behind', async () => {
  const child = spawn(process.execPath, [varveBin(), 'demo', '--port', '0', '--http-port', '0']);
  onTestFinished(() => void child.kill());
  const [, dataDir] = await waitForLine(child, child.stdout, /data is in (\S+)\s/);
  child.stderr.destroy();
  child.kill('SIGHUP');
  expect(await once(child, 'exit')).toEqual([null, 'SIGHUP']);
  expect(fs.existsSync(dataDir)).toBe(false);
});
