/** Runs a ZooKeeper server on this machine, from the jars of Debian's `zookeeper` or those in ZOOKEEPER_CLASSPATH. */
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net, { type AddressInfo } from 'node:net';
import path from 'node:path';
import { UserError } from './user-error.ts';

const DEBIAN_JARS = ['/usr/share/java/zookeeper.jar', '/usr/share/java/slf4j-simple.jar'];
const JAVA_FLAGS = ['-Xmx256m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1'];
const SETTINGS = {
  tickTime: 200,
  maxSessionTimeout: 600_000,
  clientPortAddress: '127.0.0.1',
  'admin.enableServer': false,
  maxClientCnxns: 0,
  preAllocSize: 4096,
  'autopurge.purgeInterval': 1,
};

export async function freePort(): Promise<number> {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Resolves once the server says that it has bound its client port. Its output goes to `zookeeper.log` in the folder. */
export async function startZooKeeper(
  folder: string,
  clientPort: number,
  more: Readonly<Record<string, string | number>> = {},
): Promise<ChildProcess> {
  const classPath = process.env.ZOOKEEPER_CLASSPATH ?? (fs.existsSync(DEBIAN_JARS[0]) && DEBIAN_JARS.join(':'));
  if (!classPath) {
    throw new UserError(
      'ZooKeeper is not installed. Run `apt-get install zookeeper`, or name a running one with --zookeeper.',
    );
  }
  const [config, log] = ['zoo.cfg', 'zookeeper.log'].map((name) => path.join(folder, name));
  const settings = Object.entries({ ...SETTINGS, dataDir: folder, clientPort, ...more });
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  fs.writeFileSync(config, settings.map(([name, value]) => `${name}=${value}\n`).join(''));
  const main = 'org.apache.zookeeper.server.quorum.QuorumPeerMain';
  // In a group of its own, so that Ctrl-C stops the nodes first.
  const server = spawn('java', [...JAVA_FLAGS, '-cp', classPath, main, config], {
    stdio: ['ignore', 'ignore', 'pipe'],
    detached: true,
  });
  server.stderr.pipe(fs.createWriteStream(log));
  await new Promise<void>((resolve, reject) => {
    let printed = '';
    const watch = (chunk: Buffer): void => {
      printed += chunk.toString();
      if (!/Using checkIntervalMs|LOOKING/.test(printed)) return;
      server.stderr.off('data', watch);
      resolve();
    };
    server.stderr.on('data', watch);
    server.once('error', ({ message }) => reject(new UserError(`cannot run java for ZooKeeper: ${message}`)));
    server.once('exit', () => reject(new UserError(`ZooKeeper did not start. See ${log}`)));
  });
  return server;
}
