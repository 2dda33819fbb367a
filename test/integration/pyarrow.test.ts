// Needs a Python with pyarrow and cryptography, named by TEST_PYARROW_PYTHON (see .ci/run).
import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { site } from '../support/site.ts';

const KEY = { VARVE_MASTER_KEY: 'a master key for one test' };
const READ_PLAIN = `import json, sys, pyarrow.parquet as parquet
json.dump(parquet.ParquetFile(sys.argv[1]).read().to_pylist(), sys.stdout, default=str)`;

async function python(args, env = {}) {
  const options = { env: { ...process.env, ...env }, maxBuffer: 2 ** 26 };
  return (await promisify(execFile)(process.env.TEST_PYARROW_PYTHON ?? 'python3', args, options)).stdout;
}

/** Calls `check` with a segment of two row groups in each zone, and a test of the JSON printed from it. */
async function forEachZone(place, check) {
  const db = await place.start();
  await db.rows(`CREATE TABLE t AS SELECT g AS id, 'host ' || g % 9 AS host, (nullif(g % 40, 7) + 0.5)::float8 AS few,
    (g + 0.25)::float8 AS many, g % 2 = 0 AS even, NULL::text AS nothing FROM generate_series(1, 70000) g`);
  const rows = JSON.stringify(JSON.parse(await db.value('SELECT json_agg(t ORDER BY id) FROM t')));
  // An open snapshot keeps the pre-shared file until it has been read.
  await db.rows('CHECKPOINT');
  const holder = await db.connect();
  await holder.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t');
  const first = await db.value('SELECT path FROM varve.segments');
  await db.rows('VACUUM t');
  for (const file of [first, await db.value('SELECT path FROM varve.segments')]) {
    await check(file, (printed) => expect(JSON.stringify(JSON.parse(printed)) === rows).toBe(true));
  }
}

test('pyarrow reads a segment', () =>
  forEachZone(site(), async (file, expectRows) => expectRows(await python(['-c', READ_PLAIN, file]))));

test('pyarrow reads an encrypted segment with the key, and cannot without it', async () => {
  const place = site({ env: KEY });
  await forEachZone(place, async (file, expectRows) => {
    const args = ['examples/read_encrypted.py', path.join(place.dataDir, 'storage/KEY'), file];
    expectRows(await python(args, KEY));
    await expect(python(args, { VARVE_MASTER_KEY: 'some other master key' })).rejects.toThrow('InvalidTag');
    await expect(python(['-c', READ_PLAIN, file])).rejects.toThrow('no decryption found');
  });
});
