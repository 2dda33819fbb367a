/** A bpchar is compared, hashed and sorted as the text that it is without its trailing spaces. */
import { copyRange, viewOf } from './byte-ranges.ts';
import { plainBytes } from './vector-ops.ts';
import { bytesVector, dictionaryVector, type BytesVector, type TextVector, type Vector } from './vector.ts';

const SPACE = 0x20;

function trimAll({ offsets, data, nulls, length }: BytesVector): BytesVector {
  const [ends, trimmed] = [new Int32Array(length + 1), new Uint8Array(offsets[length] - offsets[0])];
  const [from, to] = [viewOf(data), viewOf(trimmed)];
  for (let row = 0; row < length; row++) {
    const start = offsets[row];
    let end = offsets[row + 1];
    while (end > start && data[end - 1] === SPACE) end--;
    copyRange(from, start, end - start, to, ends[row]);
    ends[row + 1] = ends[row] + end - start;
  }
  return bytesVector(ends, trimmed, nulls);
}

/** Makes a function that trims vectors of bpchar. Batches that share a dictionary share the trimmed one too. */
export function paddingTrimmer(): (vector: Vector) => TextVector {
  let last: { dictionary: BytesVector; trimmed: BytesVector } | undefined;
  return (vector) => {
    if (vector.kind !== 'dictionary') return trimAll(vector as BytesVector);
    const { codes, dictionary, nulls } = vector;
    if (dictionary !== last?.dictionary) {
      if (dictionary.length > 8 * codes.length) return trimAll(plainBytes(vector));
      last = { dictionary, trimmed: trimAll(dictionary) };
    }
    return dictionaryVector(codes, last.trimmed, nulls);
  };
}
