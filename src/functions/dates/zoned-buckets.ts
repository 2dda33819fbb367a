/**
 * Buckets that follow a time zone's clocks.
 *
 * Bucket boundaries are readings of the local clock, and an instant belongs to the last boundary at or before it.
 * So a bucket never starts after its rows, and the buckets follow each other without gaps or overlaps.
 *
 * - When clocks go back, a reading comes twice. Buckets shorter than a day start at both instants, which keeps the two
 *   hours apart. Longer ones start at the first, which gives one day of 25 hours.
 * - When clocks go forward, a reading is skipped. Its bucket starts when the old clocks would have shown it, unless the
 *   new clocks have started another bucket by then.
 */
import { checkTimestamp, DAY, isFiniteTimestamp, isValidTimestamp, microsOf } from '../../types/datetime/calendar.ts';
import { offsetOfInstant, type Zone } from '../../types/datetime/zone.ts';
import type { Interval } from '../../types/value.ts';

/** Gives the last boundary at or before a reading of the local clock. */
type LocalFloor = (local: bigint) => bigint;

const LONGEST_MONTH = 31;

export class ZonedBuckets {
  /** The width in microseconds, with every month at its longest. */
  private readonly span: bigint;

  /** The last bucket that was asked for. Every instant from its start up to `reached` is known to be in it. */
  private recent = { start: 1n, reached: 0n };

  constructor(
    private readonly zone: Zone,
    { months, days, micros }: Interval,
    private readonly floorLocal: LocalFloor,
    /** False if `floorLocal` can fall as its argument rises, as with an offset in months. */
    private readonly isMonotone: boolean,
  ) {
    this.span = BigInt(months * LONGEST_MONTH + days) * DAY + micros;
  }

  /** The start of the bucket that holds the instant. */
  floor(instant: bigint): bigint {
    const { recent } = this;
    if (instant >= recent.start && instant <= recent.reached) return recent.start;
    if (!isFiniteTimestamp(instant)) return instant;
    const start = checkTimestamp(this.find(instant));
    // Finding a bucket's end pays off only once a second row has fallen in it.
    const isRepeat = this.isMonotone && start === recent.start && isValidTimestamp(start + 3n * this.span);
    this.recent = { start, reached: isRepeat ? this.next(start) - 1n : start };
    return start;
  }

  /** The start of the bucket after the one that begins at `start`. */
  next(start: bigint): bigint {
    let later = start;
    for (let probe = start + this.span; later <= start; probe += this.span) later = this.find(probe);
    for (let earlier = this.find(later - 1n); earlier > start; earlier = this.find(later - 1n)) later = earlier;
    return later;
  }

  private find(instant: bigint): bigint {
    return this.span < DAY ? this.floorShort(instant) : this.floorLong(instant);
  }

  private offsetAt(instant: bigint): bigint {
    return microsOf(offsetOfInstant(this.zone, instant));
  }

  /** Floors as if the clocks always had that offset. */
  private floorWith(offset: bigint, instant: bigint): bigint {
    return this.floorLocal(instant + offset) - offset;
  }

  private floorShort(instant: bigint): bigint {
    const offset = this.offsetAt(instant);
    const start = this.floorWith(offset, instant);
    const former = this.offsetAt(start);
    if (former === offset) return start;
    // The clocks have changed and have shown no boundary since, so the bucket was started by the former clocks.
    const formerStart = this.floorWith(former, instant);
    const wasNeverShown = former > offset && this.offsetAt(formerStart) !== former;
    return wasNeverShown ? this.floorWith(former, formerStart - 1n) : formerStart;
  }

  private floorLong(instant: bigint): bigint {
    // Clocks that have just gone back have already shown a later reading than their present one.
    const [offset, former] = [this.offsetAt(instant), this.offsetAt(instant - DAY)];
    let boundary = this.floorLocal(instant + (former > offset ? former : offset));
    for (;;) {
      const start = this.firstShowing(boundary);
      if (start <= instant) return start;
      boundary = this.floorLocal(boundary - 1n);
    }
  }

  private firstShowing(local: bigint): bigint {
    const [before, after] = [this.offsetAt(local - DAY), this.offsetAt(local + DAY)];
    const isShownOnlyAfter =
      before !== after && this.offsetAt(local - before) !== before && this.offsetAt(local - after) === after;
    return local - (isShownOnlyAfter ? after : before);
  }
}
