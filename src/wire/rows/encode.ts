/** Batches as protocol messages, one for each row. Pure, so any thread can do it. */
import { dense, sizeOf } from '../../exec/batches.ts';
import type { Selection } from '../../exec/execution.ts';
import { frameRows, type CellSource } from '../../runtime/text-kernels.ts';
import { ByteWriter } from '../../types/byte-writer.ts';
import type { CopyOptions } from '../../formats/copy/options.ts';
import { LF } from '../../types/utf8.ts';
import { BINARY_SIGNATURE } from '../../formats/copy/syntax.ts';
import type { FormatContext } from '../../types/format-context.ts';
import { T, type SqlType } from '../../types/sql-type.ts';
import { batchOf, type Batch } from '../../types/vector.ts';
import { binaryCellWriter } from './binary-cells.ts';
import { textCellWriter, type CellWriter } from './cells.ts';
import { csvQuoting, textEscaping } from './escaping.ts';
import { textSource } from '../../formats/text-columns.ts';

const DATA_ROW = 'D'.charCodeAt(0);
const COPY_DATA = 'd'.charCodeAt(0);
const GUESSED_CELL_BYTES = 12;

function writerFor({ length, columns }: Batch): ByteWriter {
  return new ByteWriter((length + 1) * (columns.length + 1) * GUESSED_CELL_BYTES);
}

/** Returns where the length goes, for `endMessage`. */
function beginMessage(out: ByteWriter, tag: number): number {
  out.byte(tag);
  out.int32(0);
  return out.length - 4;
}

function endMessage(out: ByteWriter, lengthAt: number): void {
  out.view.setInt32(lengthAt, out.length - lengthAt);
}

/** A DataRow and a row of binary COPY are laid out alike. */
function encodeTuples(batch: Batch, writers: readonly CellWriter[], tag: number): Buffer {
  const out = writerFor(batch);
  const nulls = batch.columns.map((column) => column.nulls);
  for (let row = 0; row < batch.length; row++) {
    const lengthAt = beginMessage(out, tag);
    out.int16(writers.length);
    for (let column = 0; column < writers.length; column++) {
      out.int32(-1);
      const flags = nulls[column];
      if (flags !== null && flags[row] !== 0) continue;
      const start = out.length;
      writers[column](out, row);
      out.view.setInt32(start - 4, out.length - start);
    }
    endMessage(out, lengthAt);
  }
  return out.finish();
}

function encodeLines(batch: Batch, types: readonly SqlType[], options: CopyOptions, context: FormatContext): Buffer {
  const out = writerFor(batch);
  const delimiter = options.delimiter.charCodeAt(0);
  const nullMarker = Buffer.from(options.null);
  const protect = options.format === 'csv' ? csvQuoting(options, types.length) : textEscaping(options);
  const writers = types.map((type, column) => textCellWriter(batch.columns[column], type, context));
  const nulls = batch.columns.map((column) => column.nulls);
  for (let row = 0; row < batch.length; row++) {
    const lengthAt = beginMessage(out, COPY_DATA);
    for (let column = 0; column < writers.length; column++) {
      if (column > 0) out.byte(delimiter);
      const flags = nulls[column];
      const start = out.length;
      if (flags !== null && flags[row] !== 0) {
        out.copy(nullMarker);
      } else {
        writers[column](out, row);
        protect(out, start, column);
      }
    }
    out.byte(LF);
    endMessage(out, lengthAt);
  }
  return out.finish();
}

/** DataRow messages. `binary` says for each column whether it is sent in its binary form. */
export function encodeDataRows(
  selection: Selection,
  types: readonly SqlType[],
  binary: readonly boolean[],
  context: FormatContext,
): Buffer {
  const { columns, rows } = selection;
  const sourceOf = (type: SqlType, column: number): CellSource => textSource(columns[column], type, context, rows);
  const framed = binary.includes(true) ? undefined : frameRows(types.map(sourceOf), sizeOf(selection));
  if (framed) return framed;
  const batch = dense(selection);
  const writers = types.map((type, column) =>
    (binary[column] ? binaryCellWriter : textCellWriter)(batch.columns[column], type, context),
  );
  return encodeTuples(batch, writers, DATA_ROW);
}

/** CopyData messages, to send between `encodeCopyHeader` and `encodeCopyTrailer`. */
export function encodeCopyRows(
  batch: Batch,
  types: readonly SqlType[],
  options: CopyOptions,
  context: FormatContext,
): Buffer {
  if (options.format !== 'binary') return encodeLines(batch, types, options, context);
  const writers = types.map((type, column) => binaryCellWriter(batch.columns[column], type, context));
  return encodeTuples(batch, writers, COPY_DATA);
}

export function copyData(payload: Uint8Array): Buffer {
  const out = new ByteWriter();
  const lengthAt = beginMessage(out, COPY_DATA);
  out.copy(payload);
  endMessage(out, lengthAt);
  return out.finish();
}

/** The CopyData message that comes before the rows; empty when there is none. */
export function encodeCopyHeader(names: readonly string[], options: CopyOptions, context: FormatContext): Buffer {
  if (options.format === 'binary') return copyData(Buffer.concat([BINARY_SIGNATURE, Buffer.alloc(8)]));
  if (!options.header) return Buffer.alloc(0);
  const types = names.map(() => T.text);
  return encodeLines(batchOf([names], types), types, { ...options, forceQuote: [] }, context);
}

/** The CopyData message that comes after the rows; empty when there is none. */
export function encodeCopyTrailer({ format }: CopyOptions): Buffer {
  return format === 'binary' ? copyData(Uint8Array.of(0xff, 0xff)) : Buffer.alloc(0);
}
