// Throwaway servers of Prometheus's family, each on a free loopback port and with an empty disk.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { freePort } from '../../src/cli/local-zookeeper.ts';
import { waitForLine } from './endpoint.ts';
import { PASSWORD, scratchFolder } from './varve.ts';

/** `flagsOf` is given the folder and the address. `ready` matches what the server logs once it has bound that. */
export async function startOnLoopback(command, flagsOf, ready) {
  const [folder, httpPort] = [scratchFolder(), await freePort()];
  const address = `127.0.0.1:${httpPort}`;
  const child = spawn(command, flagsOf(folder, address), { cwd: folder, stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  await waitForLine(child, child.stderr, ready);
  return {
    address,
    httpPort,
    pid: child.pid,
    dataDir: folder,
    async stop(signal = 'SIGKILL') {
      child.kill(signal);
      await exited;
      fs.rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** An entry of `remote_write` or `remote_read`. */
export function varveRemote({ httpPort }, action, more = {}) {
  const url = `http://127.0.0.1:${httpPort}/api/v1/prom/${action}?db=postgres`;
  return { url, basic_auth: { username: 'postgres', password: PASSWORD }, ...more };
}

/** `configOf` is given the server's own address, so that it can scrape itself. */
export async function startPrometheus(configOf) {
  const flagsOf = (folder, address) => {
    fs.writeFileSync(path.join(folder, 'prometheus.yml'), JSON.stringify(configOf(address)));
    return ['--config.file=prometheus.yml', '--storage.tsdb.path=data', `--web.listen-address=${address}`];
  };
  const server = await startOnLoopback('prometheus', flagsOf, /(?=[^]*Listening on)[^]*ready to receive web requests/);
  return {
    ...server,
    /** Calls its HTTP API. */
    async api(endpoint, parameters) {
      const response = await fetch(`http://${server.address}/api/v1/${endpoint}?${new URLSearchParams(parameters)}`);
      const { data, error, warnings } = await response.json();
      if (error ?? warnings) throw new Error(error ?? warnings.join());
      return data;
    },
  };
}
