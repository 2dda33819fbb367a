import type { Table, TableColumn } from '../../catalog/objects.ts';
import type { Block } from '../../storage/block.ts';
import { layoutOf } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { readerOf, valuesOf, type Vector } from '../../types/vector.ts';

const SAMPLE_ROWS = 512;
const MAX_RUNS = 32_768;
/** Steps of the golden ratio do not fall in with data that repeats at some period. */
const STRIDE = (Math.sqrt(5) - 1) / 2;

/** Partitions hold different series over the same range of keys, so only the keys themselves tell how many there are. */
export function countSeries(blocks: readonly Block[], { layout }: Table, column: TableColumn): number | undefined {
  const position = layout.seriesKey.indexOf(column.id);
  if (position < 0 || !comparesByValue(column)) return undefined;
  const keys = blocks.flatMap((block) => block.runs?.keys[position] ?? []);
  if (keys.length === 0 || rowsIn(keys) > MAX_RUNS) return undefined;
  // A segment's block that lists no series has too many of them to be left out of the count.
  const listed = blocks.reduce((sum, block) => sum + (block.runs ? block.rows : block.loadRuns ? -block.rows : 0), 0);
  if (listed < 0) return undefined;
  return new Set(keys.flatMap((vector) => valuesOf(vector, column.type))).size;
}

function comparesByValue({ type }: TableColumn): boolean {
  return layoutOf(type) !== 'boxed' && type.name !== 'bytea';
}

function rowsIn(vectors: readonly Vector[]): number {
  return vectors.reduce((sum, vector) => sum + vector.length, 0);
}

/**
 * Estimates distinct values from the rows that are in memory, for blocks whose synopsis does not count them.
 * Values seen once, against those seen twice, tell how many were missed (Chao's estimator).
 */
export function sampleDistinct(blocks: readonly Block[], column: TableColumn): number | undefined {
  if (!comparesByValue(column)) return undefined;
  const vectors = blocks.flatMap((block) => block.peek(column) ?? []);
  const rows = rowsIn(vectors);
  if (rows === 0) return undefined;
  const counts = new Map<Value, number>();
  for (const vector of vectors) {
    const read = readerOf(vector, column.type);
    for (let draw = 0; draw < vector.length * Math.min(1, SAMPLE_ROWS / rows); draw++) {
      const value = read(rows <= SAMPLE_ROWS ? draw : Math.floor(((draw * STRIDE) % 1) * vector.length));
      counts.set(value, (counts.get(value) ?? 0) + 1);
    }
  }
  if (rows <= SAMPLE_ROWS) return counts.size;
  const [once, twice] = [1, 2].map((times) => [...counts.values()].filter((count) => count === times).length);
  return counts.size + (once * (once - 1)) / (2 * (twice + 1));
}
