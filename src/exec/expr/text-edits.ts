/** Functions that make new text out of the bytes of their arguments, with no string for a row. */
import { copyRange, viewOf } from '../../types/byte-ranges.ts';
import { T } from '../../types/sql-type.ts';
import { entriesOf } from '../../types/vector-ops.ts';
import { bytesVector, type BytesVector, type TextVector, type Vector } from '../../types/vector.ts';
import { charged } from './allowance.ts';
import { eitherNull, withConstants, type Evaluator } from './evaluator.ts';
import type { Shortcut } from './lift.ts';

const FEWEST_ROWS = 32;
/** A larger result is left to the scalar body, which counts its bytes as it goes. */
const MOST_BYTES = 2 ** 22;
const CASE_BIT = 0x20;

/** The scalar body is run once for each entry of a dictionary, which is less work still. */
function isWorthwhile(vectors: readonly Vector[]): boolean {
  return vectors[0].length >= FEWEST_ROWS && (vectors.length > 1 || vectors[0].kind === 'bytes');
}

export function caseKernel(to: 'lower' | 'upper'): Shortcut {
  const first = (to === 'lower' ? 'A' : 'a').charCodeAt(0);
  const changed = Uint8Array.from({ length: 256 }, (_, byte) =>
    byte >= first && byte < first + 26 ? byte ^ CASE_BIT : byte,
  );
  return (vectors) => {
    if (!isWorthwhile(vectors)) return undefined;
    const { offsets, data, nulls, length } = vectors[0] as BytesVector;
    const start = offsets[0];
    if (offsets[length] - start > MOST_BYTES) return undefined;
    const [ends, out] = [new Int32Array(offsets), charged(new Uint8Array(offsets[length] - start))];
    for (let at = 0; at < out.length; at++) out[at] = changed[data[start + at]];
    if (start > 0) for (let row = 0; row <= length; row++) ends[row] -= start;
    return bytesVector(ends, out, nulls);
  };
}

export function appendKernel(args: readonly Evaluator[]): Shortcut {
  return (vectors) => {
    if (!isWorthwhile(vectors)) return undefined;
    const operands = withConstants(args, vectors, T.text) as TextVector[];
    const [[left, leftCodes], [right, rightCodes]] = operands.map(entriesOf);
    const ends = new Int32Array(vectors[0].length + 1);
    let size = 0;
    for (let row = 0; row + 1 < ends.length && size <= MOST_BYTES; row++) {
      const a = leftCodes !== null ? leftCodes[row] : row;
      const b = rightCodes !== null ? rightCodes[row] : row;
      ends[row + 1] = size += left.offsets[a + 1] - left.offsets[a] + right.offsets[b + 1] - right.offsets[b];
    }
    if (size > MOST_BYTES) return undefined;
    const data = charged(new Uint8Array(size));
    const [leftView, rightView, out] = [left.data, right.data, data].map(viewOf);
    for (let row = 0; row + 1 < ends.length; row++) {
      const a = leftCodes !== null ? leftCodes[row] : row;
      const b = rightCodes !== null ? rightCodes[row] : row;
      const middle = ends[row] + left.offsets[a + 1] - left.offsets[a];
      copyRange(leftView, left.offsets[a], middle - ends[row], out, ends[row]);
      copyRange(rightView, right.offsets[b], ends[row + 1] - middle, out, middle);
    }
    return bytesVector(ends, data, eitherNull(operands[0].nulls, operands[1].nulls));
  };
}
