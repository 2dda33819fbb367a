/** The text forms of whole columns. The commonest types go straight from the vector to bytes, with no string between. */
import { printColumn, type CellSource, type Printable } from '../runtime/text-kernels.ts';
import { sessionZone, type Zone } from '../types/datetime/zone.ts';
import { formatDecimals } from '../types/decimal-text.ts';
import type { FormatContext } from '../types/format-context.ts';
import { textFormatter } from '../types/forms.ts';
import { T, type SqlType } from '../types/sql-type.ts';
import { plainBytes, takeVector } from '../types/vector-ops.ts';
import {
  valuesOf,
  vectorOf,
  wordsOf,
  type BytesVector,
  type FixedVector,
  type TextVector,
  type Vector,
} from '../types/vector.ts';

const STORED_AS_TEXT = new Set<SqlType['name']>(['text', 'varchar', 'bpchar', 'name', 'json', 'jsonb', 'uuid']);
const INTEGERS = new Set<SqlType['name']>(['int2', 'int4', 'int8']);

/** Microseconds with a smaller high half fit a double with room to spare: the years 1827 to 2112. */
const EXACT_HIGH_WORD = 2 ** 20;

function zoneOffsets({ values, nulls }: FixedVector, zone: Zone, rows: Int32Array | undefined): Int32Array | undefined {
  const words = wordsOf(values as BigInt64Array);
  const offsets = new Int32Array((rows ?? values).length);
  for (let at = 0; at < offsets.length; at++) {
    const row = rows ? rows[at] : at;
    if (nulls?.[row]) continue;
    if (Math.abs(words[2 * row + 1]) >= EXACT_HIGH_WORD) return undefined;
    offsets[at] = zone.offsetAt(Math.floor((words[2 * row + 1] * 2 ** 32 + (words[2 * row] >>> 0)) / 1e6));
  }
  return offsets;
}

function printableOf(
  vector: Vector,
  { name }: SqlType,
  context: FormatContext,
  rows: Int32Array | undefined,
): Printable | undefined {
  if (vector.kind !== 'fixed') return undefined;
  if (INTEGERS.has(name)) return { kind: 'integer', vector, rows };
  if (name === 'float4' || name === 'float8')
    return context.extraFloatDigits > 0 ? { kind: name, vector, rows } : undefined;
  if (context.dateStyle !== 'ISO' || (name !== 'timestamp' && name !== 'timestamptz')) return undefined;
  if (name === 'timestamp') return { kind: 'timestamp', vector, rows };
  const zone = sessionZone(context);
  const zones = zone.fixedOffset ?? zoneOffsets(vector, zone, rows);
  return zones === undefined ? undefined : { kind: 'timestamp', vector, rows, zones };
}

function formatted(vector: Vector, type: SqlType, context: FormatContext): BytesVector {
  if (vector.kind === 'decimal') return formatDecimals(vector);
  const format = textFormatter(type, context);
  return vectorOf(
    valuesOf(vector, type).map((value) => (value === null ? null : format(value))),
    T.text,
  ) as BytesVector;
}

/** The text of the given rows, or of all, or what a kernel needs to print it. */
export function textSource(vector: Vector, type: SqlType, context: FormatContext, rows?: Int32Array): CellSource {
  const isText = STORED_AS_TEXT.has(type.name);
  if (isText && vector.kind === 'dictionary' && vector.dictionary.length <= (rows ?? vector).length)
    return { kind: 'coded', vector, rows };
  const printable = printableOf(vector, type, context, rows);
  if (printable) return printable;
  const taken = rows ? takeVector(vector, rows) : vector;
  return isText ? plainBytes(taken as TextVector) : formatted(taken, type, context);
}

/** The text of every row. */
export function textColumn(vector: Vector, type: SqlType, context: FormatContext): TextVector {
  const source = textSource(vector, type, context);
  if (source.kind === 'coded') return source.vector;
  return source.kind === 'bytes' ? source : (printColumn(source) ?? formatted(vector, type, context));
}

/** Whether printing the type takes less time than sending it to another thread. */
export function printsQuickly({ name }: SqlType): boolean {
  return STORED_AS_TEXT.has(name) || INTEGERS.has(name) || name.startsWith('float') || name.startsWith('timestamp');
}
