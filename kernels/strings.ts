// Text i is the bytes from `data + offsets[i]` to `data + offsets[i + 1]`. The kernels read up to 16 bytes past the last.

import { mix, ODD } from './mix';

function boundAt(offsets: usize, data: usize, row: i32): usize {
  return data + load<i32>(offsets + (row << 2));
}

export function hashTexts(offsets: usize, data: usize, count: i32, out: usize, seed: u32): void {
  for (let row = 0; row < count; row++) {
    let at = boundAt(offsets, data, row);
    const end = boundAt(offsets, data, row + 1);
    // Two lanes, so that one multiplication need not wait for the other.
    let even = (u64(seed) << 32) | u64(end - at);
    let odd = even * ODD;
    for (; at + 16 <= end; at += 16) {
      even = mix(even, load<u64>(at));
      odd = mix(odd, load<u64>(at, 8));
    }
    if (at + 8 <= end) {
      even = mix(even, load<u64>(at));
      at += 8;
    }
    odd = mix(odd, load<u64>(at) & ((u64(1) << u64((end - at) << 3)) - 1));
    store<u32>(out + (row << 2), u32(mix(even * ODD, odd)));
  }
}

/** A mask of the lanes that lie before `end`, when the first is at `at`. */
function lanesBefore(at: usize, end: usize): i32 {
  return (1 << min<i32>(i32(end - at), 16)) - 1;
}

/** Counts the bytes that do not continue a UTF-8 character. */
export function countCharacters(offsets: usize, data: usize, count: i32, out: usize): void {
  const leads = i8x16.splat(-64);
  for (let row = 0; row < count; row++) {
    const start = boundAt(offsets, data, row);
    const end = boundAt(offsets, data, row + 1);
    let characters = i32(end - start);
    for (let at = start; at < end; at += 16) {
      const continuing = i8x16.lt_s(v128.load(at), leads);
      if (v128.any_true(continuing)) characters -= popcnt(i8x16.bitmask(continuing) & lanesBefore(at, end));
    }
    store<i32>(out + (row << 2), characters);
  }
}

/** Puts the ASCII letters in lower case, in place. */
export function lowerLetters(start: usize, end: usize): void {
  for (let at = start; at < end; at += 16) {
    const bytes = v128.load(at);
    const capitals = i8x16.lt_u(i8x16.sub(bytes, i8x16.splat(65)), i8x16.splat(26));
    v128.store(at, v128.or(bytes, v128.and(capitals, i8x16.splat(32))));
  }
}

function sameBytes(a: usize, b: usize, length: usize): bool {
  for (let at: usize = 0; at < length; at++) if (load<u8>(a + at) !== load<u8>(b + at)) return false;
  return true;
}

/** Where the needle first ends, or 0. It is compared only where its first and last bytes both match. */
function endOfNeedle(start: usize, end: usize, needle: usize, length: usize): usize {
  if (end - start < length) return 0;
  const first = v128.load8_splat(needle);
  const last = v128.load8_splat(needle + length - 1);
  const stop = end - length + 1;
  for (let at = start; at < stop; at += 16) {
    const both = v128.and(i8x16.eq(v128.load(at), first), i8x16.eq(v128.load(at + length - 1), last));
    if (!v128.any_true(both)) continue;
    for (let lanes = i8x16.bitmask(both) & lanesBefore(at, stop); lanes; lanes &= lanes - 1) {
      if (sameBytes(at + ctz(lanes), needle, length)) return at + ctz(lanes) + length;
    }
  }
  return 0;
}

/**
 * Writes 1 for each text that is the parts with anything between them. `parts` holds their addresses, and then the
 * end of the last. There are at least two, and only the first and the last may be empty.
 */
export function matchParts(offsets: usize, data: usize, count: i32, out: usize, parts: usize, partCount: i32): void {
  const prefix = boundAt(parts, 0, 0);
  const prefixLength = boundAt(parts, 0, 1) - prefix;
  const suffix = boundAt(parts, 0, partCount - 1);
  const suffixLength = boundAt(parts, 0, partCount) - suffix;
  for (let row = 0; row < count; row++) {
    const start = boundAt(offsets, data, row);
    const end = boundAt(offsets, data, row + 1) - suffixLength;
    let at = start + prefixLength;
    if (at > end || !sameBytes(start, prefix, prefixLength) || !sameBytes(end, suffix, suffixLength)) at = 0;
    for (let part = 1; at && part < partCount - 1; part++) {
      const needle = boundAt(parts, 0, part);
      at = inline.always(endOfNeedle(at, end, needle, boundAt(parts, 0, part + 1) - needle));
    }
    store<i32>(out + (row << 2), i32(at !== 0));
  }
}
