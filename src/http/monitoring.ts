/** What Prometheus and a load balancer ask. No login is needed, so nothing here names a table, a role or a statement. */
import { collectDefaultMetrics, Counter, Gauge, Registry } from 'prom-client';
import type { Engine } from '../session/engine.ts';
import { HttpError, PASS, type Exchange, type Reply, type Route } from './exchange.ts';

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

function server({ cluster, backends, memory }: Engine, add: Add): void {
  add('nodes', cluster?.nodes().length ?? 1);
  if (cluster) add('fragments_running', cluster.dispatcher.serving);
  for (const state of STATES) add('connections', 0, { state });
  for (const { state } of backends.values()) add('connections', 1, { state });
  add('query_memory_bytes', memory.reserved);
  add('query_memory_limit_bytes', memory.limit);
}

function storage({ store, resultCache }: Engine, add: Add): void {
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

function subscriptions({ store }: Engine, add: Add): void {
  const enabled = store.catalog.all('subscription').flatMap(({ enabled, oid }) => (enabled ? store.progress(oid) : []));
  add(
    'subscription_lag_messages',
    enabled.reduce((sum, { lag }) => sum + Number(lag), 0),
  );
  add('subscriptions_failing', enabled.filter(({ failure }) => failure).length);
}

/** The state of the moment. Values added under the same name and labels are summed. */
function readings(engine: Engine): Registry {
  const registry = new Registry();
  const add: Add = (key, value, labels = {}) => {
    const name = `varve_${key}`;
    const definition = { name, help: HELP[key], labelNames: Object.keys(labels), registers: [registry] };
    const metric = registry.getSingleMetric(name) ?? new (key.endsWith('_total') ? Counter : Gauge)(definition);
    (metric as Counter).inc(labels, value);
  };
  for (const read of [server, storage, subscriptions]) read(engine, add);
  return registry;
}

/** Takes the step with which a cluster's node begins every statement. */
async function readiness({ engine }: Exchange): Promise<Reply> {
  await engine.cluster?.node.catchUp().catch(() => {
    throw new HttpError(503, 'this node is cut off from its cluster');
  });
  return PASS;
}

export function monitoringRoutes(): Route[] {
  const ofProcess = new Registry();
  collectDefaultMetrics({ register: ofProcess });
  return [
    { method: 'GET', path: '/health', handle: () => PASS },
    { method: 'GET', path: '/ready', handle: readiness },
    {
      method: 'GET',
      path: '/metrics',
      handle: async ({ engine }) => ({
        status: 200,
        headers: { 'content-type': ofProcess.contentType },
        body: await Registry.merge([engine.monitor.registry, readings(engine), ofProcess]).metrics(),
      }),
    },
  ];
}
