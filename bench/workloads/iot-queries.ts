// The twelve query types of TSBS's iot use case.
import { HOUR, MINUTE, randomWindow } from './time.ts';

export const FLEETS = ['East', 'West', 'North', 'South'];

const ofFleet = (random) => `t.name IS NOT NULL AND t.fleet = '${random.pick(FLEETS)}'`;

function newest(name, table, fields, test) {
  const lookUp = `LATERAL (SELECT ${fields.join(', ')} FROM ${table} WHERE tags_id = t.id ORDER BY time DESC LIMIT 1) r ON true`;
  const latest = fields.map((field) => `arg_max_null(${field}, time) AS ${field}`).join(', ');
  return {
    name,
    sql: (random) =>
      `SELECT t.name, t.driver, ${fields.map((field) => `r.${field}`)} FROM tags t INNER JOIN ${lookUp} WHERE ${ofFleet(random)} AND ${test}`,
    duckdbForms: (sql) => [
      sql.replace(lookUp, `(SELECT tags_id, ${latest} FROM ${table} GROUP BY tags_id) r ON r.tags_id = t.id`),
    ],
  };
}

function longSessions(name, duration, hours, buckets) {
  return {
    name,
    sql: (random) => `
      SELECT t.name, t.driver FROM tags t INNER JOIN LATERAL (
        SELECT time_bucket('10 minutes', time) AS slot, tags_id FROM readings
        WHERE ${randomWindow(random, duration, hours * HOUR)}
        GROUP BY slot, tags_id HAVING avg(velocity) > 1 ORDER BY slot, tags_id) r ON t.id = r.tags_id
      WHERE ${ofFleet(random)} GROUP BY t.name, t.driver HAVING count(r.slot) > ${buckets}`,
  };
}

const WHOLE_HISTORY = {
  'avg-vs-projected-fuel-consumption': `
    SELECT t.fleet, avg(r.fuel_consumption) AS actual, avg(t.nominal_fuel_consumption) AS projected FROM tags t
    INNER JOIN LATERAL (SELECT tags_id, fuel_consumption FROM readings WHERE tags_id = t.id AND velocity > 1) r ON true
    WHERE t.fleet IS NOT NULL AND t.nominal_fuel_consumption IS NOT NULL AND t.name IS NOT NULL GROUP BY t.fleet`,
  'avg-daily-driving-duration': `
    WITH driving AS (
      SELECT time_bucket('10 minutes', time) AS slot, tags_id FROM readings GROUP BY tags_id, slot HAVING avg(velocity) > 1
    ), daily AS (
      SELECT time_bucket('24 hours', slot) AS day, tags_id, count(*) / 6 AS hours FROM driving GROUP BY day, tags_id)
    SELECT t.fleet, t.name, t.driver, avg(d.hours) AS daily_hours FROM daily d INNER JOIN tags t ON t.id = d.tags_id
    GROUP BY t.fleet, t.name, t.driver`,
  'avg-daily-driving-session': `
    WITH slots AS (
      SELECT tags_id, time_bucket('10 minutes', time) AS slot, avg(velocity) > 5 AS driving FROM readings
      GROUP BY tags_id, slot ORDER BY tags_id, slot
    ), changes AS (
      SELECT tags_id, slot AS start, lead(slot) OVER (PARTITION BY tags_id ORDER BY slot) AS stop, driving
      FROM (SELECT *, lag(driving) OVER (PARTITION BY tags_id ORDER BY slot) AS was_driving FROM slots) x
      WHERE driving <> was_driving)
    SELECT t.name, time_bucket('24 hours', start) AS day, avg(age(stop, start)) AS duration
    FROM tags t INNER JOIN changes c ON t.id = c.tags_id WHERE t.name IS NOT NULL AND c.driving = true
    GROUP BY t.name, day ORDER BY t.name, day`,
  'avg-load': `
    SELECT t.fleet, t.model, t.load_capacity, avg(d.mean_load / t.load_capacity) AS share FROM tags t
    INNER JOIN (SELECT tags_id, avg(current_load) AS mean_load FROM diagnostics GROUP BY tags_id) d ON t.id = d.tags_id
    WHERE t.name IS NOT NULL GROUP BY t.fleet, t.model, t.load_capacity`,
  'daily-activity': `
    SELECT t.fleet, t.model, y.day, sum(y.reports) / 144.0 AS activity FROM tags t INNER JOIN (
      SELECT time_bucket('24 hours', time) AS day, time_bucket('10 minutes', time) AS slot, tags_id, count(*) AS reports
      FROM diagnostics GROUP BY day, slot, tags_id HAVING avg(status) < 1) y ON y.tags_id = t.id
    WHERE t.name IS NOT NULL GROUP BY t.fleet, t.model, y.day ORDER BY y.day`,
  'breakdown-frequency': `
    WITH slots AS (
      SELECT time_bucket('10 minutes', time) AS slot, tags_id, count(status = 0) / count(*) >= 0.5 AS broken
      FROM diagnostics GROUP BY slot, tags_id
    ), steps AS (
      SELECT slot, tags_id, broken, lead(broken) OVER (PARTITION BY tags_id ORDER BY slot) AS next_broken FROM slots)
    SELECT t.model, count(*) FROM tags t INNER JOIN steps s ON t.id = s.tags_id
    WHERE t.name IS NOT NULL AND broken = false AND next_broken = true GROUP BY t.model`,
};

export function iotQueries(duration) {
  return [
    newest('last-loc', 'readings', ['longitude', 'latitude'], 'true'),
    newest('low-fuel', 'diagnostics', ['fuel_state'], 'r.fuel_state < 0.1'),
    newest('high-load', 'diagnostics', ['current_load'], 'r.current_load / t.load_capacity > 0.9'),
    {
      name: 'stationary-trucks',
      sql: (random) => `
        SELECT t.name, t.driver FROM tags t INNER JOIN readings r ON r.tags_id = t.id
        WHERE ${randomWindow(random, duration, 10 * MINUTE)} AND ${ofFleet(random)}
        GROUP BY 1, 2 HAVING avg(r.velocity) < 1`,
    },
    longSessions('long-driving-sessions', duration, 4, 22),
    longSessions('long-daily-sessions', duration, 24, 60),
    ...Object.entries(WHOLE_HISTORY).map(([name, sql]) => ({ name, sql: () => sql })),
  ].map((query) => ({ ...query, unordered: true }));
}
