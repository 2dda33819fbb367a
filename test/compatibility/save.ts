// Saves a data folder as this build writes it: npm run build && npx tsx test/compatibility/save.ts NAME
// Do so when a stored format changes. A folder that a release has written stays as it is for good.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import { startVarve } from '../support/varve.ts';
import { STATEMENTS } from './setup.ts';

const [name] = process.argv.slice(2);
assert.ok(name, 'give a name for the folder');
const dataDir = fileURLToPath(new URL(`folders/${name}`, import.meta.url));
fs.rmSync(dataDir, { recursive: true, force: true });
const server = await startVarve({ dataDir });
try {
  const client = await server.connect();
  for (const statement of STATEMENTS) await client.query(statement);
  const zones = await client.rows('SELECT DISTINCT zone FROM varve.segments');
  assert.equal(zones.length, 3, 'a flush or a compaction came too soon: run this again');
} finally {
  // A clean stop would flush the log.
  await server.stop('SIGKILL');
}
