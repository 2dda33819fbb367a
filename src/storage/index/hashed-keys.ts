/**
 * Filters and memtables place a key by the top bits of its hash. Keys that are taken in that order pass through them
 * from one end to the other, which is several times as fast as a cache miss for each.
 */
import { viewOf } from '../../types/byte-ranges.ts';
import type { BytesVector } from '../../types/vector.ts';
import { compareBytes, everyRow, toStarts } from './keys.ts';

export interface HashedKeys {
  readonly keys: BytesVector;
  readonly hashes: Int32Array;
  /** The rows whose keys are not flagged as NULL, in the order of their hashes' top `orderBits`. Equal keys keep theirs. */
  readonly rows: Int32Array;
}

/** For Bloom filters, so it is part of the stored formats. It takes four bytes at a time, and the last four may overlap. */
export function hashesOf(keys: BytesVector): Int32Array {
  const { offsets } = keys;
  const view = viewOf(keys.data);
  const hashes = new Int32Array(keys.length);
  for (let row = 0; row < hashes.length; row++) {
    const last = offsets[row + 1] - 4;
    let at = offsets[row];
    let hash = last - at;
    if (last < at) for (; at < last + 4; at++) hash = mix(hash, view.getUint8(at));
    else {
      for (; at < last; at += 4) hash = mix(hash, view.getInt32(at, true));
      hash = mix(hash, view.getInt32(last, true));
    }
    hashes[row] = mix(hash, 0);
  }
  return hashes;
}

function mix(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x9e3779b1);
  const folded = Math.imul(product ^ (product >>> 15), 0x85ebca6b);
  return folded ^ (folded >>> 13);
}

/** `items`, one for each hash, in the order of so many of the hashes' top bits. */
export function orderByHash(items: Int32Array, hashes: Int32Array, bits: number): Int32Array {
  const shift = 32 - bits;
  const cursors = new Int32Array(1 << bits);
  for (let at = 0; at < hashes.length; at++) cursors[hashes[at] >>> shift]++;
  toStarts(cursors);
  const ordered = new Int32Array(items.length);
  for (let at = 0; at < hashes.length; at++) ordered[cursors[hashes[at] >>> shift]++] = items[at];
  return ordered;
}

/** Leaves a key or two in each group. */
function orderBits({ length }: BytesVector): number {
  return Math.max(31 - Math.clz32(length), 1);
}

/** Says whether two of the keys are equal. Such keys are in one group of the order. */
export function hasRepeats({ keys, hashes, rows }: HashedKeys): boolean {
  const shift = 32 - orderBits(keys);
  for (let i = 1; i < rows.length; i++) {
    const hash = hashes[rows[i]];
    for (let j = i - 1; j >= 0 && (hashes[rows[j]] ^ hash) >>> shift === 0; j--)
      if (hashes[rows[j]] === hash && compareBytes(keys, rows[j], keys, rows[i]) === 0) return true;
  }
  return false;
}

export function hashKeys(keys: BytesVector): HashedKeys {
  const { nulls } = keys;
  const hashes = hashesOf(keys);
  const rows = orderByHash(everyRow(keys.length), hashes, orderBits(keys));
  return { keys, hashes, rows: nulls ? rows.filter((row) => !nulls[row]) : rows };
}
