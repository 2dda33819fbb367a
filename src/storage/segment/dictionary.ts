import { plainBytes } from '../../types/vector-ops.ts';
import { dictionaryVector, type TextVector, type Vector } from '../../types/vector.ts';
import { KeyTable } from '../index/key-table.ts';

/** A code costs little beside a text of this many bytes, so fewer repeats make a dictionary the smaller form. */
const LONG_TEXT_BYTES = 24;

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
  const table = new KeyTable();
  const codes = new Int32Array(length);
  // For each entry of the old dictionary, its new code plus 1 once it is known.
  const recoded = new Int32Array(vector.kind === 'dictionary' ? vector.dictionary.length : 0);
  for (let row = 0; row < length; row++) {
    if (nulls?.[row]) continue;
    if (vector.kind === 'bytes') codes[row] = table.add(vector, row);
    else codes[row] = (recoded[vector.codes[row]] ||= table.add(vector.dictionary, vector.codes[row]) + 1) - 1;
    if (table.size > most) return plainBytes(vector);
  }
  return table.size === 0 ? plainBytes(vector) : dictionaryVector(codes, table.keys, nulls);
}
