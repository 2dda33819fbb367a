// The manual is current: its reference matches the registry, its links lead somewhere, and its SQL runs.
import fs from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { functionReference, REFERENCE } from '../scripts/function-reference.ts';
import { startVarve } from './support/varve.ts';

const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  ...fs
    .readdirSync('docs')
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const matchesIn = (page, pattern) => [...fs.readFileSync(page, 'utf8').matchAll(pattern)].map((match) => match[1]);

/** A block that needs a broker or another engine is marked `sql elsewhere`. */
const examplesIn = (page) => matchesIn(page, /^```sql\n([^]*?)^```/gm);

let server;
beforeAll(async () => {
  server = await startVarve();
});
afterAll(() => server.stop());

test('the function reference is what the registry says', async () => {
  expect(fs.readFileSync(REFERENCE, 'utf8'), 'run `npm run docs`').toBe(await functionReference());
});

test('links lead to files that exist', () => {
  const targets = PAGES.flatMap((page) =>
    matchesIn(page, /\]\((?!https?:)([^)#]+)/g).map((link) => path.join(path.dirname(page), link)),
  );
  expect(targets.filter((target) => !fs.existsSync(target))).toEqual([]);
});

test.each(PAGES.filter((page) => examplesIn(page).length > 0))('the SQL in %s runs', async (page) => {
  const database = `page_${PAGES.indexOf(page)}`;
  const admin = await server.connect();
  await admin.query(`CREATE DATABASE ${database}`);
  const client = await server.connect({ database });
  for (const statement of examplesIn(page).flatMap((example) => example.split(/;$/m))) {
    await expect(client.query(statement), statement).resolves.toBeDefined();
  }
  await Promise.all([client.end(), admin.end()]);
});
