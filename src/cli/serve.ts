/** Puts the server together, runs it until a signal arrives, and takes it apart. */
import { lookup } from 'node:dns/promises';
import fs from 'node:fs';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { createSecureContext } from 'node:tls';
import pino, { type Logger } from 'pino';
import type { Cluster } from '../cluster/cluster.ts';
import { ROLES } from '../cluster/members.ts';
import { ResultCache } from '../exec/cache/result-cache.ts';
import { localDispatcher } from '../exec/dispatcher.ts';
import { consoleRoutes } from '../http/console/routes.ts';
import { icebergRoutes } from '../http/iceberg.ts';
import { lineProtocolRoutes } from '../http/line-protocol.ts';
import { Logins } from '../http/login.ts';
import { monitoringRoutes } from '../http/monitoring.ts';
import { otlpRoutes } from '../http/otlp.ts';
import { prometheusRoutes } from '../http/prometheus.ts';
import { HttpServer } from '../http/server.ts';
import { Subscriptions } from '../ingest/kafka/subscriptions.ts';
import { SampleWriter } from '../ingest/prometheus/write.ts';
import { writeLinesFromSql } from '../ingest/lines/from-sql.ts';
import { RetentionKeeper } from '../jobs/retention.ts';
import { RollupKeeper } from '../jobs/rollups.ts';
import { JobRunner } from '../jobs/user-jobs.ts';
import { loadParser } from '../planner/parse.ts';
import { AdmissionQueue } from '../runtime/admission.ts';
import { currentTime } from '../runtime/clock.ts';
import { MemoryBudget } from '../runtime/memory.ts';
import { threadPool, type Pool } from '../runtime/pool.ts';
import { Credentials } from '../session/credentials.ts';
import { Monitor } from '../session/monitor.ts';
import { Sessions } from '../session/sessions.ts';
import { createFirstRole, dropAllTemporarySchemas } from '../session/startup.ts';
import { upgradeRollups } from '../statements/rollups/upgrade.ts';
import { nodeFileSystem } from '../storage/file-system.ts';
import { SpillFolder } from '../storage/spill.ts';
import { STORAGE_TASKS } from '../storage/tasks.ts';
import { builtInObjects } from '../system/bootstrap.ts';
import type { Database } from '../txn/database.ts';
import { Store } from '../maintenance/store.ts';
import { LoginThrottle } from '../wire/login-throttle.ts';
import { isLoopback, WireServer } from '../wire/server.ts';
import type { ClusterFlags } from './cluster-node.ts';
import { keyringOf } from './keyring.ts';
import { inventPassword, passwordFile, readSecret } from './secrets.ts';
import { stopSignal } from './signals.ts';
import { masterKeys, storageOptions, type StorageFlags } from './storage.ts';
import { loadTls, tlsRequired } from './tls.ts';
import { UserError } from './user-error.ts';

/** The part of --memory for the cache and the log zone. Queries have the rest. */
const STORAGE_SHARE = 0.5;
/** The part of the queries' memory that keeps their results. */
const RESULT_CACHE_SHARE = 1 / 32;
const CONSOLE_PAGE = new URL('console/', import.meta.url);
const MAX_UNWRITTEN_LOG_BYTES = 2 ** 20;

const WORKERS = {
  entry: new URL('worker.js', import.meta.url),
  apart: { entry: new URL('storage-worker.js', import.meta.url), tasks: STORAGE_TASKS },
};

export interface ServeOptions extends StorageFlags, ClusterFlags {
  readonly dataDir: string;
  readonly host: string;
  readonly port: number;
  readonly httpPort: number;
  readonly httpNames?: readonly string[];
  readonly memory: number;
  readonly workers: number;
  readonly maxConnections: number;
  readonly loginTimeout: number;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly logLevel: string;
  readonly slowQueryMs: number;
  readonly verifyPlans?: boolean;
}

/** `alongside` is called once the server is up. Its signal is aborted when the server begins to shut down. */
export async function serve(
  options: ServeOptions,
  alongside?: (sessions: Sessions, signal: AbortSignal) => void,
): Promise<void> {
  const logger = createLogger(options.logLevel);
  const password = readSecret('VARVE_PASSWORD');
  const dataDir = path.resolve(options.dataDir);
  if (!options.zookeeper && options.roles.length < ROLES.length) throw new UserError('--roles needs --zookeeper');
  const keyring = keyringOf(dataDir, options.zookeeper !== undefined);
  const { wire, http } = await bindPorts(options);
  await loadParser();
  const pool = await threadPool(WORKERS, options.workers, options.memory);
  const { store, cluster } = await openStore(dataDir, pool, options, logger);
  const spills = await SpillFolder.open(nodeFileSystem, path.join(dataDir, 'spill'), masterKeys() !== undefined);
  await createFirstRole(store, () => password ?? inventPassword(dataDir));
  if (!cluster) await dropAllTemporarySchemas(store);

  const queryMemory = options.memory * (1 - STORAGE_SHARE);
  const memory = new MemoryBudget(queryMemory * (1 - RESULT_CACHE_SHARE));
  const resultCache = new ResultCache(queryMemory * RESULT_CACHE_SHARE);
  const admission = new AdmissionQueue(memory);
  const monitor = new Monitor(logger);
  const dispatcher = cluster?.dispatcher ?? localDispatcher(pool);
  const serverSettings = new Map([
    ['port', String(wire?.address.port ?? 0)],
    ['ssl', options.tlsCert ? 'on' : 'off'],
    ['log_min_duration_statement', String(options.slowQueryMs)],
    ['varve.verify_plans', options.verifyPlans ? 'on' : 'off'],
    ['max_connections', String(options.maxConnections)],
  ]);
  const startedAt = currentTime();
  const sessions = new Sessions(
    {
      store,
      cluster,
      pool,
      keyring,
      dispatcher,
      spills,
      memory,
      admission,
      resultCache,
      monitor,
      logger,
      startedAt,
      serverSettings,
      writeLines: writeLinesFromSql,
    },
    options.maxConnections,
  );
  const credentials = new Credentials(store, cluster, logger);
  await upgradeRollups(sessions, store.catalog);
  const upkeep = { store, cluster, background: sessions, logger };
  const jobs = [new RetentionKeeper(upkeep), new RollupKeeper(upkeep), new JobRunner(upkeep, sessions)];
  const subscriptions = new Subscriptions({ store, cluster, sessions, pool, keyring, logger });

  const stopping = stopSignal();
  // This comes before any client, so that no backup is taken of secrets in the clear.
  await subscriptions.reseal();
  wire?.serve({ sessions, credentials, pool, logger });
  const routes = monitoringRoutes({ store, cluster, backends: sessions.backends, admission, resultCache, monitor });
  if (wire) {
    const [ingest, samples] = [{ sessions, memory }, new SampleWriter()];
    routes.push(...lineProtocolRoutes(ingest), ...prometheusRoutes(ingest, samples), ...otlpRoutes(ingest, samples));
    routes.push(...icebergRoutes(sessions));
    routes.push(...consoleRoutes(CONSOLE_PAGE, credentials, { sessions, pool, memory, logger }));
  }
  http.serve(routes, new Logins(credentials, wire?.throttle ?? new LoginThrottle()), logger);
  if (cluster) process.stdout.write(`Node ${cluster.self.id} has joined the cluster, at ${cluster.self.address}\n`);
  process.stdout.write(
    wire ? greeting(wire.address, http.url, dataDir) : `Its HTTP address is ${http.url} (metrics)\n`,
  );
  const running = new AbortController();
  alongside?.(sessions, running.signal);

  logger.info({ signal: await stopping }, 'shutting down');
  running.abort();
  wire?.close();
  http.close();
  await subscriptions.stop();
  await Promise.all([sessions.stop(), ...jobs.map((job) => job.stop())]);
  await http.disconnect();
  await store.close().catch((error: Error) => {
    throw new UserError(`${error.message}. Committed rows are safe in the log, and the next start recovers them.`);
  });
  await pool.close();
}

function createLogger(level: string): Logger {
  const formatters = { level: (label: string): object => ({ level: label }) };
  const options = { level, base: null, formatters, timestamp: pino.stdTimeFunctions.isoTime };
  // A closed terminal or a full disk must not stop the server.
  const stderr = pino.destination({ fd: 2, sync: true, maxLength: MAX_UNWRITTEN_LOG_BYTES }).on('error', () => {});
  return pino(options, stderr);
}

/** Only a gateway has a port for SQL. */
async function bindPorts(options: ServeOptions): Promise<{ wire?: WireServer; http: HttpServer }> {
  const { host, port, httpPort, httpNames = [] } = options;
  const tls = loadTls(options.tlsCert, options.tlsKey);
  const { address } = await lookup(host).catch(() => {
    throw new UserError(`cannot find the address of --host ${host}`);
  });
  if (!tls && !isLoopback(address ?? '')) throw tlsRequired(host);
  const explain =
    (flag: string, number: number) =>
    ({ code }: NodeJS.ErrnoException): never => {
      throw new UserError(
        code === 'EADDRINUSE'
          ? `port ${number} on ${host} is in use. Stop what is listening there, or choose another with ${flag}.`
          : `cannot listen on ${host}:${number} (${code}). Choose another --host or ${flag}.`,
      );
    };
  const common = { host: address, loginTimeout: options.loginTimeout * 1000 };
  return {
    wire: options.roles.includes('gateway')
      ? await WireServer.bind({ ...common, port, tls: tls && createSecureContext(tls) }).catch(explain('--port', port))
      : undefined,
    http: await HttpServer.bind({ ...common, port: httpPort, tls, names: [host, ...httpNames] }).catch(
      explain('--http-port', httpPort),
    ),
  };
}

async function openStore(
  dataDir: string,
  pool: Pool,
  options: ServeOptions,
  logger: Logger,
): Promise<{ store: Database; cluster?: Cluster }> {
  const storage = { dataDir, memory: options.memory * STORAGE_SHARE, ...(await storageOptions(options)) };
  try {
    fs.mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    fs.accessSync(dataDir, fs.constants.W_OK);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new UserError(`cannot write to the data folder ${dataDir} (${code}). Choose another with --data-dir.`);
  }
  const storeOptions = { ...storage, pool, logger, builtIn: builtInObjects() };
  if (options.zookeeper) {
    const cluster = await (await import('./cluster-node.ts')).joinCluster(options, storeOptions, logger);
    return { store: cluster.node, cluster };
  }
  const store = await Store.open(storeOptions).catch((error: Error) => {
    logger.debug(error);
    throw new UserError(`cannot open the data folder: ${error.message}`);
  });
  return { store };
}

function greeting({ address, family, port }: AddressInfo, httpUrl: string, dataDir: string): string {
  const host = address === '0.0.0.0' || address === '::' ? 'localhost' : address;
  const psql = `psql -h ${host} -p ${port} -U postgres`;
  const file = passwordFile(dataDir);
  const howTo = fs.existsSync(file)
    ? [`  PGPASSWORD="$(cat '${file.replaceAll("'", "'\\''")}')" ${psql}`]
    : [`  ${psql}`, '', 'The password is the one given in VARVE_PASSWORD at the first start.'];
  const listening = `Varve is listening on ${family === 'IPv6' ? `[${address}]` : address}:${port}`;
  const places = [
    listening,
    `Its HTTP address is ${httpUrl} (the console, line protocol and metrics)`,
    `Its data is in ${dataDir}`,
  ];
  return [...places, '', 'Connect with any PostgreSQL client:', ...howTo, ''].join('\n');
}
