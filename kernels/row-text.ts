// The text of whole columns, and the protocol messages that carry it. A column's text is laid out as in Arrow:
// `offsets` has an entry for each row and one more, counted from `data`. Printing returns the bytes of data written.
import { eightDigits, MINUS, putByte, putDigits, putInteger, putTwoDigits } from './digits';
import { putFloat } from './float-text';

const DAY: u64 = 86400000000;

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

/** Hours, and minutes and seconds unless they are zero. */
function putZone(at: usize, offset: i32): usize {
  const seconds = u32(abs(offset));
  store<u64>(putByte(at, offset < 0 ? MINUS : 0x2b), clockText(seconds));
  return at + (seconds % 3600 === 0 ? 3 : seconds % 60 === 0 ? 6 : 9);
}

/** The eight bytes of hh:mm:ss. The three numbers are split into digits at once. */
function clockText(seconds: u32): u64 {
  const minutes = seconds / 60;
  const hours = minutes / 60;
  const twos = u64(hours) | (u64(minutes - 60 * hours) << 24) | (u64(seconds - 60 * minutes) << 48);
  const tens = ((twos * 103) >> 10) & 0xf00000f00000f;
  return (tens | ((twos - 10 * tens) << 8)) + ((u64(0x30303a30) << 32) | 0x303a3030);
}

const DAYS_BEFORE_1970: u64 = 719468;
/** From the year 2 to the year 9998, so that no zone takes a time out of the years of four digits. */
const EARLIEST: i64 = -62104060800000000;
const LATEST: i64 = 253370764800000000;
/** A zone this far from Greenwich has three digits of hours. */
const FAR_ZONE = 100 * 3600;
/** Where a date or a zone is written once for the rows that share it. */
const SCRATCH = memory.data(16, 16);

/**
 * In the ISO style. `zones` holds each row's offset in seconds, or is 0 for times without a zone.
 * Returns -1 when a time or its zone is too far out, or the time is infinite.
 */
export function printTimestamps(values: usize, count: i32, zones: usize, offsets: usize, data: usize): i32 {
  let at = data;
  let midnight: u64 = 0;
  let date = i8x16.splat(0);
  let lastZone = i32.MIN_VALUE;
  let zoneText = date;
  let zoneSize: usize = 0;
  store<i32>(offsets, 0);
  for (let row = 0; row < count; row++) {
    const time = load<i64>(values + (row << 3));
    if (time < EARLIEST || time > LATEST) return -1;
    const zone = zones ? load<i32>(zones + (row << 2)) : 0;
    const micros = u64(time + i64(zone) * 1000000) + DAYS_BEFORE_1970 * DAY;
    if (micros - midnight >= DAY) {
      midnight = micros - (micros % DAY);
      putDate(SCRATCH, u32(micros / DAY));
      date = v128.load(SCRATCH);
    }
    if (zones && zone !== lastZone) {
      if (abs(zone) >= FAR_ZONE) return -1;
      zoneSize = putZone(SCRATCH, (lastZone = zone)) - SCRATCH;
      zoneText = v128.load(SCRATCH);
    }
    // A million is 64 times this, and what is left of a day then fits 32 bits.
    const seconds = u32((micros - midnight) >> 6) / 15625;
    const fraction = u32(micros - midnight) - seconds * 1000000;
    v128.store(at, date);
    store<u64>(at, inline.always(clockText(seconds)), 11);
    at += 19;
    if (fraction) {
      // Two leading zeros go, and the trailing ones are not counted.
      const digits = inline.always(eightDigits(fraction)) >> 16;
      store<u64>(putByte(at, 0x2e), digits + 0x303030303030);
      at += 9 - usize(clz(digits) >> 3);
    }
    v128.store(at, zoneText);
    at += zoneSize;
    store<i32>(offsets + (row << 2), i32(at - data), 4);
  }
  return i32(at - data);
}

// The kinds of column that `frameRows` takes, as src/runtime/text-kernels.ts numbers them.
const SMALL = 0;
const NARROW = 1;
const FLOAT8 = 2;
const FLOAT4 = 3;
const INT4 = 4;
const INT8 = 5;

/** Each small number as a whole cell: its length in four bytes, high byte first, and its digits. */
const SMALL_NUMBERS: u32 = 2048;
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

function putReadyCell(at: usize, cell: u64): usize {
  store<u64>(at, cell);
  return at + 4 + (u32(cell) >> 24);
}

function putSmallCell(at: usize, value: u32): usize {
  return inline.always(putReadyCell(at, load<u64>(SMALL_CELLS + (value << 3))));
}

/**
 * Writes one column of a matrix that has `stride` bytes for each row: where the cell of `base` plus each step lies.
 * `rows` picks the steps, or is 0 for all.
 */
export function listSmallCells(steps: usize, rows: usize, count: i32, base: u32, out: usize, stride: usize): void {
  const first = SMALL_CELLS + (base << 3);
  let at = 0;
  for (; rows && at + 4 <= count; at += 4, out += 4 * stride) {
    const four = v128.load(rows + (at << 2));
    store<u16>(out, first + (usize(load<u8>(steps + i32x4.extract_lane(four, 0))) << 3));
    store<u16>(out + stride, first + (usize(load<u8>(steps + i32x4.extract_lane(four, 1))) << 3));
    store<u16>(out + 2 * stride, first + (usize(load<u8>(steps + i32x4.extract_lane(four, 2))) << 3));
    store<u16>(out + 3 * stride, first + (usize(load<u8>(steps + i32x4.extract_lane(four, 3))) << 3));
  }
  for (; at < count; at++, out += stride)
    store<u16>(out, first + (usize(load<u8>(steps + (rows ? load<i32>(rows + (at << 2)) : at))) << 3));
}

/** A load can wait until the place of each earlier store is known, so four cells are read before any is written. */
function putSmallCells(at: usize, list: usize, end: usize): usize {
  for (; list + 8 <= end; list += 8) {
    const four = load<u64>(list);
    const first = load<u64>(usize(four & 0xffff));
    const second = load<u64>(usize((four >> 16) & 0xffff));
    const third = load<u64>(usize((four >> 32) & 0xffff));
    const fourth = load<u64>(usize(four >> 48));
    at = inline.always(putReadyCell(inline.always(putReadyCell(at, first)), second));
    at = inline.always(putReadyCell(inline.always(putReadyCell(at, third)), fourth));
  }
  for (; list < end; list += 2) at = inline.always(putReadyCell(at, load<u64>(load<u16>(list))));
  return at;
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
  const values = load<usize>(column, 8);
  const nulls = load<usize>(column, 4);
  if (kind === SMALL) {
    const stride = load<usize>(column, 12);
    const list = values + usize(row) * stride;
    return inline.always(putSmallCells(at, list, list + stride));
  }
  if (nulls && load<u8>(nulls + row)) {
    store<i32>(at, -1);
    return at + 4;
  }
  if (kind === NARROW) return inline.always(putIntegerCell(at, i64(load<i32>(column, 12)) + load<u8>(values + row)));
  if (kind <= FLOAT4) return inline.always(putFloatCell(at, load<f64>(values + (row << 3)), kind !== FLOAT8));
  if (kind <= INT8)
    return inline.always(
      putIntegerCell(at, kind === INT4 ? load<i32>(values + (row << 2)) : load<i64>(values + (row << 3))),
    );
  const entry = values ? load<i32>(values + (row << 2)) : row;
  return inline.always(putTextCell(at, load<usize>(column, 12) + (entry << 2), load<usize>(column, 16)));
}

/**
 * Writes a DataRow message of `width` cells for each row, and returns their size. For each column, `columns` holds its
 * kind and four addresses, 0 for none: of its null flags, its numbers or dictionary codes, and its text's offsets and
 * data. A narrow form has its base in place of offsets. Neighbouring columns of small numbers are one entry, with the
 * matrix of `listSmallCells` and its stride. May write 32 bytes past the end.
 */
export function frameRows(columns: usize, end: usize, width: i32, count: i32, out: usize): i32 {
  let at = out;
  for (let row = 0; row < count; row++) {
    const message = at;
    store<u8>(at, 0x44);
    store<u16>(at, bswap<u16>(u16(width)), 5);
    at += 7;
    for (let column = columns; column < end; column += 20) at = inline.always(putCell(at, column, row));
    store<i32>(message, bswap<i32>(i32(at - message) - 1), 1);
  }
  return i32(at - out);
}
