// Ten times the hosts under `--memory 1GB`, beside the usual size under the same limit, and beside PostgreSQL's load.
import fs from 'node:fs';
import path from 'node:path';
import { difference } from '../answers.ts';
import { postgresEngine, varveEngine } from '../engines/servers.ts';
import { loadTables, sweep, writeTables } from '../measure.ts';
import { seeded } from '../random.ts';
import { figure, printTable, ratio } from '../report.ts';
import { cpuOnly } from '../workloads/cpu-only.ts';

const ONE_HOST = /^(single-groupby-.-1-|cpu-max-all-1|high-cpu-1)/;
const FULL_SCAN = /^double-groupby-(1|all)$/;

async function measureSize(options, scale) {
  const { folder, seed, keep } = options;
  const { tables, queries } = cpuOnly({ seed, scale });
  const files = await writeTables(tables, folder);
  const server = { dataDir: fs.mkdtempSync(path.join(folder, 'varve-')), args: ['--memory', '1GB'] };
  let peak = 0;
  const withServer = async (use) => {
    const engine = await varveEngine(server);
    try {
      return await use(engine);
    } finally {
      peak = Math.max(peak, engine.peakMemory());
      await engine.stop();
    }
  };

  const load = await withServer(async (engine) => {
    const start = performance.now();
    const { rows } = await loadTables(engine, tables, files);
    await engine.client.query('CHECKPOINT');
    const rate = rows / ((performance.now() - start) / 1000);
    await engine.settle(tables);
    return { rows, rate };
  });

  // Cold is the first query after a start. The files are in the operating system's cache.
  const times = new Map();
  for (const query of queries.filter(({ name }) => FULL_SCAN.test(name))) {
    times.set(`${query.name}, cold`, await withServer((engine) => engine.time(query.sql(seeded(seed)))));
  }
  const oneHost = queries.filter(({ name }) => ONE_HOST.test(name));
  const checked = [...oneHost, queries.find(({ name }) => FULL_SCAN.test(name))].map((query) => ({
    query,
    sql: query.sql(seeded(seed)),
  }));
  await withServer(async (engine) => {
    // The same ten sets of parameters each time, so that what they read is in the cache.
    let warm;
    for (let pass = 0; pass < 20; pass++) warm = await sweep(engine, oneHost, seeded(seed), 10);
    oneHost.forEach(({ name }, index) => times.set(`${name}, warm`, warm[index]));
    for (const check of checked) check.answer = await engine.answer(check.sql);
  });

  const postgres = async () => {
    const engine = keep(await postgresEngine());
    const { rows, seconds } = await loadTables(engine, tables, files);
    await engine.client.query('ANALYZE');
    for (const { query, sql, answer } of checked) {
      const problem = difference(await engine.answer(sql), answer, query.unordered);
      if (problem) throw new Error(`${query.name}: ${problem}`);
    }
    return rows / seconds;
  };
  return { ...load, times, peak, postgres };
}

export async function tenTimes(options) {
  const usual = await measureSize(options, options.scale);
  const large = await measureSize(options, 10 * options.scale);
  const beside = (name, small, big) => [name, figure(small), figure(big), ratio(big / small)];
  printTable(
    'ten-times: under --memory 1GB',
    ['', `${figure(usual.rows)} rows`, `${figure(large.rows)} rows`, 'ratio'],
    [
      ...[...usual.times].map(([name, time]) => beside(`${name} (ms)`, time, large.times.get(name))),
      beside('rows/s, until all are in segments', usual.rate, large.rate),
      beside('peak memory (MB)', usual.peak / 2 ** 20, large.peak / 2 ** 20),
    ],
  );
  const postgresRate = await large.postgres();
  console.log(
    `\nPostgreSQL gave the same answers, and loaded ${figure(postgresRate)} rows/s: Varve's rate is ${ratio(large.rate / postgresRate)} that.`,
  );
}
