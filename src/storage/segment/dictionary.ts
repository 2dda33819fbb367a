import { plainBytes } from '../../types/vector-ops.ts';
import { dictionaryVector, type Vector } from '../../types/vector.ts';
import { KeyTable } from '../index/key-table.ts';

/**
 * Text as a dictionary vector with only the entries that it uses, if at most half of its rows are distinct, and
 * as plain bytes otherwise. Other layouts stay as they are.
 */
export function codeRepeats(vector: Vector): Vector {
  if (vector.kind !== 'bytes' && vector.kind !== 'dictionary') return vector;
  const { length, nulls } = vector;
  const table = new KeyTable();
  const codes = new Int32Array(length);
  for (let row = 0; row < length; row++) {
    if (nulls?.[row]) continue;
    codes[row] = vector.kind === 'bytes' ? table.add(vector, row) : table.add(vector.dictionary, vector.codes[row]);
    if (2 * table.size > length) return plainBytes(vector);
  }
  return table.size === 0 ? plainBytes(vector) : dictionaryVector(codes, table.keys, nulls);
}
