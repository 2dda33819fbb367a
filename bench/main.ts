// The benchmark. docs/performance.md gives the method and the current figures.
import fs from 'node:fs';
import os from 'node:os';
import { Argument, program } from 'commander';
import { scratchFolder } from '../test/support/varve.ts';
import { cluster } from './suites/cluster.ts';
import { collectors } from './suites/collectors.ts';
import { compare } from './suites/compare.ts';
import { connections } from './suites/connections.ts';
import { dashboards } from './suites/dashboards.ts';
import { fresh } from './suites/fresh.ts';
import { history } from './suites/history.ts';
import { keys } from './suites/keys.ts';
import { summaries } from './suites/summaries.ts';
import { sweep } from './suites/sweep.ts';
import { scraped } from './suites/scraped.ts';
import { tenTimes } from './suites/ten-times.ts';
import { ingest } from './suites/ingest.ts';
import { cpuOnly } from './workloads/cpu-only.ts';
import { folderWorkload } from './workloads/folder.ts';
import { iot } from './workloads/iot.ts';
import { telemetry } from './workloads/telemetry.ts';
import { web } from './workloads/web.ts';
import { interfaces } from './suites/interfaces.ts';
import { memory } from './suites/memory.ts';

const SUITES = {
  'cpu-only': (options) => compare(cpuOnly(options), options),
  iot: (options) => compare(iot(options), options),
  // Like DuckDB, Varve gets enough memory to keep the table's columns.
  web: (options) => compare(web(options), { ...options, peers: ['duckdb'], args: ['--memory', '8GB'] }),
  telemetry: (options) => compare(telemetry(options), { ...options, peers: ['duckdb'], args: ['--memory', '8GB'] }),
  folder: (options) => compare(folderWorkload(options), { ...options, peers: ['duckdb'], args: ['--memory', '8GB'] }),
  sweep,
  fresh,
  connections,
  cluster,
  ingest,
  collectors,
  scraped,
  history,
  keys,
  dashboards,
  summaries,
  interfaces,
  memory,
  'ten-times': tenTimes,
};

program
  .name('npm run bench --')
  .addArgument(new Argument('[suites...]').choices(Object.keys(SUITES)).default(['cpu-only', 'iot']))
  .option('--seed <number>', 'of the data and the parameters', Number, Date.now() % 1e6)
  .option('--scale <number>', 'multiplies the number of series', Number, 1)
  .option('--seconds <number>', 'spent timing each query type', Number, 4)
  .option('--only <pattern>', 'query types to run', (text) => new RegExp(text), /./)
  .option('--from <folder>', 'the schema, rows and queries of the suite "folder"')
  .option('--peers <names>', 'duckdb, postgres or both', (text) => text.split(','), ['duckdb', 'postgres'])
  .option('--scrapes <number>', 'of each target, in the suite "scraped"', Number, 150)
  .option('--scrape-ms <number>', 'between those scrapes', Number, 100)
  .parse();

console.log(`${os.availableParallelism()} cores (${os.arch()}), Node ${process.version}, seed ${program.opts().seed}`);
for (const suite of program.processedArgs[0]) {
  const folder = scratchFolder();
  const started = [];
  const keep = (engine) => (started.push(engine), engine);
  try {
    await SUITES[suite]({ ...program.opts(), folder, keep });
  } finally {
    for (const engine of started.reverse()) await engine.stop();
    fs.rmSync(folder, { recursive: true, force: true });
  }
}
