import { takeArray } from '../../types/vector-ops.ts';
import type { BytesVector, Vector } from '../../types/vector.ts';
import { ABSENT, compareBytes, everyRow } from './keys.ts';
import { memberKeys } from './member-keys.ts';
import { writeRun, type BuiltRun } from './run-format.ts';
import { sortForReading } from './sort-keys.ts';

/** Of each stretch of equal keys that hold no NULL, the row that was written last. */
function newestOfEach(keys: BytesVector, sorted: Int32Array, written: Int32Array): Int32Array {
  let kept = 0;
  for (let i = 0; i < sorted.length; i++) {
    const row = sorted[i];
    if (kept === 0 || keys.nulls?.[row] || compareBytes(keys, sorted[kept - 1], keys, row) !== 0) sorted[kept++] = row;
    else if (written[row] > written[sorted[kept - 1]]) sorted[kept - 1] = row;
  }
  return sorted.subarray(0, kept);
}

/**
 * The run of a segment whose rows have these keys. For a unique index, `written` rises with the order in which the rows
 * were written, and the last of equal keys wins. No look-up asks for a key that starts with NULL, so those are left out.
 */
export function buildRun(given: BytesVector, written?: Int32Array): BuiltRun {
  const all = everyRow(given.length);
  const present = given.nulls ? all.filter((row) => given.data[given.offsets[row]] !== ABSENT) : all;
  const { keys, rows: sorted, origins, ties } = sortForReading(given, present);
  const rows = ties && written ? newestOfEach(keys, sorted, origins ? takeArray(written, origins) : written) : sorted;
  return writeRun({ keys, rows, sources: undefined, offsets: origins ? takeArray(origins, rows) : rows });
}

/** The run of a GIN index over a segment's column of jsonb. */
export function buildMemberRun(column: Vector): BuiltRun {
  const members = memberKeys(column);
  const { keys, rows, origins } = sortForReading(members.keys, everyRow(members.keys.length));
  const offsets = takeArray(members.rows, origins ? takeArray(origins, rows) : rows);
  return writeRun({ keys, rows, sources: undefined, offsets });
}
