/** Writes text forms. The commonest values go straight from the vector to bytes, with no string in between. */
import type { ByteWriter } from '../byte-writer.ts';
import { SECONDS_PER_DAY } from '../datetime/calendar.ts';
import { formatDate } from '../datetime/forms.ts';
import { formatOffset } from '../datetime/zone-rules.ts';
import { sessionZone, type Zone } from '../datetime/zone.ts';
import type { FormatContext } from '../format-context.ts';
import { textFormatter } from '../forms.ts';
import { Quick, quickKind } from '../quick-kind.ts';
import type { SqlType } from '../sql-type.ts';
import { readerOf, wordsOf, type BytesVector, type FixedVector, type Vector } from '../vector.ts';
import { storedBytesWriter, type CellWriter } from './cells.ts';

const [SPACE, DASH, POINT, ZERO, COLON, LETTER_F, LETTER_T] = [0x20, 0x2d, 0x2e, 0x30, 0x3a, 0x66, 0x74];
const MAX_INT32_TEXT = 11;

/** Writes exactly `count` digits of a 32-bit unsigned value. */
function putDigits(bytes: Buffer, at: number, count: number, value: number): void {
  for (let place = at + count - 1; place >= at; place--) {
    const rest = (value / 10) >>> 0;
    bytes[place] = ZERO + value - rest * 10;
    value = rest;
  }
}

function writeInt32(out: ByteWriter, value: number): void {
  out.reserve(MAX_INT32_TEXT);
  if (value < 0) out.bytes[out.length++] = DASH;
  const size = Math.abs(value);
  if (size < 100) {
    // Without a branch on the number of digits, which small readings would mispredict.
    const { bytes, length: at } = out;
    const tens = (size * 103) >> 10;
    const wide = (9 - size) >>> 31;
    bytes[at] = ZERO + tens;
    bytes[at + wide] = ZERO + size - 10 * tens;
    out.length = at + wide + 1;
    return;
  }
  let count = 3;
  for (let bound = 1000; bound <= size; bound *= 10) count++;
  putDigits(out.bytes, out.length, count, size);
  out.length += count;
}

function floatWriter(values: Float64Array, wholeBelow: number, general: CellWriter): CellWriter {
  return (out, row) => {
    const value = values[row];
    const whole = value | 0;
    if (whole === value && Math.abs(value) < wholeBelow && (whole !== 0 || 1 / value > 0)) writeInt32(out, whole);
    else general(out, row);
  };
}

function int8Writer(words: Int32Array, general: CellWriter): CellWriter {
  return (out, row) => {
    if (words[2 * row + 1] === words[2 * row] >> 31) writeInt32(out, words[2 * row]);
    else general(out, row);
  };
}

const CLOCK_TEXT = ' HH:MM:SS.ffffff'.length;

function writeClock(out: ByteWriter, second: number, micro: number): void {
  out.reserve(CLOCK_TEXT);
  const { bytes, length: at } = out;
  bytes[at] = SPACE;
  putDigits(bytes, at + 1, 2, (second / 3600) | 0);
  bytes[at + 3] = bytes[at + 6] = COLON;
  putDigits(bytes, at + 4, 2, ((second / 60) | 0) % 60);
  putDigits(bytes, at + 7, 2, second % 60);
  out.length += 9;
  if (micro === 0) return;
  bytes[at + 9] = POINT;
  putDigits(bytes, at + 10, 6, micro);
  out.length += 7;
  while (bytes[out.length - 1] === ZERO) out.length--;
}

/** Microseconds with a smaller high half fit a double with room to spare: the years 1827 to 2112. */
const EXACT_HIGH_WORD = 2 ** 20;

/** In the ISO style. The day and the offset seldom change from row to row, so their text is kept. */
function timestampWriter(
  words: Int32Array,
  zone: Zone | undefined,
  context: FormatContext,
  general: CellWriter,
): CellWriter {
  const kept = { day: NaN, dayText: Buffer.alloc(10), offset: NaN, offsetText: Buffer.alloc(0) };
  return (out, row) => {
    if (Math.abs(words[2 * row + 1]) >= EXACT_HIGH_WORD) return general(out, row);
    const micros = words[2 * row + 1] * 2 ** 32 + (words[2 * row] >>> 0);
    const seconds = Math.floor(micros / 1e6);
    const offset = zone ? (zone.fixedOffset ?? zone.offsetAt(seconds)) : 0;
    const day = Math.floor((seconds + offset) / SECONDS_PER_DAY);
    if (day !== kept.day) kept.dayText.write(formatDate((kept.day = day), context), 'latin1');
    if (zone && offset !== kept.offset) kept.offsetText = Buffer.from(formatOffset((kept.offset = offset)));
    out.copy(kept.dayText);
    writeClock(out, (seconds + offset - day * SECONDS_PER_DAY) | 0, (micros - seconds * 1e6) | 0);
    out.copy(kept.offsetText);
  };
}

const STORED_AS_TEXT = new Set<SqlType['name']>(['text', 'varchar', 'bpchar', 'name', 'json', 'jsonb', 'uuid']);

export function textCellWriter(vector: Vector, type: SqlType, context: FormatContext): CellWriter {
  if (STORED_AS_TEXT.has(type.name)) return storedBytesWriter(vector as BytesVector);
  const [read, format] = [readerOf(vector, type), textFormatter(type, context)];
  const general: CellWriter = (out, row) => out.text(format(read(row)));
  const { values } = vector as FixedVector;
  switch (quickKind(type)) {
    case Quick.Bool:
      return (out, row) => out.byte(values[row] ? LETTER_T : LETTER_F);
    case Quick.Int2:
    case Quick.Int4:
      return (out, row) => writeInt32(out, values[row] as number);
    case Quick.Int8:
      return int8Writer(wordsOf(values as BigInt64Array), general);
    case Quick.Float4:
    case Quick.Float8: {
      // From a million up, a float4 is written with an exponent.
      const wholeBelow = type.name === 'float4' ? 1e6 : 2 ** 31;
      return context.extraFloatDigits < 0 ? general : floatWriter(values as Float64Array, wholeBelow, general);
    }
    case Quick.Timestamp: {
      if (context.dateStyle !== 'ISO') return general;
      const zone = type.name === 'timestamptz' ? sessionZone(context) : undefined;
      return timestampWriter(wordsOf(values as BigInt64Array), zone, context, general);
    }
    default:
      return general;
  }
}
