/**
 * A typed array with a buffer of its own takes ten times as long to make as a view does, and a one-row statement makes
 * dozens. So small ones are cut from a slab.
 */
import type { ArrayClass, FixedArray } from './vector.ts';

/** A slab is too small to be worth sharing, so a message to a worker copies it whole. */
const SLAB_BYTES = 2040;
const MOST_BYTES = 256;

let slab = new ArrayBuffer(SLAB_BYTES);
let used = 0;

/** Gives a zeroed array, which may be a view of a larger buffer. */
export function newArray<Values extends FixedArray>(Class: ArrayClass<Values>, length: number): Values {
  const bytes = 8 * Math.ceil((length * Class.BYTES_PER_ELEMENT) / 8);
  if (bytes > MOST_BYTES) return new Class(length);
  if (used + bytes > SLAB_BYTES) {
    slab = new ArrayBuffer(SLAB_BYTES);
    used = 0;
  }
  used += bytes;
  return new Class(slab, used - bytes, length);
}
