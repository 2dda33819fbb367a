/**
 * A summary is a bytea, as a sketch is. After its kind and version come a count (u32), that many floats (f64), and then
 * any texts as a JSON array, all little-endian. A time is a float too: microseconds since 1970, which is exact up to 2255.
 */
import { SqlError } from '../../types/errors.ts';
import type { Interval } from '../../types/value.ts';
import { wordsOf } from '../../types/vector.ts';
import { invalidSketch, newSketch, readSketch } from '../sketches/format.ts';

const HEADER_BYTES = 6;
const MICROS_PER_DAY = 86_400_000_000;

export const MICROS_PER_SECOND = 1_000_000;

export interface Contents {
  readonly numbers: Float64Array;
  readonly texts: readonly string[];
}

export function encodeSummary(kind: number, numbers: ArrayLike<number>, texts: readonly string[] = []): Uint8Array {
  const floats = numbers instanceof Float64Array ? numbers : Float64Array.from(numbers);
  const tail = texts.length > 0 ? JSON.stringify(texts) : '';
  const bytes = newSketch(kind, HEADER_BYTES + floats.byteLength + Buffer.byteLength(tail));
  bytes.writeUInt32LE(floats.length, 2);
  bytes.set(new Uint8Array(floats.buffer, floats.byteOffset, floats.byteLength), HEADER_BYTES);
  bytes.write(tail, HEADER_BYTES + floats.byteLength);
  return bytes;
}

function parseTexts(json: string): string[] {
  try {
    const texts: unknown = JSON.parse(json);
    if (Array.isArray(texts) && texts.every((text) => typeof text === 'string')) return texts;
  } catch {
    // The error below is the one for any damage.
  }
  throw invalidSketch();
}

/** The summary must have `fixed` numbers, and after them any multiple of `repeated`. */
export function decodeSummary(stored: Uint8Array, kind: number, fixed: number, repeated = 0): Contents {
  const bytes = readSketch(stored, kind, HEADER_BYTES);
  const count = bytes.readUInt32LE(2);
  const end = HEADER_BYTES + 8 * count;
  if (end > bytes.length || count < fixed || (repeated > 0 ? (count - fixed) % repeated : count - fixed) !== 0)
    throw invalidSketch();
  const numbers = new Float64Array(count);
  new Uint8Array(numbers.buffer).set(bytes.subarray(HEADER_BYTES, end));
  return { numbers, texts: end < bytes.length ? parseTexts(bytes.toString('utf8', end)) : [] };
}

/** A time is read by its halves, which is several times faster than `Number` on a bigint. */
const scratch = new BigInt64Array(1);
const scratchWords = wordsOf(scratch);

export function timeIn(micros: bigint): number {
  scratch[0] = micros;
  const time = scratchWords[1] * 2 ** 32 + (scratchWords[0] >>> 0);
  if (Math.abs(time) > Number.MAX_SAFE_INTEGER)
    throw new SqlError('22008', 'a summary holds only times from the year 1685 to the year 2255');
  return time;
}

/** Gives a time or a count. Only a summary that was made by hand can hold one that is not a whole number. */
export function wholeNumber(number: number): bigint {
  if (!Number.isInteger(number) || Math.abs(number) > 2 ** 57) throw invalidSketch();
  return BigInt(number);
}

/** Whole days are counted as days, as in the difference of two timestamps. */
export function duration(micros: number): Interval {
  const days = Math.trunc(micros / MICROS_PER_DAY) || 0;
  return { months: 0, days: Number(wholeNumber(days)), micros: wholeNumber(micros - days * MICROS_PER_DAY) };
}
