import type { MergeLimits } from '../storage/zones/merge/capacity.ts';

/** How the store divides its memory. All are bytes. */
export interface Limits {
  readonly cache: number;
  /** A tablet of the log zone is written to segments at this size, and one that a transaction has staged at the next. */
  readonly tablet: number;
  readonly spill: number;
  /** A staged tablet of few, wide rows may grow to this. */
  readonly wideSpill: number;
  /** Commits wait while the log zone is larger. */
  readonly logZone: number;
  /** While all transactions together have staged more in memory, they write smaller tablets to segments. */
  readonly staged: number;
  /** A few slow rows are flushed once they keep so much of the log from being trimmed, since a start replays it all. */
  readonly log: { readonly records: number; readonly bytes: number };
  readonly merge: MergeLimits;
  /** The room on the data folder's disk that is kept for work which frees room. */
  readonly reserve: number;
}

const LOG = { records: 200_000, bytes: 512 * 2 ** 20 };
const MAX_RESERVE_BYTES = 2 * 2 ** 20;
const MAX_TABLET_BYTES = 48 * 2 ** 20;
const MAX_WIDE_SPILL_BYTES = 128 * 2 ** 20;
/** A file of half this is full, so they come to about 64 MB. */
const MAX_FILE_BYTES = 96 * 2 ** 20;

export function limitsFor(memory: number): Limits {
  const tablet = Math.min(memory / 32, MAX_TABLET_BYTES);
  const spill = Math.min(memory / 16, MAX_TABLET_BYTES);
  const wideSpill = Math.min(memory / 16, MAX_WIDE_SPILL_BYTES);
  const merge = { memory: memory / 4, fileBytes: Math.min(memory / 6, MAX_FILE_BYTES) };
  const reserve = Math.min(memory / 64, MAX_RESERVE_BYTES);
  return {
    cache: memory / 2,
    tablet,
    spill,
    wideSpill,
    logZone: 4 * tablet,
    staged: 4 * wideSpill,
    log: LOG,
    merge,
    reserve,
  };
}
