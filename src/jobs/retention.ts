/** Applies the retention of each table and rollup in the background. Any number of nodes may do so at once. */
import { isRetainable, retentionOf } from '../catalog/rollups.ts';
import { applyRetention } from '../statements/retention/apply.ts';
import { Upkeep, type UpkeepOptions } from './upkeep.ts';

const TICK_MS = 5000;

export class RetentionKeeper extends Upkeep {
  constructor(options: UpkeepOptions) {
    super(options, TICK_MS);
  }

  protected async round(): Promise<void> {
    const { store, background, logger } = this.options;
    const { catalog } = store;
    const relations = [...catalog.all('table'), ...catalog.all('view')].filter(isRetainable);
    for (const { oid, name } of relations.filter(retentionOf)) {
      await applyRetention(background, oid, this.interrupt).catch((err: unknown) =>
        logger.warn({ err, table: name }, 'old rows could not be dropped; it will be retried'),
      );
    }
  }
}
