/**
 * HyperLogLog over 52-bit hashes. A sketch keeps the hashes themselves while they take no more room than its
 * registers would, so small counts are exact. It depends only on the set of values.
 *
 * Stored: kind, version, the logarithm of the register count and whether it has registers (u8 each), then a byte for
 * each register or else each hash as a little-endian f64.
 */
import { equalityKeyOf } from '../../types/compare.ts';
import { SqlError } from '../../types/errors.ts';
import type { SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { invalidSketch, newSketch, readSketch, SKETCH_KINDS, unlikeSketches } from './format.ts';

const HEADER_BYTES = 4;
const HASH_BITS = 52;
const FEWEST_BITS = 4;
const MOST_BITS = 18;

export interface DistinctSketch {
  readonly kind: 'distinct';
  /** There are 2^bits registers. */
  readonly bits: number;
  seen: Set<number> | Uint8Array;
}

export function emptyDistinct(registers: number): DistinctSketch {
  if (registers < 2 ** FEWEST_BITS || registers > 2 ** MOST_BITS)
    throw new SqlError('22023', `the number of buckets must be between ${2 ** FEWEST_BITS} and ${2 ** MOST_BITS}`);
  return { kind: 'distinct', bits: 32 - Math.clz32(registers - 1), seen: new Set() };
}

function scramble(word: number): number {
  word = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  word = Math.imul(word ^ (word >>> 13), 0xc2b2ae35);
  return word ^ (word >>> 16);
}

/** Stored sketches hold these hashes, so they never change. */
export function hasherOf(type: SqlType): (value: Value) => number {
  const keyOf = equalityKeyOf(type);
  return (value) => {
    const key = keyOf(value);
    let high = 0x6a09e667;
    let low = key.length;
    for (let at = 0; at < key.length; at++) {
      high = scramble(high ^ key.charCodeAt(at));
      low = scramble(low + high);
    }
    return (scramble(high + low) >>> 12) * 2 ** 32 + (low >>> 0);
  };
}

/** The high bits choose the register, which keeps the longest run of leading zeros in the others, plus one. */
function register(registers: Uint8Array, bits: number, hash: number): void {
  const span = 2 ** (HASH_BITS - bits);
  const index = Math.floor(hash / span);
  const rest = hash - index * span;
  const length = rest >= 2 ** 32 ? 64 - Math.clz32(rest / 2 ** 32) : 32 - Math.clz32(rest);
  registers[index] = Math.max(registers[index], HASH_BITS - bits - length + 1);
}

function registersOf(sketch: DistinctSketch): Uint8Array {
  const { seen, bits } = sketch;
  if (!(seen instanceof Set)) return seen;
  const registers = (sketch.seen = new Uint8Array(2 ** bits));
  for (const hash of seen) register(registers, bits, hash);
  return registers;
}

export function addHash(sketch: DistinctSketch, hash: number): DistinctSketch {
  const { seen, bits } = sketch;
  if (!(seen instanceof Set) || seen.add(hash).size * 8 > 1 << bits) register(registersOf(sketch), bits, hash);
  return sketch;
}

export function mergeDistinct(sketch: DistinctSketch, { bits, seen }: DistinctSketch): DistinctSketch {
  if (sketch.bits !== bits) throw unlikeSketches();
  if (seen instanceof Set) {
    for (const hash of seen) addHash(sketch, hash);
  } else {
    const registers = registersOf(sketch);
    for (let at = 0; at < seen.length; at++) registers[at] = Math.max(registers[at], seen[at]);
  }
  return sketch;
}

/** What the empty registers add to the harmonic sum, given their share. With it no range of counts is biased (Ertl, 2017). */
function weightOfEmpty(share: number): number {
  let sum = share;
  for (let power = share * share, factor = 1; power > 0 && factor < 2 ** 64; power *= power, factor *= 2)
    sum += power * factor;
  return sum;
}

export function distinctCount({ seen }: DistinctSketch): number {
  if (seen instanceof Set) return seen.size;
  let [empty, sum] = [0, 0];
  for (const rank of seen) {
    if (rank === 0) empty++;
    else sum += 2 ** -rank;
  }
  const { length } = seen;
  return Math.round(length ** 2 / (2 * Math.LN2) / (sum + length * weightOfEmpty(empty / length)));
}

export function standardError({ bits }: DistinctSketch): number {
  return 1.04 / Math.sqrt(2 ** bits);
}

export function encodeDistinct({ bits, seen }: DistinctSketch): Uint8Array {
  const bytes = newSketch(SKETCH_KINDS.distinct, HEADER_BYTES + (seen instanceof Set ? 8 * seen.size : seen.length));
  bytes.set([bits, Number(!(seen instanceof Set))], 2);
  if (!(seen instanceof Set)) bytes.set(seen, HEADER_BYTES);
  else
    Float64Array.from(seen)
      .sort()
      .forEach((hash, at) => bytes.writeDoubleLE(hash, HEADER_BYTES + 8 * at));
  return bytes;
}

export function decodeDistinct(stored: Uint8Array): DistinctSketch {
  const bytes = readSketch(stored, SKETCH_KINDS.distinct, HEADER_BYTES);
  const sketch = emptyDistinct(2 ** bytes[2]);
  const body = bytes.subarray(HEADER_BYTES);
  if (bytes[3]) {
    if (body.length !== 2 ** sketch.bits || body.some((rank) => rank > HASH_BITS - sketch.bits + 1))
      throw invalidSketch();
    return { ...sketch, seen: new Uint8Array(body) };
  }
  if (body.length % 8 !== 0) throw invalidSketch();
  for (let at = 0; at < body.length; at += 8) addHash(sketch, body.readDoubleLE(at));
  return sketch;
}
