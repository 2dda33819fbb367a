/** Splits lines of the text and CSV formats into fields. The splitter has made sure that the lines end properly. */
import { ByteWriter } from '../../types/byte-writer.ts';
import { CR, LF, checkUtf8 } from '../../types/utf8.ts';
import type { CopyOptions } from './options.ts';
import { BACKSLASH, badCopyData, byteSet, LETTER_ESCAPES } from './syntax.ts';

/** A field is NULL, or its text is in the data as it stands, or in `unescaped`. */
export const NULL_FIELD = 0;
const RAW_FIELD = 1;
const UNESCAPED_FIELD = 2;

const ESCAPED_BYTES = Uint8Array.from({ length: 256 }, (_, byte) => new Map(LETTER_ESCAPES).get(byte) ?? byte);
const LETTER_X = 0x78;

function digitValue(byte: number): number {
  if (byte >= 0x30 && byte <= 0x39) return byte - 0x30;
  return (byte | 0x20) >= 0x61 && (byte | 0x20) <= 0x66 ? (byte | 0x20) - 0x57 : Infinity;
}

export class FieldReader {
  /** The line last read is `[lineStart, lineEnd)`. */
  lineStart = 0;
  lineEnd = 0;
  /** Fields past the expected number are counted, and overwrite one spare place. */
  count = 0;
  readonly states: Uint8Array;
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  readonly unescaped = new ByteWriter();
  /** The first thing wrong with its fields, if any. */
  fault: unknown;
  private next = 0;
  private readonly csv: boolean;
  private readonly delimiter: number;
  private readonly quote: number;
  private readonly escape: number;
  private readonly nullMarker: Buffer;
  private readonly stops: Uint8Array;

  constructor(
    private readonly bytes: Buffer,
    options: CopyOptions,
    private readonly expected: number,
  ) {
    this.states = new Uint8Array(expected + 1);
    this.starts = new Int32Array(expected + 1);
    this.ends = new Int32Array(expected + 1);
    this.csv = options.format === 'csv';
    [this.delimiter, this.quote, this.escape] = Buffer.from(options.delimiter + options.quote + options.escape);
    this.nullMarker = Buffer.from(options.null);
    this.stops = byteSet([this.delimiter, LF, CR, this.csv ? this.quote : BACKSLASH]);
  }

  readLine(): void {
    const { bytes, stops, delimiter, states, starts, ends, expected } = this;
    const { length } = bytes;
    const opener = this.csv ? this.quote : BACKSLASH;
    let at = (this.lineStart = this.next);
    let count = 0;
    this.unescaped.length = 0;
    this.fault = undefined;
    do {
      const field = Math.min(count++, expected);
      const start = at;
      while (at < length && stops[bytes[at]] === 0) at++;
      if (at < length && bytes[at] === opener) {
        at = this.csv ? this.readQuoted(field, start) : this.readEscaped(field, start);
      } else {
        states[field] = this.isNullMarker(bytes, start, at) ? NULL_FIELD : RAW_FIELD;
        starts[field] = start;
        ends[field] = at;
      }
    } while (at++ < length && bytes[at - 1] === delimiter);
    this.count = count;
    this.lineEnd = at - 1;
    this.next = at < length && bytes[at - 1] === CR && bytes[at] === LF ? at + 1 : at;
  }

  sourceOf(field: number): Buffer {
    return this.states[field] === UNESCAPED_FIELD ? this.unescaped.bytes : this.bytes;
  }

  textOf(field: number): Buffer {
    return this.sourceOf(field).subarray(this.starts[field], this.ends[field]);
  }

  isNullMarker(source: Buffer, start: number, end: number): boolean {
    const marker = this.nullMarker;
    if (end - start !== marker.length) return false;
    for (let at = 0; at < marker.length; at++) if (source[start + at] !== marker[at]) return false;
    return true;
  }

  private endsField(at: number): boolean {
    const { bytes } = this;
    return at === bytes.length || bytes[at] === this.delimiter || bytes[at] === LF || bytes[at] === CR;
  }

  private setUnescaped(field: number, from: number): void {
    this.states[field] = UNESCAPED_FIELD;
    this.starts[field] = from;
    this.ends[field] = this.unescaped.length;
  }

  /** Reads a CSV field that has quotes somewhere, and returns its end. */
  private readQuoted(field: number, start: number): number {
    const { bytes, quote, escape, unescaped } = this;
    const from = unescaped.length;
    let at = start;
    let quoted = false;
    for (; quoted ? at < bytes.length : !this.endsField(at); at++) {
      const byte = bytes[at];
      if (quoted && byte === escape && (bytes[at + 1] === quote || bytes[at + 1] === escape))
        unescaped.byte(bytes[++at]);
      else if (byte === quote) quoted = !quoted;
      else unescaped.byte(byte);
    }
    if (quoted) this.fault = badCopyData('unterminated CSV quoted field');
    this.setUnescaped(field, from);
    return at;
  }

  /** Reads a text field that has a backslash somewhere, and returns its end. */
  private readEscaped(field: number, start: number): number {
    const { bytes, unescaped } = this;
    const from = unescaped.length;
    let at = start;
    let numeric = false;
    while (!this.endsField(at)) {
      if (bytes[at++] !== BACKSLASH) {
        unescaped.byte(bytes[at - 1]);
      } else if (digitValue(bytes[at]) < 8 || (bytes[at] === LETTER_X && digitValue(bytes[at + 1]) < 16)) {
        at = bytes[at] === LETTER_X ? this.readByteCode(at + 1, 16, 2) : this.readByteCode(at, 8, 3);
        numeric = true;
      } else if (at < bytes.length) {
        unescaped.byte(ESCAPED_BYTES[bytes[at++]]);
      }
    }
    this.setUnescaped(field, from);
    if (this.isNullMarker(bytes, start, at)) this.states[field] = NULL_FIELD;
    else if (numeric) this.checkEncoding(field);
    return at;
  }

  private readByteCode(start: number, base: number, mostDigits: number): number {
    let value = 0;
    let at = start;
    while (at < start + mostDigits && digitValue(this.bytes[at]) < base)
      value = value * base + digitValue(this.bytes[at++]);
    this.unescaped.byte(value);
    return at;
  }

  private checkEncoding(field: number): void {
    try {
      checkUtf8(this.textOf(field));
    } catch (error) {
      this.fault ??= error;
    }
  }
}
