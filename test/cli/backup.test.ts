import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { waitForLine } from '../support/endpoint.ts';
import { eventually, failure } from '../support/fixture.ts';
import { flipBit } from '../support/folder-store.ts';
import { BUCKET, startS3 } from '../support/s3.ts';
import { filesIn, site, testFolder } from '../support/site.ts';
import { varveBin } from '../support/varve.ts';

const READINGS = `CREATE TABLE readings (id serial PRIMARY KEY, ts timestamptz, note text);
  INSERT INTO readings (ts, note) SELECT timestamptz '2024-01-01Z' + i * interval '1 minute', 'secret ' || i
  FROM generate_series(1, 3000) i; DELETE FROM readings WHERE id % 10 = 0`;
const DIGEST = `SELECT md5(string_agg(r::text, '' ORDER BY id)) FROM readings r`;

async function run(args, env = {}) {
  const options = { env: { ...process.env, ...env } };
  const ended = await promisify(execFile)(process.execPath, [varveBin(), ...args], options).catch((error) => error);
  return { status: ended.code ?? 0, output: ended.stdout + ended.stderr };
}

async function succeed(args, env = {}) {
  const { status, output } = await run(args, env);
  expect(status, output).toBe(0);
  return output;
}

const namesIn = (folder, pattern = /./) => [...filesIn(folder).keys()].filter((name) => pattern.test(name));

test('a backup under writes restores one snapshot, and the next copies only what is new', async () => {
  const [server, place] = [await site().start(), testFolder()];
  await server.rows(`${READINGS}; CREATE TABLE ledger (n int PRIMARY KEY); CREATE TABLE total AS SELECT 0 AS n`);
  await server.rows('VACUUM');
  let [committed, writing] = [0, true];
  const writer = (async () => {
    for (; writing; committed++) {
      await server.rows(`INSERT INTO ledger VALUES (${committed + 1}); UPDATE total SET n = n + 1`);
      if (committed % 20 === 19) await server.rows('VACUUM ledger, total');
    }
  })();
  await eventually(() => committed).toBeGreaterThan(5);
  const before = committed;
  const [, first] = /^Backup (\S+)/m.exec(await succeed(['backup', place], server.env));
  const after = committed + 1;
  writing = false;
  await writer;
  const digest = await server.value(DIGEST);

  const copies = () => namesIn(place, /files\//).map((name) => `${name} ${fs.statSync(name).mtimeMs}`);
  const earlier = copies();
  await server.rows(`INSERT INTO readings (note) VALUES ('late')`);
  const [, listed, copied] = /has (\d+) files.*Copied (\d+)/.exec(await succeed(['backup', place], server.env));
  expect(copies()).toEqual(expect.arrayContaining(earlier));
  expect(listed - copied).toBeGreaterThanOrEqual(9);

  const old = site();
  await succeed(['restore', place, '--backup', first, '--data-dir', old.dataDir]);
  const restored = await old.start();
  const total = Number(await restored.value('TABLE total'));
  expect(total >= before && total <= after).toBe(true);
  expect(await restored.rows('SELECT count(*), max(n) FROM ledger')).toEqual([[`${total}`, `${total}`]]);
  expect(await restored.value(DIGEST)).toBe(digest);
  expect(await failure(restored.rows('INSERT INTO readings (id) VALUES (7)'))).toBe('23505');
  expect(Number(await restored.value(`INSERT INTO readings DEFAULT VALUES RETURNING id`))).toBeGreaterThan(3000);

  await succeed(['backup', place, '--keep', '1'], server.env);
  expect(namesIn(place, /backups\//)).toHaveLength(1);
  expect(await succeed(['check', '--backups', place])).toContain(`Verified ${namesIn(place, /files\//).length} files`);
  expect((await run(['restore', place, '--data-dir', old.dataDir])).output).toMatch(/is not empty/);
});

test('only a superuser has a backup, it reads only its own files, and they stay while it runs', async () => {
  const server = await site().start();
  await server.rows(`${READINGS}; CREATE ROLE visitor`);
  const client = await server.connect();
  expect(await failure(client.query('SELECT varve.backup_files()'))).toBe('55000');
  await client.query('SELECT varve.backup_start()');
  for (const call of ['start()', 'files()', `open('FORMAT')`, 'read(0, 1)'])
    expect(await failure(client.query(`SET LOCAL ROLE visitor; SELECT varve.backup_${call}`))).toBe('42501');
  expect(await failure(client.query(`SELECT varve.backup_open('../password')`))).toBe('58P01');
  await server.rows('DROP TABLE readings');
  await server.rows('CHECKPOINT');
  expect(await client.rows('SELECT varve.backup_open(path) FROM varve.backup_files()')).toHaveLength(9);
  await client.end();
  await eventually(() => fs.readdirSync(path.join(server.dataDir, 'storage/segments'))).toEqual([]);
});

test('check names each damaged file, and damage stops a backup or a restore', async () => {
  const [original, place] = [site(), testFolder()];
  const server = await original.start();
  await server.rows(READINGS);
  await server.rows('VACUUM');
  await succeed(['backup', place], server.env);
  const check = ['check', '--data-dir', original.dataDir];
  expect(await succeed(check)).toMatch(/Verified 9 files .* No damage/);
  const damaged = [/parquet$/, /run$/, /synopsis$/].map((kind) => namesIn(original.dataDir, kind)[0]);
  flipBit(damaged[0], 8 * (fs.statSync(damaged[0]).size - 20));
  fs.truncateSync(damaged[1], 10);
  fs.rmSync(damaged[2]);
  expect((await run(['backup', testFolder()], server.env)).output).toContain(damaged[0]);
  for (const id of [10, 20]) await server.rows(`CREATE TABLE later_${id} ()`);
  await server.stop('SIGKILL');
  damaged.push(namesIn(original.dataDir, /\.log$/).at(-1));
  flipBit(damaged[3], 8 * 70);
  const files = filesIn(original.dataDir);
  const { status, output } = await run(check);
  expect(status).toBe(1);
  for (const name of damaged) expect(output).toContain(name);
  expect(filesIn(original.dataDir)).toEqual(files);

  const [copy] = namesIn(place, /\.parquet\./);
  flipBit(copy, 100);
  const failed = { status: 1, output: expect.stringContaining(copy) };
  const target = site();
  expect(await run(['check', '--backups', place])).toEqual(failed);
  expect(await run(['restore', place, '--data-dir', target.dataDir])).toEqual(failed);
  expect(await target.refusal()).toMatch(/has not finished/);
});

test('encrypted data on S3 is backed up and restored without its key', async () => {
  const s3 = await startS3();
  onTestFinished(() => s3.stop());
  const env = { ...s3.env, VARVE_MASTER_KEY: 'a master key for the test' };
  const at = (prefix) => ['--storage', `s3://${BUCKET}/${prefix}`];
  const server = await site({ args: at('first'), env }).start();
  await server.rows(READINGS);
  await succeed(['backup', `s3://${BUCKET}/backups`], { ...server.env, ...s3.env });
  for (const contents of filesIn(s3.folderOf('backups')).values()) expect(contents.includes('readings')).toBe(false);
  const copy = site({ args: at('second'), env });
  await succeed(['restore', `s3://${BUCKET}/backups`, '--data-dir', copy.dataDir, ...at('second')], s3.env);
  const check = ['check', '--data-dir', copy.dataDir, ...at('second')];
  expect(await run(check, s3.env)).toEqual({ status: 1, output: expect.stringContaining('VARVE_MASTER_KEY') });
  expect(await succeed(check, env)).toMatch(/Verified 6 files/);
  expect(await (await copy.start()).value(DIGEST)).toBe(await server.value(DIGEST));
});

test('a followed backup restores the state just before a wrong DELETE or DROP, and the newest one', async () => {
  const env = { VARVE_MASTER_KEY: 'a master key for the test' };
  const [server, place] = [await site({ env }).start(), testFolder()];
  await server.rows(READINGS);
  const follower = spawn(process.execPath, [varveBin(), 'backup', place, '--follow'], {
    env: { ...process.env, ...server.env },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => void follower.kill('SIGKILL'));
  await waitForLine(follower, follower.stdout, /^Backup /);
  const states = [];
  for (const change of ["INSERT INTO readings (note) VALUES ('late')", 'DELETE FROM readings WHERE id > 100']) {
    for (const sql of [change, 'VACUUM', `UPDATE readings SET note = note || '!' WHERE id = 5`]) await server.rows(sql);
    states.push([['--at', await server.value('SELECT now()')], await server.value(DIGEST)]);
    await server.rows('SELECT pg_sleep(0.005)');
  }
  await server.rows('DROP TABLE readings; CREATE TABLE readings AS SELECT 1 AS id');
  states.push([[], await server.value(DIGEST)]);
  follower.kill();
  expect(await once(follower, 'exit')).toEqual([0, null]);

  expect(await succeed(['check', '--backups', place])).toContain(`Verified ${namesIn(place, /files\//).length} files`);
  for (const [flags, digest] of states) {
    const copy = site({ env });
    await succeed(['restore', place, ...flags, '--data-dir', copy.dataDir]);
    const restored = await copy.start();
    expect(await restored.value(DIGEST)).toBe(digest);
    await restored.stop();
  }
  const refusal = async (time) => (await run(['restore', place, '--at', time, '--data-dir', testFolder()])).output;
  expect(await refusal('2001-01-01 00:00Z')).toContain('has no backup from before 2001');
  expect(await refusal('2031-01-01 00:00')).toContain('a zone');
  await succeed(['backup', place, '--keep', '1'], server.env);
  expect(namesIn(place, /increments\//)).toEqual([]);
});

test('recover takes a storage over, and its former owner can neither write nor start', async () => {
  const args = ['--storage', testFolder()];
  const [lost, fresh] = [site({ args, env: { VARVE_LOG_LEVEL: 'silent' } }), site({ args })];
  const former = await lost.start();
  await former.rows(READINGS);
  await former.rows('CHECKPOINT');
  const earlier = namesIn(args[1], /archive\//);
  await former.rows(`UPDATE readings SET note = 'changed' WHERE id < 50`);
  const digest = await former.value(DIGEST);
  await eventually(() => namesIn(args[1], /archive\/[\d-]+$/).some((name) => !earlier.includes(name)), 200).toBe(true);

  const archived = namesIn(args[1], /archive\//).at(-1);
  flipBit(archived, 400);
  expect((await run(['check', '--data-dir', lost.dataDir, ...args])).output).toContain(`${archived}" is damaged`);
  flipBit(archived, 400);

  expect(await fresh.refusal()).toContain('varve recover');
  expect((await run(['recover', '--data-dir', lost.dataDir, ...args])).output).toContain('in use');
  await succeed(['recover', '--data-dir', fresh.dataDir, ...args]);
  const server = await fresh.start();
  expect(await failure(former.rows('DROP TABLE readings').then(() => former.rows('CHECKPOINT')))).toBe('55006');
  expect(await failure(former.rows('CREATE TABLE later ()'))).toBe('55006');
  await former.stop();
  expect(await lost.refusal()).toContain('belongs to another data folder');
  expect(await server.value(DIGEST)).toBe(digest);
  expect(await failure(server.rows('INSERT INTO readings (id) VALUES (7)'))).toBe('23505');
});
