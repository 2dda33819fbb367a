import { ByteInterner } from '../../runtime/byte-interner.ts';
import { plainBytes, sliceVector } from '../../types/vector-ops.ts';
import { bytesVector, dictionaryVector, type BytesVector, type TextVector, type Vector } from '../../types/vector.ts';
import { everyRow } from '../index/keys.ts';

/** A code costs little beside a text of this many bytes, so fewer repeats make a dictionary the smaller form. */
const LONG_TEXT_BYTES = 24;
/** Texts are numbered this many at a time, so that a column with few repeats is given up early. */
const STEP_ROWS = 4096;

function mostEntries(vector: TextVector): number {
  const { offsets, length } = vector.kind === 'bytes' ? vector : vector.dictionary;
  return vector.length * (offsets[length] - offsets[0] >= LONG_TEXT_BYTES * length ? 3 / 4 : 1 / 2);
}

/**
 * Text as a dictionary vector with only the entries that it uses, if enough of its rows repeat, and as plain bytes
 * otherwise. Other layouts stay as they are.
 */
export function codeRepeats(vector: Vector): Vector {
  if (vector.kind !== 'bytes' && vector.kind !== 'dictionary') return vector;
  const { length, nulls } = vector;
  const most = mostEntries(vector);
  const table = new ByteInterner();
  const codes = vector.kind === 'bytes' ? new Int32Array(length) : table.idsAt(vector.dictionary, vector.codes, nulls);
  for (let start = 0; vector.kind === 'bytes' && start < length && table.size <= most; start += STEP_ROWS) {
    const some = sliceVector(vector, start, Math.min(start + STEP_ROWS, length)) as BytesVector;
    codes.set(some.nulls ? table.idsAt(some, everyRow(some.length), some.nulls) : table.idsOf(some, true), start);
  }
  if (table.size === 0 || table.size > most) return plainBytes(vector);
  // The table's own arrays last no longer than a worker's task.
  const { offsets, data } = table.entries();
  return dictionaryVector(codes, bytesVector(offsets.slice(), data.slice(0, offsets[table.size])), nulls);
}
