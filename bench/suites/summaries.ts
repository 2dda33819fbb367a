// Summaries that depend on the order of readings, beside window queries that give the same answers.
import { varveEngine } from '../engines/servers.ts';
import { measureQuery } from '../measure.ts';
import { seeded } from '../random.ts';
import { figure, printTable, ratio } from '../report.ts';

const READINGS_OF_A_SERIES = 50_000;

const STEPS = `(SELECT device, v, lag(v) OVER w AS v0, lag(state) OVER w AS state0, ts - lag(ts) OVER w AS gap
  FROM readings WINDOW w AS (PARTITION BY device ORDER BY ts)) steps`;
const SECONDS = `date_part('epoch', gap)`;

/** Each has a name, the summary's answer, and the same answer from the steps between readings. */
const PAIRS = [
  ['counter_agg', 'delta(counter_agg(ts, v))', 'sum(CASE WHEN v < v0 THEN v ELSE v - v0 END)'],
  ['gauge_agg', 'delta(gauge_agg(ts, v))', 'sum(v - v0)'],
  ['time_weight', `average(time_weight('linear', ts, v))`, `sum((v + v0) / 2 * ${SECONDS}) / sum(${SECONDS})`],
  ['state_agg', `duration_in(state_agg(ts, state), 'idle')`, `sum(gap) FILTER (WHERE state0 = 'idle')`],
];

export async function summaries({ scale, seconds, seed, only, keep }) {
  const varve = keep(await varveEngine());
  const devices = Math.ceil(100 * scale);
  await varve.client.query(`CREATE TABLE readings (device int, ts timestamptz, v float8, state text)
      WITH (series_key = 'device');
    INSERT INTO readings SELECT device, timestamptz '2024-01-01Z' + (10 * i + i % 3) * interval '1 s', (i + device) % 997,
      (ARRAY['idle', 'busy', 'down'])[1 + (i / 40 + device) % 3]
    FROM generate_series(1, ${READINGS_OF_A_SERIES}) i, generate_series(1, ${devices}) device`);
  await varve.client.query('VACUUM readings');
  const byDevice = (value, from) => `SELECT device, ${value} FROM ${from} GROUP BY 1 ORDER BY 1`;
  const results = [];
  for (const [name, summary, plain] of PAIRS.filter(([each]) => only.test(each))) {
    const windowed = { ...varve, name: 'the window query', formsOf: () => [byDevice(plain, STEPS)] };
    const query = { name, sql: () => byDevice(summary, 'readings') };
    const [ours, theirs] = await measureQuery([varve, windowed], query, seeded(seed), seconds);
    results.push([name, figure(ours), figure(theirs), ratio(theirs / ours)]);
  }
  printTable(
    `summaries: ${figure(devices * READINGS_OF_A_SERIES)} readings, median milliseconds`,
    ['aggregate', 'summary', 'window query', 'speed'],
    results,
  );
}
