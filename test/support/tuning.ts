// Switches and thresholds under which every query must give the same answer.
import { seeded } from '../../bench/random.ts';
import { OPTIMIZATION_NAMES, THRESHOLD_KEYS } from '../../src/statements/settings/tuning.ts';

export const EVERYTHING_ON = {};
export const EVERYTHING_OFF = { 'varve.disabled_optimizations': 'all' };

/** A quarter of the optimizations are off, and thresholds are so low that small tables take the paths of large ones. */
export function randomTuning(seed) {
  const random = seeded(seed);
  const disabled = OPTIMIZATION_NAMES.filter((name) => name !== 'exchanges' && random.next() < 0.25);
  const sizeOf = (name) =>
    name.endsWith('_bytes') ? random.pick([30_000, 200_000, 2 ** 20]) : random.pick([2, 20, 500]);
  const thresholds = [...THRESHOLD_KEYS.keys()].map((name) => `${name}=${sizeOf(name)}`);
  return { 'varve.disabled_optimizations': disabled.join(', '), 'varve.thresholds': thresholds.join(', ') };
}

/** Applies to the connections that are opened from now on. */
export async function tuneDatabase(client, database, tuning) {
  for (const [name, value] of Object.entries(tuning))
    await client.query(`ALTER DATABASE ${database} SET ${name} = '${value}'`);
}
