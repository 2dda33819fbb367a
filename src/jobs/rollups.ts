/** Brings rollups up to date in the background. In a cluster the coordinator does, though two at once would do no harm. */
import type { Catalog } from '../catalog/catalog.ts';
import type { RollupView } from '../catalog/objects.ts';
import { isRollup } from '../catalog/rollups.ts';
import { segmentTags } from '../storage/part-tags.ts';
import { SqlError } from '../types/errors.ts';
import type { Engine } from '../session/engine.ts';
import { gaveWay, Turn } from '../session/turn.ts';
import { Upkeep } from './upkeep.ts';
import { refreshRollup } from '../statements/rollups/refresh.ts';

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

  constructor(engine: Engine) {
    super(engine, TICK_MS);
  }

  protected async round(): Promise<void> {
    const { catalog } = this.engine.store;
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
      const turn = new Turn(this.engine, this.interrupt, LOCK_TIMEOUT_MS);
      await this.refresh(turn, view, progress)
        .catch((err: unknown) => {
          if (!gaveWay(err)) this.engine.logger.warn({ err, rollup: view.name }, 'a rollup could not be refreshed');
        })
        .finally(() => turn.end());
    }
  }

  private async refresh(turn: Turn, view: RollupView, progress: Progress): Promise<void> {
    const table = turn.transaction.catalog.getAs('table', view.sources[0].oid);
    if (!table) return;
    const { seen, failing } = progress;
    const tags = new Set(segmentTags(table, turn.statement.read(table)));
    if (progress.settled && tags.size === seen.size && [...tags].every((tag) => seen.has(tag))) return;
    Object.assign(progress, { seen: tags, settled: false });
    for (const tag of failing) if (!tags.has(tag)) failing.delete(tag);
    let deadline: number | undefined;
    let latest = '';
    const wanted = (tag: string): boolean => {
      const now = performance.now();
      latest = tag;
      return seen.has(tag) && !failing.has(tag) && now < (deadline ??= now + TURN_MS);
    };
    const left = await refreshRollup(turn, view, wanted).catch((error: unknown) => {
      if (error instanceof SqlError && error.code.startsWith('22')) failing.add(latest);
      throw error;
    });
    turn.refreshStatement();
    await turn.transaction.commit();
    progress.settled = left.every((tag) => failing.has(tag));
  }
}
