import { wordsOf } from '../../types/vector.ts';
import { ABSENT, compareBytes } from './keys.ts';
import type { IndexEntries } from './memtable.ts';
import { RunWriter, type BuiltRun } from './run-format.ts';
import { sortKeys } from './sort-keys.ts';

/**
 * Takes entries in any order. Under a unique index the last of equal keys wins, unless they hold a NULL. No look-up
 * asks for a key that starts with NULL, so those are left out.
 */
export function buildRun({ keys, rowIds }: IndexEntries, unique: boolean): BuiltRun {
  const words = wordsOf(rowIds);
  const order = sortKeys(keys);
  const writer = new RunWriter(order.length);
  for (let i = 0; i < order.length; i++) {
    const row = order[i];
    if (keys.data[keys.offsets[row]] === ABSENT) break;
    const repeated = unique && i + 1 < order.length && compareBytes(keys, row, keys, order[i + 1]) === 0;
    if (!repeated || keys.nulls?.[row]) writer.add(keys, words, row);
  }
  return writer.finish();
}
