import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { EncryptedStore } from '../../src/storage/encryption/encrypted-store.ts';
import { flipBit, temporaryStore } from '../support/folder-store.ts';
import { filesIn, site, testFolder } from '../support/site.ts';

const KEY = { VARVE_MASTER_KEY: 'the first master key' };
const NEW_KEY = { VARVE_MASTER_KEY: 'the second master key' };

/** Leaves rows in segments of both zones, in their index runs, in a merged one and in the log. */
async function crashWithSecrets(place, env) {
  const db = await place.start(env);
  await db.rows(`CREATE TABLE secret_table (secret_column text PRIMARY KEY, ts timestamptz, v float8)
    WITH (series_key = 'secret_column')`);
  const insert = (from, to) =>
    db.rows(`INSERT INTO secret_table SELECT 'secret ' || g, now() + g % 2 * interval '1 day', g % 5
      FROM generate_series(${from}, ${to}) g`);
  await insert(1, 30_000);
  await db.rows('VACUUM secret_table');
  await insert(30_001, 30_010);
  await db.rows('CHECKPOINT');
  await insert(30_011, 30_020);
  await db.stop('SIGKILL');
}

function kindsWithSecrets({ dataDir }) {
  const files = [...filesIn(dataDir)].filter(([, bytes]) => bytes.includes('secret'));
  return [...new Set(files.map(([file]) => path.extname(file) || path.basename(path.dirname(file))))].sort();
}

async function expectRows(db) {
  expect(await db.rows('SELECT count(DISTINCT secret_column), sum(v) FROM secret_table')).toEqual([['30020', '60040']]);
  await expect(db.rows(`INSERT INTO secret_table VALUES ('secret 9')`)).rejects.toMatchObject({ code: '23505' });
}

test('no file holds plaintext, although each kind does without a key', async () => {
  const [plain, sealed] = [site(), site()];
  await Promise.all([crashWithSecrets(plain, {}), crashWithSecrets(sealed, KEY)]);
  expect(kindsWithSecrets(plain)).toEqual(['.log', '.parquet', '.run', '.synopsis', 'checkpoints']);
  expect(kindsWithSecrets(sealed)).toEqual([]);
  await expectRows(await sealed.start(KEY));

  const before = filesIn(plain.dataDir);
  expect(await plain.refusal(KEY)).toContain('is not encrypted');
  expect(filesIn(plain.dataDir)).toEqual(before);
});

test('a wrong or missing key changes nothing, and rotation rewrites no data', async () => {
  const place = site();
  await crashWithSecrets(place, KEY);
  const digest = () => new Map([...filesIn(place.dataDir)].map(([file, bytes]) => [file, bytes.toString('hex')]));
  let before = digest();
  expect(await place.refusal()).toContain('the data is encrypted');
  expect(await place.refusal(NEW_KEY)).toContain('is not the key');
  expect(await place.refusal({ VARVE_MASTER_KEY: '' })).toContain('at least 16 characters');
  expect(digest()).toEqual(before);

  const settled = await place.start(KEY);
  await settled.rows('VACUUM secret_table');
  await settled.stop();
  before = digest();
  await (await place.start({ ...NEW_KEY, VARVE_PREVIOUS_MASTER_KEY: KEY.VARVE_MASTER_KEY })).stop();
  const changed = [...digest()].filter(([file, hex]) => before.get(file) !== hex && !file.includes('checkpoints'));
  expect(changed.map(([file]) => path.basename(file))).toEqual(['KEY']);
  expect(await place.refusal(KEY)).toContain('is not the key');
  const keyFile = path.join(testFolder(), 'key');
  fs.writeFileSync(keyFile, `${NEW_KEY.VARVE_MASTER_KEY}\n`);
  await expectRows(await place.start({ VARVE_MASTER_KEY_FILE: keyFile }));
});

test('any range of a sealed object reads back, and a changed or renamed one is XX001', async () => {
  const store = new EncryptedStore(temporaryStore(), randomBytes(32));
  const bytes = randomBytes(50_000);
  await store.put('a', bytes);
  const edges = fc.oneof(fc.nat(60_000), fc.constantFrom(16_383, 16_384, 32_768, 50_000));
  const property = fc.asyncProperty(edges, edges, async (offset, length) => {
    expect(bytes.subarray(offset, offset + length).equals(await store.get('a', { offset, length }))).toBe(true);
  });
  await fc.assert(property, { seed: 1 });
  fs.copyFileSync(store.address('a'), store.address('b'));
  flipBit(store.address('a'), 8 * 40_000);
  for (const key of ['a', 'b']) {
    await expect(store.get(key)).rejects.toMatchObject({
      code: 'XX001',
      message: expect.stringContaining(store.address(key)),
    });
  }
});
