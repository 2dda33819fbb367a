// Real ZooKeeper servers and Varve nodes, each a process of its own on loopback.
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort, startZooKeeper } from '../../src/cli/local-zookeeper.ts';
import { scratchFolder, startVarve } from './varve.ts';

export const CLUSTER_SECRET = 'a secret for tests only';

/** Resolves with the first truthy result. Errors count as "not yet", until the time is up. */
export async function eventually(attempt, seconds = 100) {
  const deadline = performance.now() + 1000 * seconds;
  for (;;) {
    const [{ value, reason }] = await Promise.allSettled([(async () => attempt())()]);
    if (value) return value;
    if (performance.now() > deadline) throw reason ?? new Error(`waited in vain for ${attempt}`);
    await sleep(50);
  }
}

async function modeOf({ port }) {
  const socket = net.connect(port, '127.0.0.1');
  socket.write('srvr');
  return /Mode: (\w+)/.exec(await text(socket))?.[1];
}

async function killed(child) {
  if (child?.exitCode === null && child.signalCode === null && child.kill('SIGKILL')) await once(child, 'exit');
}

export async function startEnsemble(size = 1) {
  const folder = scratchFolder();
  const settings = { initLimit: 100, syncLimit: 50 };
  const servers = [];
  for (let id = 1; id <= size; id++) {
    const home = path.join(folder, `${id}`);
    fs.mkdirSync(home);
    fs.writeFileSync(path.join(home, 'myid'), `${id}`);
    if (size > 1) settings[`server.${id}`] = `127.0.0.1:${await freePort()}:${await freePort()}`;
    const server = {
      port: await freePort(),
      process: undefined,
      start: async () => void (server.process = await startZooKeeper(home, server.port, settings)),
      kill: () => killed(server.process),
    };
    servers.push(server);
  }
  const stop = async () => {
    await Promise.all(servers.map((server) => server.kill()));
    fs.rmSync(folder, { recursive: true, force: true });
  };
  const ready = async () => {
    await Promise.all(servers.map((server) => server.start()));
    for (const server of servers) await eventually(() => modeOf(server));
  };
  await ready().catch((error) => stop().then(() => Promise.reject(error)));
  return {
    servers,
    stop,
    address: servers.map(({ port }) => `127.0.0.1:${port}`).join(','),
    async leader() {
      const modes = await Promise.all(servers.map(modeOf));
      return servers[modes.indexOf('leader')];
    },
  };
}

/** Seconds. A busy machine does not stop a process for so long. A test of leases passes null, for the default. */
const PATIENT_LEASE = 60;

let clusters = 0;

/** Nodes are added with `start`. A node's folder outlives it, so the same name starts it again. */
export function newCluster(zooKeeper, { args = [], env = {}, bin = undefined, lease = PATIENT_LEASE } = {}) {
  const folder = scratchFolder();
  const cluster = {
    folder,
    storage: path.join(folder, 'storage'),
    root: `/tests/cluster${++clusters}`,
    nodes: {},
    async start(name, more = []) {
      const flags = ['--zookeeper', zooKeeper.address + cluster.root, '--storage', cluster.storage, '--node-id', name];
      return (cluster.nodes[name] = await startVarve({
        bin,
        dataDir: path.join(folder, name),
        args: [
          ...flags,
          '--memory',
          '512MB',
          '--workers',
          '1',
          ...(lease ? [`--lease=${lease}`] : []),
          ...args,
          ...more,
        ],
        env: { VARVE_CLUSTER_SECRET: CLUSTER_SECRET, ...env },
      }));
    },
    async stop() {
      await Promise.all(Object.values(cluster.nodes).map((node) => node.stop('SIGKILL')));
      fs.rmSync(folder, { recursive: true, force: true });
    },
  };
  return cluster;
}

/** For `describe.each`: the two ways to run, which a client cannot tell apart. */
export const DEPLOYMENTS = [
  ['one node', startVarve],
  ['a gateway of three nodes', startGateway],
];

/** Three nodes, as one server that is reached through a gateway which is not the coordinator. */
export async function startGateway(options = {}) {
  const zooKeeper = await startEnsemble();
  const cluster = newCluster(zooKeeper, options);
  const stop = () => cluster.stop().finally(zooKeeper.stop);
  try {
    await cluster.start('a');
    const [gateway] = await Promise.all([cluster.start('b'), cluster.start('c')]);
    return { ...gateway, cluster, zooKeeper, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
