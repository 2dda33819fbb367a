// Line protocol and remote write, beside InfluxDB and VictoriaMetrics, which are sent the same requests.
import assert from 'node:assert/strict';
import { startInfluxDb } from '../../test/support/influxdb.ts';
import { postAll } from '../engines/http.ts';
import { cpuSeconds } from '../engines/processes.ts';
import { varveEngine } from '../engines/servers.ts';
import { startVictoriaMetrics } from '../engines/victoria-metrics.ts';
import { figure, printTable, ratio } from '../report.ts';
import { BATCH, lineBodies, remoteWriteBodies, SERIES_A_HOST } from '../workloads/collectors.ts';
import { cpuOnly } from '../workloads/cpu-only.ts';

const LINE_REQUESTS = 100;
/** One request of line protocol in so many is sent twice. */
const RETRIED = 20;
const [HOSTS, SCRAPES] = [100, 160];

/** Each is sent its requests at `paths`, has them in its files after `settle`, and counts what it holds. */
const PEERS = {
  async Varve() {
    const { server, client, answer, stop } = await varveEngine();
    const tables = { lines: 'points', samples: 'prometheus.points' };
    return {
      ...server,
      stop,
      answersAfter: 'fsync',
      paths: { lines: '/write?db=postgres', samples: '/api/v1/prom/write?db=postgres' },
      settle: () => client.query('CHECKPOINT'),
      count: async (kind) => Number(await answer(`SELECT count(*) FROM ${tables[kind]}`)),
    };
  },
  async InfluxDB() {
    const server = await startInfluxDb();
    return {
      ...server,
      answersAfter: 'fsync',
      paths: { lines: '/write?db=postgres' },
      settle() {},
      count: async () => (await server.query('SELECT count(usage_user) FROM points'))[0].values[0][1],
    };
  },
  async VictoriaMetrics() {
    const server = await startVictoriaMetrics();
    return {
      ...server,
      answersAfter: 'buffering',
      paths: { samples: '/api/v1/write' },
      settle: server.flush,
      count: () => server.metric(/^vm_rows_inserted_total{type="promremotewrite/),
    };
  },
};

/** A server runs only while it is measured. The rate is that of the answers, and the CPU time includes `settle`. */
async function measure(name, kind, bodies, encoding, expected) {
  const peer = await PEERS[name]();
  try {
    const [start, cpuBefore] = [performance.now(), cpuSeconds(peer.pid)];
    await postAll(peer, peer.paths[kind], bodies, encoding);
    const seconds = (performance.now() - start) / 1000;
    await peer.settle();
    const cpu = cpuSeconds(peer.pid) - cpuBefore;
    assert.equal(await peer.count(kind), expected, `${name} holds another number of ${kind}`);
    return { name, answersAfter: peer.answersAfter, rate: expected / seconds, micros: (1e6 * cpu) / expected };
  } finally {
    await peer.stop();
  }
}

function report(title, unit, results) {
  printTable(
    title,
    ['server', 'answers after', `${unit}s/s`, `vs ${results[1].name}`, `CPU µs a ${unit}`],
    results.map(({ name, answersAfter, rate, micros }) => [
      name,
      answersAfter,
      figure(rate),
      ratio(rate / results[1].rate),
      figure(micros),
    ]),
  );
}

async function lineProtocol({ seed, scale }) {
  const bodies = [];
  let points = 0;
  for (const body of lineBodies(...cpuOnly({ seed, scale }).tables)) {
    bodies.push(body);
    if ((points += BATCH) % (RETRIED * BATCH) === 0) bodies.push(bodies.at(-RETRIED / 2));
    if (points >= LINE_REQUESTS * BATCH * scale) break;
  }
  const results = [];
  for (const name of ['Varve', 'InfluxDB']) results.push(await measure(name, 'lines', bodies, 'gzip', points));
  report(
    `line protocol: ${figure(points)} points of ten tags and ten fields, one request in ${RETRIED} sent twice`,
    'point',
    results,
  );
}

async function remoteWrite({ seed, scale }) {
  const hosts = Math.ceil(HOSTS * scale);
  const bodies = [...remoteWriteBodies({ hosts, scrapes: SCRAPES, start: Date.now() - 3_600_000, seed })];
  const samples = hosts * SERIES_A_HOST * SCRAPES;
  const results = [];
  for (const name of ['Varve', 'VictoriaMetrics'])
    results.push(await measure(name, 'samples', bodies, 'snappy', samples));
  report(`remote write: ${figure(samples)} samples of ${figure(hosts * SERIES_A_HOST)} new series`, 'sample', results);
}

export async function collectors(options) {
  if (options.only.test('line protocol')) await lineProtocol(options);
  if (options.only.test('remote write')) await remoteWrite(options);
}
