// A second server in namespaces of its own, as in another container that has the same volume mounted.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { site } from '../support/site.ts';
import { PASSWORD, varveBin } from '../support/varve.ts';

function startInContainer(dataDir) {
  const namespaces = ['--user', '--map-root-user', '--net', '--pid', '--fork', '--kill-child'];
  const serve = [process.execPath, varveBin(), 'serve', '--data-dir', dataDir, '--port', '0', '--http-port', '0'];
  const options = { env: { ...process.env, VARVE_PASSWORD: PASSWORD }, timeout: 30_000, killSignal: 'SIGKILL' };
  return String(spawnSync('unshare', [...namespaces, ...serve], options).stderr);
}

test('a folder stays locked while its server runs or is frozen, and is free once that is killed', async () => {
  const place = site();
  const first = await place.start();
  await first.rows('CREATE TABLE t AS SELECT 1 AS n');
  expect(startInContainer(place.dataDir)).toContain('in use by another server');

  process.kill(first.pid, 'SIGSTOP');
  fs.rmSync(path.join(place.dataDir, 'LOCK'));
  expect(startInContainer(place.dataDir)).toContain('in use by another server');
  process.kill(first.pid, 'SIGCONT');
  await first.rows('INSERT INTO t VALUES (2)');

  await first.stop('SIGKILL');
  expect(await (await place.start()).value('SELECT sum(n) FROM t')).toBe('3');
});
