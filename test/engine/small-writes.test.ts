// The ways in which small writes are made cheap change no answer.
import fs from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { scratchFolder, startVarve } from '../support/varve.ts';

const dataDir = scratchFolder();
let server;
let client;
const times = (length, make) => Array.from({ length }, (_, at) => make(at));

async function start() {
  server = await startVarve({ dataDir });
  client = await server.connect();
}

beforeAll(start);
afterAll(async () => {
  await server.stop();
  fs.rmSync(dataDir, { recursive: true });
});

function logBytes() {
  const names = fs.readdirSync(dataDir, { recursive: true }).filter((name) => name.endsWith('.log'));
  return names.reduce((sum, name) => sum + fs.statSync(path.join(dataDir, name)).size, 0);
}

test('a sparse row of a wide table logs only its values, and reads the same after a crash', async () => {
  const types = ['float8', 'text', 'numeric'];
  await client.query(`CREATE TABLE wide (id int4, ${times(300, (n) => `c${n} ${types[n % 3]}`)})`);
  const insert = (id) => client.query(`INSERT INTO wide (id, c${id}) VALUES (${id}, '${id}')`);
  const before = logBytes();
  for (const id of [0, 1, 2, 3, 4]) await insert(id);
  expect(logBytes() - before).toBeLessThan(5 * 1000);
  await client.query('ALTER TABLE wide ADD early int4 DEFAULT 7, ADD last int4');
  await insert(5);
  await client.query('INSERT INTO wide (id, early) VALUES (6, NULL); UPDATE wide SET c9 = 9 WHERE id = 1');

  const read = () => client.rows('SELECT jsonb_strip_nulls(to_jsonb(wide)) FROM wide ORDER BY id');
  const expected = times(6, (id) => ({
    id,
    [`c${id}`]: id % 3 === 1 ? `${id}` : id,
    early: 7,
    ...(id === 1 && { c9: 9 }),
  }));
  const rows = await read();
  expect(rows.map(([row]) => JSON.parse(row))).toEqual([...expected, { id: 6 }]);
  await server.stop('SIGKILL');
  await start();
  expect(await read()).toEqual(rows);
  await client.query('CHECKPOINT');
  expect(await read()).toEqual(rows);
});

test('a claim looks past its first candidates when all of them are locked', async () => {
  await client.query('CREATE TABLE jobs AS SELECT g AS id, g / 150 AS priority FROM generate_series(1, 400) g');
  const claim = (count) => `SELECT id, priority FROM jobs ORDER BY priority LIMIT ${count} FOR UPDATE SKIP LOCKED`;
  expect(`${await client.rows(`EXPLAIN ${claim(1)}`)}`).not.toContain('Sort  ');
  const other = await server.connect();
  await other.query('BEGIN');
  const taken = await other.rows(claim(140));
  const next = await client.rows(claim(20));
  expect(next.map(([, priority]) => priority).join('')).toBe('0'.repeat(9) + '1'.repeat(11));
  expect(new Set([...taken, ...next].map(([id]) => id)).size).toBe(160);
  await other.end();
});

test('ORDER BY with LIMIT under a filter reads only the first blocks that have rows', async () => {
  await client.query(`
    CREATE TABLE queue AS SELECT nullif(g, 99999) AS id, g % 7 AS kind FROM generate_series(1, 200000) g;
    DELETE FROM queue WHERE id < 9000 AND id % 1000 > 0`);
  for (const order of ['id', 'id DESC', 'id DESC NULLS LAST', 'id NULLS FIRST']) {
    const sql = `SELECT id FROM queue WHERE kind IN (3, 4) ORDER BY ${order} LIMIT 5`;
    const [, read, skipped] = /Blocks: read=(\d+) skipped=(\d+)/.exec(await client.rows(`EXPLAIN ANALYZE ${sql}`));
    expect(Number(read), order).toBeLessThan(skipped / 2);
    const rows = await client.rows(sql);
    await client.query('SET varve.disabled_optimizations = first_blocks');
    expect(rows).toEqual(await client.rows(sql));
    await client.query('RESET ALL');
  }
});
