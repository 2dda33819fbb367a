// The text of whole columns, and the protocol messages that carry it. A column's text is laid out as in Arrow:
// `offsets` has an entry for each row and one more, counted from `data`. Printing returns the bytes of data written.
import { MINUS, putByte, putDigits, putInteger, putTwoDigits, ZERO } from './digits';
import { putFloat } from './float-text';

const COLON: u8 = 0x3a;
const DAY: i64 = 86400;

/** `shift` is log2 of a value's width. */
export function printIntegers(values: usize, count: i32, shift: i32, offsets: usize, data: usize): i32 {
  let at = data;
  store<i32>(offsets, 0);
  for (let row = 0; row < count; row++) {
    at = inline.always(
      putInteger(at, shift === 2 ? i64(load<i32>(values + (row << 2))) : load<i64>(values + (row << 3))),
    );
    store<i32>(offsets + (row << 2), i32(at - data), 4);
  }
  return i32(at - data);
}

export function printFloats(values: usize, count: i32, single: bool, offsets: usize, data: usize): i32 {
  let at = data;
  store<i32>(offsets, 0);
  for (let row = 0; row < count; row++) {
    at = inline.always(putFloat(at, load<f64>(values + (row << 3)), single));
    store<i32>(offsets + (row << 2), i32(at - data), 4);
  }
  return i32(at - data);
}

/** `day` counts from 0000-03-01, so that a leap day is the last of its year. */
function putDate(at: usize, day: u32): void {
  const ofEra = day % 146097;
  const year = (ofEra - ofEra / 1460 + ofEra / 36524 - ofEra / 146096) / 365;
  const ofYear = ofEra - (365 * year + year / 4 - year / 100);
  const month = (5 * ofYear + 2) / 153;
  at = putByte(putDigits(at, (day / 146097) * 400 + year + u32(month >= 10), 4), MINUS);
  at = putByte(putTwoDigits(at, month < 10 ? month + 3 : month - 9), MINUS);
  putByte(putTwoDigits(at, ofYear - (153 * month + 2) / 5 + 1), 0x20);
}

/** With `brief`, minutes and seconds are left off while they are zero. */
function putClock(at: usize, seconds: u32, brief: bool): usize {
  at = inline.always(putTwoDigits(at, seconds / 3600));
  if (brief && seconds % 3600 === 0) return at;
  at = inline.always(putTwoDigits(putByte(at, COLON), (seconds / 60) % 60));
  return brief && seconds % 60 === 0 ? at : inline.always(putTwoDigits(putByte(at, COLON), seconds % 60));
}

const DAYS_BEFORE_1970: i64 = 719468;
/** From the year 2 to the year 9998, so that no zone takes a time out of the years of four digits. */
const EARLIEST: i64 = -62104060800000000;
const LATEST: i64 = 253370764800000000;

/**
 * In the ISO style. `zones` holds each row's offset in seconds, or is 0 for times without a zone.
 * Returns -1 when a time is too far out, or infinite.
 */
export function printTimestamps(values: usize, count: i32, zones: usize, offsets: usize, data: usize): i32 {
  let at = data;
  let lastDay: u32 = 0;
  let lastDate = data;
  store<i32>(offsets, 0);
  for (let row = 0; row < count; row++) {
    const time = load<i64>(values + (row << 3));
    if (time < EARLIEST || time > LATEST) return -1;
    const zone = zones ? load<i32>(zones + (row << 2)) : 0;
    const micros = u64(time + (DAYS_BEFORE_1970 * DAY + zone) * 1000000);
    const day = u32(micros / 1000000 / DAY);
    if (day === lastDay) v128.store(at, v128.load(lastDate));
    else putDate(at, day);
    lastDay = day;
    lastDate = at;
    at = inline.always(putClock(at + 11, u32((micros / 1000000) % DAY), false));
    if (micros % 1000000) {
      at = putDigits(putByte(at, 0x2e), micros % 1000000, 6);
      while (load<u8>(at - 1) === ZERO) at--;
    }
    if (zones) at = inline.always(putClock(putByte(at, zone < 0 ? MINUS : 0x2b), abs(zone), true));
    store<i32>(offsets + (row << 2), i32(at - data), 4);
  }
  return i32(at - data);
}

// The kinds of column that `frameRows` takes, as src/runtime/text-kernels.ts numbers them.
const FLOAT8 = 0;
const FLOAT4 = 1;
const INT4 = 2;
const INT8 = 3;

/** Each small number as a whole cell: its length in four bytes, high byte first, and its digits. */
const SMALL_NUMBERS: u32 = 1000;
const SMALL_CELLS = memory.data(8 * SMALL_NUMBERS + 8, 8);
for (let value: u32 = 0; value < SMALL_NUMBERS; value++) {
  const cell = SMALL_CELLS + 8 * value;
  endCell(cell, putInteger(cell + 4, value));
}

/** Writes the length of the cell that starts at `at`. */
function endCell(at: usize, end: usize): usize {
  store<u32>(at, u32(end - at - 4) << 24);
  return end;
}

function putSmallCell(at: usize, value: u32): usize {
  const cell = load<u64>(SMALL_CELLS + (value << 3));
  store<u64>(at, cell);
  return at + 4 + (u32(cell) >> 24);
}

function putFloatCell(at: usize, value: f64, single: bool): usize {
  const whole = u32(value);
  return whole < SMALL_NUMBERS && reinterpret<u64>(f64(whole)) === reinterpret<u64>(value)
    ? inline.always(putSmallCell(at, whole))
    : inline.always(endCell(at, putFloat(at + 4, value, single)));
}

function putIntegerCell(at: usize, value: i64): usize {
  return u64(value) < SMALL_NUMBERS
    ? inline.always(putSmallCell(at, u32(value)))
    : inline.always(endCell(at, putInteger(at + 4, value)));
}

function putTextCell(at: usize, offset: usize, data: usize): usize {
  const from = data + load<i32>(offset);
  const size = load<i32>(offset, 4) - load<i32>(offset);
  store<i32>(at, size < 256 ? size << 24 : bswap<i32>(size));
  v128.store(at, v128.load(from), 4);
  for (let done = 16; done < size; done += 16) v128.store(at + done, v128.load(from + done), 4);
  return at + 4 + size;
}

function putCell(at: usize, column: usize, row: i32): usize {
  const kind = load<i32>(column);
  const nulls = load<usize>(column, 4);
  const values = load<usize>(column, 8);
  if (nulls && load<u8>(nulls + row)) {
    store<i32>(at, -1);
    return at + 4;
  }
  if (kind <= FLOAT4) return inline.always(putFloatCell(at, load<f64>(values + (row << 3)), kind !== FLOAT8));
  if (kind <= INT8)
    return inline.always(
      putIntegerCell(at, kind === INT4 ? load<i32>(values + (row << 2)) : load<i64>(values + (row << 3))),
    );
  const entry = values ? load<i32>(values + (row << 2)) : row;
  return inline.always(putTextCell(at, load<usize>(column, 12) + (entry << 2), load<usize>(column, 16)));
}

/**
 * Writes a DataRow message for each row, and returns their size. For each column, `columns` holds its kind and four
 * addresses, 0 for none: of its null flags, its numbers or dictionary codes, and its text's offsets and data.
 * May write 32 bytes past the end.
 */
export function frameRows(columns: usize, width: i32, count: i32, out: usize): i32 {
  let at = out;
  for (let row = 0; row < count; row++) {
    const message = at;
    store<u8>(at, 0x44);
    store<u16>(at, bswap<u16>(u16(width)), 5);
    at += 7;
    for (let column = columns, end = columns + 20 * width; column < end; column += 20)
      at = inline.always(putCell(at, column, row));
    store<i32>(message, bswap<i32>(i32(at - message) - 1), 1);
  }
  return i32(at - out);
}
