// A 30-day dashboard from raw rows, from the result cache and from a rollup, and an as-of join beside DuckDB's.
import { duckdbEngine } from '../engines/duckdb.ts';
import { varveEngine } from '../engines/servers.ts';
import { timedConnection } from '../engines/timed-connection.ts';
import { loadTables, measureQuery, writeTables } from '../measure.ts';
import { seeded } from '../random.ts';
import { figure, printTable, ratio } from '../report.ts';

const START = Date.UTC(2024, 0, 1);
const DAY = 86_400_000;
const DAYS = 32;
const SAMPLE_EVERY = 10_000;
const METRICS = ['cpu', 'memory', 'disk'];

const timeText = (milliseconds) => new Date(milliseconds).toISOString();

/** `rowsAt` gives the rows of each of so many steps. */
function tableOf(name, columns, steps, rowsAt) {
  const series = columns[0].split(' ')[0];
  return {
    name,
    columns,
    indexes: [`(${series}, ts)`],
    sortKey: `${series}, ts`,
    *lines() {
      for (let step = 0; step < steps; step += 100) {
        const rows = Array.from({ length: Math.min(100, steps - step) }, (_, at) => rowsAt(step + at)).flat();
        yield rows.map((row) => `${row.join('\t')}\n`).join('');
      }
    },
  };
}

function metricsTable(hosts, random) {
  const levels = Array.from({ length: hosts }, () => METRICS.map(() => random.below(100)));
  const columns = ['host text', 'ts timestamptz', ...METRICS.map((name) => `${name} float8`)];
  return tableOf('metrics', columns, (DAYS * DAY) / SAMPLE_EVERY, (step) => {
    const time = timeText(START + step * SAMPLE_EVERY);
    return levels.map((level, host) => {
      for (const at of level.keys()) level[at] = Math.min(100, Math.max(0, level[at] + random.below(3) - 1));
      return [`host_${host}`, time, ...level];
    });
  });
}

const summaries = (calls) => METRICS.flatMap((name) => calls.map((call) => `${call}(${name}) AS ${call}_${name}`));
const rollupOf = (name, width) => `CREATE MATERIALIZED VIEW ${name} WITH (timescaledb.continuous) AS
  SELECT time_bucket('${width}', ts), host, ${summaries(['avg', 'min', 'max', 'stddev'])} FROM metrics GROUP BY 1, 2`;

/** The rollups that exist after each further step. */
const LATER_ROLLUPS = {
  'daily and hourly': rollupOf('daily', '1 day'),
  'daily alone': 'DROP MATERIALIZED VIEW hourly',
};

/** The window starts at any second, so both its ends fall inside buckets. */
function panel(name, key, calls) {
  return {
    name,
    sql(random) {
      const from = START + 1000 * random.below(((DAYS - 30) * DAY) / 1000);
      return `SELECT ${key}, ${summaries(calls)} FROM metrics
        WHERE ts >= '${timeText(from)}' AND ts < '${timeText(from + 30 * DAY)}' GROUP BY 1 ORDER BY 1`;
    },
  };
}

const PANELS = [
  panel('mean, least and greatest by day', `time_bucket('1 day', ts)`, ['avg', 'min', 'max']),
  panel('mean, least and greatest by host', 'host', ['avg', 'min', 'max']),
  panel('mean and deviation by day', `time_bucket('1 day', ts)`, ['avg', 'stddev']),
];

/** Connections of its own to the same server, with one setting switched on. */
async function switchedOn(setting, varve) {
  const [client, timed] = [await varve.server.connect(), await timedConnection(varve.server)];
  await Promise.all([client.query(`SET ${setting} = on`), timed.time(`SET ${setting} = on`)]);
  const stop = () => Promise.all([client.end(), timed.close()]);
  return { ...varve, name: setting, answer: client.rows, time: timed.time, stop };
}

async function load(engines, tables, folder) {
  const files = await writeTables(tables, folder);
  let rows;
  for (const engine of engines) {
    ({ rows } = await loadTables(engine, tables, files));
    await engine.settle(tables);
  }
  return rows;
}

async function panels(varve, random, { folder, scale, seconds, only, keep }) {
  const wanted = PANELS.filter(({ name }) => only.test(name));
  if (wanted.length === 0) return;
  const rows = await load([varve], [metricsTable(Math.ceil(100 * scale), random)], folder);
  await varve.client.query(rollupOf('hourly', '1 hour'));
  await varve.client.query('CHECKPOINT');
  const engines = [
    keep(await switchedOn('varve.rollups', varve)),
    keep(await switchedOn('varve.result_cache', varve)),
    varve,
  ];
  const results = [];
  for (const query of wanted) {
    const [rollup, cached, raw] = await measureQuery(engines, query, random, seconds);
    results.push([query.name, figure(raw), figure(cached), ratio(raw / cached), figure(rollup), ratio(raw / rollup)]);
  }
  for (const step of Object.values(LATER_ROLLUPS)) {
    await varve.client.query(step);
    await varve.client.query('CHECKPOINT');
    for (const [at, query] of wanted.entries()) {
      const [rollup, raw] = await measureQuery([engines[0], varve], query, random, seconds);
      results[at].push(figure(rollup), ratio(raw / rollup));
    }
  }
  printTable(
    `dashboards: 30 days of ${figure(rows)} rows, median milliseconds`,
    [
      'query',
      'raw rows',
      'result cache',
      'speed',
      'hourly rollup',
      'speed',
      ...Object.keys(LATER_ROLLUPS).flatMap((name) => [name, 'speed']),
    ],
    results,
  );
}

/** Each symbol has a row at a random moment of each period. */
function ticksTable(name, symbols, steps, random) {
  const period = DAY / steps;
  return tableOf(name, ['symbol text', 'ts timestamptz', 'price float8'], steps, (step) =>
    Array.from({ length: symbols }, (_, symbol) => [
      `S${symbol}`,
      timeText(START + step * period + random.below(period)),
      random.below(10_000) / 100,
    ]),
  );
}

const SLIPPAGE = 'SELECT count(*), sum(abs(t.price - q.price)), max(q.ts) FROM trades t';
const AS_OF = {
  name: 'as-of join',
  sql: () => `${SLIPPAGE},
    LATERAL (SELECT ts, price FROM quotes WHERE symbol = t.symbol AND ts <= t.ts ORDER BY ts DESC LIMIT 1) q`,
};

async function asOfJoin(varve, random, { folder, scale, seconds, keep }) {
  const symbols = Math.ceil(1000 * scale);
  const formsOf = () => [`${SLIPPAGE} ASOF JOIN quotes q ON t.symbol = q.symbol AND t.ts >= q.ts`];
  const engines = [varve, { ...keep(await duckdbEngine(folder)), formsOf }];
  await load(
    engines,
    [ticksTable('trades', symbols, 1000, random), ticksTable('quotes', symbols, 4000, random)],
    folder,
  );
  const [ours, theirs] = await measureQuery(engines, AS_OF, random, seconds);
  printTable(
    `dashboards: ${figure(1000 * symbols)} trades by ${figure(4000 * symbols)} quotes, median milliseconds`,
    ['query', 'Varve', 'DuckDB', 'vs DuckDB'],
    [[AS_OF.name, figure(ours), figure(theirs), ratio(theirs / ours)]],
  );
}

export async function dashboards(options) {
  const varve = options.keep(await varveEngine());
  const random = seeded(options.seed);
  await panels(varve, random, options);
  if (options.only.test(AS_OF.name)) await asOfJoin(varve, random, options);
}
