import { isDeepStrictEqual } from 'node:util';
import { compacted } from '../../exec/batches.ts';
import { rowRange } from '../../exec/expr/evaluator.ts';
import { firstRows, KeyTable } from '../../exec/hash/key-table.ts';
import { ordersAsBytes } from '../../types/compare.ts';
import { layoutOf, type SqlType } from '../../types/sql-type.ts';
import { concatBatches, takeBatch } from '../../types/vector-ops.ts';
import { rowsOf, type Batch } from '../../types/vector.ts';

/** Returns the rows in which every column is set or, with `partly`, in which any is. */
export function withValues(keys: Batch, partly = false): Batch {
  const masks = keys.columns.flatMap(({ nulls }) => (nulls?.includes(1) ? [nulls] : []));
  if (masks.length === 0 || (partly && masks.length < keys.columns.length)) return keys;
  const hasValues = (row: number): boolean =>
    partly ? masks.some((mask) => !mask[row]) : masks.every((mask) => !mask[row]);
  return takeBatch(keys, rowRange(0, keys.length).filter(hasValues));
}

/** Returns the positions at which two batches of keys differ. */
export function differingRows(a: Batch, b: Batch, types: readonly SqlType[]): Int32Array {
  const table = new KeyTable(types);
  const ids = table.insert(a.columns, a.length).slice();
  const others = table.find(b.columns, b.length);
  return rowRange(0, a.length).filter((row) => ids[row] !== others[row]);
}

/** Like `differingRows`, but also tells apart equal values that are written differently, such as 1.0 and 1.00. */
export function rewrittenRows(a: Batch, b: Batch, types: readonly SqlType[]): Int32Array {
  if (types.every((type) => ordersAsBytes(type) || layoutOf(type).startsWith('i'))) return differingRows(a, b, types);
  const [before, after] = [a, b].map((batch) => rowsOf(batch, types));
  return rowRange(0, a.length).filter((row) => !isDeepStrictEqual(before[row], after[row]));
}

/** Returns the keys that are not among `found`. */
export function without(keys: Batch, found: readonly Batch[], types: readonly SqlType[]): Batch {
  const table = new KeyTable(types);
  for (const { columns, length } of found) table.insert(columns, length);
  const ids = table.find(keys.columns, keys.length);
  return takeBatch(
    keys,
    rowRange(0, keys.length).filter((row) => ids[row] < 0),
  );
}

/** Copies the rows, so that keeping them does not keep the batch or the dictionary that they came from. */
export function copyOfRows(batch: Batch, rows: Int32Array): Batch {
  return { length: rows.length, columns: takeBatch(batch, rows).columns.map(compacted) };
}

/** The distinct keys of many batches, in the order that they came. */
export class KeySet {
  private readonly table: KeyTable;
  private readonly parts: Batch[] = [];

  constructor(types: readonly SqlType[]) {
    this.table = new KeyTable(types);
  }

  get size(): number {
    return this.table.size;
  }

  add(keys: Batch): void {
    const { table } = this;
    const before = table.size;
    const ids = table.insert(keys.columns, keys.length);
    if (table.size > before) this.parts.push(copyOfRows(keys, firstRows(ids, before, table.size)));
  }

  /** The set must not be empty. */
  toBatch(): Batch {
    return concatBatches(this.parts);
  }
}
