/**
 * A tablet is a numbered list of a table's rows, in memory or in one segment. A row's TSN is its tablet's id in the
 * high 32 bits and its offset in the low ones.
 */
import type { Block, Part } from '../block.ts';
import type { Bitmap } from './bitmap.ts';

/** Where a flush or a compaction put one tablet's rows. */
export interface Move {
  readonly targets: readonly Tablet[];
  /** Where each target starts, when they are laid end to end. */
  readonly starts: readonly number[];
  /** For each old offset, its place among the targets' rows, or -1 if the row was deleted and left behind. */
  readonly places: Int32Array;
}

/** A tablet's committed rows as a scan was last given them, and what that was made from. */
export interface SeenRows {
  readonly blocks: readonly Block[];
  readonly deleted: Bitmap;
  readonly part: Part;
}

export class Tablet {
  lastSeen: SeenRows | undefined = undefined;
  readonly createdAt = performance.now();
  /** Only older snapshots and pending deletes refer to a moved tablet, so its TSN map lives just as long as they do. */
  moved: Move | undefined = undefined;

  /** Ids rise within a table. Rows that a transaction holds in memory have negative ones. */
  constructor(readonly id: number) {}

  rowId(offset: number): bigint {
    return (BigInt(this.id) << 32n) + BigInt(offset);
  }
}

export function tabletOf(block: Block): number {
  return Number(block.firstRowId >> 32n);
}

export function firstOffset(block: Block): number {
  return Number(BigInt.asUintN(32, block.firstRowId));
}

export interface RowAddress {
  readonly tablet: Tablet;
  readonly offset: number;
}

/** The position in `starts`, which rises from 0, of the range that holds `place`. */
export function rangeOf(starts: readonly number[], place: number): number {
  let [low, high] = [0, starts.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >>> 1;
    if (starts[middle] <= place) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** Where the row is now; undefined if a move left it behind. */
export function follow({ tablet, offset }: RowAddress): RowAddress | undefined {
  while (tablet.moved) {
    const { targets, starts, places } = tablet.moved;
    if (places[offset] < 0) return undefined;
    const target = rangeOf(starts, places[offset]);
    offset = places[offset] - starts[target];
    tablet = targets[target];
  }
  return { tablet, offset };
}
