/** Writing columns into tables through a session, under its role's privileges and limits. */
import type { NameContext } from '../catalog/lookup.ts';
import type { Table, TableColumn } from '../catalog/objects.ts';
import type { Batches } from '../exec/context.ts';
import { bindCopyInto, COPY_BUFFER_ID } from '../planner/binder/index.ts';
import type { Modify, Plan } from '../planner/plan.ts';
import type { Observer, Session } from '../session/session.ts';
import type { Sessions } from '../session/sessions.ts';
import type { StatementContext } from '../statements/context.ts';
import { runSql } from '../statements/nested.ts';
import { restarting } from '../statements/query.ts';
import { collectRows, countRows, inPieces } from '../statements/rows.ts';
import { compareBytes, everyRow } from '../storage/index/keys.ts';
import { keysOfRows, mergeRows, type Defaulted, type MergeRule, type MergeTarget } from '../txn/merge-rows.ts';
import { RestartStatement } from '../txn/transaction.ts';
import { SqlError } from '../types/errors.ts';
import { concatBatches, sliceBatch, takeArray } from '../types/vector-ops.ts';
import type { Batch } from '../types/vector.ts';
import { MergeTriggers } from './merge-triggers.ts';

/** A batch must fit one block of storage. */
const MAX_BATCH_ROWS = 32_768;

export interface Writer {
  readonly user: string;
  readonly database: string;
  /** Shown in `pg_stat_activity`. */
  readonly application: string;
  readonly peer?: Observer['peer'];
}

interface Load {
  readonly table: Table;
  readonly columns: readonly TableColumn[];
  readonly batch: Batch;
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

/** Runs a COPY of the batch into the columns. A plan that is made of it by `replan` fires no triggers. */
function runCopy(context: StatementContext, { table, columns, batch }: Load, replan?: (root: Modify) => Plan): Batches {
  const query = bindCopyInto(
    replan ? { ...table, triggers: undefined } : table,
    columns.map(({ id }) => id),
    context.bindContext,
  );
  return context.run(
    replan ? { ...query, root: replan({ ...(query.root as Modify), table, skipsTriggers: true }) } : query,
    new Map([[COPY_BUFFER_ID, inPieces(batch, MAX_BATCH_ROWS)]]),
  );
}

function endStatement(context: StatementContext): void {
  context.interrupt.check();
  context.refreshStatement();
}

/** As COPY does: the other columns take their defaults. The table comes from `lockForLoad`. */
export async function insertBatch(
  context: StatementContext,
  table: Table,
  columns: readonly TableColumn[],
  batch: Batch,
): Promise<void> {
  await countRows(runCopy(context, { table, columns, batch }));
  endStatement(context);
}

/** The values that so many new rows get in the columns which are not `given`. The rows are whole. */
export async function defaultRows(
  context: StatementContext,
  table: Table,
  given: readonly TableColumn[],
  batch: Batch,
): Promise<Batch> {
  const rows = runCopy(context, { table, columns: given, batch }, ({ input }) => input);
  return concatBatches(await collectRows(rows, context.memory));
}

/** The positions in `rows` of `inserted`, which keeps their order and has the first row of each key that was free. */
function positionsOf(inserted: Batch, rows: Batch, rule: MergeRule): Int32Array {
  const [offered, taken] = [keysOfRows(rule, rows), keysOfRows(rule, inserted)];
  let next = 0;
  return everyRow(rows.length).filter(
    (row) => next < inserted.length && compareBytes(offered, row, taken, next) === 0 && ++next,
  );
}

/** As `insertBatch` of whole rows, but a row that repeats a key is merged by the rule. Returns those that it refuses. */
export async function mergeBatch(
  context: StatementContext,
  rule: MergeRule,
  batch: Batch,
  defaulted?: Defaulted,
): Promise<number[]> {
  const { table, key } = rule;
  const triggers = table.triggers && new MergeTriggers(table, context);
  const target: MergeTarget = {
    transaction: context.transaction,
    async insertMissing(rows) {
      const load = { table, columns: table.columns, batch: rows };
      const inserted: Batch[] = [];
      for await (const output of runCopy(context, load, (root) => ({
        ...root,
        onConflict: { indexes: [key.oid] },
      })))
        inserted.push({ length: output.length, columns: output.columns.slice(-table.columns.length) });
      endStatement(context);
      for (const written of inserted) await triggers?.inserted(written);
      const count = inserted.reduce((sum, { length }) => sum + length, 0);
      return count === 0 || count === rows.length ? everyRow(count) : positionsOf(concatBatches(inserted), rows, rule);
    },
    inStatement: (work) => work(context.statement).finally(() => context.refreshStatement()),
    async insert(rows) {
      const outputs = runCopy(context, { table, columns: table.columns, batch: rows }, (root) => root);
      for await (const { length, columns } of outputs)
        await triggers?.written({ length, columns: columns.slice(-table.columns.length) });
      endStatement(context);
    },
    review: triggers && ((old, next) => triggers.beforeUpdate(old, next)),
  };
  const refused: number[][] = [];
  // The main thread has a turn between pieces, since repeats are applied one by one.
  for (let start = 0; start < batch.length; start += MAX_BATCH_ROWS) {
    const end = Math.min(start + MAX_BATCH_ROWS, batch.length);
    const piece = sliceBatch(batch, start, end);
    const left = await triggers?.beforeInsert(piece);
    const flags = defaulted
      ?.map((column) => column?.subarray(start, end))
      .map((column) => (column && left ? takeArray(column, left.positions) : column));
    const rows = left?.rows ?? piece;
    const misfits = rows.length > 0 ? await mergeRows(rule, target, rows, flags) : [];
    refused.push(misfits.map((row) => start + (left?.positions[row] ?? row)));
    await context.interrupt.yieldIfDue();
  }
  await triggers?.finish();
  return refused.flat();
}

/** `types` has the type of each column that a writer needs, by its name. */
export function requireColumns(table: Table, types: Readonly<Record<string, string>>): TableColumn[] {
  return Object.entries(types).map(([name, type]) => {
    const column = table.columns.find((candidate) => candidate.name === name && candidate.type.name === type);
    if (!column) throw new SqlError('55000', `table "${table.name}" needs the column "${name}" of type ${type}`);
    return column;
  });
}

/** Runs one statement of DDL under the writer's privileges. */
export async function changeSchema(sql: string, context: StatementContext): Promise<void> {
  await runSql(sql, context);
  context.refreshStatement();
}

/** The search path without the system's schemas, so that their relations hide no table. */
export function userSchemas({ bindContext }: StatementContext): NameContext {
  const { catalog, database, searchPath } = bindContext;
  return { catalog, database, searchPath: searchPath.filter((oid) => catalog.get(oid)?.parent === database) };
}

/** Makes `attempt` again when it has met a newer change, or has lost a deadlock with another writer. */
export function retrying<Result>(context: StatementContext, attempt: () => Promise<Result>): Promise<Result> {
  return restarting(context, () =>
    attempt().catch((error: unknown) => {
      throw error instanceof SqlError && error.code === '40P01' ? new RestartStatement() : error;
    }),
  );
}
