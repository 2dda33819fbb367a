/** What Prometheus and a load balancer ask. No login is needed, so nothing here names a table, a role or a statement. */
import { collectDefaultMetrics, Counter, Gauge, Registry } from 'prom-client';
import type { Cluster } from '../cluster/cluster.ts';
import type { ResultCache } from '../exec/cache/result-cache.ts';
import type { AdmissionQueue } from '../runtime/admission.ts';
import type { Monitor } from '../session/monitor.ts';
import type { Backend } from '../statements/context.ts';
import type { Database } from '../txn/database.ts';
import { HttpError, PASS, type Reply, type Route } from './exchange.ts';

const ZONES = ['log', 'pre-shared', 'shared'];
const STATES = ['active', 'idle', 'idle in transaction', 'idle in transaction (aborted)'];

type Labels = Record<string, string>;
type Add = (name: keyof typeof HELP, value: number, labels?: Labels) => void;

const HELP = {
  nodes: 'Nodes of the cluster that this one knows to be in it.',
  fragments_running: 'Parts of scans that this node is running for other nodes.',
  connections: 'Open connections.',
  query_memory_bytes: 'Memory that running statements hold.',
  query_memory_limit_bytes: 'Memory that statements may hold together.',
  statements_waiting_for_memory: 'Statements that are queued for memory.',
  segments: 'Segments of all tables.',
  stored_rows: 'Live rows of all tables.',
  stored_bytes: 'The size of the segments with their indexes.',
  cache_bytes: 'What the caches hold.',
  cache_hits_total: 'Reads that a cache answered.',
  cache_misses_total: 'Reads that a cache could not answer.',
  cache_evictions_total: 'Entries that a cache dropped to make room.',
  subscription_lag_messages: 'Messages that enabled subscriptions have yet to store.',
  subscriptions_failing: 'Enabled subscriptions that are retrying or have stopped.',
};

interface Monitored {
  readonly store: Database;
  readonly cluster: Cluster | undefined;
  readonly backends: ReadonlyMap<number, Backend>;
  readonly admission: AdmissionQueue;
  readonly resultCache: ResultCache;
  readonly monitor: Monitor;
}

function server({ cluster, backends, admission }: Monitored, add: Add): void {
  add('nodes', cluster?.nodes().length ?? 1);
  if (cluster) add('fragments_running', cluster.dispatcher.serving);
  for (const state of STATES) add('connections', 0, { state });
  for (const { state } of backends.values()) add('connections', 1, { state });
  add('query_memory_bytes', admission.memory.reserved);
  add('query_memory_limit_bytes', admission.memory.limit);
  add('statements_waiting_for_memory', admission.length);
}

function storage({ store, resultCache }: Monitored, add: Add): void {
  const segments = store.catalog.all('table').flatMap((table) => store.segments(table));
  for (const zone of ZONES) {
    const inZone = segments.filter((segment) => segment.zone === zone);
    add('segments', inZone.length, { zone });
    add(
      'stored_rows',
      inZone.reduce((sum, { rows, deletedRows }) => sum + rows - deletedRows, 0),
      { zone },
    );
    add(
      'stored_bytes',
      inZone.reduce((sum, { bytes, indexBytes }) => sum + bytes + indexBytes, 0),
      { zone },
    );
  }
  for (const { tier, contents, bytes, hits, misses, evictions } of [...store.caches(), resultCache.report()]) {
    add('cache_bytes', bytes, { tier, contents });
    add('cache_hits_total', hits, { tier, contents });
    add('cache_misses_total', misses, { tier, contents });
    add('cache_evictions_total', evictions, { tier, contents });
  }
}

function subscriptions({ store }: Monitored, add: Add): void {
  const enabled = store.catalog.all('subscription').flatMap(({ enabled, oid }) => (enabled ? store.progress(oid) : []));
  add(
    'subscription_lag_messages',
    enabled.reduce((sum, { lag }) => sum + Number(lag), 0),
  );
  add('subscriptions_failing', enabled.filter(({ failure }) => failure).length);
}

/** The state of the moment. Values added under the same name and labels are summed. */
function readings(parts: Monitored): Registry {
  const registry = new Registry();
  const add: Add = (key, value, labels = {}) => {
    const name = `varve_${key}`;
    const definition = { name, help: HELP[key], labelNames: Object.keys(labels), registers: [registry] };
    const metric = registry.getSingleMetric(name) ?? new (key.endsWith('_total') ? Counter : Gauge)(definition);
    (metric as Counter).inc(labels, value);
  };
  for (const read of [server, storage, subscriptions]) read(parts, add);
  return registry;
}

/** Takes the step with which a cluster's node begins every statement. */
async function readiness({ cluster }: Monitored): Promise<Reply> {
  await cluster?.node.catchUp().catch(() => {
    throw new HttpError(503, 'this node is cut off from its cluster');
  });
  return PASS;
}

export function monitoringRoutes(parts: Monitored): Route[] {
  const ofProcess = new Registry();
  collectDefaultMetrics({ register: ofProcess });
  return [
    { method: 'GET', path: '/health', handle: () => PASS },
    { method: 'GET', path: '/ready', handle: () => readiness(parts) },
    {
      method: 'GET',
      path: '/metrics',
      handle: async () => ({
        status: 200,
        headers: { 'content-type': ofProcess.contentType },
        body: await Registry.merge([parts.monitor.registry, readings(parts), ofProcess]).metrics(),
      }),
    },
  ];
}
