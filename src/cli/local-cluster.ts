/** `varve cluster`: several nodes on this machine, and a ZooKeeper for them, to try a cluster out. */
import { spawn, type ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { freePort, startZooKeeper } from './local-zookeeper.ts';
import { inventPassword, passwordFile, readSecret } from './secrets.ts';
import { stopSignal } from './signals.ts';
import { UserError } from './user-error.ts';

export interface LocalClusterOptions {
  readonly dataDir: string;
  readonly nodes: number;
  readonly port: number;
  readonly httpPort: number;
  readonly memory: number;
  readonly zookeeper?: string;
}

function kept(file: string, make: () => string): string {
  return fs.existsSync(file) ? fs.readFileSync(file, 'utf8').trim() : make();
}

function secretsFor(dataDir: string): NodeJS.ProcessEnv {
  const secretFile = path.join(dataDir, 'cluster-secret');
  const inventSecret = (): string => {
    const secret = randomBytes(32).toString('hex');
    fs.writeFileSync(secretFile, `${secret}\n`, { mode: 0o600, flush: true });
    return secret;
  };
  return {
    VARVE_PASSWORD: readSecret('VARVE_PASSWORD') ?? kept(passwordFile(dataDir), () => inventPassword(dataDir)),
    VARVE_CLUSTER_SECRET: readSecret('VARVE_CLUSTER_SECRET') ?? kept(secretFile, inventSecret),
    VARVE_PASSWORD_FILE: undefined,
    VARVE_CLUSTER_SECRET_FILE: undefined,
  };
}

function portOf(node: ChildProcess, name: string): Promise<string> {
  return new Promise((resolve, reject) => {
    let printed = '';
    node.stdout!.on('data', (chunk: Buffer) => {
      const port = /listening on \S+:(\d+)\s/.exec((printed += chunk.toString()))?.[1];
      if (port) resolve(port);
    });
    node.once('exit', () => reject(new UserError(`${name} did not start`)));
  });
}

async function stop(child: ChildProcess): Promise<void> {
  if (child.exitCode === null && child.signalCode === null && child.kill()) await once(child, 'exit');
}

function startNode(
  options: LocalClusterOptions,
  index: number,
  zookeeper: string,
  env: NodeJS.ProcessEnv,
): ChildProcess {
  const { dataDir, nodes, port, httpPort, memory } = options;
  const name = `node${index + 1}`;
  const flags = {
    'node-id': name,
    'data-dir': path.join(dataDir, name),
    storage: process.env.VARVE_STORAGE ?? path.join(dataDir, 'storage'),
    zookeeper,
    port: port && port + index,
    'http-port': httpPort && httpPort + index,
    'cluster-port': 0,
    replicas: Math.min(nodes, 3),
    memory: `${Math.max(128, Math.floor(memory / nodes / 2 ** 20))}MB`,
  };
  const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  return spawn(process.execPath, [process.argv[1], 'serve', ...args], {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
    detached: true,
  });
}

function greeting(nodes: readonly ChildProcess[], ports: readonly string[], dataDir: string): string {
  const file = passwordFile(dataDir);
  const password = fs.existsSync(file) ? `PGPASSWORD="$(cat '${file.replaceAll("'", "'\\''")}')" ` : '';
  return [
    ...nodes.map(({ pid }, at) => `node${at + 1} (process ${pid}) is listening on 127.0.0.1:${ports[at]}`),
    `The cluster's data is in ${dataDir}`,
    '',
    'Connect to any node with any PostgreSQL client:',
    `  ${password}psql -h 127.0.0.1 -p ${ports[0]} -U postgres`,
    '',
  ].join('\n');
}

export async function runLocalCluster(given: LocalClusterOptions): Promise<void> {
  const options = { ...given, dataDir: path.resolve(given.dataDir) };
  const { dataDir } = options;
  fs.mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const env = { ...process.env, ...secretsFor(dataDir) };
  const stopping = stopSignal();
  const port = await freePort();
  const keeper = options.zookeeper ? undefined : await startZooKeeper(path.join(dataDir, 'zookeeper'), port);
  const address = options.zookeeper ?? `127.0.0.1:${port}/varve`;
  const nodes = Array.from({ length: options.nodes }, (_, index) => startNode(options, index, address, env));
  try {
    const ports = await Promise.race([Promise.all(nodes.map((node, at) => portOf(node, `node${at + 1}`))), stopping]);
    if (Array.isArray(ports)) process.stdout.write(greeting(nodes, ports, dataDir));
    await stopping;
  } finally {
    for (const node of nodes) await stop(node);
    if (keeper) await stop(keeper);
  }
}
