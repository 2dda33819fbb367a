/** SELECT, INSERT, UPDATE and DELETE. */
import { isTemporary } from '../catalog/lookup.ts';
import { executeAtOnce } from '../exec/at-once/index.ts';
import { executeSelecting } from '../exec/execute.ts';
import type { BoundStatement } from '../planner/binder/index.ts';
import { RestartStatement } from '../txn/transaction.ts';
import { checkAccess } from './access.ts';
import { countRows } from '../session/cursor.ts';
import type { Execution } from '../session/execution.ts';
import type { Prepared } from './prepared.ts';
import type { Outcome } from './outcome.ts';

const CHANGES = ['INSERT', 'UPDATE', 'DELETE'];

export function authorize(bound: BoundStatement, execution: Execution): void {
  const { session } = execution;
  const isLastingChange = ({ oid, privilege }: BoundStatement['accesses'][number]): boolean =>
    CHANGES.includes(privilege) && !isTemporary(session.catalog, oid);
  if (bound.writes && bound.accesses.some(isLastingChange)) execution.requireWritable(bound.command);
  checkAccess(bound.accesses, session);
}

function selectTag(rows: number): string {
  return `SELECT ${rows}`;
}

export function startReading(bound: BoundStatement, execution: Execution): Outcome {
  authorize(bound, execution);
  const plan = execution.optimize(bound.query);
  const environment = execution.environment();
  return { tag: selectTag, rows: executeSelecting(plan, environment), atOnce: () => executeAtOnce(plan, environment) };
}

/** Undoes `attempt` and makes it again on a new snapshot, for as long as it meets newer changes. */
export async function restarting<Result>(execution: Execution, attempt: () => Promise<Result>): Promise<Result> {
  const { transaction } = execution;
  const start = transaction.savepoint();
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof RestartStatement)) throw error;
      transaction.rollbackTo(start);
      execution.release();
      await execution.interrupt.breathe();
    }
  }
}

/** A statement that writes runs to its end before any row is sent, since it may have to start again. */
export async function runQuery(prepared: Prepared, execution: Execution): Promise<Outcome> {
  const first = prepared.bound(execution);
  if (!first.writes) return startReading(first, execution);
  return restarting(execution, async () => {
    const bound = prepared.bound(execution);
    authorize(bound, execution);
    const changed = execution.run(bound.query);
    const rows = bound.columns && (await execution.collect(changed));
    const count = await countRows(rows ?? changed);
    execution.interrupt.check();
    execution.refreshStatement();
    return { rows, tag: bound.command === 'INSERT' ? `INSERT 0 ${count}` : `${bound.command} ${count}` };
  });
}
