/** A chunk's Statistics for the footer, by which other engines skip row groups. Varve reads the synopsis instead. */
import { ordersAsBytes } from '../../types/compare.ts';
import type { Decimal } from '../../types/value.ts';
import { vectorOf, type FixedVector } from '../../types/vector.ts';
import type { ColumnSynopsis } from '../block.ts';
import { FORMS, type ColumnForm } from './forms.ts';
import { i64, type ThriftStruct } from './thrift.ts';

function halves({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array[] {
  return [0, 1].map((half) => new Uint8Array(buffer, byteOffset + (half * byteLength) / 2, byteLength / 2).slice());
}

/** It is empty where Parquet's order is not ours, as with NaN. */
export function plainBounds({ type, form }: ColumnForm, { min, max }: ColumnSynopsis): Uint8Array[] {
  const { physical, store } = FORMS[form];
  if (min === null || Number.isNaN(max)) return [];
  if (form === 'text' && ordersAsBytes(type)) return [min, max].map((bound) => Buffer.from(bound as string));
  if (physical === 'float' || physical === 'double') {
    // A zero bound stands for both zeros.
    const bounds = [(min as number) || -0, (max as number) || 0];
    return halves(physical === 'float' ? new Float32Array(bounds) : new Float64Array(bounds));
  }
  if ((physical !== 'int32' && physical !== 'int64') || (max as Decimal).special) return [];
  const vector = vectorOf([min, max], type);
  return halves(((store ? store(vector, type) : vector) as FixedVector).values);
}

export function chunkStatistics(column: ColumnForm, nulls: number, bounds: ColumnSynopsis | undefined): ThriftStruct {
  const [min, max] = bounds ? plainBounds(column, bounds) : [];
  return { 3: i64(nulls), 5: max, 6: min };
}
