/** Finds the rows of a small table that hold given values, from a map of each column that is asked about often. */
import type { TableColumn } from '../../catalog/objects.ts';
import type { Scan } from '../../planner/plan.ts';
import { MAX_BLOCK_ROWS, type TableSnapshot } from '../../storage/block.ts';
import { memoized } from '../../types/memoized.ts';
import type { Value } from '../../types/value.ts';
import { vectorBytes } from '../../types/vector-ops.ts';
import { readerOf, type Vector } from '../../types/vector.ts';
import type { DerivedCache } from '../cache/derived-cache.ts';
import type { Execution } from '../execution.ts';
import { ALL_TIME, ownFilters } from './conditions.ts';
import { membership } from './membership.ts';
import type { BlockRead, ScanReads } from './prune.ts';

const MOST_BLOCKS = 8;
/** Making a map costs about as much as this many scans, and a block that is still being filled never earns one. */
const ASKED_BEFORE_MAPPED = 16;
const ENTRY_BYTES = 64;
/** More rows than this are tested sooner than they are followed. */
const MOST_FOUND = 256;
/** Their values are equal exactly when they are the same key of a `Map`. */
const MAPPED_TYPES = ['int2', 'int4', 'int8', 'text', 'varchar', 'uuid'];

interface ValueMap {
  readonly firstRows: ReadonlyMap<Value, number>;
  /** The next row with the same value, or -1. */
  readonly nextRows: Int32Array;
}

function mapped(vector: Vector, { type }: TableColumn): ValueMap {
  const valueAt = readerOf(vector, type);
  const firstRows = new Map<Value, number>();
  const nextRows = new Int32Array(vector.length);
  for (let row = vector.length - 1; row >= 0; row--) {
    const value = valueAt(row);
    nextRows[row] = firstRows.get(value) ?? -1;
    firstRows.set(value, row);
  }
  return { firstRows, nextRows };
}

function mapOf(vector: Vector, column: TableColumn, cache: DerivedCache): ValueMap | undefined {
  // Until the vector has a map, the cache counts how often it was asked about.
  const known = cache.get<ValueMap | { asked: number }>(vector, 'value map');
  if (!known) cache.set(vector, 'value map', { asked: 1 }, ENTRY_BYTES);
  if (!known || 'firstRows' in known) return known;
  const bytes = known.asked++ === ASKED_BEFORE_MAPPED ? vectorBytes(vector) + ENTRY_BYTES * vector.length : Infinity;
  if (bytes > cache.limit / 2) return undefined;
  const map = mapped(vector, column);
  cache.set(vector, 'value map', map, bytes);
  return map;
}

function rowsHolding({ firstRows, nextRows }: ValueMap, values: readonly Value[]): number[] | undefined {
  const rows: number[] = [];
  for (const value of values.length > 1 ? new Set(values) : values) {
    for (let row = firstRows.get(value) ?? -1; row >= 0; row = nextRows[row])
      if (rows.push(row) > MOST_FOUND) return undefined;
  }
  return values.length > 1 ? rows.sort((a, b) => a - b) : rows;
}

/** The columns that may have maps, by id. There are none when the scan leaves out rows for reasons besides its filters, or finds them by their series. */
const mappedColumns = memoized(({ table, segments, rollup, probeSlot }: Scan): ReadonlyMap<number, TableColumn> => {
  const isPlain = (segments ?? rollup ?? probeSlot) === undefined;
  const isMapped = ({ id, type }: TableColumn): boolean =>
    isPlain && MAPPED_TYPES.includes(type.name) && id !== table.layout.seriesKey[0];
  return new Map(table.columns.filter(isMapped).map((column) => [column.id, column]));
});

/** Undefined when no condition names values of a column that has a map in every block. */
export function readsByValueMaps(
  scan: Scan,
  snapshot: TableSnapshot,
  { environment, scope, tuning }: Execution,
): ScanReads | undefined {
  if (snapshot.rows > MAX_BLOCK_ROWS || tuning.disabled.has('value_maps')) return undefined;
  const { parts } = snapshot;
  if (parts.length > MOST_BLOCKS) return undefined;
  const conditions = ownFilters(scan);
  for (const condition of conditions) {
    const members = membership(condition, scan, scope);
    const column = members?.values.length && mappedColumns(scan).get(members.source);
    if (!column) continue;
    const filters = conditions.filter((other) => other !== condition);
    const reads: BlockRead[] = [];
    let blocks = 0;
    let isWhole = true;
    for (const part of parts) {
      if ((blocks += part.blocks.length) > MOST_BLOCKS) return undefined;
      for (const { block, hidden } of part.blocks) {
        const vector = block.peek(column);
        const map = vector && mapOf(vector, column, environment!.derivedCache);
        const found = map && rowsHolding(map, members.values);
        const only = hidden ? found?.filter((row) => !hidden[row]) : found;
        if (!only) isWhole = false;
        else if (only.length > 0) reads.push({ block, hidden, filters, rows: only.length, only: new Int32Array(only) });
      }
    }
    return isWhole ? { reads, range: ALL_TIME } : undefined;
  }
  return undefined;
}
