/** What the writers of text and binary values have in common. */
import { textColumn } from '../../formats/text-columns.ts';
import type { ByteWriter } from '../../types/byte-writer.ts';
import type { FormatContext } from '../../types/format-context.ts';
import type { SqlType } from '../../types/sql-type.ts';
import type { TextVector, Vector } from '../../types/vector.ts';

/** Appends the form of one row's value, which is not NULL. */
export type CellWriter = (out: ByteWriter, row: number) => void;

/** This serves values that are stored just as they are sent. */
export function storedBytesWriter(vector: TextVector): CellWriter {
  if (vector.kind === 'bytes') {
    const { offsets, data } = vector;
    return (out, row) => out.copy(data, offsets[row], offsets[row + 1]);
  }
  const { codes } = vector;
  const { offsets, data } = vector.dictionary;
  return (out, row) => out.copy(data, offsets[codes[row]], offsets[codes[row] + 1]);
}

export function textCellWriter(vector: Vector, type: SqlType, context: FormatContext): CellWriter {
  return storedBytesWriter(textColumn(vector, type, context));
}
