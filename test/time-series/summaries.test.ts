// Each summary gives what plain SQL gives for its rows: whole, merged from parts, and from a rollup.
import { beforeAll, expect, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();
const SPAN = `'2024-01-01Z', '4 days'`;

/** A summary, what is read from it as `s`, and the same from `steps`, which has each row with the one before it. */
const CASES = [
  ['stats_agg(v)', 'average(s), sum(s), num_vals(s), stddev(s)', 'avg(v), sum(v), count(v), stddev(v)'],
  [
    'stats_agg(v)',
    `skewness(s, 'population'), kurtosis(s, 'pop'), variance(s, 'population')`,
    'avg((v - mean) ^ 3) / stddev_pop(v) ^ 3, avg((v - mean) ^ 4) / stddev_pop(v) ^ 4, var_pop(v)',
  ],
  [
    'stats_agg(v, n)',
    'slope(s), intercept(s), corr(s), covariance(s), determination_coeff(s), average_x(s), stddev_y(s)',
    'regr_slope(v, n), regr_intercept(v, n), corr(v, n), covar_samp(v, n), regr_r2(v, n), avg(n), stddev(v)',
  ],
  [
    'counter_agg(ts, v)',
    'delta(s), num_resets(s), num_changes(s), num_elements(s), time_delta(s), idelta_right(s), first_val(s)',
    `sum(rise), count(*) FILTER (WHERE v < before), count(*) FILTER (WHERE v <> before), count(*), sum(seconds),
      last(rise, ts), first(v, ts)`,
  ],
  ['counter_agg(ts, v)', 'slope(s) * 1e6', 'regr_slope(climbed, extract(epoch FROM ts)) * 1e6'],
  ['gauge_agg(ts, v)', 'delta(s), rate(s) * 1e6', 'last(v, ts) - first(v, ts), sum(v - before) / sum(seconds) * 1e6'],
  [`time_weight('linear', ts, v)`, 'average(s)', 'sum((v + before) / 2 * seconds) / sum(seconds)'],
  [`time_weight('LOCF', ts, v)`, `integral(s, 'hours')`, 'sum(before * seconds) / 3600'],
  [
    'candlestick_agg(ts, v, n)',
    'open(s), high(s), low(s), close(s), volume(s), vwap(s), extract(epoch FROM high_time(s))',
    `first(v, ts), max(v), min(v), last(v, ts), sum(n), sum(v * n) / sum(n),
      extract(epoch FROM min(ts) FILTER (WHERE v = most))`,
  ],
  [
    `state_agg(ts, CASE WHEN v < 20 THEN 'low' ELSE 'high' END)`,
    `extract(epoch FROM duration_in(s, 'low'))`,
    'sum(seconds) FILTER (WHERE before < 20)',
  ],
  [
    'state_agg(ts, v::int8 % 3)',
    'extract(epoch FROM duration_in(s, 1))',
    'sum(seconds) FILTER (WHERE before::int8 % 3 = 1)',
  ],
  [
    `heartbeat_agg(ts, ${SPAN}, '10 min')`,
    'extract(epoch FROM uptime(s)), num_live_ranges(s)',
    'sum(least(seconds, 600)), 1 + count(*) FILTER (WHERE seconds > 600)',
  ],
  ['tdigest(100, v)', 'min_val(s), max_val(s), mean(s), num_vals(s)', 'min(v), max(v), avg(v), count(*)'],
];
const SUMMARIES = [...new Set(CASES.map(([summary]) => summary))];

/** Rows at uneven times over three days. Each part covers all of them, so the segments overlap. */
const part = (
  number,
) => `INSERT INTO r SELECT dev, timestamptz '2024-01-01Z' + (i * 420 + i * i * dev % 400) * interval '1 s',
    (i * i * 7 + dev) % 50, i % 9 FROM generate_series(${number}, 599, 3) i, generate_series(1, 3) dev`;

beforeAll(async () => {
  const client = await varve.server.connect();
  await client.query(`CREATE TABLE r (dev int, ts timestamptz, v float8, n int) WITH (series_key = 'dev', partitions = 1);
    CREATE MATERIALIZED VIEW hourly WITH (timescaledb.continuous) AS
      SELECT time_bucket('6 hours', ts), dev, ${SUMMARIES.map((summary, at) => `${summary} AS s${at}`)} FROM r GROUP BY 1, 2`);
  for (const sql of [part(2), 'CHECKPOINT', part(0), 'CHECKPOINT', 'REFRESH MATERIALIZED VIEW hourly', part(1)])
    await client.query(sql);
  await client.query(`CREATE TABLE kept AS SELECT * FROM r; CREATE TABLE steps AS
    SELECT *, sum(rise) OVER (PARTITION BY dev ORDER BY ts ROWS UNBOUNDED PRECEDING) AS climbed FROM (
      SELECT *, coalesce(CASE WHEN v < before THEN v ELSE v - before END, 0) AS rise FROM (
        SELECT *, lag(v) OVER w AS before, extract(epoch FROM ts - lag(ts) OVER w)::float8 AS seconds,
          avg(v) OVER (PARTITION BY dev) AS mean, max(v) OVER (PARTITION BY dev) AS most
        FROM r WINDOW w AS (PARTITION BY dev ORDER BY ts)) a) b`);
  await client.query(`SELECT drop_chunks('r', date '2024-01-02')`);
  await client.end();
});

async function text(sql) {
  return (await (await varve.connect()).rows(sql)).join(' ');
}

test.each(CASES)('%s gives %s', async (summary, read, plain) => {
  const client = await varve.connect();
  const numbers = async (values, from) =>
    (await client.rows(`SELECT ${values} FROM ${from} ORDER BY dev`)).flat().map(Number);
  const expected = (await numbers(plain, 'steps GROUP BY dev')).map((value) => expect.closeTo(value, 6));
  expect(expected.length).toBeGreaterThanOrEqual(3);
  for (const source of [
    `SELECT dev, ${summary} s FROM kept GROUP BY dev`,
    `SELECT dev, rollup(s) s FROM (SELECT dev, ${summary} s FROM kept GROUP BY dev, time_bucket('10 min', ts)) p GROUP BY dev`,
    `SELECT dev, rollup(s${SUMMARIES.indexOf(summary)}) s FROM hourly GROUP BY dev`,
  ])
    expect(await numbers(read, `(${source}) q`), source).toEqual(expected);
});

test('a query on the table takes a counter from the rollup', async () => {
  const query = (from) => `SELECT dev, delta(counter_agg(ts, v)) FROM ${from} GROUP BY 1 ORDER BY 1`;
  expect(await text(`EXPLAIN ${query('r')}`)).toContain('Rollup Scan');
  expect(await text(query('r'))).toBe(await text(query(`kept WHERE ts >= '2024-01-02Z'`)));
});

/** Has `s` and the bucket `b` for each hour of readings that are given as minutes and values. */
const hours = (summary, readings) => `(SELECT *, lag(s) OVER (ORDER BY b) prev, lead(s) OVER (ORDER BY b) next FROM (
  SELECT time_bucket('1 hour', ts) b, ${summary} s FROM (
    SELECT timestamptz '2024-01-01Z' + m * interval '1 min' ts, v FROM (VALUES ${readings}) x (m, v)) y GROUP BY 1) z) q ORDER BY b`;
const RISING = '(30, 10), (50, 20), (70, 40), (110, 60), (130, 4)';

test.each([
  ['counter_agg(ts, v)', `interpolated_delta(s, b, '1 hour', prev, next)`, '20 32 2'],
  ['gauge_agg(ts, v)', `interpolated_delta(s, b, '1 hour', prev, next)`, '20 2 -28'],
  [
    'counter_agg(ts, v)',
    `round(extrapolated_delta(with_bounds(s, b, b + '1 hour'), 'prometheus')::numeric, 2)`,
    '25.00 30.00 ',
  ],
  [`time_weight('locf', ts, v)`, `interpolated_integral(s, b, '1 hour', prev, next, 'min')`, '400 2400 800'],
  [`time_weight('linear', ts, v)`, `interpolated_integral(s, b, '1 hour', prev, next, 'min')`, '550 2810 180'],
  ['state_agg(ts, v)', `interpolated_duration_in(s, 20, b, '1 hour', prev)`, '00:10:00 00:10:00 00:00:00'],
  ['state_agg(ts, v)', `state_at_int(s, b + '45 min')`, '10 40 4'],
  [
    `heartbeat_agg(ts, time_bucket('1 hour', ts), '1 hour', '15 min')`,
    'interpolated_uptime(s, prev)',
    '00:25:00 00:30:00 00:20:00',
  ],
  [`heartbeat_agg(ts, time_bucket('1 hour', ts), '1 hour', '15 min')`, `s -> live_at(b + '20 min')`, 'f t t'],
  [
    `heartbeat_agg(ts, time_bucket('1 hour', ts), '1 hour', '15 min')`,
    `downtime(trim_to(s, b, '40 min'))`,
    '00:30:00 00:25:00 00:25:00',
  ],
  ['stats_agg(v)', 'rolling(s) OVER (ORDER BY b ROWS 1 PRECEDING) -> sum()', '30 130 104'],
  ['stats_agg(nullif(v, 4))', 'toolkit_experimental.num_vals(s), public.average(s)', '2,15 2,50 0,'],
])('by the hour, %s gives %s', async (summary, read, expected) => {
  expect(await text(`SELECT ${read} FROM ${hours(summary, RISING)}`)).toBe(expected);
});

test('lttb keeps the ends and the peaks', async () => {
  const series = `SELECT lttb(to_timestamp(i), CASE i WHEN 30 THEN 9 WHEN 70 THEN -9 ELSE 0 END, 4) FROM generate_series(100, 0, -1) i`;
  expect(await text(`SELECT extract(epoch FROM time)::int, value FROM unnest((${series}))`)).toBe(
    '0,0 30,9 70,-9 100,0',
  );
});

test('a tdigest is close to the exact percentiles, also when merged', async () => {
  const misses = await text(`SELECT count(*), count(*) FILTER (
      WHERE abs(approx_percentile(p, s) - p * 20011) > 60 OR abs(approx_percentile_rank(p * 20011, s) - p) > 0.003)
    FROM (SELECT rollup(d) s FROM (
      SELECT tdigest(100, i * 7919 % 20011) d FROM generate_series(1, 20011) i GROUP BY i % 7) parts) whole,
      unnest('{0,0.001,0.05,0.3,0.5,0.9,0.999,1}'::float8[]) p`);
  expect(misses).toBe('8,0');
});

test.each([
  ['SELECT rollup(s) FROM (SELECT counter_agg(ts, v) s FROM kept GROUP BY dev) q', '22000'],
  [`SELECT state_agg(now(), s) FROM unnest('{a,b}'::text[]) s`, '22000'],
  ['SELECT rollup(s) FROM (SELECT s0 FROM hourly UNION ALL SELECT s1 FROM hourly) q (s)', '22023'],
  ['SELECT delta(stats_agg(v)) FROM kept', '22023'],
  [`SELECT time_weight('cubic', ts, v) FROM kept`, '22023'],
  [`SELECT counter_agg('infinity', 1)`, '22008'],
  [`SELECT heartbeat_agg(now(), ${SPAN}, '1 min')`, '22023'],
  ['SELECT lttb(ts, v, 2) FROM kept', '22023'],
])('%s fails with %s', async (sql, code) => {
  expect(await failure(text(sql))).toBe(code);
});

test('an untyped argument of variance still means a number', async () => {
  expect(await text(`SELECT var_pop('1'), variance('1'), stddev(NULL)`)).toBe('0,,');
});

test('a damaged summary gives an answer or is refused', async () => {
  const client = await varve.connect();
  for (const [summary, read] of CASES) {
    const [[whole]] = await client.rows(
      `SELECT encode(${summary}, 'hex') FROM kept WHERE dev = 1 AND ts < '2024-01-01 00:30Z'`,
    );
    for (let at = 0; at < whole.length; at += 26) {
      const bytes = at % 52 === 0 ? `${whole.slice(0, at)}ff7f${whole.slice(at + 4)}` : whole.slice(0, at);
      const code = await failure(client.query(`SELECT ${read} FROM (SELECT rollup('\\x${bytes}'::bytea) s) q`));
      expect(code ?? '22', `${summary} at ${at}`).toMatch(/^22/);
    }
  }
});
