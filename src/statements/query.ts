/** SELECT, INSERT, UPDATE and DELETE. */
import { isTemporary } from '../catalog/lookup.ts';
import { startQuery } from '../exec/execute.ts';
import type { BoundStatement } from '../planner/binder/index.ts';
import { RestartStatement } from '../txn/transaction.ts';
import { checkAccess } from './access.ts';
import type { StatementContext } from './context.ts';
import type { Outcome } from './outcome.ts';
import type { Prepared } from './prepared.ts';
import { countRows, collectRows } from './rows.ts';
import type { CachedStatement } from './plan-cache/cached-statement.ts';
import { liftedInputs } from './script/lifted-rows.ts';
import type { Batches } from '../exec/context.ts';
import { MOST_MEMORY_RESTARTS } from '../runtime/admission.ts';
import { MemoryContention } from '../runtime/memory.ts';

const CHANGES = ['INSERT', 'UPDATE', 'DELETE'];

export function authorize(bound: BoundStatement, context: StatementContext): void {
  const { session } = context;
  const isLastingChange = ({ oid, privilege }: BoundStatement['accesses'][number]): boolean =>
    CHANGES.includes(privilege) && !isTemporary(session.catalog, oid);
  if (bound.writes && bound.accesses.some(isLastingChange)) context.requireWritable(bound.command);
  checkAccess(bound.accesses, session);
}

/** Gives undefined when the tables that the statement reads are ready to be planned for, as they are after first use. */
export function openTables(
  { accesses }: BoundStatement,
  { store, session, interrupt }: StatementContext,
): Promise<void> | undefined {
  const read = accesses.flatMap(
    ({ oid, privilege }) => (privilege !== 'INSERT' && session.catalog.getAs('table', oid)) || [],
  );
  const opening = store.openSegments(read);
  return opening && interrupt.race(opening);
}

function selectTag(rows: number): string {
  return `SELECT ${rows}`;
}

export function startReading(
  bound: CachedStatement,
  context: StatementContext,
  inputs?: Map<number, Batches>,
): Outcome {
  authorize(bound, context);
  const rows = startQuery(context.optimize(bound.query, bound.plans), context.environment(), inputs);
  return { tag: selectTag, rows, atOnce: () => rows.poll() };
}

/** Gives a function that undoes what the statement does from now on, and gives back its snapshot and memory. */
export function undoPoint(context: StatementContext): () => void {
  const { transaction } = context;
  const start = transaction.savepoint();
  const { state: deferred } = context.deferredChecks;
  return () => {
    transaction.rollbackTo(start);
    context.deferredChecks.state = deferred;
    context.release();
  };
}

/** Makes `attempt` again on a new snapshot when it meets newer changes, or when others have taken its memory. */
export async function restarting<Result>(context: StatementContext, attempt: () => Promise<Result>): Promise<Result> {
  const undo = undoPoint(context);
  // A statement within one that has its turn already leaves the restart to that one.
  let memoryRestarts = context.ticket.holds('plan') ? 0 : MOST_MEMORY_RESTARTS;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      const wantsMemory = error instanceof MemoryContention && memoryRestarts-- > 0;
      if (!(error instanceof RestartStatement) && !wantsMemory) throw error;
      undo();
      await (wantsMemory ? context.ticket.acquireAll(context.interrupt) : context.interrupt.yieldIfDue());
    }
  }
}

/** A statement that writes runs to its end before any row is sent, since it may have to start again. */
export async function runQuery(prepared: Prepared, context: StatementContext): Promise<Outcome> {
  const first = prepared.bound(context);
  const { lifted } = prepared.statement!;
  await openTables(first, context);
  if (!first.writes) return startReading(first, context, lifted && (await liftedInputs(lifted, first, context)));
  return restarting(context, async () => {
    const bound = prepared.bound(context);
    authorize(bound, context);
    const changed = context.run(bound.query, lifted && (await liftedInputs(lifted, bound, context)), bound.plans);
    const rows = bound.columns && (await collectRows(changed, context.memory));
    const count = await countRows(rows ?? changed);
    context.interrupt.check();
    context.refreshStatement();
    return { rows, tag: bound.command === 'INSERT' ? `INSERT 0 ${count}` : `${bound.command} ${count}` };
  });
}
