/**
 * Turns the bytes of ordinary JSON into canonical jsonb text, making no string. It declines whatever needs respelling
 * (an exponent, an uncommon escape, a repeated key) and whatever is invalid, and leaves that to the type's own parser.
 */
import { compareByteRanges } from '../../types/byte-ranges.ts';
import type { ByteWriter } from '../../types/byte-writer.ts';

const [SPACE, QUOTE, COMMA, DASH, POINT, ZERO, COLON] = Buffer.from(' ",-.0:');
const [OPEN_ARRAY, BACKSLASH, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('[\\]{}');
const WORDS = ['true', 'false', 'null'].map((word) => Buffer.from(word));
/** The escapes that canonical text has too. */
const KEPT_ESCAPES = Buffer.from('"\\bfnrt');

const MOST_DEPTH = 16;
const MOST_NUMBER_BYTES = 64;
/** The members of the objects that are open. They are sorted by insertion, so there must be few. */
const MOST_MEMBERS = 128;
const MOST_BYTES = 2 ** 16;

class Rewriter {
  private source: Uint8Array = new Uint8Array();
  private target: Uint8Array = new Uint8Array();
  private from = 0;
  private end = 0;
  private to = 0;
  private members = 0;
  /** Where each member starts in the target, and where its key and its value end. */
  private readonly starts = new Int32Array(MOST_MEMBERS);
  private readonly keyEnds = new Int32Array(MOST_MEMBERS);
  private readonly ends = new Int32Array(MOST_MEMBERS);
  private readonly order = new Int32Array(MOST_MEMBERS);

  rewrite(bytes: Uint8Array, start: number, end: number, out: ByteWriter): boolean {
    // A space may follow every other byte, and sorting an object takes room for a copy of it.
    out.reserve(4 * (end - start));
    this.source = bytes;
    this.target = out.bytes;
    this.from = start;
    this.end = end;
    this.to = out.length;
    this.members = 0;
    if (!this.value(0) || this.peek() >= 0) return false;
    out.length = this.to;
    return true;
  }

  /** Skips white space. The end of the text reads as -1. */
  private peek(): number {
    for (const { source, end } = this; this.from < end; this.from++) {
      const byte = source[this.from];
      if (byte > SPACE || (byte !== SPACE && byte !== 0x0a && byte !== 0x0d && byte !== 0x09)) return byte;
    }
    return -1;
  }

  private accept(byte: number): boolean {
    if (this.peek() !== byte) return false;
    this.target[this.to++] = byte;
    this.from++;
    return true;
  }

  private separator(byte: number): boolean {
    if (!this.accept(byte)) return false;
    this.target[this.to++] = SPACE;
    return true;
  }

  private value(depth: number): boolean {
    const byte = this.peek();
    if (byte === QUOTE) return this.string(true);
    if (byte === OPEN_OBJECT) return depth < MOST_DEPTH && this.object(depth + 1);
    if (byte === OPEN_ARRAY) return depth < MOST_DEPTH && this.array(depth + 1);
    return byte <= ZERO + 9 ? this.number() : this.word(byte);
  }

  private array(depth: number): boolean {
    this.accept(OPEN_ARRAY);
    if (this.accept(CLOSE_ARRAY)) return true;
    do if (!this.value(depth)) return false;
    while (this.separator(COMMA));
    return this.accept(CLOSE_ARRAY);
  }

  private object(depth: number): boolean {
    this.accept(OPEN_OBJECT);
    if (this.accept(CLOSE_OBJECT)) return true;
    const first = this.members;
    let isSorted = true;
    do {
      const member = this.members++;
      if (member === MOST_MEMBERS || this.peek() !== QUOTE) return false;
      this.starts[member] = this.to;
      if (!this.string(false)) return false;
      this.keyEnds[member] = this.to;
      if (!this.separator(COLON) || !this.value(depth)) return false;
      this.ends[member] = this.to;
      if (isSorted && member > first) isSorted = this.compareKeys(member - 1, member) < 0;
    } while (this.separator(COMMA));
    if (!isSorted && !this.sortMembers(first)) return false;
    this.members = first;
    return this.accept(CLOSE_OBJECT);
  }

  /** Shorter keys come first. */
  private compareKeys(a: number, b: number): number {
    const { target, starts, keyEnds } = this;
    const longer = keyEnds[a] - starts[a] - (keyEnds[b] - starts[b]);
    return longer || compareByteRanges(target, starts[a], keyEnds[a], target, starts[b], keyEnds[b]);
  }

  private sortMembers(first: number): boolean {
    const { target, starts, ends, order, members, to } = this;
    for (let member = first; member < members; member++) {
      let at = member;
      for (; at > first; at--) {
        const difference = this.compareKeys(order[at - 1], member);
        if (difference === 0) return false;
        if (difference < 0) break;
        order[at] = order[at - 1];
      }
      order[at] = member;
    }
    let copied = to;
    for (let at = first; at < members; at++) {
      if (at > first) {
        target[copied++] = COMMA;
        target[copied++] = SPACE;
      }
      for (let byte = starts[order[at]], end = ends[order[at]]; byte < end; byte++) target[copied++] = target[byte];
    }
    target.copyWithin(starts[first], to, copied);
    return true;
  }

  /** Keys sort by what they stand for, so one with an escape is declined. */
  private string(mayEscape: boolean): boolean {
    const { source, target, end } = this;
    let { from, to } = this;
    target[to++] = source[from++];
    while (from < end) {
      const byte = (target[to++] = source[from++]);
      if (byte === QUOTE) {
        this.from = from;
        this.to = to;
        return true;
      }
      if (byte < SPACE) return false;
      if (byte === BACKSLASH && !(mayEscape && KEPT_ESCAPES.includes((target[to++] = source[from++])))) return false;
    }
    return false;
  }

  private digits(): number {
    const { source, target, end, from: start } = this;
    while (this.from < end && (source[this.from] ^ ZERO) <= 9) target[this.to++] = source[this.from++];
    return this.from - start;
  }

  /** What follows the digits is left for the caller, which declines it unless it ends the value. */
  private number(): boolean {
    const { source, from: start } = this;
    const isNegative = this.accept(DASH);
    const leadsWithZero = source[this.from] === ZERO;
    const whole = this.digits();
    if (whole === 0 || (leadsWithZero && whole > 1)) return false;
    let isZero = leadsWithZero;
    if (this.from < this.end && source[this.from] === POINT) {
      this.accept(POINT);
      if (this.digits() === 0) return false;
      isZero &&= source[this.from - 1] === ZERO;
    }
    // A zero has no sign.
    return !(isNegative && isZero) && this.from - start <= MOST_NUMBER_BYTES;
  }

  private word(initial: number): boolean {
    const word = WORDS[initial === WORDS[0][0] ? 0 : initial === WORDS[1][0] ? 1 : 2];
    if (this.from + word.length > this.end) return false;
    for (let at = 0; at < word.length; at++)
      if ((this.target[this.to++] = this.source[this.from++]) !== word[at]) return false;
    return true;
  }
}

const rewriter = new Rewriter();

/** Appends the value to `out`, or returns false and appends nothing. The bytes are valid UTF-8. */
export function quickJsonb(bytes: Uint8Array, start: number, end: number, out: ByteWriter): boolean {
  return end - start <= MOST_BYTES && rewriter.rewrite(bytes, start, end, out);
}
