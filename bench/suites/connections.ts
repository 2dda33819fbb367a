// Small queries from many connections at once: throughput alone, and tail latency beside badly behaved neighbours.
import { difference } from '../answers.ts';
import { postgresEngine, varveEngine } from '../engines/servers.ts';
import { timedConnection } from '../engines/timed-connection.ts';
import { loadTables, writeTables } from '../measure.ts';
import { seeded } from '../random.ts';
import { figure, percentile, printTable, ratio } from '../report.ts';
import { cpuOnly } from '../workloads/cpu-only.ts';

const ROUNDS = 3;

/** Each connection sends its next query as soon as it has the last answer. Returns every latency. */
async function keepBusy(connections, nextSql, seconds) {
  const latencies = [];
  const deadline = performance.now() + 1000 * seconds;
  await Promise.all(
    connections.map(async (connection) => {
      while (performance.now() < deadline) latencies.push(await connection.time(nextSql()));
    }),
  );
  return latencies;
}

async function withConnections(server, count, use) {
  const connections = [];
  while (connections.length < count) connections.push(await timedConnection(server));
  try {
    return await use(connections);
  } finally {
    await Promise.all(connections.map((connection) => connection.close()));
  }
}

async function crowded({ server }, small, heavy, seconds) {
  const stalled = await server.connect();
  stalled.connection.stream.pause();
  const abandoned = stalled.query('SELECT * FROM cpu').catch(() => {});
  const [latencies] = await withConnections(server, 201, ([scanner, ...others]) =>
    Promise.all([keepBusy(others, small, seconds), keepBusy([scanner], heavy, seconds)]),
  );
  stalled.connection.stream.destroy();
  await abandoned;
  return latencies;
}

export async function connections(options) {
  const { folder, seed, seconds, keep } = options;
  const { tables, queries } = cpuOnly(options);
  const files = await writeTables(tables, folder);
  const engines = [keep(await varveEngine()), keep(await postgresEngine())];
  for (const engine of engines) {
    await loadTables(engine, tables, files);
    await engine.settle(tables);
  }
  const random = seeded(seed);
  const [small, heavy] = ['single-groupby-1-1-1', 'double-groupby-all'].map(
    (type) => () => queries.find(({ name }) => name === type).sql(random),
  );
  const sample = small();
  const problem = difference(await engines[1].answer(sample), await engines[0].answer(sample));
  if (problem) throw new Error(problem);

  const rates = engines.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, { server }] of engines.entries()) {
      rates[index].push(
        (await withConnections(server, 16, (sixteen) => keepBusy(sixteen, small, seconds))).length / seconds,
      );
    }
  }
  const rows = [];
  for (const [index, engine] of engines.entries()) {
    const latencies = await crowded(engine, small, heavy, 2 * seconds);
    const rate = percentile(rates[index], 0.5);
    const tail = [0.5, 0.99].map((share) => figure(percentile(latencies, share)));
    rows.push([engine.name, figure(rate), ratio(percentile(rates[0], 0.5) / rate), ...tail]);
  }
  printTable(
    'connections: single-groupby-1-1-1 from 16 connections, and from 200 beside a heavy scan and a stalled reader',
    ['engine', 'queries/s (16)', "Varve's rate", 'p50 ms (200)', 'p99 ms (200)'],
    rows,
  );
  console.log(`\nVarve's peak memory: ${figure(engines[0].peakMemory() / 2 ** 20)} MB`);
}
