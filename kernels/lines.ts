// Counts lines of COPY, and splits them into fields. The kernels may look at 64 bytes past the end of the text.
//
// Each column has eight bytes and a flag for each row. The bytes hold the value, or else where the field starts and ends.
import { readNumber, readTimestamp } from './spellings';

const VALUE: u8 = 0;
const NULL: u8 = 1;
const RAW: u8 = 2;

/** 3 is a timestamp without a zone. */
const AS_RAW = 0;
const AS_INTEGER = 1;
const AS_FLOAT = 2;
const AS_TIMESTAMP_WITH_ZONE = 4;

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

@unmanaged
class Syntax {
  delimiter: i32 = 0;
  /** The first byte of a line's end. */
  lineEnd: i32 = 0;
  lineEndLength: i32 = 0;
  markerLength: i32 = 0;
  /** The null marker's bytes, at most three. */
  marker: u32 = 0;
}

/** The text is followed by zeros. */
export function countBytes(text: usize, length: i32, wanted: u8): i32 {
  const wanteds = i8x16.splat(wanted);
  let count = 0;
  for (const end = text + length; text < end;) {
    // A lane counts to at most 255.
    let counts = i8x16.splat(0);
    for (const stop = min(end, text + 255 * 16); text < stop; text += 16)
      counts = i8x16.sub(counts, i8x16.eq(v128.load(text), wanteds));
    const sums = i32x4.extadd_pairwise_i16x8_u(i16x8.extadd_pairwise_i8x16_u(counts));
    count +=
      i32x4.extract_lane(sums, 0) +
      i32x4.extract_lane(sums, 1) +
      i32x4.extract_lane(sums, 2) +
      i32x4.extract_lane(sums, 3);
  }
  return count;
}

/** Whether there is no carriage return or `quote`, and no backslash before a point or a line feed. */
export function isPlain(text: usize, length: i32, quote: u8): bool {
  const quotes = i8x16.splat(quote);
  let found = i8x16.splat(0);
  for (const end = text + length; text < end; text += 16) {
    const bytes = v128.load(text);
    const after = v128.load(text, 1);
    const special = v128.or(i8x16.eq(after, i8x16.splat(0x2e)), i8x16.eq(after, i8x16.splat(0x0a)));
    found = v128.or(found, v128.and(i8x16.eq(bytes, i8x16.splat(0x5c)), special));
    found = v128.or(found, v128.or(i8x16.eq(bytes, i8x16.splat(0x0d)), i8x16.eq(bytes, quotes)));
  }
  return !v128.any_true(found);
}

function stopsAt(at: usize, delimiters: v128, lineEnds: v128): u64 {
  const bytes = v128.load(at);
  return u64(u32(i8x16.bitmask(v128.or(i8x16.eq(bytes, delimiters), i8x16.eq(bytes, lineEnds)))));
}

/** Lists where the next `count` fields end, and up to 64 more. False if the text has too few. */
function findStops(at: usize, end: usize, syntax: Syntax, stops: usize, count: i32): bool {
  const delimiters = i8x16.splat(i8(syntax.delimiter));
  const lineEnds = i8x16.splat(i8(syntax.lineEnd));
  for (const full = stops + (count << 2); stops < full; at += 64) {
    if (at >= end) return false;
    let found =
      inline.always(stopsAt(at, delimiters, lineEnds)) |
      (inline.always(stopsAt(at + 16, delimiters, lineEnds)) << 16) |
      (inline.always(stopsAt(at + 32, delimiters, lineEnds)) << 32) |
      (inline.always(stopsAt(at + 48, delimiters, lineEnds)) << 48);
    const next = stops + (usize(popcnt(found)) << 2);
    // Four at a time, so that the number of turns seldom changes.
    for (; stops < next; stops += 16) {
      store<u32>(stops, at + usize(ctz(found)));
      store<u32>(stops, at + usize(ctz((found &= found - 1))), 4);
      store<u32>(stops, at + usize(ctz((found &= found - 1))), 8);
      store<u32>(stops, at + usize(ctz((found &= found - 1))), 12);
      found &= found - 1;
    }
    stops = next;
  }
  return true;
}

/** For texts of 16 to 32 bytes. */
function sameText(a: usize, b: usize, length: usize): bool {
  const heads = v128.xor(v128.load(a), v128.load(b));
  return !v128.any_true(v128.or(heads, v128.xor(v128.load(a + length - 16), v128.load(b + length - 16))));
}

/** Reads a column's rows from `row` up to `last`. A field starts `gap` after the stop before its own. */
function readFields(
  kind: i32,
  column: Column,
  row: i32,
  last: i32,
  stop: usize,
  stride: usize,
  gap: usize,
  syntax: Syntax,
  text: usize,
): void {
  const slots = column.slots;
  const flags = column.flags;
  const option = column.option;
  const markerLength: usize = syntax.markerLength;
  const markerMask: u32 = (1 << (8 * u32(markerLength))) - 1;
  const marker = syntax.marker;
  // Rows that follow one another often have the same time.
  let known: usize = 0;
  let knownLength: usize = 0;
  let knownTime: i64 = 0;
  for (; row < last; row++, stop += stride) {
    const at = load<usize>(stop - 4) + gap;
    const end = load<usize>(stop);
    const slot = slots + (row << 3);
    if (!(((load<u32>(at) & markerMask) ^ marker) | u32((end - at) ^ markerLength))) {
      store<u64>(slot, 0);
      store<u8>(flags + row, NULL);
      column.nulls++;
      continue;
    }
    let read = false;
    if (kind === AS_INTEGER || kind === AS_FLOAT) {
      read = inline.always(readNumber(at, end, kind === AS_FLOAT ? 0 : option, slot));
    } else if (kind !== AS_RAW) {
      if (known && end - at === knownLength && inline.always(sameText(at, known, knownLength))) {
        store<i64>(slot, knownTime);
        read = true;
      } else if ((read = readTimestamp(at, end, kind === AS_TIMESTAMP_WITH_ZONE, option, slot))) {
        known = at;
        knownLength = end - at;
        knownTime = load<i64>(slot);
      }
    }
    if (read) {
      store<u8>(flags + row, VALUE);
    } else {
      store<u32>(slot, at - text);
      store<u32>(slot, end - text, 4);
      store<u8>(flags + row, RAW);
      column.raws++;
    }
  }
}

/** Each of the busiest kinds has a loop of its own. */
function readColumn(
  column: Column,
  row: i32,
  last: i32,
  stop: usize,
  stride: usize,
  gap: usize,
  syntax: Syntax,
  text: usize,
): void {
  const kind = column.kind;
  if (kind === AS_FLOAT) inline.always(readFields(AS_FLOAT, column, row, last, stop, stride, gap, syntax, text));
  else if (kind === AS_INTEGER)
    inline.always(readFields(AS_INTEGER, column, row, last, stop, stride, gap, syntax, text));
  else readFields(kind, column, row, last, stop, stride, gap, syntax, text);
}

/**
 * The text is `rows` whole lines, followed by zeros; quotes and escapes are taken for ordinary bytes. It goes in strips
 * of `strip` lines, first finding where their fields end and then reading them column by column. `stops` has room for
 * a strip's fields and 68 more. Returns false at a line with another number of fields.
 */
export function splitLines(
  text: usize,
  length: i32,
  rows: i32,
  columns: usize,
  width: i32,
  syntax: Syntax,
  stops: usize,
  strip: i32,
): bool {
  const stride: usize = width << 2;
  const gap = syntax.lineEndLength;
  let at = text;
  for (let row = 0; row < rows; row += strip) {
    const count = min(strip, rows - row);
    store<u32>(stops, at - gap);
    if (!findStops(at, text + length, syntax, stops + 4, count * width)) return false;
    // There are only `rows` ends of lines, so if each is in its place then all the other stops are delimiters.
    for (let line = 1; line <= count; line++)
      if (load<u8>(load<usize>(stops + usize(line) * stride)) !== u8(syntax.lineEnd)) return false;
    for (let index = 0; index < width; index++) {
      const column = changetype<Column>(columns + index * offsetof<Column>());
      readColumn(column, row, row + count, stops + 4 + (index << 2), stride, index ? 1 : gap, syntax, text);
    }
    at = load<usize>(stops + usize(count) * stride) + gap;
  }
  return at === text + length;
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
