/** Finds the rows of the text and CSV formats, and checks their encoding. The first line decides how all of them end. */
import { CR, LF, checkUtf8 } from '../../types/utf8.ts';
import type { CopyTarget } from './options.ts';
import { RowFinder } from './row-finder.ts';
import { BACKSLASH, badCopyData, byteSet, copyContext, isCleanText, POINT } from './syntax.ts';

/** The longest thing to recognise is the end marker with CR LF after it. */
const LOOK_AHEAD = 3;
const END_MARKER = Buffer.from('\\.');

/** The length without a last character that may have more bytes to come. */
function wholeCharacters(bytes: Buffer): number {
  for (let at = bytes.length - 1; at >= bytes.length - 3 && bytes[at] >= 0x80; at--) if (bytes[at] >= 0xc0) return at;
  return bytes.length;
}

/** How far the bytes get before a NUL, or an invalid sequence, which decoding replaces. */
function cleanLength(bytes: Buffer): number {
  const mended = Buffer.from(bytes.toString());
  const at = bytes.findIndex((byte, index) => byte === 0 || byte !== mended[index]);
  return at < 0 ? bytes.length : at;
}

/** The number of line feeds, unless there is a carriage return, a `quote`, or a backslash before a point or a line feed. */
export type LineCounter = (text: Uint8Array, quote?: number) => number | undefined;

export class LineFinder extends RowFinder {
  lineEnd: '\n' | '\r' | '\r\n' | undefined;
  private readonly csv: boolean;
  private readonly quote: number;
  /** -1 when it is the quote itself, which then needs no special care. */
  private readonly escape: number;
  private readonly special: Uint8Array;
  private quoted = false;
  /** The bytes before this are valid UTF-8. */
  private checked = 0;

  constructor(
    private readonly target: CopyTarget,
    private readonly countLines: LineCounter,
  ) {
    super();
    const { format, quote, escape, header } = target.options;
    this.csv = format === 'csv';
    this.quote = quote.charCodeAt(0);
    this.escape = escape === quote ? -1 : escape.charCodeAt(0);
    this.special = byteSet(this.csv ? [LF, CR, BACKSLASH, this.quote, escape.charCodeAt(0)] : [LF, CR, BACKSLASH]);
    if (header) this.rows = -1;
  }

  context(): string {
    return copyContext(this.target.table, this.line);
  }

  scan(bytes: Buffer, last: boolean): void {
    const fresh = bytes.subarray(this.checked, last ? bytes.length : wholeCharacters(bytes));
    if (isCleanText(fresh)) {
      this.checked += fresh.length;
      this.findLines(bytes, last ? bytes.length : bytes.length - LOOK_AHEAD);
      if (last && !this.finished && this.end < bytes.length) this.endRows(bytes.length);
    } else {
      const clean = this.checked + cleanLength(fresh);
      this.findLines(bytes.subarray(0, clean), clean);
      if (!this.finished) checkUtf8(bytes.subarray(this.checked));
    }
  }

  override dropRows(): void {
    this.checked -= this.end;
    super.dropRows();
  }

  private findLines(bytes: Buffer, limit: number): void {
    if (this.lineEnd === '\n' && !this.quoted) this.skimPlainLines(bytes);
    const { special } = this;
    while (!this.finished) {
      let { at } = this;
      while (at < limit && special[bytes[at]] === 0) at++;
      this.at = at;
      if (at >= limit) break;
      this.at++;
      if (this.csv) this.meetInCsv(bytes, at);
      else this.meetInText(bytes, at);
    }
  }

  /** Nearly all data has nothing but line feeds to look for, and they need only be counted. */
  private skimPlainLines(bytes: Buffer): void {
    const fresh = bytes.subarray(this.at);
    const lines = fresh.subarray(0, fresh.lastIndexOf(LF) + 1);
    const count = this.countLines(lines, this.csv ? this.quote : undefined);
    if (count) this.endRows(this.at + lines.length, count);
  }

  private meetInText(bytes: Buffer, at: number): void {
    if (bytes[at] !== BACKSLASH) {
      this.meetLineEnd(bytes, at);
    } else if (bytes[at + 1] !== POINT) {
      this.at++;
    } else {
      if (!this.isEndMarker(bytes, at)) throw badCopyData('end-of-copy marker corrupt');
      if (at > this.end) this.endRows(at);
      this.finished = true;
    }
  }

  private meetInCsv(bytes: Buffer, at: number): void {
    const byte = bytes[at];
    if (byte === this.quote) {
      this.quoted = !this.quoted;
    } else if (this.quoted) {
      if (byte === this.escape && (bytes[at + 1] === this.quote || bytes[at + 1] === this.escape)) this.at++;
      else if (byte === (this.lineEnd === '\n' ? LF : CR)) this.line++;
    } else if (byte === LF || byte === CR) {
      this.meetLineEnd(bytes, at);
    } else if (at === this.end && byte === BACKSLASH && bytes[at + 1] === POINT) {
      this.finished = this.isEndMarker(bytes, at);
    }
  }

  /** Whether a line end follows the backslash and point at `at`. */
  private isEndMarker(bytes: Buffer, at: number): boolean {
    const mismatch = (): Error => badCopyData('end-of-copy marker does not match previous newline style');
    let next = at + END_MARKER.length;
    if (this.lineEnd === '\r\n') {
      if (bytes[next] === LF && !this.csv) throw mismatch();
      if (bytes[next++] !== CR) return false;
    }
    if (bytes[next] !== LF && bytes[next] !== CR) return false;
    if (this.lineEnd && bytes[next] !== (this.lineEnd === '\r' ? CR : LF)) throw mismatch();
    return true;
  }

  private meetLineEnd(bytes: Buffer, at: number): void {
    const found = bytes[at] === LF ? '\n' : bytes[at + 1] === LF && this.lineEnd !== '\r' ? '\r\n' : '\r';
    if (found === (this.lineEnd ??= found)) return this.endRows(at + found.length);
    const [name, escaped] = found === '\n' ? ['newline', '\\n'] : ['carriage return', '\\r'];
    throw this.csv
      ? badCopyData(`unquoted ${name} found in data`, `Use quoted CSV field to represent ${name}.`)
      : badCopyData(`literal ${name} found in data`, `Use "${escaped}" to represent ${name}.`);
  }
}
