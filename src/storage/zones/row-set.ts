import { Bitmap } from './bitmap.ts';
import { rangeOf, type Move, type RowAddress, type Tablet } from './tablet.ts';

type Bitmaps = ReadonlyMap<Tablet, Bitmap>;

function addTo(bitmaps: Map<Tablet, Bitmap>, tablet: Tablet, offsets: Bitmap): void {
  if (offsets.count > 0) bitmaps.set(tablet, bitmaps.get(tablet)?.union(offsets) ?? offsets);
}

/** The same rows in the move's targets, without those that it left behind. */
export function translate(offsets: Bitmap, { targets, starts, places }: Move): [Tablet, Bitmap][] {
  const moved = new Map<number, number[]>();
  offsets.forEach((offset) => {
    if (places[offset] < 0) return;
    const target = rangeOf(starts, places[offset]);
    if (!moved.has(target)) moved.set(target, []);
    moved.get(target)!.push(places[offset] - starts[target]);
  });
  return Array.from(moved, ([target, members]) => [targets[target], Bitmap.of(members)]);
}

/** An immutable set of one table's rows, which can keep up with them as they move. */
export class RowSet {
  static readonly EMPTY = new RowSet(new Map(), new Map());

  /** `former` holds the rows' earlier addresses, by which older snapshots know them. */
  private constructor(
    readonly latest: Bitmaps,
    private readonly former: Bitmaps,
  ) {}

  static of(bitmaps: Iterable<readonly [Tablet, Bitmap]>): RowSet {
    const latest = new Map<Tablet, Bitmap>();
    for (const [tablet, offsets] of bitmaps) addTo(latest, tablet, offsets);
    return new RowSet(latest, RowSet.EMPTY.former);
  }

  static at(addresses: readonly RowAddress[]): RowSet {
    const offsets = new Map<Tablet, number[]>();
    for (const { tablet, offset } of addresses) {
      if (!offsets.has(tablet)) offsets.set(tablet, []);
      offsets.get(tablet)!.push(offset);
    }
    return RowSet.of(Array.from(offsets, ([tablet, members]) => [tablet, Bitmap.of(members)]));
  }

  get count(): number {
    let count = 0;
    for (const offsets of this.latest.values()) count += offsets.count;
    return count;
  }

  within(tablet: Tablet): Bitmap {
    return this.latest.get(tablet) ?? this.former.get(tablet) ?? Bitmap.EMPTY;
  }

  has({ tablet, offset }: RowAddress): boolean {
    return this.within(tablet).has(offset);
  }

  /** Both sets are up to date. */
  intersects(other: RowSet): boolean {
    for (const [tablet, offsets] of this.latest) if (offsets.intersects(other.within(tablet))) return true;
    return false;
  }

  /** The result is up to date. */
  union(other: RowSet): RowSet {
    const [left, right] = [this.upToDate(), other.upToDate()];
    const [latest, former] = [new Map(left.latest), new Map(left.former)];
    for (const [tablet, offsets] of right.latest) addTo(latest, tablet, offsets);
    for (const [tablet, offsets] of right.former) addTo(former, tablet, offsets);
    return new RowSet(latest, former);
  }

  /** Follows every move so far. The same object when there was none. */
  upToDate(): RowSet {
    if (![...this.latest.keys()].some((tablet) => tablet.moved)) return this;
    const [latest, former] = [new Map(this.latest), new Map(this.former)];
    // Iteration reaches the entries that it adds.
    for (const [tablet, offsets] of latest) {
      if (!tablet.moved) continue;
      latest.delete(tablet);
      addTo(former, tablet, offsets);
      for (const [target, moved] of translate(offsets, tablet.moved)) addTo(latest, target, moved);
    }
    return new RowSet(latest, former);
  }
}
