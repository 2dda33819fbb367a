import fs from 'node:fs';
import path from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { nodeFileSystem } from '../../src/storage/file-system.ts';
import { S3Store } from '../../src/storage/s3-store.ts';
import { claimStorage } from '../../src/maintenance/storage-claim.ts';
import { BUCKET, startS3 } from '../support/s3.ts';
import { filesIn, site, testFolder } from '../support/site.ts';

let s3;
beforeAll(async () => {
  s3 = await startS3();
  for (const [name, value] of Object.entries(s3.env)) vi.stubEnv(name, value);
});
afterEach(() => void (s3.outage = undefined));
afterAll(() => s3.stop());

const storeAt = (prefix, more = {}) => S3Store.create({ bucket: BUCKET, prefix, timeoutMs: 10_000, ...more });
const siteAt = (prefix, ...args) => site({ args: ['--storage', `s3://${BUCKET}/${prefix}`, ...args], env: s3.env });

test('puts, gets ranges, lists across pages and deletes', async () => {
  const store = await storeAt('plain/');
  for (const key of ['a/1 +é', 'a/2', 'b']) await store.put(key, Buffer.from(`<${key}>`));
  const text = async (key, range) => Buffer.from(await store.get(key, range)).toString();
  expect(await text('a/2', { offset: 1, length: 3 })).toBe('a/2');
  expect(await text('b', { offset: 2, length: 9 })).toBe('>');
  expect(await text('b', { offset: 7, length: 9 })).toBe('');
  await store.delete('a/2');
  await store.delete('a/2');
  expect(await store.get('a/2')).toBeUndefined();
  expect(await store.list('')).toEqual(['a/1 +é', 'b']);
  expect(await store.list('c/')).toEqual([]);
  const many = Array.from({ length: 1005 }, (_, at) => `many/${1000 + at}`);
  for (let at = 0; at < many.length; at += 15) {
    await Promise.all(many.slice(at, at + 15).map((key) => store.put(key, Buffer.from('x'))));
  }
  expect(await store.list('many/')).toEqual(many);
});

test('passing faults are retried; lasting ones, and a missing bucket, are errors that name the object', async () => {
  const store = await storeAt('faults/');
  s3.nextFaults.push('reset', 'busy');
  await store.put('k', Buffer.from('value'));
  const impatient = await storeAt('faults/', { timeoutMs: 300 });
  const range = { offset: 0, length: 5 };
  const failure = { code: '58030', message: expect.stringContaining(`s3://${BUCKET}/faults/k`) };
  for (s3.outage of ['reset', 'busy', 'silent', 'stalled']) {
    await expect(impatient.get('k', range)).rejects.toMatchObject(failure);
  }
  [s3.outage, s3.requests] = ['denied', 0];
  await expect(store.get('k')).rejects.toMatchObject(failure);
  expect(s3.requests).toBe(1);
  s3.outage = undefined;
  expect(await store.get('k', range)).toHaveLength(5);
  await expect((await storeAt('', { bucket: 'no-such-bucket' })).get('k')).rejects.toMatchObject({ code: '58030' });
});

test('a delete that is answered with 404 is done, unless the bucket is missing', async () => {
  s3.nextFaults.push('absent');
  await (await storeAt('absent/')).delete('k');
  await expect((await storeAt('', { bucket: 'no-such-bucket' })).delete('k')).rejects.toMatchObject({ code: '58030' });
});

test('a request outlasts a store that asks again and again to slow down', async () => {
  const store = await storeAt('slow/');
  s3.nextFaults.push('busy', 'busy', 'busy', 'busy');
  await store.put('k', Buffer.from('value'));
  expect(await store.get('k')).toHaveLength(5);
});

test('an upload that is damaged on its way is refused and sent again', async () => {
  const store = await storeAt('digest/');
  s3.nextFaults.push('damaged');
  await store.put('k', Buffer.from('value'));
  expect(Buffer.from(await store.get('k')).toString()).toBe('value');
});

const emptyCache = ({ dataDir }) => fs.rmSync(path.join(dataDir, 'cache.pages'));

test('a cold one-host query reads under 5% of the table, and a warm one makes no request', async () => {
  const place = siteAt('cold');
  let db = await place.start();
  await db.rows(
    `CREATE TABLE cpu (ts timestamptz, host int4, a float8, b float8, c float8) WITH (series_key = 'host')`,
  );
  await db.rows(`INSERT INTO cpu SELECT timestamptz '2024-01-01' + tick * interval '10 s', host, random(), random(), random()
    FROM generate_series(1, 4000) tick, generate_series(1, 200) host`);
  await db.rows('VACUUM cpu');
  const query = 'SELECT count(*), max(a), max(ts) FROM cpu WHERE host = 77';
  const answer = await db.rows(query);
  const [[bytes, address]] = await db.rows('SELECT sum(bytes), min(path) FROM varve.segments');
  expect(address).toMatch(`s3://${BUCKET}/cold/segments/`);
  await db.stop();

  s3.bytesRead = 0;
  emptyCache(place);
  db = await place.start();
  expect(await db.rows(query)).toEqual(answer);
  expect(s3.bytesRead).toBeLessThan(0.05 * bytes);
  await db.rows('CHECKPOINT');
  s3.requests = 0;
  expect(await db.rows(query)).toEqual(answer);
  expect(s3.requests).toBe(0);
  expect(await db.rows('SELECT tier, contents, hit_rate FROM varve.cache WHERE bytes > 0 ORDER BY 1, 2')).toEqual([
    ['disk', 'files', '0'],
    ['memory', 'data', '0.5'],
    ['memory', 'synopsis', expect.any(String)],
  ]);

  await db.stop();
  db = await place.start();
  expect(await db.rows(query)).toEqual(answer);
  expect(await db.value(`SELECT hits FROM varve.cache WHERE tier = 'disk'`)).toBe('1');
});

test('an outage fails what needs the storage, loses nothing, and ends by itself', async () => {
  const place = siteAt('outage');
  let db = await place.start();
  await db.rows('CREATE TABLE t AS SELECT g AS n FROM generate_series(1, 100) g');
  await db.stop();
  emptyCache(place);
  db = await place.start({ VARVE_LOG_LEVEL: 'silent' });
  s3.outage = 'reset';
  const failure = { code: '58030', message: expect.stringContaining(`s3://${BUCKET}/outage/`) };
  await db.rows('INSERT INTO t VALUES (1000)');
  await expect(db.rows('SELECT sum(n) FROM t')).rejects.toMatchObject(failure);
  await expect(db.rows('CHECKPOINT')).rejects.toMatchObject(failure);
  s3.outage = undefined;
  expect(await db.value('SELECT sum(n) FROM t')).toBe('6050');
  await db.rows('CHECKPOINT');
  expect(await db.value(`SELECT count(*) FROM varve.segments WHERE zone = 'log'`)).toBe('0');

  s3.outage = 'reset';
  await db.rows('INSERT INTO t VALUES (1)');
  await db.stop('SIGKILL');
  expect(await place.refusal()).toContain(`could not read "s3://${BUCKET}/outage/`);
  s3.outage = undefined;
  expect(await (await place.start()).value('SELECT sum(n) FROM t')).toBe('6051');
});

test('another data folder, or a copy of the same one, is refused and changes nothing', async () => {
  const [owner, stranger, copy] = [siteAt('owned'), siteAt('owned'), siteAt('owned')];
  const db = await owner.start();
  await db.rows('CREATE TABLE t AS SELECT 7 AS n');
  await db.stop();
  const before = filesIn(s3.folderOf('owned'));
  expect(await stranger.refusal()).toContain(`belongs to another data folder, at ${owner.dataDir}`);
  fs.cpSync(owner.dataDir, copy.dataDir, { recursive: true });
  const [, claim] = /delete "s3:\/\/[^/]+\/owned\/(\S+)"/.exec(await copy.refusal());
  expect(filesIn(s3.folderOf('owned'))).toEqual(before);

  await (await storeAt('owned/')).delete(claim);
  expect(await stranger.refusal()).toContain('missing from the commit log');
  expect(await (await copy.start()).value('SELECT n FROM t')).toBe('7');
});

test('of data folders that race for a prefix, at most one gets it', async () => {
  const store = await storeAt('race/');
  const claims = await Promise.allSettled([1, 2, 3].map(() => claimStorage(store, nodeFileSystem, testFolder())));
  const winners = claims.filter(({ status }) => status === 'fulfilled');
  expect(winners.length).toBeLessThanOrEqual(1);
  expect(await store.list('owners/')).toHaveLength(winners.length);
});

test('--storage also takes a folder', async () => {
  const args = ['--storage', testFolder()];
  const db = await site({ args }).start();
  await db.rows('CREATE TABLE t AS SELECT 7 AS n');
  await db.rows('CHECKPOINT');
  expect(path.dirname(await db.value('SELECT path FROM varve.segments'))).toBe(path.join(args[1], 'segments'));
  expect(await site({ args }).refusal()).toContain('belongs to another data folder');
  expect(await site({ args: ['--storage', 'gs://bucket'] }).refusal()).toContain('a folder, or s3://bucket/prefix');
});

test('with a master key, neither S3 nor the disk cache holds plaintext', async () => {
  const place = siteAt('sealed');
  const key = { VARVE_MASTER_KEY: 'a master key for one test' };
  let db = await place.start(key);
  await db.rows(`CREATE TABLE t (note text PRIMARY KEY); INSERT INTO t VALUES ('confidential')`);
  await db.stop();
  db = await place.start(key);
  expect(await db.value('SELECT note FROM t')).toBe('confidential');
  await expect(db.rows(`INSERT INTO t VALUES ('confidential')`)).rejects.toMatchObject({ code: '23505' });
  await db.stop();
  const files = new Map([...filesIn(place.dataDir), ...filesIn(s3.folderOf('sealed'))]);
  expect(files.get(path.join(place.dataDir, 'cache')).length).toBeGreaterThan(0);
  expect([...files.keys()].filter((file) => files.get(file).includes('confidential'))).toEqual([]);
});
