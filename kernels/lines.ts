// Splits lines of COPY into fields, and reads the commonest spellings of numbers and times.
//
// Each column has eight bytes and a flag for each row. The bytes hold the value, or else where the field starts and ends.
import { MINUS, ZERO } from './digits';

const VALUE: u8 = 0;
const NULL: u8 = 1;
const RAW: u8 = 2;

const INTEGER = 1;
const FLOAT = 2;
const TIMESTAMP = 3;
const TIMESTAMP_WITH_ZONE = 4;

/** `option` is an integer's bits, or the offset of times that give none. */
@unmanaged
class Column {
  kind: i32 = 0;
  option: i32 = 0;
  slots: usize = 0;
  flags: usize = 0;
  nulls: i32 = 0;
  raws: i32 = 0;
}

const POINT: u8 = 0x2e;
const COLON: u8 = 0x3a;
const POWERS_OF_TEN = memory.data<f64>([
  1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
]);

function readNumber(at: usize, end: usize, column: Column, slot: usize): bool {
  const negative = load<u8>(at) === MINUS;
  at += usize(negative);
  if (end - at - 1 >= 18) return false;
  let digits: i64 = 0;
  let decimals: usize = 0;
  for (; at < end; at++) {
    const digit = u32(load<u8>(at)) - ZERO;
    if (digit <= 9) digits = 10 * digits + digit;
    else if (load<u8>(at) === POINT && !decimals && at + 1 < end) decimals = end - at - 1;
    else return false;
  }
  if (column.kind === INTEGER) {
    store<i64>(slot, negative ? -digits : digits);
    return !decimals && !(digits >> (column.option - 1));
  }
  // Where both the digits and the power of ten are exact, one division rounds correctly.
  const size = decimals ? f64(digits) / load<f64>(POWERS_OF_TEN + (decimals << 3)) : f64(digits);
  store<f64>(slot, negative ? -size : size);
  return !(digits >> 53);
}

/** Anything but two digits gives a number that fails every range check. */
function twoDigits(at: usize): u32 {
  const tens = u32(load<u8>(at)) - ZERO;
  const ones = u32(load<u8>(at, 1)) - ZERO;
  return tens <= 9 && ones <= 9 ? 10 * tens + ones : 100000;
}

/** `YYYY-MM-DD` as days since 0000-03-01, or -1. */
function readDate(at: usize): i32 {
  const year = 100 * twoDigits(at) + twoDigits(at + 2);
  const month = twoDigits(at + 5);
  const day = twoDigits(at + 8);
  const leap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  const days: u32 = month === 2 ? 28 + u32(leap) : 30 + ((month + (month >> 3)) & 1);
  if (year - 1 >= 9999 || month - 1 >= 12 || day - 1 >= days) return -1;
  if (load<u8>(at, 4) !== MINUS || load<u8>(at, 7) !== MINUS) return -1;
  const years = year - u32(month < 3);
  return 365 * years + years / 4 - years / 100 + years / 400 + (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
}

const NO_OFFSET = 1 << 30;

/** `Z`, `+HH` or `+HH:MM`, as seconds. */
function readOffset(at: usize, end: usize): i32 {
  const sign = load<u8>(at);
  if (end - at === 1 && sign === 0x5a) return 0;
  const hasMinutes = end - at === 6 && load<u8>(at, 3) === COLON;
  const hours = twoDigits(at + 1);
  const minutes = hasMinutes ? twoDigits(at + 4) : 0;
  if ((!hasMinutes && end - at !== 3) || (sign !== MINUS && sign !== 0x2b) || hours > 15 || minutes > 59)
    return NO_OFFSET;
  return (sign === MINUS ? -60 : 60) * i32(60 * hours + minutes);
}

function readTimestamp(at: usize, end: usize, column: Column, slot: usize): bool {
  if (end - at < 19 || (load<u8>(at, 10) !== 0x20 && load<u8>(at, 10) !== 0x54)) return false;
  const day = readDate(at);
  const hour = twoDigits(at + 11);
  const minute = twoDigits(at + 14);
  const second = twoDigits(at + 17);
  if (day < 0 || hour > 23 || minute > 59 || second > 59 || load<u8>(at, 13) !== COLON || load<u8>(at, 16) !== COLON)
    return false;
  at += 19;
  let micros: u32 = 0;
  if (at < end && load<u8>(at) === POINT) {
    const first = ++at;
    for (let place: u32 = 100000; at < end && place && u32(load<u8>(at)) - ZERO <= 9; place /= 10) {
      micros += place * (u32(load<u8>(at++)) - ZERO);
    }
    if (at === first) return false;
  }
  const offset = at < end ? readOffset(at, end) : column.option;
  const seconds = (i64(day) - 719468) * 86400 + 3600 * hour + 60 * minute + second;
  store<i64>(slot, (seconds - (column.kind === TIMESTAMP_WITH_ZONE ? offset : 0)) * 1000000 + micros);
  return offset !== NO_OFFSET;
}

/**
 * `syntax` holds the delimiter, the first byte of a line's end, the byte that quotes or escapes, the length of a
 * line's end, and then the null marker's length and up to three bytes of it. The text ends with a line's end.
 * Returns false at a quote, an escape, or a line with another number of fields.
 */
export function splitLines(text: usize, rows: i32, columns: usize, width: i32, syntax: usize): bool {
  const delimiters = v128.load8_splat(syntax);
  const lineEnds = v128.load8_splat(syntax, 1);
  const openers = v128.load8_splat(syntax, 2);
  const markerLength = load<u8>(syntax, 4);
  const markerMask: u32 = (1 << (8 * u32(markerLength))) - 1;
  const marker = load<u32>(syntax, 5) & markerMask;
  let at = text;
  for (let row = 0; row < rows; row++) {
    for (let index = 0; index < width; index++) {
      const column = changetype<Column>(columns + index * offsetof<Column>());
      const closer = load<u8>(syntax + usize(index === width - 1));
      const slot = column.slots + (row << 3);
      let end = at + markerLength;
      let flag = NULL;
      if ((load<u32>(at) & markerMask) !== marker || load<u8>(end) !== closer) {
        let stops = 0;
        for (end = at - 16; !stops;) {
          const next = v128.load((end += 16));
          stops = i8x16.bitmask(
            v128.or(v128.or(i8x16.eq(next, delimiters), i8x16.eq(next, lineEnds)), i8x16.eq(next, openers)),
          );
        }
        end += ctz(stops);
        if (load<u8>(end) !== closer) return false;
        flag = inline.always(readField(at, end, column, slot, text));
      } else {
        store<u64>(slot, 0);
        column.nulls++;
      }
      store<u8>(column.flags + row, flag);
      at = end + 1;
    }
    at += load<u8>(syntax, 3) - 1;
  }
  return true;
}

function readField(at: usize, end: usize, column: Column, slot: usize, text: usize): u8 {
  if (column.kind === INTEGER || column.kind === FLOAT) {
    if (inline.always(readNumber(at, end, column, slot))) return VALUE;
  } else if (column.kind >= TIMESTAMP && readTimestamp(at, end, column, slot)) {
    return VALUE;
  }
  store<u32>(slot, at - text);
  store<u32>(slot, end - text, 4);
  column.raws++;
  return RAW;
}

/** Lays the fields that a column's slots point to end to end, as Arrow does. Returns their size. */
export function joinFields(text: usize, slots: usize, rows: i32, offsets: usize, data: usize): i32 {
  let size = 0;
  store<i32>(offsets, 0);
  for (let row = 0; row < rows; row++) {
    const start = load<i32>(slots + (row << 3));
    const length = load<i32>(slots + (row << 3), 4) - start;
    for (let done = 0; done < length; done += 16) v128.store(data + size + done, v128.load(text + start + done));
    store<i32>(offsets + (row << 2), (size += length), 4);
  }
  return size;
}
