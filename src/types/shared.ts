/** Vectors in SharedArrayBuffers, which reach a worker without a copy. */
import { copyBytes } from './byte-ranges.ts';
import { pickDecimals } from './decimal-vector.ts';
import {
  bytesVector,
  dictionaryVector,
  fixedVector,
  type ArrayClass,
  type Batch,
  type BytesVector,
  type FixedArray,
  type Vector,
} from './vector.ts';

/** Under this size a copy for each message costs less than a SharedArrayBuffer does. */
const MIN_SHARED_BYTES = 2048;

let newlyShared = 0;
let leastMappedBytes = Infinity;

/**
 * From this size, this thread's shared arrays get pages of their own, which go back to the system with them.
 * Smaller ones come from malloc, which is quicker, but keeps for each thread the most that it has ever held.
 */
export function mapSharedArraysFrom(bytes: number): void {
  leastMappedBytes = bytes;
}

/** The bytes of shared memory that this thread has allocated since it last asked. */
export function takeSharedBytes(): number {
  const bytes = newlyShared;
  newlyShared = 0;
  return bytes;
}

/** A zeroed array that is shared unless it is small. */
export function sharedArray<Values extends FixedArray>(Class: ArrayClass<Values>, length: number): Values {
  const bytes = length * Class.BYTES_PER_ELEMENT;
  if (bytes < MIN_SHARED_BYTES) return new Class(length);
  newlyShared += bytes;
  // V8 maps a buffer that could grow. A view of it is as quick as any other, provided that its length is fixed.
  const growth = bytes < leastMappedBytes ? undefined : { maxByteLength: bytes };
  return new Class(new SharedArrayBuffer(bytes, growth), 0, length);
}

/** A copy that is shared unless it is small. */
export function sharedCopy<Values extends FixedArray>(values: Values): Values {
  const { buffer, byteOffset, byteLength } = values;
  const Class = values instanceof Uint8Array ? Uint8Array : values.constructor;
  const copy = sharedArray(Class as ArrayClass<Values>, values.length);
  if (byteLength < MIN_SHARED_BYTES) copy.set(values as never);
  else copyBytes(new Uint8Array(buffer, byteOffset, byteLength), Buffer.from(copy.buffer), 0);
  return copy;
}

export function shareArray<Values extends FixedArray>(values: Values): Values {
  const { buffer } = values;
  return buffer instanceof SharedArrayBuffer || buffer.byteLength < MIN_SHARED_BYTES ? values : sharedCopy(values);
}

function shareBytes({ offsets, data, length }: BytesVector, nulls: Uint8Array | null): BytesVector {
  if (data.buffer instanceof SharedArrayBuffer) return bytesVector(shareArray(offsets), data, nulls);
  const first = offsets[0];
  const rebased = first === 0 ? offsets : offsets.map((offset) => offset - first);
  return bytesVector(shareArray(rebased), shareArray(data.subarray(first, offsets[length])), nulls);
}

/**
 * Copies what is not shared yet, and drops null flags that flag nothing. Boxed values stay as they are,
 * and a vector with a narrow form was made shared.
 */
export function shareVector(vector: Vector): Vector {
  const nulls = vector.nulls?.includes(1) ? shareArray(vector.nulls) : null;
  switch (vector.kind) {
    case 'fixed':
      return vector.narrow ? vector : fixedVector(shareArray(vector.values), nulls);
    case 'bytes':
      return shareBytes(vector, nulls);
    case 'dictionary':
      return dictionaryVector(shareArray(vector.codes), shareBytes(vector.dictionary, null), nulls);
    case 'decimal':
      return pickDecimals(vector, nulls, shareArray);
    case 'boxed':
      return { ...vector, nulls };
  }
}

export function shareBatch(batch: Batch): Batch {
  return { length: batch.length, columns: batch.columns.map(shareVector) };
}
