/** Whether a statement may delete the rows that it has read. */
import { Bitmap } from '../storage/zones/bitmap.ts';
import { RowSet } from '../storage/zones/row-set.ts';
import type { TableVersion } from '../storage/zones/table-version.ts';
import type { Tablet } from '../storage/zones/tablet.ts';
import { wordsOf } from '../types/vector.ts';
import type { Party } from './waits.ts';
import type { Writer } from './writer.ts';

/** The first position of each row that is not in `deleted`, and those rows, up to date. `tablets` is by id. */
export function undeletedRows(
  rowIds: BigInt64Array,
  tablets: ReadonlyMap<number, Tablet>,
  deleted: RowSet,
): { positions: Int32Array; rows: RowSet } {
  const words = wordsOf(rowIds);
  const positions = new Int32Array(rowIds.length);
  const wanted = new Map<Tablet, Set<number>>();
  let count = 0;
  for (let at = 0; at < rowIds.length; at++) {
    const tablet = tablets.get(words[2 * at + 1])!;
    const offset = words[2 * at];
    if (!wanted.has(tablet)) wanted.set(tablet, new Set());
    const offsets = wanted.get(tablet)!;
    if (offsets.has(offset) || deleted.within(tablet).has(offset)) continue;
    offsets.add(offset);
    positions[count++] = at;
  }
  const rows = RowSet.of(Array.from(wanted, ([tablet, offsets]) => [tablet, Bitmap.of(offsets)]));
  return { positions: positions.subarray(0, count), rows: rows.upToDate() };
}

/** Whether a commit has deleted any of the rows, of which there were `count` before moves left some behind. */
export function changedSince(rows: RowSet, count: number, newest: TableVersion): boolean {
  if (rows.count < count) return true;
  return [...rows.latest].some(([tablet, offsets]) => newest.stateOf(tablet)?.deleted.intersects(offsets));
}

export function holderOfAny(rows: RowSet, others: readonly Writer[]): Party | undefined {
  return others.find(({ staged }) => rows.intersects(staged.deleted) || rows.intersects(staged.locked))?.party;
}
