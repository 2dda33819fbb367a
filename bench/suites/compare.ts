// Loads a workload into each engine and times its queries on all of them.
import { duckdbEngine } from '../engines/duckdb.ts';
import { postgresEngine, varveEngine } from '../engines/servers.ts';
import { loadTables, measureQuery, writeTables } from '../measure.ts';
import { seeded } from '../random.ts';
import { figure, geometricMean, printTable, ratio } from '../report.ts';

const PEERS = { duckdb: duckdbEngine, postgres: postgresEngine };

/** The time to beat: the faster peer's, unless the query sets its mark as a share of PostgreSQL's. */
function markOf(query, peers, times) {
  const postgres = peers.indexOf('postgres');
  return query.shareOfPostgres && postgres >= 0 ? query.shareOfPostgres * times[postgres] : Math.min(...times);
}

function printLatencies(title, engines, peers, results) {
  const against = (timeOf) => results.map((result) => timeOf(result) / result.times[0]);
  const speeds = [
    ...peers.map((_, peer) => against(({ times }) => times[peer + 1])),
    against(({ query, times }) => markOf(query, peers, times.slice(1))),
  ];
  printTable(
    `${title}: median milliseconds, and Varve's speed against each peer`,
    ['query', ...engines.map(({ name }) => name), ...engines.slice(1).map(({ name }) => `vs ${name}`), 'vs faster'],
    [
      ...results.map(({ query, times }, row) => [
        query.name,
        ...times.map(figure),
        ...speeds.map((column) => ratio(column[row])),
      ]),
      ['geometric mean', ...engines.map(() => ''), ...speeds.map((column) => ratio(geometricMean(column)))],
    ],
  );
}

async function printLoads(title, engines, loads) {
  const rows = [];
  for (const [index, { name, peakMemory }] of engines.entries()) {
    const { rate, bytesPerRow } = loads[index];
    rows.push([
      name,
      figure(rate),
      ratio(loads[0].rate / rate),
      figure(bytesPerRow),
      ratio(loads[0].bytesPerRow / bytesPerRow),
      figure((await peakMemory()) / 2 ** 20),
    ]);
  }
  printTable(
    `${title}: a durable load of ${figure(loads[0].rows)} rows`,
    ['engine', 'rows/s', "Varve's rate", 'bytes a row', "Varve's size", 'memory (MB)'],
    rows,
  );
}

export async function compare(workload, { folder, seed, seconds, peers, only, keep, args }) {
  const { name, tables, queries } = workload;
  const files = await writeTables(tables, folder);
  const engines = [keep(await varveEngine({ args }))];
  for (const peer of peers) engines.push(keep(await PEERS[peer](folder)));

  const loads = [];
  for (const engine of engines) {
    const { rows, seconds: taken } = await loadTables(engine, tables, files);
    await engine.settle(tables);
    loads.push({ rows, rate: rows / taken, bytesPerRow: (await engine.diskBytes()) / rows });
  }
  const random = seeded(seed);
  const results = [];
  for (const query of queries.filter((each) => only.test(each.name))) {
    results.push({ query, times: await measureQuery(engines, query, random, seconds) });
  }
  printLatencies(name, engines, peers, results);
  await printLoads(name, engines, loads);
}
