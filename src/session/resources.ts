import type { Logger } from 'pino';
import type { Keyring } from '../catalog/keyring.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { ResultCache } from '../exec/cache/result-cache.ts';
import type { Dispatcher } from '../exec/dispatcher.ts';
import type { ServerServices } from '../functions/context.ts';
import type { MemoryBudget } from '../runtime/memory.ts';
import type { Pool } from '../runtime/pool.ts';
import type { StatementContext } from '../statements/context.ts';
import type { SpillFolder } from '../storage/spill.ts';
import type { Database } from '../txn/database.ts';
import type { Monitor } from './monitor.ts';
import type { Sessions } from './sessions.ts';
import type { AdmissionQueue } from '../runtime/admission.ts';

/** What statements run on. `cli/` makes each of these, and only `session/` reads them from here. */
export interface Resources {
  readonly store: Database;
  /** Present when `store` is a node of a cluster. */
  readonly cluster: Cluster | undefined;
  readonly pool: Pool;
  readonly keyring: Keyring;
  readonly dispatcher: Dispatcher;
  readonly spills: SpillFolder;
  /** The budget that all statements share. */
  readonly memory: MemoryBudget;
  readonly admission: AdmissionQueue;
  readonly resultCache: ResultCache;
  readonly monitor: Monitor;
  /** Line protocol lies above the sessions, so they are handed its writer. */
  readonly writeLines: (
    context: StatementContext,
    lines: Uint8Array,
    unit: string,
  ) => ReturnType<ServerServices['writeLines']>;
  readonly logger: Logger;
  readonly startedAt: bigint;
  /** Values for the settings that describe the server. */
  readonly serverSettings: ReadonlyMap<string, string>;
}

export interface SessionResources extends Resources {
  readonly registry: Pick<Sessions, 'backends' | 'backendsElsewhere' | 'usageOf' | 'transact' | 'forget'>;
}
