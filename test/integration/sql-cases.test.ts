// Each file in test/sql-cases runs through psql, and must print what PostgreSQL 15 printed for it, however it is optimized.
// TUNING_SEED=2 draws other switches and thresholds.
import fs from 'node:fs';
import { crc32 } from 'node:zlib';
import { afterAll, beforeAll, describe, test } from 'vitest';
import { DEPLOYMENTS } from '../support/cluster.ts';
import { runScript } from '../support/scripts.ts';
import { EVERYTHING_OFF, EVERYTHING_ON, randomTuning, tuneDatabase } from '../support/tuning.ts';
import { startVarve } from '../support/varve.ts';

const FOLDER = 'test/sql-cases';
const SEED = Number(process.env.TUNING_SEED ?? 1);
const tunedFor = (name) => randomTuning(SEED * 10_007 + crc32(name));
const RUNS = [
  ...DEPLOYMENTS.map(([name, start]) => [name, start, () => EVERYTHING_ON]),
  ['without optimizations', startVarve, () => EVERYTHING_OFF],
  ['random switches and tiny thresholds', startVarve, tunedFor],
];

describe.each(RUNS)('%s', (_, start, tuningOf) => {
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
      await tuneDatabase(client, 'cases', tuningOf(name));
      await runScript(`${FOLDER}/run`, [`${FOLDER}/${name}`], { ...server.env, PGDATABASE: 'cases' });
    } finally {
      await client.query('DROP DATABASE cases');
    }
  });
});
