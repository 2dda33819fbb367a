/** Writing columns into tables through a session, under its role's privileges and limits. */
import type { Table, TableColumn } from '../catalog/objects.ts';
import type { Client } from '../session/client.ts';
import { countRows } from '../session/cursor.ts';
import type { Engine } from '../session/engine.ts';
import type { Execution } from '../session/execution.ts';
import type { Session } from '../session/session.ts';
import type { Batches } from '../exec/context.ts';
import { bindCopyInto, COPY_BUFFER_ID } from '../planner/binder/index.ts';
import { sliceBatch } from '../types/vector-ops.ts';
import type { Batch } from '../types/vector.ts';

/** A batch must fit one block of storage. */
const MAX_BATCH_ROWS = 32_768;

export interface Writer {
  readonly user: string;
  readonly database: string;
  /** Shown in `pg_stat_activity`. */
  readonly application: string;
  readonly peer?: Client['peer'];
}

function noResults(): never {
  throw new Error('a session that only writes has no client to exchange rows with');
}

/** The user has been authenticated. What `work` wrote is committed if it resolves, and undone if not. */
export async function inTransaction<Result>(
  engine: Engine,
  { user, database, application, peer }: Writer,
  work: (session: Session) => Promise<Result>,
  hangUp: Client['hangUp'] = () => {},
): Promise<Result> {
  const ignore = (): void => {};
  const client = {
    peer,
    hangUp,
    notice: ignore,
    complete: ignore,
    describe: noResults,
    rows: noResults,
    copyIn: noResults,
    copyOut: noResults,
  };
  // Such a writer reads no rows, and must see a table as it is after waiting for its lock.
  const settings = [
    ['application_name', application],
    ['default_transaction_isolation', 'read committed'],
  ] as const;
  await engine.cluster?.node.catchUp();
  const session = engine.connect({ user, database, settings }, client);
  try {
    const result = await work(session);
    await session.sync();
    return result;
  } finally {
    await session.close();
  }
}

async function* pieces(batch: Batch): Batches {
  for (let start = 0; start < batch.length; start += MAX_BATCH_ROWS)
    yield sliceBatch(batch, start, Math.min(start + MAX_BATCH_ROWS, batch.length));
}

/** As COPY does: the other columns take their defaults. The table comes from `lockForLoad`. */
export async function insertBatch(
  execution: Execution,
  table: Table,
  columns: readonly TableColumn[],
  batch: Batch,
): Promise<void> {
  const query = bindCopyInto(
    table,
    columns.map(({ id }) => id),
    execution.bindContext,
  );
  await countRows(execution.run(query, new Map([[COPY_BUFFER_ID, pieces(batch)]])));
  execution.interrupt.check();
  execution.refreshStatement();
}
