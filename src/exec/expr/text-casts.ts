/** Casts between text and the types that COPY and results read and print straight from bytes. */
import { ColumnBuilder, readsQuickly } from '../../formats/copy/column-builder.ts';
import { printsQuickly, textColumn } from '../../formats/text-columns.ts';
import type { FormatContext } from '../../types/format-context.ts';
import { paddingTrimmer } from '../../types/padding.ts';
import type { SqlType } from '../../types/sql-type.ts';
import { plainBytes } from '../../types/vector-ops.ts';
import { asBuffer, type TextVector, type Vector } from '../../types/vector.ts';
import { oncePerEntry } from './dictionary.ts';

/** Fewer rows are converted sooner one by one. */
const FEWEST_ROWS = 64;

function isPlainText({ name, typmod }: SqlType): boolean {
  return name === 'text' || (name === 'varchar' && typmod < 0);
}

function parseColumn(texts: Vector, type: SqlType, context: FormatContext): Vector {
  const { offsets, data, nulls, length } = plainBytes(texts as TextVector);
  const [builder, bytes] = [new ColumnBuilder(type, length, context, (Class, size) => new Class(size)), asBuffer(data)];
  for (let row = 0; row < length; row++) {
    if (nulls !== null && nulls[row]) builder.setNull(row);
    else builder.setText(row, bytes, offsets[row], offsets[row + 1]);
  }
  return builder.finish();
}

export function textCastOf(
  from: SqlType,
  to: SqlType,
  context: FormatContext,
): ((vector: Vector) => Vector | undefined) | undefined {
  let convert: (vector: Vector) => Vector;
  if (isPlainText(to) && from.name === 'bpchar') convert = paddingTrimmer();
  else if (isPlainText(to) && printsQuickly(from)) convert = (vector) => textColumn(vector, from, context);
  else if (isPlainText(from) && readsQuickly(to) && to.name !== 'text' && to.name !== 'varchar')
    convert = oncePerEntry((texts) => parseColumn(texts, to, context));
  else return undefined;
  return (vector) => (vector.length < FEWEST_ROWS ? undefined : convert(vector));
}
