/** Short ranges of bytes, handled a word at a time: a call into the runtime costs more than such a range does. */

/** From this length, the runtime's own copy is quicker. */
const LONG_RANGE = 512;

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

function copyLongRange(from: DataView, start: number, length: number, to: DataView, at: number): void {
  new Uint8Array(to.buffer, to.byteOffset + at, length).set(
    new Uint8Array(from.buffer, from.byteOffset + start, length),
  );
}

export function copyRange(from: DataView, start: number, length: number, to: DataView, at: number): void {
  if (length >= LONG_RANGE) return copyLongRange(from, start, length, to, at);
  if (length < 8) {
    for (let i = 0; i < length; i++) to.setUint8(at + i, from.getUint8(start + i));
    return;
  }
  // The last step overlaps the one before it.
  const last = length - 8;
  for (let i = 0; i < last; i += 8) to.setBigInt64(at + i, from.getBigInt64(start + i, true), true);
  to.setBigInt64(at + last, from.getBigInt64(start + last, true), true);
}

export function sameRanges(a: DataView, aStart: number, b: DataView, bStart: number, length: number): boolean {
  let i = 0;
  for (; i + 4 <= length; i += 4) if (a.getInt32(aStart + i, true) !== b.getInt32(bStart + i, true)) return false;
  for (; i < length; i++) if (a.getUint8(aStart + i) !== b.getUint8(bStart + i)) return false;
  return true;
}
