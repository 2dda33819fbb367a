// What the soak does to a server. The live data stays the same size, so anything that grows is a leak.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { from as copyFrom } from 'pg-copy-streams';

const COPY_ROWS = 2000;
/** Wide rows fill the log at little cost in processor time. */
const NOTE_BYTES = 200;
const DEVICES = 50;
const ENDLESS = 'SELECT count(*) FROM generate_series(1, 100000000000) WHERE pg_sleep(0.01) IS NULL';

export const SCHEMA = `
  CREATE TABLE readings (ts timestamptz NOT NULL, device text, value float8, note text) WITH (series_key = 'device');
  CREATE TABLE latest (device int4 PRIMARY KEY, updates int8);
  CREATE TABLE events (time timestamptz, host text, load float8)`;

function readings() {
  const now = new Date().toISOString();
  const line = (_, row) => `${now}\td${row % DEVICES}\t${Math.random()}\t${randomBytes(NOTE_BYTES).toString('hex')}\n`;
  return Array.from({ length: COPY_ROWS }, line).join('');
}

function drop(client) {
  client.connection.stream.destroy();
}

/** By name: the pause between rounds in milliseconds, and one round, which gets a connection of its own. */
export function activities(server) {
  const post = (path, body, authorization = `Token postgres:${server.options.password}`) =>
    fetch(`http://127.0.0.1:${server.httpPort}${path}`, {
      method: 'POST',
      headers: { authorization },
      body,
    });
  return {
    copy: [1000, (client) => pipeline([readings()], client.query(copyFrom('COPY readings FROM STDIN')))],
    upsert: [
      1000,
      (client) =>
        client.query(`INSERT INTO latest SELECT n, 1 FROM generate_series(1, ${DEVICES}) n
          ON CONFLICT (device) DO UPDATE SET updates = latest.updates + 1`),
    ],
    lines: [2000, async () => assert.equal((await post('/write?db=postgres', 'events,host=a load=1')).status, 204)],
    expire: [
      10_000,
      (client) =>
        client.query(`DELETE FROM readings WHERE ts < now() - interval '30 seconds';
          DELETE FROM events WHERE time < now() - interval '1 minute'`),
    ],
    query: [
      1000,
      async (client) => {
        const [[partial]] = await client.rows('SELECT count(*) % $1 FROM readings', [COPY_ROWS]);
        assert.equal(partial, '0', 'part of a load is visible');
        await client.query(`SELECT time_bucket('10 s', ts), device, avg(value) FROM readings GROUP BY 1, 2 ORDER BY 3`);
      },
    ],
    cancel: [
      3000,
      async (client) => {
        const victim = await server.connect();
        let code;
        victim.query(ENDLESS).catch((error) => (code = error.code));
        while (!code) await sleep(50).then(() => client.query('SELECT pg_cancel_backend($1)', [victim.processID]));
        await victim.end();
        assert.equal(code, '57014');
      },
    ],
    console: [
      5000,
      async () => {
        const token = await (await post('/console/login')).text();
        const result = await post('/console/run?database=postgres', 'TABLE readings', `Bearer ${token}`);
        assert.equal(result.status, 200);
        await result.body.cancel();
        await post('/console/logout', undefined, `Bearer ${token}`);
        assert.match(await (await fetch(`http://127.0.0.1:${server.httpPort}/metrics`)).text(), /^varve_/m);
      },
    ],
    dropInCopy: [
      3000,
      async (client) => {
        const copy = client.query(copyFrom('COPY readings FROM STDIN')).on('error', () => {});
        await new Promise((written) => copy.write(readings().slice(0, 5000), written));
        drop(client);
      },
    ],
    dropInResult: [
      3000,
      async (client) => {
        client.query('SELECT * FROM readings, generate_series(1, 100)').catch(() => {});
        await once(client.connection.stream, 'data');
        drop(client);
      },
    ],
    dropInTransaction: [
      3000,
      async (client) => {
        await client.query(`CREATE TEMP TABLE scratch AS SELECT * FROM readings LIMIT 100`);
        await client.query(`BEGIN; INSERT INTO readings VALUES (now(), 'lost', 0);
          DECLARE held CURSOR FOR TABLE readings; FETCH 10 held`);
        drop(client);
      },
    ],
  };
}
