/**
 * Bounds the memory of the segments' series runs, which grows with the number of series times that of segments.
 * A block without its runs is scanned as one in no order, so letting go of them changes no answer.
 */
import type { SeriesRuns } from '../block.ts';
import type { ColumnCache } from '../column-cache.ts';
import { runsBytes, type BlockSynopsis } from './synopsis.ts';

const SHARE_OF_CACHE = 1 / 4;

export class RunsBudget {
  private bytes = 0;
  /** Oldest first, each with the function that gives its bytes back. */
  private readonly held = new Map<HeldRuns, () => void>();

  constructor(private readonly cache: ColumnCache) {}

  /** Makes room by letting go of other segments' runs. Those used since the last sweep get another turn. */
  admit(newest: HeldRuns, bytes: number): void {
    const { cache, held } = this;
    for (const [runs, giveBack] of held) {
      if (this.bytes + bytes <= cache.limit * SHARE_OF_CACHE) break;
      if (runs.used && held.delete(runs)) held.set(runs, giveBack);
      else this.drop(runs);
      runs.used = false;
    }
    const unpin = cache.pin(cache.counts.synopsis, bytes);
    this.bytes += bytes;
    held.set(newest, () => {
      unpin();
      this.bytes -= bytes;
    });
  }

  drop(runs: HeldRuns): void {
    this.held.get(runs)?.();
    this.held.delete(runs);
    runs.blocks = undefined;
  }
}

/** One segment's runs, by block. Only the budget writes to its fields. */
export class HeldRuns {
  blocks: readonly (SeriesRuns | undefined)[] | undefined;
  used = false;
  private loading: Promise<readonly (SeriesRuns | undefined)[]> | undefined;
  private evicted = false;

  constructor(
    private readonly budget: RunsBudget,
    synopses: readonly BlockSynopsis[],
    private readonly reread: () => Promise<readonly BlockSynopsis[]>,
  ) {
    this.keep(synopses);
  }

  peek(block: number): SeriesRuns | undefined {
    this.used = true;
    return this.blocks?.[block];
  }

  async load(block: number): Promise<SeriesRuns | undefined> {
    if (this.blocks) return this.blocks[block];
    this.loading ??= this.reread()
      .then((synopses) => this.keep(synopses))
      .finally(() => (this.loading = undefined));
    return (await this.loading)[block];
  }

  evict(): void {
    this.evicted = true;
    this.budget.drop(this);
  }

  private keep(synopses: readonly BlockSynopsis[]): (SeriesRuns | undefined)[] {
    const blocks = synopses.map(({ runs }) => runs);
    if (this.evicted) return blocks;
    if (blocks.some(Boolean)) this.budget.admit(this, runsBytes(synopses));
    return (this.blocks = blocks);
  }
}
