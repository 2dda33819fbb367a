/** Decodes a chunk of COPY data: by kernel when its lines have no quotes or escapes, and otherwise by the scalar code. */
import { Field, splitLines, type Reading, type SplitColumn } from '../runtime/line-kernels.ts';
import { defineTask } from '../runtime/pool.ts';
import { nullColumn } from '../storage/constant-columns.ts';
import { ColumnBuilder } from '../formats/copy/column-builder.ts';
import { decodeCopy } from '../formats/copy/decode.ts';
import type { CopyTarget } from '../formats/copy/options.ts';
import type { CopyChunk } from '../formats/copy/splitter.ts';
import { sessionZone } from '../types/datetime/zone.ts';
import { unlessRefused } from '../types/errors.ts';
import type { FormatSettings } from '../types/format-context.ts';
import { textParser } from '../types/forms.ts';
import { shareBatch, sharedArray, sharedCopy } from '../types/shared.ts';
import { INTEGER_BITS, layoutOf, type SqlType } from '../types/sql-type.ts';
import { bytesVector, fixedVector, type Batch, type Vector } from '../types/vector.ts';

function readingOf({ name, typmod }: SqlType, format: FormatSettings): Reading {
  const bits = INTEGER_BITS[name];
  if (bits) return { kind: 'integer', bits };
  if (name === 'float8') return { kind: 'float' };
  if (name === 'timestamp' && typmod < 0) return { kind: 'timestamp' };
  const offset = name === 'timestamptz' && typmod < 0 ? sessionZone(format).fixedOffset : undefined;
  return offset === undefined ? { kind: 'raw' } : { kind: 'timestamptz', offset };
}

function nullsOf({ flags, nulls, raws }: SplitColumn): Uint8Array | null {
  if (nulls === 0) return null;
  if (raws === 0) return sharedCopy(flags);
  const out = sharedArray(Uint8Array, flags.length);
  for (let row = 0; row < out.length; row++) out[row] = flags[row] & Field.Null;
  return out;
}

function lowWords(words: Int32Array): Int32Array {
  const out = sharedArray(Int32Array, words.length / 2);
  for (let row = 0; row < out.length; row++) out[row] = words[2 * row];
  return out;
}

/** The values that the kernel read, with the others from the type's own parser. */
function fixedColumn(split: SplitColumn, type: SqlType, format: FormatSettings): Vector {
  const { text, flags, words } = split;
  const layout = layoutOf(type);
  const Class = layout === 'i64' ? BigInt64Array : Float64Array;
  const values =
    layout === 'i32'
      ? lowWords(words)
      : sharedCopy(new Class(words.buffer as ArrayBuffer, words.byteOffset, flags.length));
  const parse = textParser(type, format);
  for (let row = -1, left = split.raws; left > 0; left--) {
    row = flags.indexOf(Field.Raw, row + 1);
    values[row] = parse(text.toString('utf8', words[2 * row], words[2 * row + 1])) as never;
  }
  return fixedVector(values, nullsOf(split));
}

function rawColumn(split: SplitColumn, type: SqlType, format: FormatSettings): Vector {
  const { text, flags, words } = split;
  if (split.raws === 0) return nullColumn(type, flags.length);
  if (type.name === 'text' || (type.name === 'varchar' && type.typmod < 0)) {
    const { offsets, data } = split.join();
    return bytesVector(sharedCopy(offsets), sharedCopy(data), nullsOf(split));
  }
  const builder = new ColumnBuilder(type, flags.length, format);
  for (let row = 0; row < flags.length; row++) {
    if (flags[row] === Field.Null) builder.setNull(row);
    else builder.setText(row, text, words[2 * row], words[2 * row + 1]);
  }
  return builder.finish();
}

/**
 * This returns undefined for anything out of the ordinary, faults included: the scalar code knows their lines and their
 * order.
 */
export function decodePlainLines(
  chunk: CopyChunk,
  { columns, options }: CopyTarget,
  format: FormatSettings,
): Batch | undefined {
  const { bytes, rows, lineEnd, failure, firstLine } = chunk;
  const forces = options.forceNull.length + options.forceNotNull.length > 0;
  if (!lineEnd || failure || forces || columns.length === 0 || (firstLine === 1 && options.header)) return undefined;
  const readings = columns.map(({ type }) => readingOf(type, format));
  const opener = options.format === 'csv' ? options.quote : '\\';
  const splits = splitLines(bytes, rows, readings, {
    delimiter: options.delimiter,
    lineEnd,
    opener,
    nullMarker: options.null,
  });
  const vectors = unlessRefused(() =>
    splits?.map((split, at) =>
      (readings[at].kind === 'raw' ? rawColumn : fixedColumn)(split, columns[at].type, format),
    ),
  );
  return vectors && { length: rows, columns: vectors };
}

/** The chunk's memory is only lent, and a value from the scalar code may be a view of what that is given. */
export const decodeCopyTask = defineTask(
  'decodeCopy',
  ({ chunk, target, format }: { chunk: CopyChunk; target: CopyTarget; format: FormatSettings }) =>
    shareBatch(
      decodePlainLines(chunk, target, format) ??
        decodeCopy({ ...chunk, bytes: new Uint8Array(chunk.bytes) }, target, format),
    ),
);
