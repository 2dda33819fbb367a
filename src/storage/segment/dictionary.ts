/** Decides whether a column of text is worth a dictionary, and makes it. */
import { ByteInterner } from '../../runtime/byte-interner.ts';
import { withOwnLoans } from '../../runtime/task-memory.ts';
import { concatVectors, plainBytes, sliceVector, takeVector } from '../../types/vector-ops.ts';
import { bytesVector, dictionaryVector, type BytesVector, type TextVector, type Vector } from '../../types/vector.ts';
import { everyRow } from '../index/keys.ts';

/** A code costs little beside a text of this many bytes, so fewer repeats make a dictionary the smaller form. */
const LONG_TEXT_BYTES = 24;
/** Texts are numbered this many at a time, so that a column with few repeats is given up early. */
const STEP_ROWS = 4096;
/** So many of the later rows are looked for among those of the first step. */
const PROBED_ROWS = 512;

function mostEntries(vector: TextVector): number {
  const { offsets, length } = vector.kind === 'bytes' ? vector : vector.dictionary;
  return vector.length * (offsets[length] - offsets[0] >= LONG_TEXT_BYTES * length ? 3 / 4 : 1 / 2);
}

/**
 * Says whether the texts of the first step, which `table` holds, recur neither in it nor later on. Repeats that are
 * spread evenly would show in the probe several times as often as it asks for.
 */
function seemsUnique(vector: BytesVector, table: ByteInterner): boolean {
  const later = vector.length - STEP_ROWS;
  const present = STEP_ROWS - (vector.nulls?.subarray(0, STEP_ROWS).reduce((sum, flag) => sum + flag, 0) ?? 0);
  if (later < STEP_ROWS || table.size < 0.9 * present || present < STEP_ROWS / 2) return false;
  const rows = everyRow(PROBED_ROWS).map((at) => STEP_ROWS + (at * later) / PROBED_ROWS);
  const found = table.idsOf(takeVector(vector, rows) as BytesVector, false).filter((id) => id >= 0).length;
  return found / PROBED_ROWS <= (0.1 * STEP_ROWS) / vector.length;
}

/** Gives undefined once it is plain that there are more than `most` different texts. */
function numberTexts(vector: BytesVector, table: ByteInterner, most: number): Int32Array | undefined {
  const codes = new Int32Array(vector.length);
  for (let start = 0; start < vector.length; start += STEP_ROWS) {
    const some = sliceVector(vector, start, Math.min(start + STEP_ROWS, vector.length)) as BytesVector;
    codes.set(some.nulls ? table.idsAt(some, everyRow(some.length), some.nulls) : table.idsOf(some, true), start);
    if (table.size > most || (start === 0 && seemsUnique(vector, table))) return undefined;
  }
  return codes;
}

/**
 * Text as a dictionary vector with only the entries that it uses, if enough of its rows repeat, and as plain bytes
 * otherwise. Other layouts stay as they are.
 */
export function codeRepeats(vector: Vector): Vector {
  if (vector.kind !== 'bytes' && vector.kind !== 'dictionary') return vector;
  return withOwnLoans(() => {
    const [table, most] = [new ByteInterner(), mostEntries(vector)];
    const codes =
      vector.kind === 'bytes'
        ? numberTexts(vector, table, most)
        : table.idsAt(vector.dictionary, vector.codes, vector.nulls);
    if (!codes || table.size === 0 || table.size > most) return plainBytes(vector);
    const { offsets, data } = table.entries();
    return dictionaryVector(codes, bytesVector(offsets.slice(), data.slice(0, offsets[table.size])), vector.nulls);
  });
}

/** Joins the parts of a column that is about to be sorted. Text that repeats is coded first, so that only codes move. */
export function joinForSorting(parts: readonly Vector[]): Vector {
  const whole = concatVectors(parts);
  return whole.kind === 'bytes' ? codeRepeats(whole) : whole;
}
