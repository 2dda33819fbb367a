// Floats of which at most 256 differ, as codes into a dictionary. Values are told apart by their bits.

const MOST_VALUES = 256;
/** Codes have 16 bits until they are taken, and this one stands for NULL. */
const NULL_CODE = MOST_VALUES;
const SLOT_BITS = 12;
const UNUSED = -1;

@unmanaged
class Taken {
  /** How many rows are not NULL, and how many values differ. */
  count: i32 = 0;
  size: i32 = 0;
  sum: f64 = 0;
}

/** `slots` has 4,096 codes of 16 bits, at first -1. Returns the dictionary's new size, or -1 if it overflows. */
export function codeFloats(
  values: usize,
  nulls: usize,
  rows: i32,
  slots: usize,
  dictionary: usize,
  size: i32,
  out: usize,
): i32 {
  for (let row = 0; row < rows; row++) {
    let code = NULL_CODE;
    if (!nulls || !load<u8>(nulls + row)) {
      const bits = load<u64>(values + (row << 3));
      let slot = (u32(bits ^ (bits >> 32) ^ (bits >> 45)) * 0x9e3779b1) >> (32 - SLOT_BITS);
      while ((code = load<i16>(slots + (slot << 1))) < 0 || load<u64>(dictionary + (code << 3)) !== bits) {
        if (code >= 0) {
          slot = (slot + 1) & ((1 << SLOT_BITS) - 1);
        } else {
          if (size === MOST_VALUES) return -1;
          store<u64>(dictionary + (size << 3), bits);
          store<i16>(slots + (slot << 1), size++);
        }
      }
    }
    store<u16>(out + (row << 1), code);
  }
  return size;
}

/** Gives rows that have codes of 8 bits those of 16 that `table` has for them. */
export function translateCodes(codes: usize, nulls: usize, rows: i32, table: usize, out: usize): void {
  for (let row = 0; row < rows; row++) {
    const code = i32(load<u16>(table + (usize(load<u8>(codes + row)) << 1)));
    store<u16>(out + (row << 1), nulls && load<u8>(nulls + row) ? NULL_CODE : code);
  }
}

/**
 * Takes the codes of some rows, or without `rows` of the first, and gives them a dictionary of their own in the order
 * met. A NULL has a flag in `nulls`, which starts as zeros, and no code. `renumbered` has 257 numbers of 16 bits, at
 * first -1.
 */
export function takeCodes(
  codes: usize,
  dictionary: usize,
  rows: usize,
  length: i32,
  renumbered: usize,
  out: usize,
  nulls: usize,
  used: usize,
  taken: Taken,
): void {
  const first = out;
  let size = 0;
  let sum: f64 = -0.0;
  for (let row = 0; row < length; row++) {
    const code = i32(load<u16>(codes + ((rows ? load<i32>(rows + (row << 2)) : row) << 1)));
    let own = i32(load<i16>(renumbered + (code << 1)));
    if (own === UNUSED) {
      if (code === NULL_CODE) {
        store<u8>(nulls + row, 1);
        continue;
      }
      store<u64>(used + (size << 3), load<u64>(dictionary + (code << 3)));
      store<i16>(renumbered + (code << 1), (own = size++));
    }
    store<u8>(out++, own);
    sum += load<f64>(dictionary + (code << 3));
  }
  taken.count = i32(out - first);
  taken.size = size;
  taken.sum = sum;
}

/** Writes each row's value, and its step from `stepOf`. Both are 0 for a NULL. */
export function expandCodes(
  codes: usize,
  nulls: usize,
  rows: i32,
  dictionary: usize,
  stepOf: usize,
  values: usize,
  steps: usize,
): void {
  for (let row = 0; row < rows; row++) {
    let bits: u64 = 0;
    let step: u8 = 0;
    if (!nulls || !load<u8>(nulls + row)) {
      const code = usize(load<u8>(codes++));
      bits = load<u64>(dictionary + (code << 3));
      step = load<u8>(stepOf + code);
    }
    store<u64>(values + (row << 3), bits);
    store<u8>(steps + row, step);
  }
}
