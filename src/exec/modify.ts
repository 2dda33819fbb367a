/** INSERT, UPDATE and DELETE. An update is a delete and an insert. */
import { isDeepStrictEqual } from 'node:util';
import type { Catalog } from '../catalog/catalog.ts';
import type { Table } from '../catalog/objects.ts';
import { hasPrivilege } from '../catalog/privileges.ts';
import { outputColumns } from '../planner/columns.ts';
import type { Modify } from '../planner/plan.ts';
import { SqlError } from '../types/errors.ts';
import { sliceBatch } from '../types/vector-ops.ts';
import type { Batch, FixedVector } from '../types/vector.ts';
import { beside, dense } from './batches.ts';
import type { Execution, Push, Sink } from './execution.ts';
import { positionOf } from './expr/compile.ts';
import { changedByTrigger, keep, writeNewVersions, type Change, type Target } from './modify/change.ts';
import { compileConstraints } from './modify/constraints.ts';
import { refusingDroppedTimes } from './modify/dropped-times.ts';
import { lockRows } from './modify/lock.ts';
import { modifyTriggered } from './modify/triggered.ts';
import { upsert } from './modify/upsert.ts';
import { drive, takeTurns, wait, type Task } from './task.ts';

const CONSTRAINT_CLASS = '23';

function insert(target: Target): Change {
  const { table, onConflict } = target.plan;
  if (onConflict?.update) return upsert(target, onConflict.indexes, onConflict.update);
  return async (input) => {
    const rows = target.rowsIn(input);
    const output = beside(input, rows.columns);
    if (onConflict) return keep(output, await target.statement.insertMissing(table, rows, onConflict.indexes));
    await target.statement.insert(table, rows);
    return output;
  };
}

/** The rows before a bad one go in first, since a duplicate among them is the earlier error. */
function checked(target: Target, change: Change): Change {
  return async (input) => {
    const broken = await drive(target.violation(target.rowsIn(input)));
    if (!broken) return change(input);
    if (broken.row > 0) await change(sliceBatch(input, 0, broken.row));
    throw broken.error;
  };
}

function remove({ plan, statement, rowsIn }: Target): Change {
  const position = positionOf(plan.rowId!, outputColumns(plan.input));
  // A row that has gone, and not because a join repeated it, was changed by a function that the statement called.
  const removed = plan.isInterleaved ? new Set<bigint>() : undefined;
  return async (input) => {
    const { values } = input.columns[position] as FixedVector<BigInt64Array>;
    const positions = await statement.delete(plan.table, values, plan.action === 'update' ? rowsIn(input) : undefined);
    if (removed) {
      for (const at of positions) removed.add(values[at]);
      if (values.some((id) => !removed.has(id))) throw changedByTrigger(plan);
    }
    return keep(input, positions);
  };
}

function update(target: Target): Change {
  const removeOld = remove(target);
  return async (input) => {
    const changed = await removeOld(input);
    const rows = target.rowsIn(changed);
    await writeNewVersions(target, rows);
    return beside(changed, rows.columns);
  };
}

function changeOf(plan: Modify, execution: Execution): Change {
  const columns = outputColumns(plan.input);
  const positions = plan.row.map((id) => positionOf(id, columns));
  const target: Target = {
    plan,
    execution,
    statement: execution.environment!.statement,
    violation: compileConstraints(plan, execution),
    rowsIn: (input) => ({ length: input.length, columns: positions.map((at) => input.columns[at]) }),
  };
  if (plan.action === 'insert') return refusingDroppedTimes(target, checked(target, insert(target)));
  return plan.action === 'update' ? refusingDroppedTimes(target, update(target)) : remove(target);
}

/** A constraint's error shows stored values, which a role that may only write must not see. */
function asSeenBy({ scope }: Execution, { table }: Modify, error: unknown): unknown {
  const { session } = scope.functions;
  if (!(error instanceof SqlError && error.code.startsWith(CONSTRAINT_CLASS))) return error;
  if (!session || hasPrivilege(session, table, 'SELECT')) return error;
  return new SqlError(error.code, error.message, { ...error.fields, detail: undefined });
}

/** The table's lock keeps others out, but a function or trigger of this very statement could alter or empty it. */
function requireUnaltered(table: Table, catalog: Catalog): void {
  const now = catalog.getAs('table', table.oid);
  if (now === table) return;
  const definition = (of: Table | undefined): unknown => [
    of?.filenode,
    of?.columns,
    of?.indexes,
    of?.checks,
    of?.foreignKeys,
  ];
  if (isDeepStrictEqual(definition(now), definition(table))) return;
  throw new SqlError(
    '55006',
    `cannot alter "${table.name}" because it is being used by active queries in this session`,
  );
}

export function* modify(plan: Modify, execution: Execution, { push }: Sink): Task {
  const environment = execution.environment!;
  if (!plan.table.isView) yield* wait(environment.statement.lockForWriting(plan.table));
  if (plan.action === 'lock') return yield* lockRows(plan, execution, push);
  const change = changeOf(plan, execution);
  const { session } = execution.scope.functions;
  const atStart = session?.catalog.getAs('table', plan.table.oid);
  const apply = async (input: Batch): Promise<Batch> => {
    if (atStart) requireUnaltered(atStart, session!.catalog);
    const output = await change(input).catch((error: unknown) => Promise.reject(asSeenBy(execution, plan, error)));
    await environment.wrote?.(output.length);
    return output;
  };
  if (plan.table.triggers && !plan.skipsTriggers) return yield* modifyTriggered(plan, execution, apply, push);
  yield* execution.run(plan.input, { push: (selection) => pushChanged(apply(dense(selection)), execution, push) });
}

function* pushChanged(changing: Promise<Batch>, { interrupt }: Execution, push: Push): Task {
  const output = yield* wait(changing);
  yield* takeTurns(interrupt);
  if (output.length > 0) yield* push(output);
}
