// What dashboards and analysts ask of a fleet's readings. Every ORDER BY breaks its ties, so each has one right answer.
import { HOUR, randomWindow } from './time.ts';

/** DuckDB's own spellings of the same things. */
const inDuckdb = (sql) =>
  sql
    .replace(/to_char\(time, 'YYYY-MM-DD'\)/, "strftime(time, '%Y-%m-%d')")
    .replace(
      /\b(first|last)\((\w+), time\)/g,
      (_, end, value) => `arg_${end === 'first' ? 'min' : 'max'}(${value}, time)`,
    )
    .replace(/attributes @> '\{"mode": "(\w+)"\}'/, "(attributes ->> 'mode') = '$1'")
    .replace(/::numeric\b(?!\()/g, '::decimal(18, 6)');

export function telemetryQueries({ duration, device }) {
  const days = (random, count) => randomWindow(random, duration, count * 24 * HOUR);
  const byDevice = (measures) => () => `SELECT device, ${measures} FROM readings GROUP BY 1 ORDER BY 1`;
  const inOrder = 'OVER (PARTITION BY device ORDER BY time';
  const queries = {
    'one-device-month': (random) =>
      `SELECT time_bucket('1 day', time), avg(temperature), max(vibration) FROM readings WHERE device = '${device(random)}' GROUP BY 1 ORDER BY 1`,
    'one-device-rows': (random) =>
      `SELECT temperature, price, counter, status, message FROM readings WHERE device = '${device(random)}' AND ${days(random, 7)} ORDER BY time`,
    'newest-of-each': () => 'SELECT DISTINCT ON (device) device, temperature FROM readings ORDER BY device, time DESC',
    'hourly-mean': () =>
      "SELECT time_bucket('1 hour', time), avg(temperature), avg(humidity) FROM readings GROUP BY 1 ORDER BY 1",
    'epoch-buckets': (random) =>
      `SELECT floor(extract(epoch FROM time) / 300) * 300, avg(temperature) FROM readings WHERE ${days(random, 14)} GROUP BY 1 ORDER BY 1`,
    'day-of-week': () =>
      'SELECT extract(dow FROM time), extract(hour FROM time), avg(temperature) FROM readings GROUP BY 1, 2 ORDER BY 1, 2',
    'formatted-days': () =>
      "SELECT to_char(time, 'YYYY-MM-DD'), count(*), max(temperature) FROM readings GROUP BY 1 ORDER BY 1",
    'numeric-sum': byDevice('sum(price)'),
    'numeric-arithmetic': () =>
      'SELECT status, sum(price * 1.19 - 0.5), avg(price) FROM readings WHERE price > 100 GROUP BY 1 ORDER BY 1',
    'cast-and-round': () => 'SELECT round(temperature::numeric, 0), count(*) FROM readings GROUP BY 1 ORDER BY 1',
    candles: () =>
      `SELECT device, time_bucket('1 day', time), first(price, time), max(price), min(price), last(price, time)
       FROM readings GROUP BY 1, 2 ORDER BY 1, 2`,
    'case-bands': () =>
      `SELECT CASE WHEN temperature < 15 THEN 'cold' WHEN temperature < 25 THEN 'mild' ELSE 'hot' END, count(*), avg(vibration)
       FROM readings GROUP BY 1 ORDER BY 1`,
    'filtered-counts': byDevice(
      "count(*) FILTER (WHERE status = 'error'), avg(temperature) FILTER (WHERE online), sum(CASE WHEN humidity IS NULL THEN 1 ELSE 0 END)",
    ),
    correlation: byDevice('corr(temperature, humidity), regr_slope(vibration, temperature)'),
    deviations: byDevice('stddev(temperature), min(vibration), max(counter) - min(counter)'),
    'exact-percentiles': byDevice('percentile_cont(0.95) WITHIN GROUP (ORDER BY vibration)'),
    'overall-median': () => 'SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY temperature) FROM readings',
    'distinct-devices': () =>
      "SELECT time_bucket('1 day', time), count(DISTINCT device) FROM readings WHERE status = 'error' GROUP BY 1 ORDER BY 1",
    'json-key': () =>
      "SELECT attributes ->> 'mode', avg((attributes ->> 'rssi')::int) FROM readings GROUP BY 1 ORDER BY 1",
    'json-contains': () => `SELECT count(*) FROM readings WHERE attributes @> '{"mode": "boost"}'`,
    'split-message': () => "SELECT split_part(message, ' ', 1), count(*) FROM readings GROUP BY 1 ORDER BY 1",
    'search-messages': () => "SELECT count(*) FROM readings WHERE message ILIKE '%TIMEOUT%took=8%'",
    'counter-rates': () =>
      `SELECT device, max(step) FROM (SELECT device, counter - lag(counter) ${inOrder}) AS step FROM readings) steps GROUP BY 1 ORDER BY 1`,
    'moving-average': (random) =>
      `SELECT max(mean) FROM (SELECT avg(temperature) ${inOrder} ROWS 11 PRECEDING) AS mean FROM readings WHERE ${days(random, 14)}) means`,
    'top-three-each': () =>
      `SELECT device, vibration FROM (
         SELECT device, vibration, row_number() OVER (PARTITION BY device ORDER BY vibration DESC) AS place FROM readings) ranked
       WHERE place <= 3 ORDER BY 1, 2`,
    'worst-readings': () => 'SELECT device, vibration, message FROM readings ORDER BY vibration DESC LIMIT 20',
    'by-region': () =>
      `SELECT region, model, avg(temperature), count(*) FROM readings JOIN devices ON id = device WHERE online GROUP BY 1, 2 ORDER BY 1, 2`,
    'above-own-mean': () =>
      `SELECT count(*) FROM readings JOIN (SELECT device, avg(vibration) AS mean FROM readings GROUP BY 1) means USING (device)
       WHERE vibration > 3 * mean`,
    'during-outages': () =>
      'SELECT id, count(*), avg(temperature) FROM outages JOIN readings ON time >= began AND time < ended GROUP BY 1 ORDER BY 1',
    'float-arithmetic': () =>
      'SELECT avg(sqrt(vibration) * (temperature * 1.8 + 32)), max(abs(temperature - coalesce(humidity, 50))) FROM readings',
  };
  return Object.entries(queries).map(([name, sql]) => ({ name, sql, inDuckdb }));
}
