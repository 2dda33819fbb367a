/** Columns that a block does not store: those added after it was written, and those that are all NULL. */
import { LRUCache } from 'lru-cache';
import type { TableColumn } from '../catalog/objects.ts';
import { DEFAULT_FORMAT } from '../types/format-context.ts';
import { textParser } from '../types/forms.ts';
import { shareVector } from '../types/shared.ts';
import { layoutOf, type Layout, type SqlType } from '../types/sql-type.ts';
import { sliceVector } from '../types/vector-ops.ts';
import { constantVector, type Vector } from '../types/vector.ts';

const RECENT_BACKFILLS = 64;

// Each keeps the longest vector asked for so far, so that all blocks hold views of one.
const nullVectors = new Map<Layout, Vector>();
const backfillVectors = new LRUCache<TableColumn, Vector>({ max: RECENT_BACKFILLS });

export function nullColumn(type: SqlType, rows: number): Vector {
  const layout = layoutOf(type);
  let vector = nullVectors.get(layout);
  if (!vector || vector.length < rows)
    nullVectors.set(layout, (vector = shareVector(constantVector(null, type, rows))));
  return sliceVector(vector, 0, rows);
}

export function backfillColumn(column: TableColumn, rows: number): Vector {
  if (column.backfill === undefined) return nullColumn(column.type, rows);
  let vector = backfillVectors.get(column);
  if (!vector || vector.length < rows) {
    const value = textParser(column.type, DEFAULT_FORMAT)(column.backfill);
    backfillVectors.set(column, (vector = shareVector(constantVector(value, column.type, rows))));
  }
  return sliceVector(vector, 0, rows);
}
