// A subscription's secrets are in no file but the key's, and what release 0.1.0 stored carries over.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually } from '../support/fixture.ts';
import { startBroker } from '../support/kafka-broker.ts';
import { filesIn, site, testFolder } from '../support/site.ts';
import { numbered } from '../support/subscriptions.ts';
import { PASSWORD, varveBin } from '../support/varve.ts';

/** It has read ten messages of the topic "old", and was then given the password hunter2 and killed. */
const RELEASED = new URL('../compatibility/subscription-0.1.0', import.meta.url);
const STATUS = 'SELECT state, rows, error FROM varve.subscriptions';

let broker;
beforeAll(async () => void (broker = await startBroker({ login: { user: 'a,b=c', password: 'hunter2' } })));
afterAll(() => broker.stop());

const leaks = (folder) => [...filesIn(folder)].flatMap(([file, bytes]) => (bytes.includes('hunter2') ? file : []));
const statusOf = (server) => eventually(async () => `${await server.rows(STATUS)}`);

function varve(server, ...args) {
  const env = { ...process.env, PGHOST: '127.0.0.1', PGPORT: server.port, PGUSER: 'postgres', PGPASSWORD: PASSWORD };
  return promisify(execFile)(process.execPath, [varveBin(), ...args], { env });
}

test('the first start seals a password of the release, and goes on from its offsets', async () => {
  const { dataDir, start } = site();
  fs.cpSync(RELEASED, dataDir, { recursive: true });
  expect(leaks(dataDir)).toHaveLength(2);
  let server = await start();
  expect(leaks(dataDir)).toEqual([]);
  await server.stop('SIGKILL');
  server = await start();
  broker.createTopic('old', 4)[0].append(numbered(0, 15));
  await server.rows(`ALTER SUBSCRIPTION old CONNECTION '${broker.url}'`);
  await server.rows("ALTER SUBSCRIPTION old SET (enabled, sasl_mechanism = 'scram-sha-512', sasl_username = 'a,b=c')");
  await statusOf(server).toBe('running,15,');
  expect(await server.rows('SELECT count(*), count(DISTINCT n) FROM old')).toEqual([['15', '15']]);
});

test('a backup has no password, and a restored server needs the key or the password again', async () => {
  const [log] = broker.createTopic('t');
  log.append(numbered(0, 3));
  const [original, backups, copy] = [site(), testFolder(), site()];
  let server = await original.start();
  await server.rows(`CREATE TABLE t (ts timestamptz, n int);
    CREATE SUBSCRIPTION t CONNECTION '${broker.url.replace('//', '//a%2Cb%3Dc:hunter2@')}' PUBLICATION t
      WITH (target = 't', sasl_mechanism = 'scram-sha-512')`);
  await statusOf(server).toBe('running,3,');
  expect(leaks(original.dataDir)).toEqual([]);
  await varve(server, 'backup', backups);
  await server.stop();
  await varve(server, 'restore', backups, '--data-dir', copy.dataDir);
  const keyFile = `${original.dataDir}/subscription.key`;
  expect([original.dataDir, backups].flatMap(leaks)).toEqual([]);
  expect(Buffer.concat([...filesIn(backups).values()]).includes(fs.readFileSync(keyFile, 'utf8').trim())).toBe(false);

  log.append(numbered(3, 1));
  server = await copy.start();
  await statusOf(server).toMatch(/^retrying,3,sasl_password is sealed with a key that this server lacks/);
  await server.stop();
  server = await copy.start({ VARVE_SUBSCRIPTION_KEY_FILE: keyFile });
  await statusOf(server).toBe('running,4,');
  await server.rows("ALTER SUBSCRIPTION t SET (sasl_password = 'wrong')");
  await statusOf(server).toMatch(/^retrying,4,SASL authentication failed/);
  await server.stop();
  server = await copy.start();
  await server.rows("ALTER SUBSCRIPTION t SET (sasl_password = 'hunter2')");
  log.append(numbered(4, 1));
  await statusOf(server).toBe('running,5,');
});
