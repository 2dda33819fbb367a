/** Flags of a byte each, to and from the bitmaps of Arrow and Parquet, which start at the lowest bit. */

/** A bit for each flag, set where the flag equals `wanted`. */
export function packBits(flags: Uint8Array, wanted: boolean): Uint8Array {
  const bits = new Uint8Array((flags.length + 7) >> 3);
  const flip = Number(!wanted);
  // Flags follow no pattern, so this has no branch.
  for (let row = 0; row < flags.length; row++) bits[row >> 3] |= (((flags[row] + 255) >> 8) ^ flip) << (row & 7);
  return bits;
}

export function unpackBits(bits: Uint8Array, length: number, flip: 0 | 1): Uint8Array {
  const flags = new Uint8Array(length);
  for (let row = 0; row < length; row++) flags[row] = ((bits[row >> 3] >> (row & 7)) & 1) ^ flip;
  return flags;
}
