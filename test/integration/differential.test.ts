// Random schemas, changes and queries must get the same answers from Varve as from PostgreSQL.
// A long run: DIFFERENTIAL_SEEDS=1,2,3,4,5,6,7,8,9,10 DIFFERENTIAL_QUERIES=2000 (for each seed).
import { afterAll, beforeAll, expect, test } from 'vitest';
import { compareSeed, hasLargeTable, REFERENCE_SETTINGS } from '../differential/compare.ts';
import { startPostgres } from '../support/postgres.ts';
import { EVERYTHING_OFF, EVERYTHING_ON, randomTuning } from '../support/tuning.ts';
import { startVarve } from '../support/varve.ts';

const SEEDS = (process.env.DIFFERENTIAL_SEEDS ?? '1,2,3').split(',').map(Number);
const QUERIES = Number(process.env.DIFFERENTIAL_QUERIES ?? 120);

let postgres;
let varve;

beforeAll(async () => {
  postgres = await startPostgres(REFERENCE_SETTINGS);
  varve = await startVarve();
});
afterAll(() => Promise.all([postgres?.stop(), varve?.stop()]));

// Tiny thresholds are for small tables, and a large one would take too long to join with no optimization.
const RUNS = SEEDS.flatMap((seed) => [
  [seed, 'everything on', EVERYTHING_ON],
  ...(hasLargeTable(seed)
    ? []
    : [
        [seed, 'everything off', EVERYTHING_OFF],
        [seed, 'random switches and tiny thresholds', randomTuning(seed)],
      ]),
]);

test.each(RUNS)('seed %i, %s', { timeout: 120_000 + QUERIES * 500 }, async (seed, _, tuning) => {
  const { totals, differences } = await compareSeed(postgres, varve, seed, QUERIES, tuning);
  console.log(`seed ${seed}: ${JSON.stringify(totals)}`);
  const [shortest] = differences.toSorted((one, other) => one.sql.length - other.sql.length);
  if (shortest) {
    const heading = `Seed ${seed} differs in ${differences.length} statements. The shortest ends this script:`;
    expect.fail(`${heading}\n-- ${JSON.stringify(tuning)}\n${shortest.script}\n${shortest.found}`);
  }
  // Agreement on errors and empty results would prove little.
  expect(totals.withRows).toBeGreaterThan(QUERIES / 2);
  expect(totals.declined).toBeLessThan(QUERIES / 20);
});
