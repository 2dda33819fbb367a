import { ABSENT, compareBytes } from './keys.ts';
import type { IndexEntries } from './memtable.ts';
import { writeRun, type BuiltRun } from './run-format.ts';
import { sortKeys } from './sort-keys.ts';

/**
 * Takes entries in any order. Under a unique index the last of equal keys wins, unless they hold a NULL. No look-up
 * asks for a key that starts with NULL, so those are left out.
 */
export function buildRun(entries: IndexEntries, unique: boolean): BuiltRun {
  const { keys } = entries;
  const order = sortKeys(keys);
  let kept = 0;
  for (let i = 0; i < order.length; i++) {
    const row = order[i];
    if (keys.data[keys.offsets[row]] === ABSENT) break;
    const repeated = unique && i + 1 < order.length && compareBytes(keys, row, keys, order[i + 1]) === 0;
    if (!repeated || keys.nulls?.[row]) order[kept++] = row;
  }
  return writeRun(entries, order.subarray(0, kept));
}
