/** Writes binary forms, straight from the vector where the type allows. */
import { POSTGRES_EPOCH_DAYS, isFiniteDate } from '../../types/datetime/calendar.ts';
import type { FormatContext } from '../../types/format-context.ts';
import { binaryFormatter } from '../../types/forms.ts';
import { EPOCH_SHIFT_HIGH, EPOCH_SHIFT_LOW, isOrdinaryTime, Quick, quickKind } from '../../types/quick-kind.ts';
import type { SqlType } from '../../types/sql-type.ts';
import { readerOf, wordsOf, type BytesVector, type FixedVector, type Vector } from '../../types/vector.ts';
import { storedBytesWriter, type CellWriter } from './cells.ts';

function wideWriter(words: Int32Array): CellWriter {
  return (out, row) => {
    out.int32(words[2 * row + 1]);
    out.int32(words[2 * row]);
  };
}

function timestampWriter(words: Int32Array, general: CellWriter): CellWriter {
  return (out, row) => {
    if (!isOrdinaryTime(words[2 * row + 1])) return general(out, row);
    const low = (words[2 * row] >>> 0) - EPOCH_SHIFT_LOW;
    out.int32(words[2 * row + 1] - EPOCH_SHIFT_HIGH - Number(low < 0));
    out.int32(low | 0);
  };
}

function numberWriter(kind: Quick, values: Int32Array | Uint8Array | Float64Array): CellWriter {
  switch (kind) {
    case Quick.Bool:
      return (out, row) => out.byte(values[row] ? 1 : 0);
    case Quick.Int2:
      return (out, row) => out.int16(values[row]);
    case Quick.Date:
      return (out, row) => out.int32(isFiniteDate(values[row]) ? values[row] - POSTGRES_EPOCH_DAYS : values[row]);
    case Quick.Float4:
      return (out, row) => {
        out.reserve(4);
        out.view.setFloat32(out.length, values[row]);
        out.length += 4;
      };
    default:
      return (out, row) => out.int32(values[row]);
  }
}

export function binaryCellWriter(vector: Vector, type: SqlType, context: FormatContext): CellWriter {
  const kind = quickKind(type);
  if (kind === Quick.Text || type.name === 'bytea') return storedBytesWriter(vector as BytesVector);
  const { values } = vector as FixedVector;
  if (kind === Quick.Int8 || kind === Quick.Float8) return wideWriter(wordsOf(values as Float64Array));
  if (kind !== Quick.None && kind !== Quick.Timestamp) return numberWriter(kind, values as Int32Array);
  const [read, format] = [readerOf(vector, type), binaryFormatter(type, context)];
  const general: CellWriter = (out, row) => out.copy(format(read(row)));
  return kind === Quick.Timestamp ? timestampWriter(wordsOf(values as BigInt64Array), general) : general;
}
