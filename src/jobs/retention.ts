/** Applies the retention of each table and rollup in the background. Any number of nodes may do so at once. */
import { isRetainable, retentionOf } from '../catalog/rollups.ts';
import { applyRetention, retentionObstacle } from '../statements/retention/apply.ts';
import { Upkeep, type UpkeepOptions } from './upkeep.ts';

const TICK_MS = 5000;

export class RetentionKeeper extends Upkeep {
  /** The warnings that the last round had cause for. Each is logged once. */
  private warned = new Set<string>();

  constructor(options: UpkeepOptions) {
    super(options, TICK_MS);
  }

  protected async round(): Promise<void> {
    const { store, background, logger } = this.options;
    const { catalog } = store;
    const relations = [...catalog.all('table'), ...catalog.all('view')].filter(isRetainable);
    const obstacles = relations.flatMap((relation) => retentionObstacle(relation, catalog) ?? []);
    for (const { message, fields } of obstacles)
      if (!this.warned.has(message)) logger.warn({ hint: fields.hint }, message);
    this.warned = new Set(obstacles.map(({ message }) => message));
    for (const { oid, name } of relations.filter(retentionOf)) {
      await applyRetention(background, oid, this.interrupt).catch((err: unknown) =>
        logger.warn({ err, table: name }, 'old rows could not be dropped; it will be retried'),
      );
    }
  }
}
