// Keys and indexes: look-ups among 40M rows beside PostgreSQL, loads under a primary key, and a million series.
import fs from 'node:fs';
import { difference } from '../answers.ts';
import { postgresEngine, varveEngine } from '../engines/servers.ts';
import { measureQuery, writeTables } from '../measure.ts';
import { seeded } from '../random.ts';
import { figure, printTable, ratio } from '../report.ts';

const EVENTS = 40_000_000;
const LOADED = 4_000_000;
const SERIES = 1_000_000;
const READINGS_PER_SERIES = 8;
const LINES_PER_WRITE = 20_000;
const START = Date.UTC(2024, 0, 1);

/** Distinct for distinct numbers below 2^32, and in no order. */
function scrambled(number) {
  const mixed = Math.imul(number ^ (number >>> 16), 0x85ebca6b);
  return Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35) >>> 0;
}

function* linesOf(rows, lineOf) {
  for (let first = 0; first < rows; first += LINES_PER_WRITE) {
    const length = Math.min(LINES_PER_WRITE, rows - first);
    yield Array.from({ length }, (_, at) => lineOf(first + at)).join('');
  }
}

/** A thousand events a second, each from another device. */
function events(name, rows) {
  const times = [];
  const timeOf = (second) => (times[second] ??= new Date(START + 1000 * second).toISOString());
  const lineOf = (id) => `${id}\t${scrambled(id)}\t${id % 1000}\t${timeOf(Math.floor(id / 1000))}\t${id % 977}\n`;
  const columns = 'id int8, token int8, device int4, ts timestamptz, value float8';
  return { name, columns, lines: () => linesOf(rows, lineOf) };
}

/** Seconds until the rows are in segments. */
async function timedLoad(engine, table, file) {
  const start = performance.now();
  await engine.load(table, file);
  await engine.client.query('CHECKPOINT');
  return (performance.now() - start) / 1000;
}

async function loads({ folder, scale }) {
  const rows = Math.ceil(LOADED * scale);
  const table = events('loaded', rows);
  const [file] = await writeTables([table], folder);
  // Each is set beside the last form without a key, whose rows are laid out as its own are.
  const forms = [
    ['none', ')'],
    ['rising id', ', PRIMARY KEY (id))'],
    ['random key', ', PRIMARY KEY (token))'],

    ['a foreign key alone', ', FOREIGN KEY (device) REFERENCES devices)'],
    ['none, by series', `) WITH (series_key = 'device')`],
    ['series and time', ', PRIMARY KEY (device, ts))'],
    ['every row replaces one', `, PRIMARY KEY (device, ts)) WITH (on_duplicate = 'replace')`, true],
  ];
  const engine = await varveEngine();
  const rates = new Map();
  let expected;
  try {
    await engine.client.query(
      'CREATE TABLE devices (id int4 PRIMARY KEY); INSERT INTO devices SELECT generate_series(0, 999)',
    );
    // The first load only warms the server up.
    for (const [name, ending, twice] of [forms[0], ...forms]) {
      await engine.client.query(`CREATE TABLE loaded (${table.columns} ${ending}`);
      if (twice) await timedLoad(engine, table, file);
      rates.set(name, rows / (await timedLoad(engine, table, file)));
      const answer = await engine.answer('SELECT count(*), sum(token), sum(value) FROM loaded');
      const problem = difference((expected ??= answer), answer);
      if (problem) throw new Error(`${name}: ${problem}`);
      await engine.client.query('DROP TABLE loaded');
    }
  } finally {
    await engine.stop();
  }
  let append;
  const lines = Array.from(rates, ([name, rate]) => {
    if (name.startsWith('none')) append = rate;
    return [name, figure(rate), ratio(rate / append)];
  });
  printTable(`keys: COPY of ${figure(rows)} rows, until all are in segments`, ['key', 'rows/s', 'of appends'], lines);
}

/** PostgreSQL builds its indexes after the rows, which is quickest for it. Returns Varve's seconds. */
async function loadBoth([varve, postgres], table, keys, folder) {
  const [file] = await writeTables([table], folder);
  await varve.client.query(`CREATE TABLE ${table.name} (${table.columns}); ${keys}`);
  const seconds = await timedLoad(varve, table, file);
  await postgres.client.query(
    `SET maintenance_work_mem = '1GB'; CREATE UNLOGGED TABLE ${table.name} (${table.columns})`,
  );
  await postgres.load(table, file);
  await postgres.client.query(keys);
  fs.rmSync(file);
  for (const engine of [varve, postgres]) await engine.settle([table]);
  return seconds;
}

async function printQueries(title, engines, queries, { only, seed, seconds }) {
  const lines = [];
  for (const [name, sql] of Object.entries(queries).filter(([name]) => only.test(name))) {
    const [ours, theirs] = await measureQuery(engines, { name, sql, unordered: true }, seeded(seed), seconds);
    lines.push([name, figure(ours), figure(theirs), ratio(ours / theirs)]);
  }
  printTable(title, ['median ms', 'Varve', 'PostgreSQL', 'ratio'], lines);
}

async function lookUps(engines, options) {
  const rows = Math.ceil(EVENTS * options.scale);
  const keys = 'ALTER TABLE events ADD PRIMARY KEY (id); CREATE INDEX ON events (token)';
  await loadBoth(engines, events('events', rows), keys, options.folder);
  const select = 'SELECT ts, value FROM events WHERE';
  const token = (random) => scrambled(random.below(rows));
  // Both engines read the table once, and keys from all over its indexes.
  for (const engine of engines) {
    const random = seeded(options.seed + 1);
    await engine.answer('SELECT sum(id), sum(token), count(DISTINCT ts), sum(value) FROM events');
    for (let round = 0; round < rows / 100_000; round++) {
      const ids = Array.from({ length: 500 }, () => random.below(rows));
      await engine.time(`${select} id IN (${ids}); ${select} token IN (${ids.map(scrambled)})`);
    }
  }
  const between = (column, low, width) => `${select} ${column} BETWEEN ${low} AND ${low + width}`;
  const queries = {
    'one rising id': (random) => `${select} id = ${random.below(rows)}`,
    'one random key': (random) => `${select} token = ${token(random)}`,
    'ten random keys': (random) => `${select} token IN (${Array.from({ length: 10 }, () => token(random))})`,
    'a range of 100 ids': (random) => between('id', random.below(rows), 99),
    'a range of 100 random keys': (random) => between('token', token(random), Math.floor((100 * 2 ** 32) / rows)),
  };
  await printQueries(`keys: look-ups among ${figure(rows)} rows`, engines, queries, options);
}

async function manySeries(engines, options) {
  const series = Math.ceil(SERIES * options.scale);
  const rows = series * READINGS_PER_SERIES;
  const times = Array.from({ length: READINGS_PER_SERIES }, (_, at) => new Date(START + at * 600_000).toISOString());
  const nameOf = (number) => `sensor-${scrambled(number)}`;
  const lineOf = (row) => `${nameOf(row % series)}\t${times[Math.floor(row / series)]}\t${row % 977}\n`;
  const table = {
    name: 'readings',
    columns: 'sensor text, ts timestamptz, value float8',
    lines: () => linesOf(rows, lineOf),
  };
  const seconds = await loadBoth(engines, table, 'CREATE INDEX ON readings (sensor, ts DESC)', options.folder);
  const queries = {
    'one series': (random) => `SELECT ts, value FROM readings WHERE sensor = '${nameOf(random.below(series))}'`,
    'the mean of each series': () =>
      'SELECT count(*), sum(mean) FROM (SELECT avg(value) AS mean FROM readings GROUP BY sensor) s',
    'the last of each series': () =>
      'SELECT count(*), sum(value) FROM (SELECT DISTINCT ON (sensor) value FROM readings ORDER BY sensor, ts DESC) s',
  };
  await printQueries(`keys: ${figure(series)} series under --memory 2GB`, engines, queries, options);
  const peak = figure(engines[0].peakMemory() / 2 ** 20);
  console.log(`\nVarve loaded ${figure(rows / seconds)} rows/s, and its peak memory was ${peak} MB.`);
}

export async function keys(options) {
  await loads(options);
  const postgres = options.keep(await postgresEngine());
  // For look-ups, Varve gets enough memory to keep the table and its indexes, as PostgreSQL does.
  for (const [memory, measure] of Object.entries({ '2GB': manySeries, '12GB': lookUps })) {
    const varve = await varveEngine({ args: ['--memory', memory] });
    await measure([varve, postgres], options).finally(() => varve.stop());
  }
}
