/** Short ranges of bytes, handled a word at a time: a call into the runtime costs more than such a range does. */

/** From this length, the runtime's own copy is quicker. */
const LONG_RANGE = 512;

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** `set` and `copy` move shared memory a word at a time, or a byte unless both ends are aligned alike. `fill` is a memcpy. */
export function copyBytes(from: Uint8Array, to: Buffer, at: number): void {
  if (from.length > 0) to.fill(from, at, at + from.length);
}

function copyLongRange(from: DataView, start: number, length: number, to: DataView, at: number): void {
  copyBytes(
    new Uint8Array(from.buffer, from.byteOffset + start, length),
    Buffer.from(to.buffer, to.byteOffset + at, length),
    0,
  );
}

function copyEight(from: DataView, start: number, to: DataView, at: number): void {
  to.setInt32(at, from.getInt32(start, true), true);
  to.setInt32(at + 4, from.getInt32(start + 4, true), true);
}

export function copyRange(from: DataView, start: number, length: number, to: DataView, at: number): void {
  if (length >= LONG_RANGE) return copyLongRange(from, start, length, to, at);
  if (length < 8) {
    for (let i = 0; i < length; i++) to.setUint8(at + i, from.getUint8(start + i));
    return;
  }
  // The last step overlaps the one before it.
  const last = length - 8;
  for (let i = 0; i < last; i += 8) copyEight(from, start + i, to, at + i);
  copyEight(from, start + last, to, at + last);
}

export function sameRanges(a: DataView, aStart: number, b: DataView, bStart: number, length: number): boolean {
  let i = 0;
  for (; i + 4 <= length; i += 4) if (a.getInt32(aStart + i, true) !== b.getInt32(bStart + i, true)) return false;
  for (; i < length; i++) if (a.getUint8(aStart + i) !== b.getUint8(bStart + i)) return false;
  return true;
}

export function compareByteRanges(
  a: Uint8Array,
  aStart: number,
  aEnd: number,
  b: Uint8Array,
  bStart: number,
  bEnd: number,
): number {
  const shared = Math.min(aEnd - aStart, bEnd - bStart);
  for (let i = 0; i < shared; i++) {
    if (a[aStart + i] !== b[bStart + i]) return a[aStart + i] - b[bStart + i];
  }
  return aEnd - aStart - (bEnd - bStart);
}
