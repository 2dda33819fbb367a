/** The text forms of whole columns. The commonest types go straight from the vector to bytes, with no string between. */
import { compacted } from '../../exec/batches.ts';
import { printColumn, type CellSource, type Printable } from '../../runtime/text-kernels.ts';
import { sessionZone, type Zone } from '../../types/datetime/zone.ts';
import type { FormatContext } from '../../types/format-context.ts';
import { textFormatter } from '../../types/forms.ts';
import { T, type SqlType } from '../../types/sql-type.ts';
import {
  valuesOf,
  vectorOf,
  wordsOf,
  type BytesVector,
  type FixedVector,
  type TextVector,
  type Vector,
} from '../../types/vector.ts';
import { storedBytesWriter, type CellWriter } from './cells.ts';

const STORED_AS_TEXT = new Set<SqlType['name']>(['text', 'varchar', 'bpchar', 'name', 'json', 'jsonb', 'uuid']);
const INTEGERS = new Set<SqlType['name']>(['int2', 'int4', 'int8']);

/** Microseconds with a smaller high half fit a double with room to spare: the years 1827 to 2112. */
const EXACT_HIGH_WORD = 2 ** 20;

function zoneOffsets({ values, nulls }: FixedVector<BigInt64Array>, zone: Zone): Int32Array | undefined {
  const words = wordsOf(values);
  const offsets = new Int32Array(values.length);
  for (let row = 0; row < offsets.length; row++) {
    if (nulls?.[row]) continue;
    if (Math.abs(words[2 * row + 1]) >= EXACT_HIGH_WORD) return undefined;
    offsets[row] = zone.offsetAt(Math.floor((words[2 * row + 1] * 2 ** 32 + (words[2 * row] >>> 0)) / 1e6));
  }
  return offsets;
}

function printableOf(vector: Vector, { name }: SqlType, context: FormatContext): Printable | undefined {
  if (vector.kind !== 'fixed') return undefined;
  const { values, nulls } = vector;
  if (INTEGERS.has(name)) return { values, nulls, kind: 'integer' };
  if (name === 'float4' || name === 'float8')
    return context.extraFloatDigits > 0 ? { values, nulls, kind: name } : undefined;
  if (context.dateStyle !== 'ISO' || (name !== 'timestamp' && name !== 'timestamptz')) return undefined;
  if (name === 'timestamp') return { values, nulls, kind: 'timestamp' };
  const zone = sessionZone(context);
  const zones = zone.fixedOffset ?? zoneOffsets(vector as FixedVector<BigInt64Array>, zone);
  return zones === undefined ? undefined : { values, nulls, kind: 'timestamp', zones };
}

function formatted(vector: Vector, type: SqlType, context: FormatContext): BytesVector {
  const format = textFormatter(type, context);
  return vectorOf(
    valuesOf(vector, type).map((value) => (value === null ? null : format(value))),
    T.text,
  ) as BytesVector;
}

/** The column's text, or what a kernel needs to print it. */
export function textSource(vector: Vector, type: SqlType, context: FormatContext): CellSource {
  if (STORED_AS_TEXT.has(type.name)) return compacted(vector) as TextVector;
  return printableOf(vector, type, context) ?? formatted(vector, type, context);
}

export function textCellWriter(vector: Vector, type: SqlType, context: FormatContext): CellWriter {
  const source = textSource(vector, type, context);
  return storedBytesWriter(
    source.kind === 'bytes' || source.kind === 'dictionary'
      ? source
      : (printColumn(source) ?? formatted(vector, type, context)),
  );
}

/** Whether printing the type takes less time than sending it to another thread. */
export function printsQuickly({ name }: SqlType): boolean {
  return STORED_AS_TEXT.has(name) || INTEGERS.has(name) || name.startsWith('float') || name.startsWith('timestamp');
}
