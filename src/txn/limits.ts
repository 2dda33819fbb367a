/** How the store divides its memory. All are bytes. */
export interface Limits {
  readonly cache: number;
  /** A tablet in memory is written to segments at this size. */
  readonly tablet: number;
  /** Commits wait while the log zone is larger. */
  readonly logZone: number;
  /** While all transactions together have staged more in memory, they write smaller tablets to segments. */
  readonly staged: number;
  /** The most that one compaction reads, decoded. */
  readonly compaction: number;
}

const MAX_TABLET_BYTES = 48 * 2 ** 20;

export function limitsFor(memory: number): Limits {
  const tablet = Math.min(memory / 32, MAX_TABLET_BYTES);
  return { cache: memory / 2, tablet, logZone: 4 * tablet, staged: 4 * tablet, compaction: 4 * tablet };
}
