/**
 * One index's runs in levels, each of which a look-up searches. Runs whose keys do not overlap share a level with no
 * merge, as those of rising keys do. An index that the time windows divide has its levels by time instead.
 */
import { T } from '../../types/sql-type.ts';
import { INT64_MAX, INT64_MIN } from '../../types/value.ts';
import type { SegmentMeta } from '../segment/meta.ts';
import { keyRanges, type KeyRanges } from './key-ranges.ts';
import { chainsOf, Level, type Bounded, type Visit } from './level.ts';
import type { Probe, SortedRun } from './sorted-run.ts';

interface TimedRun extends Bounded {
  readonly run: SortedRun;
}

/** Both ends are included. */
export interface Times {
  readonly low: bigint;
  readonly high: bigint;
}

export const ALL_TIMES: Times = { low: INT64_MIN, high: INT64_MAX };

function timeSpan({ low, high }: Times): KeyRanges {
  return keyRanges({ prefixes: [[]], low, high }, [T.int8]);
}

function timed(run: SortedRun, time: SegmentMeta['time']): TimedRun {
  const { lows, highs } = timeSpan(time ? { low: BigInt(time.min), high: BigInt(time.max) } : ALL_TIMES);
  return { run, first: lows.data, last: highs.data };
}

function levelsOf<Member extends Bounded>(members: readonly Member[]): Level<Member>[] {
  return chainsOf(members).map((chain) => new Level(chain));
}

export class IndexTree {
  private readonly byKey: readonly Level<SortedRun>[];
  private readonly byTime: readonly Level<TimedRun>[];

  /** `unindexed` has the positions of the tablets that no run covers. */
  constructor(
    readonly runs: readonly SortedRun[],
    readonly unindexed: readonly number[],
    timeOf?: (run: SortedRun) => SegmentMeta['time'],
  ) {
    this.byKey = timeOf ? [] : levelsOf(runs);
    this.byTime = timeOf ? levelsOf(runs.map((run) => timed(run, timeOf(run)))) : [];
  }

  /** Says whether any run may have keys in the one range of `span`, at these times. */
  meets(span: KeyRanges, times: Times): boolean {
    const during = timeSpan(times);
    return (
      this.byKey.some((level) => level.overlapping(span).length > 0) ||
      this.byTime.some((level) => level.overlapping(during).length > 0)
    );
  }

  /** The runs to search for ranges number `rows`. Only rows within `times` are wanted. */
  route({ ranges, span }: Probe, rows: Int32Array, times: Times): Visit<SortedRun>[] {
    const visits: Visit<SortedRun>[] = [];
    for (const level of this.byKey) for (const visit of level.route(ranges, rows, span)) visits.push(visit);
    if (this.byTime.length === 0) return visits;
    const during = timeSpan(times);
    for (const level of this.byTime)
      for (const { run } of level.overlapping(during)) visits.push({ member: run, rows });
    return visits;
  }
}
