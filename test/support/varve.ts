// Starts the built server as a process of its own, on a free loopback port.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { endpoint, waitForLine } from './endpoint.ts';

export const PASSWORD = 'test-password';

export function varveBin() {
  return process.env.TEST_VARVE_BIN ?? path.resolve('dist/varve.js');
}

export function scratchFolder() {
  return fs.mkdtempSync(path.join(os.tmpdir(), 'varve-test-'));
}

/** `stop` removes the data folder unless the caller supplied it. */
export async function startVarve({
  dataDir = undefined,
  args = [],
  env = {},
  bin = varveBin(),
  stderr = 'inherit',
} = {}) {
  const folder = dataDir ?? scratchFolder();
  const command = [bin, 'serve', '--data-dir', folder, '--port', '0', '--http-port', '0', ...args];
  const child = spawn(process.execPath, command, {
    env: { ...process.env, VARVE_PASSWORD: PASSWORD, VARVE_LOG_LEVEL: 'error', ...env },
    stdio: ['ignore', 'pipe', stderr],
  });
  const exited = once(child, 'exit');
  const greeting = /(?:listening on \S+:(\d+)\s+)?Its HTTP address is \S+:(\d+)\s/;
  const [, port, httpPort] = await waitForLine(child, child.stdout, greeting);
  return {
    ...endpoint(Number(port), PASSWORD),
    httpPort: Number(httpPort),
    pid: child.pid,
    dataDir: folder,
    exited: () => child.exitCode !== null || child.signalCode !== null,
    async stop(signal = 'SIGTERM') {
      child.kill(signal);
      await exited;
      if (!dataDir) fs.rmSync(folder, { recursive: true, force: true });
    },
  };
}
