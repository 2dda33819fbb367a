/** What a manifest says of a segment's columns, by which readers skip it. It all comes from the synopsis. */
import type { Block, ColumnSynopsis } from '../../storage/block.ts';
import { plainBounds } from '../../storage/parquet/statistics.ts';
import { comparatorOf } from '../../types/compare.ts';
import type { Decimal, Value } from '../../types/value.ts';
import type { PublishedColumn } from './schema.ts';

/** Only so many of the first columns have metrics, as with Iceberg's own writers. */
const MEASURED_COLUMNS = 100;

/** Avro has no map with integer keys, so Iceberg lists the pairs. A key is a field's id. */
type ByField<Item> = { readonly key: number; readonly value: Item }[];

export interface Metrics {
  readonly value_counts?: ByField<number>;
  readonly null_value_counts?: ByField<number>;
  readonly nan_value_counts?: ByField<number>;
  readonly lower_bounds?: ByField<Buffer>;
  readonly upper_bounds?: ByField<Buffer>;
}

function overBlocks(blocks: readonly Block[], { id, type }: PublishedColumn): ColumnSynopsis | undefined {
  const synopses = blocks.flatMap((block) => block.synopsis(id) ?? []);
  if (synopses.length < blocks.length) return undefined;
  const ends = synopses.flatMap(({ min, max }): Value[] => (min === null ? [] : [min, max]));
  if (ends.length > 0) ends.sort(comparatorOf(type));
  return { nulls: synopses.reduce((sum, { nulls }) => sum + nulls, 0), min: ends[0] ?? null, max: ends.at(-1) ?? null };
}

/** The shortest two's complement, with the highest byte first. */
function decimalBytes({ digits }: Decimal): Buffer {
  let bits = 8;
  while (BigInt.asIntN(bits, digits) !== digits) bits += 8;
  return Buffer.from(
    BigInt.asUintN(bits, digits)
      .toString(16)
      .padStart(bits / 4, '0'),
    'hex',
  );
}

/** Iceberg encodes a bound as Parquet does, but for decimals, and for an oid, which is a long here. */
function boundsOf(column: PublishedColumn, synopsis: ColumnSynopsis): Buffer[] {
  if (synopsis.min === null || column.form === 'oid') return [];
  if (column.form.startsWith('decimal')) return [synopsis.min as Decimal, synopsis.max as Decimal].map(decimalBytes);
  return plainBounds(column, synopsis).map((bytes) => Buffer.from(bytes));
}

export function metricsOf(blocks: readonly Block[], rows: number, columns: readonly PublishedColumn[]): Metrics {
  const metrics: Required<Metrics> = {
    value_counts: [],
    null_value_counts: [],
    nan_value_counts: [],
    lower_bounds: [],
    upper_bounds: [],
  };
  for (const column of columns.slice(0, MEASURED_COLUMNS)) {
    const [key, synopsis] = [column.id, overBlocks(blocks, column)];
    // Readers see a decimal's NaN as a NULL, which the synopsis has not counted.
    if (!synopsis || (column.form.startsWith('decimal') && (synopsis.max as Decimal | null)?.special)) continue;
    metrics.value_counts.push({ key, value: rows });
    metrics.null_value_counts.push({ key, value: synopsis.nulls });
    const [lower, upper] = boundsOf(column, synopsis);
    if (!lower) continue;
    metrics.lower_bounds.push({ key, value: lower });
    metrics.upper_bounds.push({ key, value: upper });
    if (column.form.startsWith('float')) metrics.nan_value_counts.push({ key, value: 0 });
  }
  return metrics;
}
