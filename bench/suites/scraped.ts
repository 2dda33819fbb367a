// The disk that real metrics take. A Prometheus scrapes a node exporter, itself and both stores, and writes to both.
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../test/support/cluster.ts';
import { startOnLoopback, startPrometheus, varveRemote } from '../../test/support/prometheus.ts';
import { varveEngine } from '../engines/servers.ts';
import { startVictoriaMetrics } from '../engines/victoria-metrics.ts';
import { figure, printTable } from '../report.ts';

/** Those of the default collectors that only read /proc and /sys. */
const COLLECTORS = 'cpu diskstats filefd loadavg meminfo netstat pressure schedstat sockstat softnet stat time vmstat';

function startNodeExporter() {
  const collectors = COLLECTORS.split(' ').map((name) => `--collector.${name}`);
  const flagsOf = (_, address) => [`--web.listen-address=${address}`, '--collector.disable-defaults', ...collectors];
  return startOnLoopback('prometheus-node-exporter', flagsOf, /Listening on/);
}

async function scrape(targets, remoteWrite, { scrapes, scrapeMs }) {
  const prometheus = await startPrometheus((itself) => ({
    global: { scrape_interval: `${scrapeMs}ms` },
    scrape_configs: Object.entries({ ...targets, prometheus: itself }).map(([job, address]) => ({
      job_name: job,
      static_configs: [{ targets: [address] }],
    })),
    remote_write: remoteWrite,
  }));
  // It takes five seconds to find its targets, and sends what it still has when it is stopped.
  await sleep(5000 + scrapes * scrapeMs).finally(() => prometheus.stop('SIGTERM'));
}

async function varveSizes(varve) {
  await varve.client.query('VACUUM prometheus.points, prometheus.series');
  const [row] = await varve.answer(`
    SELECT (SELECT count(*) FROM prometheus.points), (SELECT count(*) FROM prometheus.series),
      pg_total_relation_size('prometheus.points'), pg_total_relation_size('prometheus.series')`);
  const [samples, series, sampleBytes, indexBytes] = row.map(Number);
  return { name: 'Varve', samples, series, sampleBytes, indexBytes };
}

async function victoriaSizes(victoria) {
  await victoria.flush();
  await victoria.merge();
  await sleep(1000);
  await eventually(async () => (await victoria.metric(/^vm_active_force_merges/)) === 0);
  return {
    name: 'VictoriaMetrics',
    samples: await victoria.metric(/^vm_rows{type="storage/),
    sampleBytes: await victoria.metric(/^vm_data_size_bytes{type="storage/),
    indexBytes: await victoria.metric(/^vm_data_size_bytes{type="indexdb/),
  };
}

export async function scraped({ keep, ...options }) {
  const [varve, victoria, node] = [
    keep(await varveEngine()),
    keep(await startVictoriaMetrics()),
    keep(await startNodeExporter()),
  ];
  const targets = { node: node.address, victoria: victoria.address, varve: `127.0.0.1:${varve.server.httpPort}` };
  await scrape(
    targets,
    [varveRemote(varve.server, 'write'), { url: `http://${victoria.address}/api/v1/write` }],
    options,
  );
  const results = [await varveSizes(varve), await victoriaSizes(victoria)];
  printTable(
    `scraped: ${figure(results[0].series)} series, scraped ${options.scrapes} times at ${options.scrapeMs} ms`,
    ['store', 'samples', 'bytes a sample', 'with labels and indexes'],
    results.map(({ name, samples, sampleBytes, indexBytes }) => [
      name,
      figure(samples),
      figure(sampleBytes / samples),
      figure((sampleBytes + indexBytes) / samples),
    ]),
  );
}
