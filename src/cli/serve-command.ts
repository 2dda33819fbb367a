/** The flags of `varve serve`, `varve demo` and `varve cluster`. */
import os from 'node:os';
import { Command, InvalidArgumentError } from 'commander';
import { ROLES, type Role } from '../cluster/members.ts';
import { dataDirFlag, flag, storageFlag, storageTimeoutFlag, wholeNumber } from './flags.ts';
import type { LocalClusterOptions } from './local-cluster.ts';
import type { ServeOptions } from './serve.ts';

const MB = 2 ** 20;
const MIN_MEMORY = 128 * MB;
const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'];

const EXAMPLES = `
Examples:
  varve serve --data-dir /var/lib/varve --memory 8GB
  varve serve --host 0.0.0.0 --tls-cert varve.crt --tls-key varve.key
  varve serve --storage s3://my-bucket/varve
  varve serve --storage s3://my-bucket/varve --zookeeper zk1:2181,zk2:2181,zk3:2181/varve`;

function memorySize(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([MGT])i?B?$/i.exec(text) ?? [];
  const bytes = Math.floor(Number(amount) * MB * 1024 ** 'MGT'.indexOf(unit.toUpperCase()));
  if (bytes >= MIN_MEMORY) return bytes;
  throw new InvalidArgumentError(`Give a size of at least ${MIN_MEMORY / MB}MB, such as 512MB or 4GB.`);
}

function roleList(text: string): Role[] {
  const names = text.split(',').map((name) => name.trim());
  if (names.every((name) => ROLES.includes(name as Role))) return ROLES.filter((role) => names.includes(role));
  throw new InvalidArgumentError(`Give one or more of ${ROLES.join(',')}.`);
}

function defaultMemory(): number {
  const machine = Math.min(os.totalmem(), process.constrainedMemory() || Infinity);
  return Math.min(4096 * MB, Math.floor(machine / 2));
}

export function clusterCommand(): Command {
  const port = wholeNumber(0, 65_535);
  return new Command('cluster')
    .description('run a cluster of three nodes on this machine, to try one out')
    .addOption(flag('--data-dir <folder>', "where the nodes' data is kept").default('./varve-cluster'))
    .addOption(flag('--nodes <number>', 'how many nodes').argParser(wholeNumber(1, 32)).default(3))
    .addOption(
      flag('--port <number>', "the first node's port for PostgreSQL clients; the others' follow it")
        .argParser(port)
        .default(5433),
    )
    .addOption(flag('--http-port <number>', 'likewise for HTTP').argParser(port).default(5480))
    .addOption(
      flag('--memory <size>', 'memory for all the nodes together')
        .argParser(memorySize)
        .default(defaultMemory(), '4GB'),
    )
    .addOption(flag('--zookeeper <hosts/path>', 'a running ZooKeeper; one is started unless given'))
    .action(async (options: LocalClusterOptions) => (await import('./local-cluster.ts')).runLocalCluster(options));
}

export function serveCommand(): Command {
  const flags = [
    dataDirFlag(),
    storageFlag(),
    storageTimeoutFlag(),
    flag('--disk-cache <size>', 'room in the data folder for copies of what is on S3')
      .argParser(memorySize)
      .default(4096 * MB, '4GB'),
    flag('--host <address>', 'the address to listen on; any but loopback needs TLS').default('127.0.0.1'),
    flag('--port <number>', 'the port for PostgreSQL clients; 0 picks a free one')
      .argParser(wholeNumber(0, 65_535))
      .default(5433),
    flag('--http-port <number>', 'the port for HTTP, or with a certificate for HTTPS; 0 picks a free one')
      .argParser(wholeNumber(0, 65_535))
      .default(5480),
    flag(
      '--http-names <names>',
      'host names besides localhost by which plain HTTP may come, with commas between',
    ).argParser((text) => text.split(',')),
    flag('--memory <size>', 'memory for the cache, fresh rows and queries together')
      .argParser(memorySize)
      .default(defaultMemory(), "4GB, or half of the machine's if that is less"),
    flag('--workers <number>', 'threads for scans, loads and flushes')
      .argParser(wholeNumber(1, 1024))
      .default(os.availableParallelism(), 'one for each core'),
    flag('--max-connections <number>', 'the most clients at once').argParser(wholeNumber(1, 100_000)).default(500),
    flag('--login-timeout <seconds>', 'how long a client has to log in').argParser(wholeNumber(1, 600)).default(30),
    flag('--tls-cert <file>', "the server's certificate chain, as PEM"),
    flag('--tls-key <file>', "the certificate's private key, as PEM"),
    flag('--zookeeper <hosts/path>', 'makes this a node of the cluster kept there, as in zk1:2181,zk2:2181/varve'),
    flag('--cluster-port <number>', 'the port for other nodes')
      .argParser(wholeNumber(0, 65_535))
      .default(0, 'a free one'),
    flag('--advertise <host[:port]>', 'where other nodes reach this one, if not at --host and --cluster-port'),
    flag('--node-id <name>', "this node's name in the cluster; one that is kept in the data folder unless given"),
    flag('--roles <list>', 'what this node does in the cluster').argParser(roleList).default(ROLES, ROLES.join(',')),
    flag('--replicas <number>', 'how many nodes log each write; a majority acknowledges it')
      .argParser(wholeNumber(1, 9))
      .default(3),
    flag('--lease <seconds>', 'how long a silent node keeps its lease; the others wait a third of it')
      .argParser(wholeNumber(1, 600))
      .default(6),
    flag('--slow-query-ms <number>', 'log statements that take this long, without their values; -1 logs none')
      .argParser(wholeNumber(-1, 2 ** 31 - 1))
      .default(1000),
    flag('--verify-plans', "check each plan after every rule of the optimizer, as the project's tests do"),
    flag('--log-level <level>', 'the least severe messages logged to stderr').choices(LOG_LEVELS).default('info'),
  ];
  const command = new Command('serve')
    .description('run the database server')
    .addHelpText(
      'after',
      '\nThe first start creates the user postgres, with the password in VARVE_PASSWORD or in the file' +
        '\nthat VARVE_PASSWORD_FILE names. Without either, it makes one up and keeps it in the data folder.' +
        '\nWith VARVE_MASTER_KEY or VARVE_MASTER_KEY_FILE at the first start, all data is encrypted.',
    )
    .addHelpText('after', EXAMPLES)
    .action(async (options: ServeOptions) => (await import('./serve.ts')).serve(options));
  for (const option of flags) command.addOption(option);
  return command;
}

/** It takes only the ports, so no variable that is meant for a real server can lead it to real data. */
export function demoCommand(): Command {
  const serving = serveCommand();
  const command = new Command('demo')
    .description('run a throwaway server with a live feed of made-up sensors')
    .action(async (ports: object) => (await import('./demo.ts')).demo({ ...serving.opts<ServeOptions>(), ...ports }));
  for (const option of serving.options) if (['port', 'http-port'].includes(option.name())) command.addOption(option);
  return command;
}
