/** The kernels that count lines of COPY, and split them into columns. Text that does not fit their memory is declined. */
import { CR, LF } from '../types/utf8.ts';
import { bytesVector, type BytesVector } from '../types/vector.ts';
import { instantiateKernels } from './kernel-module.ts';

/** What the kernel tries to read a column's fields as. */
export type Reading =
  | { readonly kind: 'raw' | 'float' | 'timestamp' }
  | { readonly kind: 'integer'; readonly bits: number }
  | { readonly kind: 'timestamptz'; readonly offset: number };

export interface LineSyntax {
  readonly delimiter: string;
  readonly lineEnd: string;
  /** The character that starts a quote or an escape. */
  readonly opener: string;
  readonly nullMarker: string;
}

/** 0 stands for a field that the kernel has parsed. */
export const enum Field {
  Null = 1,
  Raw,
}

/** Views that hold until the next call. */
export interface SplitColumn {
  /** All the lines. */
  readonly text: Buffer;
  /** A `Field` for each row. */
  readonly flags: Uint8Array;
  /** Two for each row: the halves of its 64-bit value, or for a raw field its start and end in the text. */
  readonly words: Int32Array;
  readonly nulls: number;
  readonly raws: number;
  /** The text of a column that was read as raw. */
  join(): BytesVector;
}

const ARENA_BYTES = 24 * 2 ** 20;
const KINDS = ['raw', 'integer', 'float', 'timestamp', 'timestamptz'];
const COLUMN_WORDS = 6;
const MAX_MARKER_BYTES = 3;
const SYNTAX_BYTES = 32;
/** The kernels read and write this far past the end. */
const SLACK = 80;
/** The text and the stops of so many fields stay in the processor's first cache. */
const STRIP_FIELDS = 2048;

const { wasm, buffer, base, copyIn } = instantiateKernels(ARENA_BYTES);
const bytes = Buffer.from(buffer);
const ints = new Int32Array(buffer);

const aligned = (size: number): number => (size + 7) & ~7;

/** A `LineCounter`. */
export function countPlainLines(text: Uint8Array, quote = CR): number | undefined {
  if (text.length + SLACK > ARENA_BYTES) return undefined;
  bytes.fill(0, copyIn(text, base) + text.length, base + text.length + SLACK);
  return wasm.isPlain(base, text.length, quote) ? wasm.countBytes(base, text.length, LF) : undefined;
}

/** Copies the text in, with an end to its last line. Returns its length then. */
function placeLines(text: Uint8Array, lineEnd: string, start: number): number {
  let end = copyIn(text, start) + text.length;
  if (text.at(-1) !== lineEnd.charCodeAt(lineEnd.length - 1)) end += bytes.write(lineEnd, end);
  bytes.fill(0, end, end + SLACK);
  return end - start;
}

/** This returns undefined at a quote, an escape, or a line with another number of fields. */
export function splitLines(
  text: Uint8Array,
  rows: number,
  readings: readonly Reading[],
  syntax: LineSyntax,
): SplitColumn[] | undefined {
  const { delimiter, lineEnd, opener } = syntax;
  const marker = Buffer.from(syntax.nullMarker);
  const strip = Math.ceil(STRIP_FIELDS / readings.length);
  const columns = base + SYNTAX_BYTES;
  const stops = columns + 4 * COLUMN_WORDS * readings.length;
  const start = stops + aligned(4 * (strip * readings.length + SLACK));
  const slots = start + aligned(text.length + lineEnd.length + SLACK);
  const stride = aligned(9 * rows);
  const offsets = slots + stride * readings.length;
  const data = offsets + 4 * (rows + 1);
  if (marker.length > MAX_MARKER_BYTES || data + text.length + SLACK > base + ARENA_BYTES) return undefined;
  if (syntax.nullMarker.endsWith(opener)) return undefined;

  const markerWord = marker.reduceRight((word, byte) => (word << 8) | byte, 0);
  ints.set([delimiter.charCodeAt(0), lineEnd.charCodeAt(0), lineEnd.length, marker.length, markerWord], base / 4);
  const length = placeLines(text, lineEnd, start);
  readings.forEach((reading, index) => {
    const option = 'bits' in reading ? reading.bits : 'offset' in reading ? reading.offset : 0;
    const own = slots + index * stride;
    ints.set([KINDS.indexOf(reading.kind), option, own, own + 8 * rows, 0, 0], columns / 4 + COLUMN_WORDS * index);
  });
  if (!wasm.splitLines(start, length, rows, columns, readings.length, base, stops, strip)) return undefined;

  const splits = readings.map((_, index) => {
    const [own, flags, nulls, raws] = ints.subarray(columns / 4 + COLUMN_WORDS * index + 2);
    return {
      text: bytes.subarray(start, start + length),
      flags: new Uint8Array(buffer, flags, rows),
      words: new Int32Array(buffer, own, 2 * rows),
      nulls,
      raws,
      join: () =>
        bytesVector(
          new Int32Array(buffer, offsets, rows + 1),
          new Uint8Array(buffer, data, wasm.joinFields(start, own, rows, offsets, data)),
        ),
    };
  });
  // Only null markers may hold the opener.
  const allowed = (syntax.nullMarker.split(opener).length - 1) * splits.reduce((sum, { nulls }) => sum + nulls, 0);
  return wasm.countBytes(start, length, opener.charCodeAt(0)) === allowed ? splits : undefined;
}
