// Each file in test/sql-cases runs through psql, and must print what PostgreSQL 15 printed for it.
import fs from 'node:fs';
import { afterAll, beforeAll, describe, test } from 'vitest';
import { DEPLOYMENTS } from '../support/cluster.ts';
import { runScript } from '../support/scripts.ts';

const FOLDER = 'test/sql-cases';
describe.each(DEPLOYMENTS)('%s', (_, start) => {
  let server;
  let client;

  beforeAll(async () => {
    server = await start();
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
});
