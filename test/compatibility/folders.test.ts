// Each saved data folder opens whole, and answers as a new one that was given the same statements.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { S3Store } from '../../src/storage/s3-store.ts';
import { failure, useVarve } from '../support/fixture.ts';
import { BUCKET, startS3 } from '../support/s3.ts';
import { filesIn, site } from '../support/site.ts';
import { varveBin } from '../support/varve.ts';
import { STATEMENTS } from './setup.ts';

const FOLDERS = fileURLToPath(new URL('folders', import.meta.url));
/** Release 0.1 wrote this data folder, its storage and a backup of them. The storage's claim has been deleted. */
const ENCRYPTED = fileURLToPath(new URL('encrypted-0.1', import.meta.url));
const KEY = { VARVE_MASTER_KEY: 'the key of a saved folder' };
const QUERIES = [
  'SELECT * FROM everything ORDER BY id',
  'SELECT * FROM readings ORDER BY n',
  'SELECT n FROM readings WHERE code = 5 ORDER BY n',
  `SELECT count(*) FROM readings WHERE device = 'd1' AND ts > '2024-01-01 00:10'`,
  'SELECT * FROM latest ORDER BY device',
  `SELECT has_table_privilege('reader', 'latest', 'SELECT'), obj_description('readings'::regclass)`,
];

const fresh = useVarve();
beforeAll(async () => {
  const client = await fresh.server.connect();
  for (const statement of STATEMENTS) await client.query(statement);
  await client.end();
});

async function varve(args, env = {}) {
  const options = { env: { ...process.env, ...env } };
  return (await promisify(execFile)(process.execPath, [varveBin(), ...args], options)).stdout;
}

test.each(fs.readdirSync(FOLDERS))('%s', async (name) => {
  const { dataDir, start } = site();
  fs.cpSync(`${FOLDERS}/${name}`, dataDir, { recursive: true });
  expect(await varve(['check', '--data-dir', dataDir])).toContain('No damage found');
  await answersAsNew(start);
});

test('an encrypted folder of release 0.1 opens with its storage on S3', async () => {
  const s3 = await startS3();
  onTestFinished(() => s3.stop());
  for (const [name, value] of Object.entries(s3.env)) vi.stubEnv(name, value);
  const bucket = await S3Store.create({ bucket: BUCKET, prefix: '', timeoutMs: 60_000 });
  for (const [file, bytes] of filesIn(`${ENCRYPTED}/storage`))
    await bucket.put(path.relative(`${ENCRYPTED}/storage`, file), bytes);
  const { dataDir, start } = site({ args: ['--storage', `s3://${BUCKET}`], env: { ...s3.env, ...KEY } });
  fs.cpSync(`${ENCRYPTED}/data`, dataDir, { recursive: true });
  await answersAsNew(start);
});

test('a backup of release 0.1 is restored', async () => {
  const { dataDir, start } = site({ env: KEY });
  await varve(['restore', `${ENCRYPTED}/backups`, '--data-dir', dataDir]);
  await answersAsNew(start);
});

async function answersAsNew(start) {
  const [reference, saved] = [await fresh.connect(), await start()];
  // This comes first, since a compaction soon leaves too few rows for the index to be worth reading.
  expect((await saved.rows(`EXPLAIN ANALYZE ${QUERIES[2]}`)).join()).toContain('Index: readings_code_idx');
  const compare = async () => {
    for (const sql of QUERIES) expect(await saved.rows(sql), sql).toEqual(await reference.rows(sql));
    for (const id of [1, 4]) expect(await failure(saved.rows(`INSERT INTO everything VALUES (${id})`))).toBe('23505');
  };
  await compare();
  await saved.rows('VACUUM');
  await compare();
  expect(await failure(saved.rows('INSERT INTO readings (level) VALUES (-1)'))).toBe('23514');
  expect(Number(await saved.value('INSERT INTO readings DEFAULT VALUES RETURNING n'))).toBeGreaterThan(1102);
}
