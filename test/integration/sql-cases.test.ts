// Each file in test/sql-cases runs through psql, and must print what PostgreSQL 15 printed for it.
import fs from 'node:fs';
import { afterAll, beforeAll, test } from 'vitest';
import { runScript } from '../support/scripts.ts';
import { startVarve } from '../support/varve.ts';

const FOLDER = 'test/sql-cases';
let server;
let client;

beforeAll(async () => {
  server = await startVarve();
  client = await server.connect();
});
afterAll(() => server.stop());

test.each(fs.readdirSync(FOLDER).filter((name) => name.endsWith('.sql')))('%s', async (name) => {
  // In a database of its own, so that a file that fails halfway does not fail the others.
  await client.query('CREATE DATABASE cases');
  try {
    await runScript(`${FOLDER}/run`, [`${FOLDER}/${name}`], { ...server.env, PGDATABASE: 'cases' });
  } finally {
    await client.query('DROP DATABASE cases');
  }
});
