// A data folder that outlives the servers started on it, and goes when the test ends.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { PASSWORD, scratchFolder, startVarve, varveBin } from './varve.ts';

export function testFolder() {
  const folder = scratchFolder();
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The contents of every file under the folder, by path. */
export function filesIn(folder) {
  const paths = fs.readdirSync(folder, { recursive: true }).map((name) => path.join(folder, name));
  return new Map(paths.filter((file) => fs.statSync(file).isFile()).map((file) => [file, fs.readFileSync(file)]));
}

export function site({ args = [], env = {} } = {}) {
  const dataDir = testFolder();
  return {
    dataDir,
    /** A server and a client of it in one. */
    async start(more = {}) {
      const server = await startVarve({ dataDir, args, env: { ...env, ...more } });
      onTestFinished(() => server.stop('SIGKILL'));
      const { rows } = await server.connect();
      return { ...server, rows, value: async (sql) => (await rows(sql))[0][0] };
    },
    /** What a start that must fail prints. */
    async refusal(more = {}) {
      const command = [varveBin(), 'serve', '--data-dir', dataDir, '--port', '0', '--http-port', '0', ...args];
      const options = { env: { ...process.env, VARVE_PASSWORD: PASSWORD, ...env, ...more }, timeout: 60_000 };
      const { code, stderr } = await promisify(execFile)(process.execPath, command, options).catch((error) => error);
      if (code !== 1) throw new Error(`the server did not refuse to start: ${stderr}`);
      return stderr;
    },
  };
}
