/** Converts whole arrays to and from 64-bit integers by their halves, so that no BigInt is made. */
import { wordsOf } from './vector.ts';

const WORD = 2 ** 32;

export function intsToLongs(ints: Int32Array): BigInt64Array {
  const longs = new BigInt64Array(ints.length);
  const words = wordsOf(longs);
  for (let row = 0; row < ints.length; row++) {
    words[2 * row] = ints[row];
    words[2 * row + 1] = ints[row] >> 31;
  }
  return longs;
}

/** Gives the nearest double to each. */
export function longsToFloats(longs: BigInt64Array): Float64Array {
  const floats = new Float64Array(longs.length);
  const words = wordsOf(longs);
  for (let row = 0; row < floats.length; row++) floats[row] = words[2 * row + 1] * WORD + (words[2 * row] >>> 0);
  return floats;
}

/** The floats are whole numbers within the range of 64 bits. */
export function floatsToLongs(floats: Float64Array): BigInt64Array {
  const longs = new BigInt64Array(floats.length);
  const words = wordsOf(longs);
  for (let row = 0; row < floats.length; row++) {
    const high = Math.floor(floats[row] / WORD);
    words[2 * row] = floats[row] - high * WORD;
    words[2 * row + 1] = high;
  }
  return longs;
}
