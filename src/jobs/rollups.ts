/** Brings rollups up to date in the background. In a cluster the coordinator does, though two at once would do no harm. */
import type { Catalog } from '../catalog/catalog.ts';
import type { RollupView } from '../catalog/objects.ts';
import { isRollup, sourceOf } from '../catalog/rollups.ts';
import type { StatementContext } from '../statements/context.ts';
import { gaveWay } from '../statements/gave-way.ts';
import { refreshRollup } from '../statements/rollups/refresh.ts';
import { segmentTags } from '../storage/part-tags.ts';
import { SqlError } from '../types/errors.ts';
import { Upkeep, type UpkeepOptions } from './upkeep.ts';

const TICK_MS = 1000;
/** A refresh gives way to other holders of its locks, and holds them itself for about this long at most. */
const LOCK_TIMEOUT_MS = 1;
const TURN_MS = 500;

interface Progress {
  /** The segments at the last look. A segment waits for a second look, as most new ones are soon merged. */
  seen: ReadonlySet<string>;
  /** Set when nothing is left to do for those segments. */
  settled: boolean;
  /** Segments whose rows make the rollup's expressions fail. Whoever reads them gets the error. */
  readonly failing: Set<string>;
}

export class RollupKeeper extends Upkeep {
  private catalog: Catalog | undefined;
  private rollups = new Map<RollupView, Progress>();

  constructor(options: UpkeepOptions) {
    super(options, TICK_MS);
  }

  protected async round(): Promise<void> {
    const { store, background, logger } = this.options;
    const { catalog } = store;
    if (catalog !== this.catalog) {
      const progressOf = (view: RollupView): Progress =>
        this.rollups.get(view) ?? { seen: new Set(), settled: false, failing: new Set() };
      this.rollups = new Map(
        catalog
          .all('view')
          .filter(isRollup)
          .map((view) => [view, progressOf(view)]),
      );
      this.catalog = catalog;
    }
    for (const [view, progress] of this.rollups) {
      try {
        const limits = { interrupt: this.interrupt, lockTimeout: LOCK_TIMEOUT_MS };
        const left = await background.transact(limits, (context) => this.refresh(context, view, progress));
        if (left) progress.settled = left.every((tag) => progress.failing.has(tag));
      } catch (err) {
        if (!gaveWay(err)) logger.warn({ err, rollup: view.name }, 'a rollup could not be refreshed');
      }
    }
  }

  /** Returns the segments that are still not covered, or undefined when there was nothing to do. */
  private async refresh(
    context: StatementContext,
    view: RollupView,
    progress: Progress,
  ): Promise<string[] | undefined> {
    const table = context.transaction.catalog.getAs('table', sourceOf(view));
    if (!table) return undefined;
    const { seen, failing } = progress;
    const tags = new Set(segmentTags(context.statement.read(table)));
    if (progress.settled && tags.size === seen.size && [...tags].every((tag) => seen.has(tag))) return undefined;
    Object.assign(progress, { seen: tags, settled: false });
    for (const tag of failing) if (!tags.has(tag)) failing.delete(tag);
    let deadline: number | undefined;
    let latest = '';
    const wanted = (tag: string): boolean => {
      const now = performance.now();
      latest = tag;
      return seen.has(tag) && !failing.has(tag) && now < (deadline ??= now + TURN_MS);
    };
    return refreshRollup(context, view, wanted).catch((error: unknown) => {
      if (error instanceof SqlError && error.code.startsWith('22')) failing.add(latest);
      throw error;
    });
  }
}
