/**
 * Parquet's DECIMAL has no NaN, and a column keeps one type in all its files. So a NaN is stored as NULL, which is what
 * other readers see, and the chunk's first page header flags those rows in the field that Parquet leaves to extensions.
 */
import type { SqlType } from '../../types/sql-type.ts';
import type { Decimal } from '../../types/value.ts';
import { boxedVector, valuesOf, type Vector } from '../../types/vector.ts';
import { packBits, unpackBits } from './bits.ts';
import { storedText, type ColumnForm } from './forms.ts';
import type { Page } from './pages.ts';

const EXTENSION_FIELD = 32_767;

/** Gives a flag for each NaN, or undefined if the form needs none. A flat vector holds no NaN. */
export function nanRowsOf(vector: Vector, { form }: ColumnForm): Uint8Array | undefined {
  if (vector.kind !== 'boxed' || (form !== 'decimal64' && form !== 'decimal128')) return undefined;
  const flags = Uint8Array.from(vector.values as (Decimal | null)[], (value) => Number(Boolean(value?.special)));
  return flags.includes(1) ? flags : undefined;
}

function withValueAt(vector: Vector, type: SqlType, flags: Uint8Array, value: Decimal | null): Vector {
  return boxedVector(valuesOf(vector, type).map((own, row) => (flags[row] ? value : own)));
}

export function hideNaNs(vector: Vector, type: SqlType, flags: Uint8Array): Vector {
  return withValueAt(vector, type, flags, null);
}

export function noteNaNs({ header, body }: Page, flags: Uint8Array): Page {
  return { header: { ...header, [EXTENSION_FIELD]: Buffer.from(packBits(flags, true)).toString('base64') }, body };
}

export function restoreNaNs(vector: Vector, type: SqlType, { header }: Page): Vector {
  const noted = header[EXTENSION_FIELD] as string | undefined;
  if (noted === undefined) return vector;
  const flags = unpackBits(Buffer.from(noted, 'base64'), vector.length, 0);
  return withValueAt(vector, type, flags, storedText(type).parse('NaN') as Decimal);
}
