/** Writing columns into tables through a session, under its role's privileges and limits. */
import type { Table, TableColumn } from '../catalog/objects.ts';
import type { Batches } from '../exec/context.ts';
import { bindCopyInto, COPY_BUFFER_ID } from '../planner/binder/index.ts';
import type { Session, Observer } from '../session/session.ts';
import type { Sessions } from '../session/sessions.ts';
import type { StatementContext } from '../statements/context.ts';
import { countRows } from '../statements/rows.ts';
import { sliceBatch } from '../types/vector-ops.ts';
import type { Batch } from '../types/vector.ts';

/** A batch must fit one block of storage. */
const MAX_BATCH_ROWS = 32_768;

export interface Writer {
  readonly user: string;
  readonly database: string;
  /** Shown in `pg_stat_activity`. */
  readonly application: string;
  readonly peer?: Observer['peer'];
}

/** The user has been authenticated. What `work` wrote is committed if it resolves, and undone if not. */
export function inTransaction<Result>(
  sessions: Sessions,
  { user, database, application, peer }: Writer,
  work: (session: Session) => Promise<Result>,
  hangUp?: Observer['hangUp'],
): Promise<Result> {
  // Such a writer reads no rows, and must see a table as it is after waiting for its lock.
  const settings = [
    ['application_name', application],
    ['default_transaction_isolation', 'read committed'],
  ] as const;
  return sessions.withSession({ user, database, settings }, { peer, hangUp }, work);
}

async function* pieces(batch: Batch): Batches {
  for (let start = 0; start < batch.length; start += MAX_BATCH_ROWS)
    yield sliceBatch(batch, start, Math.min(start + MAX_BATCH_ROWS, batch.length));
}

/** As COPY does: the other columns take their defaults. The table comes from `lockForLoad`. */
export async function insertBatch(
  execution: StatementContext,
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
