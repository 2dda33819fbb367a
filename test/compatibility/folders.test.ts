// Each saved data folder opens whole, and answers as a new one that was given the same statements.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { beforeAll, expect, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';
import { site } from '../support/site.ts';
import { varveBin } from '../support/varve.ts';
import { STATEMENTS } from './setup.ts';

const FOLDERS = fileURLToPath(new URL('folders', import.meta.url));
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

test.each(fs.readdirSync(FOLDERS))('%s', async (name) => {
  const { dataDir, start } = site();
  fs.cpSync(`${FOLDERS}/${name}`, dataDir, { recursive: true });
  const { stdout } = await promisify(execFile)(process.execPath, [varveBin(), 'check', '--data-dir', dataDir]);
  expect(stdout).toContain('No damage found');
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
});
