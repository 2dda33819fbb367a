/** Whether a statement may delete the rows that it has read. */
import { Bitmap } from '../storage/zones/bitmap.ts';
import { RowSet } from '../storage/zones/row-set.ts';
import type { TableVersion } from '../storage/zones/table-version.ts';
import type { RowAddress, Tablet } from '../storage/zones/tablet.ts';
import { wordsOf } from '../types/vector.ts';

/** Distinct offsets. A scan gives them in rising order, and then they need no hashing. */
class Offsets {
  readonly members: number[] = [];
  private seen: Set<number> | undefined;

  /** Says whether it is new. */
  add(offset: number): boolean {
    const { members } = this;
    if (members.length > 0 && offset <= members[members.length - 1]) this.seen ??= new Set(members);
    if (this.seen?.has(offset)) return false;
    this.seen?.add(offset);
    members.push(offset);
    return true;
  }
}

/** The first position of each row that is not in `deleted`, and those rows, up to date. `tablets` is by id. */
export function undeletedRows(
  rowIds: BigInt64Array,
  tablets: ReadonlyMap<number, Tablet>,
  deleted: RowSet,
): { positions: Int32Array; rows: RowSet } {
  const words = wordsOf(rowIds);
  const positions = new Int32Array(rowIds.length);
  const wanted = new Map<Tablet, Offsets>();
  let count = 0;
  for (let at = 0; at < rowIds.length;) {
    const tablet = tablets.get(words[2 * at + 1])!;
    if (!wanted.has(tablet)) wanted.set(tablet, new Offsets());
    const [offsets, gone] = [wanted.get(tablet)!, deleted.within(tablet)];
    for (const id = tablet.id; at < rowIds.length && words[2 * at + 1] === id; at++) {
      if (!gone.has(words[2 * at]) && offsets.add(words[2 * at])) positions[count++] = at;
    }
  }
  const rows = RowSet.of(Array.from(wanted, ([tablet, { members }]) => [tablet, Bitmap.of(members)]));
  return { positions: positions.subarray(0, count), rows: rows.upToDate() };
}

/** Says whether a commit has deleted any of the rows, of which there were `count` before moves left some behind. */
export function changedSince(rows: RowSet, count: number, newest: TableVersion): boolean {
  if (rows.count < count) return true;
  return [...rows.latest].some(([tablet, offsets]) => newest.stateOf(tablet)?.deleted.intersects(offsets));
}

/** The addresses of the row ids at the positions. `tablets` is by id. */
export function addressesAt(
  rowIds: BigInt64Array,
  positions: Int32Array,
  tablets: ReadonlyMap<number, Tablet>,
): RowAddress[] {
  const words = wordsOf(rowIds);
  return Array.from(positions, (at) => ({ tablet: tablets.get(words[2 * at + 1])!, offset: words[2 * at] }));
}
