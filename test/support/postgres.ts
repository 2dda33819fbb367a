// A throwaway PostgreSQL 15 on a free loopback port: the reference that Varve is compared with.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { freePort } from '../../src/cli/local-zookeeper.ts';
import { endpoint, waitForLine } from './endpoint.ts';

const BIN = process.env.POSTGRES_BIN ?? '/usr/lib/postgresql/15/bin';

// PostgreSQL refuses to run as root.
function unprivileged() {
  if (process.getuid() !== 0) return {};
  const id = (flag) => Number(execFileSync('id', [flag, 'postgres']));
  return { uid: id('-u'), gid: id('-g') };
}

export async function startPostgres(settings = { fsync: 'off' }) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'varve-postgres-'));
  const owner = { ...unprivileged(), cwd: folder };
  if (owner.uid) fs.chownSync(folder, owner.uid, owner.gid);
  const dataDir = path.join(folder, 'data');
  const initdb = ['-D', dataDir, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--locale=C', '--no-sync'];
  execFileSync(path.join(BIN, 'initdb'), initdb, owner);

  const port = await freePort();
  const all = { port, listen_addresses: '127.0.0.1', unix_socket_directories: '', timezone: 'UTC', ...settings };
  const flags = Object.entries(all).flatMap(([name, value]) => ['-c', `${name}=${value}`]);
  const child = spawn(path.join(BIN, 'postgres'), ['-D', dataDir, ...flags], {
    ...owner,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  await waitForLine(child, child.stderr, /ready to accept connections/);
  return {
    ...endpoint(port, 'unused'),
    pid: child.pid,
    dataDir,
    async stop() {
      child.kill('SIGQUIT');
      await once(child, 'exit');
      fs.rmSync(folder, { recursive: true, force: true });
    },
  };
}
