/** The kernels that split lines of COPY into columns. Text that does not fit their memory is declined. */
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
  /** A `Field` for each row. */
  readonly flags: Uint8Array;
  /** Two for each row: the halves of its 64-bit value, or for a raw field its start and end in the text. */
  readonly words: Int32Array;
  readonly nulls: number;
  readonly raws: number;
  /** The text of a column that was read as raw. */
  join(): BytesVector;
}

interface Exports {
  splitLines(text: number, rows: number, columns: number, width: number, syntax: number): number;
  joinFields(text: number, slots: number, rows: number, offsets: number, data: number): number;
}

const ARENA_BYTES = 24 * 2 ** 20;
const KINDS = ['raw', 'integer', 'float', 'timestamp', 'timestamptz'];
const COLUMN_WORDS = 6;
const MAX_MARKER_BYTES = 3;
/** The kernels read 16 bytes at a time. */
const SLACK = 32;

const { wasm, buffer, base } = instantiateKernels<Exports>(ARENA_BYTES);
const bytes = Buffer.from(buffer);
const ints = new Int32Array(buffer);

const aligned = (size: number): number => (size + 7) & ~7;

export function splitLines(
  text: Uint8Array,
  rows: number,
  readings: readonly Reading[],
  syntax: LineSyntax,
): SplitColumn[] | undefined {
  const { delimiter, lineEnd, opener } = syntax;
  const marker = Buffer.from(syntax.nullMarker);
  const columns = base + SLACK;
  const start = columns + aligned(4 * COLUMN_WORDS * readings.length);
  const slots = start + aligned(text.length + SLACK);
  const stride = aligned(9 * rows);
  const offsets = slots + stride * readings.length;
  const data = offsets + 4 * (rows + 1);
  if (marker.length > MAX_MARKER_BYTES || data + text.length + SLACK > base + ARENA_BYTES) return undefined;

  bytes.set([...Buffer.from(delimiter + lineEnd[0] + opener), lineEnd.length, marker.length, ...marker], base);
  bytes.set(text, start);
  bytes.write(lineEnd, start + text.length);
  readings.forEach((reading, index) => {
    const option = 'bits' in reading ? reading.bits : 'offset' in reading ? reading.offset : 0;
    const own = slots + index * stride;
    ints.set([KINDS.indexOf(reading.kind), option, own, own + 8 * rows, 0, 0], columns / 4 + COLUMN_WORDS * index);
  });
  if (!wasm.splitLines(start, rows, columns, readings.length, base)) return undefined;

  return readings.map((_, index) => {
    const [own, flags, nulls, raws] = ints.subarray(columns / 4 + COLUMN_WORDS * index + 2);
    return {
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
}
