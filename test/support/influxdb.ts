// A throwaway InfluxDB 1.x on free loopback ports, which reports to nobody: the reference for line protocol.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { freePort } from '../../src/cli/local-zookeeper.ts';
import { waitForLine } from './endpoint.ts';
import { scratchFolder } from './varve.ts';

/** It has one database, `postgres`. */
export async function startInfluxDb() {
  const folder = scratchFolder();
  const [httpPort, backupPort] = [await freePort(), await freePort()];
  const config = `
    reporting-enabled = false
    reporting-disabled = true
    bind-address = "127.0.0.1:${backupPort}"
    [meta]
    dir = "${folder}/meta"
    [data]
    dir = "${folder}/data"
    wal-dir = "${folder}/wal"
    [monitor]
    store-enabled = false
    [http]
    bind-address = "127.0.0.1:${httpPort}"
    log-enabled = false`;
  fs.writeFileSync(path.join(folder, 'influxdb.conf'), config);
  const child = spawn('influxd', ['-config', path.join(folder, 'influxdb.conf')], {
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  await waitForLine(child, child.stderr, /Listening on HTTP[^]*Listening for signals/);
  const query = async (text) => {
    const body = new URLSearchParams({ db: 'postgres', q: text });
    const { results } = await (await fetch(`http://127.0.0.1:${httpPort}/query`, { method: 'POST', body })).json();
    if (results[0].error) throw new Error(results[0].error);
    return results[0].series ?? [];
  };
  await query('CREATE DATABASE postgres');
  return {
    httpPort,
    pid: child.pid,
    dataDir: folder,
    query,
    async stop() {
      child.kill('SIGKILL');
      await once(child, 'exit');
      fs.rmSync(folder, { recursive: true, force: true });
    },
  };
}
