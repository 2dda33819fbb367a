/**
 * Chooses segments to merge. Those of one partition and time window merge while they are being written. Once a span of
 * 8, 64 or 512 days is over, and has few rows, all of its segments merge, so that years of a trickle take few files.
 *
 * A large segment is merged only with others that add a good share to its size, so a row is rewritten a number of
 * times that is logarithmic in the table's size, however small the writes.
 */
import type { Table } from '../../catalog/objects.ts';
import type { SegmentMeta } from '../segment/meta.ts';
import { daysOf, WIDENING_BITS, windowName } from '../segment/windows.ts';
import { shareOfMerge, type MergeLimits } from './merge/capacity.ts';
import { storedIndexes } from './stored-indexes.ts';
import type { StoredRows } from './stored-tablet.ts';

/** Rewriting this much costs less than keeping another file. */
const TRIVIAL_BYTES = 2 ** 20;
/** A segment that takes more than this share of a merge is left as it is. */
const FULL = 1 / 2;

/** A query of one day reads its whole window, so a span is one window only while it has no more than this. */
const SPARSE_SPAN = { rows: 2 ** 18, bytes: 32 * 2 ** 20 };
const WIDEST_SPAN_BITS = 9;
/** Dropping a segment makes a map of its rows, so this many go at a time. */
const MOST_DROPPED = 8;
const MS_PER_DAY = 86_400_000;

export interface CompactionRules {
  readonly table: Table;
  readonly limits: MergeLimits;
  /** How many segments must gather while more keep coming. */
  readonly fanIn: number;
  /** A partition's window is idle when nothing has been flushed to it after this `performance.now()`. */
  readonly idleSince: number;
  /** More rows wait in the log zone, so the window of the newest segment is not idle, however slowly they come. */
  readonly isFed: boolean;
}

function placeOf({ partition, window }: SegmentMeta): string {
  return `${partition} ${window}`;
}

/** Leaves out the segments that have no key. */
function groupsOf(
  segments: readonly StoredRows[],
  keyOf: (meta: SegmentMeta) => string | undefined = placeOf,
): StoredRows[][] {
  const groups = new Map<string, StoredRows[]>();
  for (const state of segments) {
    const key = keyOf(state.tablet.entry.segment);
    if (key === undefined) continue;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)!.push(state);
  }
  return [...groups.values()];
}

function sizeOf({ tablet }: StoredRows): number {
  return tablet.entry.segment.decodedBytes;
}

export function isPreShared({ tablet }: StoredRows): boolean {
  return tablet.entry.segment.zone === 'pre-shared';
}

/** The segments of each widest span that is over and has few rows. A table's own `partitions` stay apart. */
function sparseSpans(segments: readonly StoredRows[], { options }: Table): StoredRows[][] {
  const newest = segments.reduce(
    (most, { tablet }) => Math.max(most, daysOf(tablet.entry.segment.window)?.first ?? -Infinity),
    -Infinity,
  );
  // A stray time in the future must not close the days that are still being written.
  const openFrom = Math.min(newest, Math.floor(Date.now() / MS_PER_DAY));
  const spans: StoredRows[][] = [];
  let rest = segments;
  for (let bits = WIDEST_SPAN_BITS; bits >= 0; bits -= WIDENING_BITS) {
    const spanOf = ({ partition, window }: SegmentMeta): string | undefined => {
      const days = daysOf(window);
      if (!days || days.end - days.first > 1 << bits || ((days.first >> bits) + 1) << bits > openFrom) return undefined;
      return `${options.partitions ? partition : 0} ${windowName(days.first, bits)}`;
    };
    const sparse = groupsOf(rest, spanOf).filter(
      (span) =>
        span.reduce((sum, { rows, deleted }) => sum + rows - deleted.count, 0) <= SPARSE_SPAN.rows &&
        span.reduce((sum, state) => sum + sizeOf(state), 0) <= SPARSE_SPAN.bytes,
    );
    const taken = new Set(sparse.flat());
    for (const span of sparse) spans.push(span);
    rest = rest.filter((state) => !taken.has(state));
  }
  return spans;
}

/** The sets of segments that may merge with one another. */
function mergeable(segments: readonly StoredRows[], table: Table): StoredRows[][] {
  const spans = sparseSpans(segments, table);
  const taken = new Set(spans.flat());
  return [...spans, ...groupsOf(segments.filter((state) => !taken.has(state)))];
}

/** The most of the smallest segments that fit, with the largest at most `ratio` times the others together. */
function smallest(bySize: readonly StoredRows[], ratio: number, limits: MergeLimits): StoredRows[] {
  let [total, share, count] = [0, 0, 0];
  for (const [at, state] of bySize.entries()) {
    share += shareOfMerge(state, limits);
    if (share > 1) break;
    if (sizeOf(state) <= Math.max(TRIVIAL_BYTES, ratio * total)) count = at + 1;
    total += sizeOf(state);
  }
  return bySize.slice(0, count);
}

function chooseIn(
  group: readonly StoredRows[],
  { limits, fanIn, idleSince }: CompactionRules,
  fedWindow?: string,
): StoredRows[] {
  const isFed = group.some((state) => isPreShared(state) && state.tablet.entry.segment.window === fedWindow);
  const idle = !isFed && group.every((state) => (isPreShared(state) ? state.tablet.createdAt : 0) <= idleSince);
  const bySize = group.filter((state) => shareOfMerge(state, limits) <= FULL).sort((a, b) => sizeOf(a) - sizeOf(b));
  if (idle || bySize.length >= fanIn) {
    const chosen = new Set(smallest(bySize, idle ? 2 : 0.5, limits));
    if (chosen.size >= (idle ? 2 : 3)) return group.filter((state) => chosen.has(state));
  }
  const alone = group.find(
    (state) => state.deleted.count >= state.rows * (idle ? 0.25 : 0.5) || (idle && isPreShared(state)),
  );
  return alone ? [alone] : [];
}

/** Of the merges that are worth their cost, the one that takes the most segments. */
export function chooseCompaction(segments: readonly StoredRows[], rules: CompactionRules): StoredRows[] | undefined {
  // Dropping these writes no file, so it frees a disk on which merges fail.
  const emptied = segments.filter(({ rows, deleted }) => deleted.count === rows);
  if (emptied.length > 0) return emptied.slice(0, MOST_DROPPED);
  const fedWindow = rules.isFed ? segments.at(-1)?.tablet.entry.segment.window : undefined;
  const merges = mergeable(segments, rules.table).map((group) => chooseIn(group, rules, fedWindow));
  const largest = merges.reduce((most, merge) => (merge.length > most.length ? merge : most), []);
  return largest.length > 0 ? largest : undefined;
}

/** The most pre-shared segments that any partition has. */
export function backlogOf(segments: readonly StoredRows[]): number {
  const counts: number[] = [];
  for (const { tablet } of segments.filter(isPreShared)) {
    const { partition } = tablet.entry.segment;
    counts[partition] = (counts[partition] ?? 0) + 1;
  }
  return counts.reduce((most, count) => Math.max(most, count), 0);
}

function isExact(state: StoredRows, table: Table): boolean {
  const { segment, names, runs } = state.tablet.entry;
  return (
    state.deleted.count === 0 &&
    !isPreShared(state) &&
    Object.keys(runs).length === storedIndexes(table).length &&
    names.length === table.columns.length &&
    table.columns.every(({ id, name }, at) => id === segment.columns[at].id && name === names[at])
  );
}

/** Where a group needs several merges, its pre-shared segments go first: they shrink, and may then fit with the others. */
function firstToVacuum(group: readonly StoredRows[], limits: MergeLimits): readonly StoredRows[] {
  const fits = group.reduce((sum, state) => sum + shareOfMerge(state, limits), 0) <= 1;
  return fits || !group.some(isPreShared) ? group : group.filter(isPreShared);
}

/** The next merges on the way to fewer files, which hold exactly the table's columns and live rows. */
export function planVacuum(segments: readonly StoredRows[], table: Table, limits: MergeLimits): StoredRows[][] {
  const merges: StoredRows[][] = [];
  for (const group of mergeable(segments, table)) {
    let total = Infinity;
    for (const state of firstToVacuum(group, limits)) {
      const share = shareOfMerge(state, limits);
      if (total + share > 1) {
        merges.push([]);
        total = 0;
      }
      merges.at(-1)!.push(state);
      total += share;
    }
  }
  return merges.filter((merge) => merge.length > 1 || !isExact(merge[0], table));
}
