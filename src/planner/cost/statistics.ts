/** What the block synopses say of a table's columns. Kept between statements until the table's size drifts or its rows move. */
import type { Table } from '../../catalog/objects.ts';
import type { Block, TableSnapshot } from '../../storage/block.ts';
import { decimalToNumber } from '../../types/decimal.ts';
import { layoutOf } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { countSeries, sampleDistinct } from './sample-distinct.ts';

export interface ColumnStatistics {
  readonly distinct: number;
  readonly nullFraction: number;
  /** On the number line of `positionOf`. */
  readonly range?: readonly [number, number];
}

export const DEFAULT_DISTINCT = 200;
const SAMPLED_BLOCKS = 128;
const MAX_DRIFT = 0.1;

interface TableStatistics {
  readonly rows: number;
  readonly parts: number;
  readonly columns: Map<number, ColumnStatistics>;
}

const cache = new WeakMap<Table, TableStatistics>();

/** Where a number, date or time lies. NaN for any other value. */
export function positionOf(value: Value): number {
  if (typeof value === 'number' || typeof value === 'bigint') return Number(value);
  return value !== null && typeof value === 'object' && 'digits' in value ? decimalToNumber(value) : NaN;
}

export function columnStatistics(table: Table, snapshot: TableSnapshot, columnId: number): ColumnStatistics {
  if (snapshot.isUnopened) return gather(table, snapshot, columnId);
  let known = cache.get(table);
  if (known?.parts !== snapshot.parts.length || Math.abs(known.rows - snapshot.rows) > known.rows * MAX_DRIFT) {
    cache.set(table, (known = { rows: snapshot.rows, parts: snapshot.parts.length, columns: new Map() }));
  }
  let statistics = known.columns.get(columnId);
  if (!statistics) known.columns.set(columnId, (statistics = gather(table, snapshot, columnId)));
  return statistics;
}

interface BlockSummary {
  readonly rows: number;
  readonly nulls: number;
  readonly low: number;
  readonly high: number;
  readonly distinct?: number;
}

function summarize(block: Block, columnId: number): BlockSummary[] {
  const synopsis = block.synopsis(columnId);
  if (!synopsis) return [];
  const [low, high] = [positionOf(synopsis.min), positionOf(synopsis.max)];
  return [{ rows: block.rows, nulls: synopsis.nulls, low, high, distinct: synopsis.distinct }];
}

function gather(table: Table, snapshot: TableSnapshot, columnId: number): ColumnStatistics {
  const blocks = snapshot.parts.flatMap((part) => part.blocks.map(({ block }) => block));
  const step = Math.ceil(blocks.length / SAMPLED_BLOCKS);
  const sampled = blocks.filter((_, at) => at % step === 0 || at === blocks.length - 1);
  const sample = sampled.flatMap((block) => summarize(block, columnId));
  const ranged = sample.filter(({ low, high }) => Number.isFinite(high - low));
  const range: ColumnStatistics['range'] =
    ranged.length > 0 ? [Math.min(...ranged.map((b) => b.low)), Math.max(...ranged.map((b) => b.high))] : undefined;
  const column = table.columns.find(({ id }) => id === columnId);
  const isKey = table.indexes.some(({ unique, keys }) => unique && keys.length === 1 && keys[0].column === columnId);
  const isWhole = column && ['i32', 'i64'].includes(layoutOf(column.type));
  const ceiling = column?.type.name === 'bool' ? 2 : range && isWhole ? range[1] - range[0] + 1 : Infinity;
  const counted =
    isKey || !column
      ? Infinity
      : (countSeries(blocks, table, column) ??
        distinctOver(sample, snapshot.rows, range) ??
        sampleDistinct(sampled, column));
  const distinct = Math.min(counted ?? (ceiling < snapshot.rows ? ceiling : DEFAULT_DISTINCT), ceiling, snapshot.rows);
  const nullFraction = total(sample, (b) => b.nulls) / (total(sample, (b) => b.rows) || 1);
  return { distinct: Math.max(distinct, 1), nullFraction, range };
}

function total(blocks: readonly BlockSummary[], measure: (block: BlockSummary) => number): number {
  return blocks.reduce((sum, block) => sum + measure(block), 0);
}

/** Blocks are taken to share their values as far as their ranges overlap, unless values hardly repeat within them. */
function distinctOver(
  sample: readonly BlockSummary[],
  rows: number,
  range: ColumnStatistics['range'],
): number | undefined {
  const counted = sample.filter((block) => block.distinct !== undefined);
  if (counted.length === 0) return undefined;
  const disjoint = (total(counted, (b) => b.distinct!) / total(counted, (b) => b.rows)) * rows;
  if (disjoint > rows / 2) return disjoint;
  const fullest = counted.reduce((a, b) => (b.distinct! > a.distinct! ? b : a));
  const spread = range ? (range[1] - range[0]) / (fullest.high - fullest.low) : NaN;
  return Math.min(disjoint, fullest.distinct! * (spread >= 1 ? spread : 1));
}
