import fs from 'node:fs';
import { expect, test } from 'vitest';
import { eventually, failure, useVarve } from '../support/fixture.ts';
import { serialize } from '../support/raw-client.ts';

const varve = useVarve({ args: ['--memory', '512MB', '--workers', '2'] });

function peakMegabytes() {
  return /VmHWM:\s*(\d+)/.exec(fs.readFileSync(`/proc/${varve.server.pid}/status`, 'utf8'))[1] / 1024;
}

test('200 connections are served beside a heavy scan and a client that has stopped reading', async () => {
  const [admin, scanner, stalled] = [await varve.connect(), await varve.connect(), await varve.raw()];
  await admin.query(`
    CREATE TABLE cpu (host int, ts timestamptz, usage int, PRIMARY KEY (host, ts));
    INSERT INTO cpu SELECT host, to_timestamp(n), host + n FROM generate_series(0, 199) host, generate_series(1, 500) n`);
  await admin.query('CHECKPOINT');
  const crowd = [];
  while (crowd.length < 200) crowd.push(await varve.connect());

  // Ten gigabytes, were they ever made.
  stalled.socket.pause();
  stalled.send(serialize.query('SELECT repeat(usage::text, 30), n FROM cpu, generate_series(1, 1000) n'));
  const scanning = failure(scanner.query('SELECT sum(sqrt(a.usage + b.usage + c.usage)) FROM cpu a, cpu b, cpu c'));
  await eventually(() => admin.rows("SELECT FROM pg_stat_activity WHERE state = 'active'")).toHaveLength(3);

  const ask = async (client, host) => {
    for (let second = 1; second <= 3; second++) {
      const rows = await client.rows('SELECT usage FROM cpu WHERE host = $1 AND ts = to_timestamp($2)', [host, second]);
      expect(rows).toEqual([[`${host + second}`]]);
    }
  };
  await Promise.all(crowd.map(ask));
  expect(peakMegabytes()).toBeLessThan(768);
  await admin.query(`SELECT pg_cancel_backend(${scanner.processID})`);
  expect(await scanning).toBe('57014');
});
