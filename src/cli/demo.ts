/** `varve demo`: a throwaway server with made-up sensors that go on reporting. */
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inTransaction } from '../ingest/writing.ts';
import type { Sessions } from '../session/sessions.ts';
import { runSql } from '../statements/nested.ts';
import { passwordFile } from './secrets.ts';
import { serve, type ServeOptions } from './serve.ts';

const HISTORY_DAYS = 7;
const FEED_INTERVAL_MS = 1000;

const SCHEMA = `
  CREATE TABLE sensors (sensor text PRIMARY KEY, site text, usual float8, swing float8, peak_hour int4);
  INSERT INTO sensors VALUES
    ('greenhouse', 'farm', 24, 6, 14), ('orchard', 'farm', 15, 7, 15), ('cellar', 'farm', 9, 0.6, 20),
    ('kiln', 'works', 36, 4, 11), ('office', 'works', 21, 1.5, 16), ('cold store', 'works', 3, 1, 9);
  CREATE TABLE readings (ts timestamptz NOT NULL, sensor text NOT NULL, temperature float8, humidity float8)
    WITH (series_key = 'sensor', partitions = 2)`;

const SUGGESTIONS = `
  -- Three days, by the hour. The console draws it.
  SELECT time_bucket('1 hour', ts) AS hour, sensor, avg(temperature)
  FROM readings WHERE ts > now() - interval '3 days' GROUP BY 1, 2 ORDER BY 1, 2;

  -- Each sensor's newest reading. Tick "Repeat" in the console to watch it change.
  SELECT DISTINCT ON (sensor) sensor, ts, temperature FROM readings ORDER BY sensor, ts DESC;

  -- Each site's range, day by day.
  SELECT date_trunc('day', ts) AS day, site, min(temperature), max(temperature)
  FROM readings JOIN sensors USING (sensor) GROUP BY 1, 2 ORDER BY 1, 2;

  -- How little is read to answer for the last hour.
  EXPLAIN ANALYZE SELECT avg(humidity) FROM readings WHERE ts > now() - interval '1 hour';
`;

/** A daily wave, slower weather and some noise, at each time that `times` gives. */
function readingsAt(times: string): string {
  return `
    INSERT INTO readings
    SELECT ts, sensor, round(10 * (usual + warmth + random() - 0.5)) / 10, round(60 - 2 * warmth + 4 * random())
    FROM (
      SELECT ts, sensor, usual, swing * (cos((hours - peak_hour) * pi() / 12) + 0.4 * sin(hours / 17 + usual)) AS warmth
      FROM (SELECT ts, date_part('epoch', ts) / 3600 AS hours FROM ${times} AS times (ts)) AS clock, sensors
    ) AS weather`;
}

function introduction(dataDir: string): string {
  const file = passwordFile(dataDir);
  const password = fs.existsSync(file) ? fs.readFileSync(file, 'utf8').trim() : 'the one in VARVE_PASSWORD';
  return [
    `\nThe table readings has ${HISTORY_DAYS} days of made-up sensor data, and grows every second.`,
    `Open the HTTP address in a browser. The user is postgres, and the password is ${password}`,
    `\nSome queries to try:\n${SUGGESTIONS}`,
    'Ctrl-C stops the demo and deletes its data.\n',
  ].join('\n');
}

async function feed(sessions: Sessions, dataDir: string, signal: AbortSignal): Promise<void> {
  const writer = { user: 'postgres', database: 'postgres', application: 'demo feed' };
  const run = (sql: string): Promise<unknown> => {
    signal.throwIfAborted();
    return inTransaction(sessions, writer, (session) => session.perform(sql, (context) => runSql(sql, context)));
  };
  await run(SCHEMA);
  for (let day = HISTORY_DAYS; day > 0; day--) {
    await run(
      readingsAt(`generate_series(now() - interval '${day} days', now() - interval '${day - 1} days', '20 s')`),
    );
    await run('CHECKPOINT');
  }
  process.stdout.write(introduction(dataDir));
  for (;;) {
    await sleep(FEED_INTERVAL_MS, undefined, { signal });
    await run(readingsAt('(VALUES (now()))'));
  }
}

export async function demo(options: ServeOptions): Promise<void> {
  const dataDir = fs.mkdtempSync(path.join(os.tmpdir(), 'varve-demo-'));
  const alongside = (sessions: Sessions, signal: AbortSignal): void =>
    void feed(sessions, dataDir, signal).catch((error: Error) => {
      if (!signal.aborted) process.stderr.write(`The demo's feed has stopped: ${error.message}\n`);
    });
  await serve({ ...options, dataDir, slowQueryMs: -1 }, alongside).finally(() =>
    fs.rmSync(dataDir, { recursive: true, force: true }),
  );
}
