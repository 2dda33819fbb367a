/** Protects the values in COPY's text and CSV formats. Few need it, so each is written first and mended after. */
import type { ByteWriter } from '../../types/byte-writer.ts';
import type { CopyOptions } from '../../formats/copy/options.ts';
import { CR, LF } from '../../types/utf8.ts';
import { BACKSLASH, byteSet, LETTER_ESCAPES } from '../../formats/copy/syntax.ts';

/** The value is what `out` holds from `start` on. */
type Protection = (out: ByteWriter, start: number, column: number) => void;

function countAmong({ bytes, length }: ByteWriter, start: number, set: Uint8Array): number {
  let count = 0;
  for (let at = start; at < length; at++) count += set[bytes[at]];
  return count;
}

/** Moves the value up by `gap`, and puts `prefix` before each byte that has a replacement. */
function expand(out: ByteWriter, start: number, gap: number, prefix: number, { set, replacements }: Escapes): void {
  const growth = gap + countAmong(out, start, set);
  out.reserve(growth);
  const { bytes } = out;
  for (let from = out.length - 1, to = from + growth; from >= start; from--) {
    const byte = bytes[from];
    bytes[to--] = set[byte] ? replacements[byte] : byte;
    if (set[byte]) bytes[to--] = prefix;
  }
  out.length += growth;
}

interface Escapes {
  readonly set: Uint8Array;
  readonly replacements: Uint8Array;
}

function escapesOf(pairs: readonly (readonly [replacement: number, byte: number])[]): Escapes {
  const replacements = new Uint8Array(256);
  for (const [replacement, byte] of pairs) replacements[byte] = replacement;
  return { set: byteSet(pairs.map(([, byte]) => byte)), replacements };
}

export function textEscaping(options: CopyOptions): Protection {
  const delimiter = options.delimiter.charCodeAt(0);
  const escapes = escapesOf([[delimiter, delimiter], [BACKSLASH, BACKSLASH], ...LETTER_ESCAPES]);
  return (out, start) => {
    if (countAmong(out, start, escapes.set) > 0) expand(out, start, 0, BACKSLASH, escapes);
  };
}

function holds({ bytes, length }: ByteWriter, start: number, text: Buffer): boolean {
  return length - start === text.length && text.every((byte, at) => bytes[start + at] === byte);
}

export function csvQuoting(options: CopyOptions, columns: number): Protection {
  const [delimiter, quote, escape] = Buffer.from(options.delimiter + options.quote + options.escape);
  const special = byteSet([delimiter, quote, LF, CR]);
  const escapes = escapesOf([quote, escape].map((byte) => [byte, byte]));
  const forced = Array.from({ length: columns }, (_, column) => options.forceQuote.includes(column));
  const [nullMarker, endMarker] = [Buffer.from(options.null), Buffer.from('\\.')];
  return (out, start, column) => {
    const ambiguous = holds(out, start, nullMarker) || (columns === 1 && holds(out, start, endMarker));
    if (!forced[column] && !ambiguous && countAmong(out, start, special) === 0) return;
    expand(out, start, 1, escape, escapes);
    out.bytes[start] = quote;
    out.byte(quote);
  };
}
