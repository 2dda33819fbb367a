/** Hands each kind of statement to the code that runs it. */
import type { Node } from '@pgsql/types';
import type { ResultColumn } from '../planner/binder/index.ts';
import type { ParsedStatement } from '../planner/parse.ts';
import { unsupported } from '../types/errors.ts';
import { runDdl } from '../ddl/index.ts';
import type { Execution } from '../session/execution.ts';
import { isQuery, type Prepared } from './prepared.ts';
import { runCopy } from './copy.ts';
import { closeCursor, declareCursor, fetchRows } from '../session/commands/cursors.ts';
import { explainColumns, runExplain } from './explain.ts';
import { checkpoint, discard, vacuum } from './maintenance.ts';
import { statementName } from './names.ts';
import type { Outcome } from './outcome.ts';
import { applyArguments, deallocate, prepare } from './prepare.ts';
import { restarting, runQuery, startReading } from './query.ts';
import { runSet, runShow, showColumns } from './set.ts';
import { controlTransaction } from '../session/commands/transaction.ts';

/** Undefined when the statement returns no rows. */
export function resultColumns(prepared: Prepared, execution: Execution): readonly ResultColumn[] | undefined {
  const { owner } = execution;
  const node = prepared.statement?.node;
  if (!node) return undefined;
  if (isQuery(node)) return prepared.bound(execution).columns;
  if ('VariableShowStmt' in node) return showColumns(node.VariableShowStmt.name!, owner);
  if ('ExplainStmt' in node) return explainColumns(node.ExplainStmt);
  if ('FetchStmt' in node && !node.FetchStmt.ismove) return owner.portals.find(node.FetchStmt.portalname!)?.columns;
  const executed = 'ExecuteStmt' in node && owner.statements.byName.get(node.ExecuteStmt.name!);
  return executed ? resultColumns(executed, execution) : undefined;
}

export function startIfReadOnly(prepared: Prepared, execution: Execution): Outcome | undefined {
  if (!prepared.statement || !isQuery(prepared.statement.node)) return undefined;
  const bound = prepared.bound(execution);
  return bound.writes ? undefined : startReading(bound, execution);
}

export async function runStatement(prepared: Prepared, execution: Execution): Promise<Outcome> {
  const { statement } = prepared;
  if (!statement) return { tag: '' };
  const { node } = statement;
  if (isQuery(node)) return runQuery(prepared, execution);
  if ('ExecuteStmt' in node) return runStatement(await applyArguments(node.ExecuteStmt, execution), execution);
  if ('VariableShowStmt' in node) return runShow(node.VariableShowStmt.name!, execution.owner);
  if ('ExplainStmt' in node) return runExplain(node.ExplainStmt, prepared, execution);
  if ('FetchStmt' in node) return fetchRows(node.FetchStmt, execution);
  return { tag: await runCommand(statement, execution) };
}

/** The statements that give only a tag. */
function runCommand(statement: ParsedStatement, execution: Execution): string | Promise<string> {
  const { node } = statement;
  const { owner } = execution;
  if ('TransactionStmt' in node) return controlTransaction(node.TransactionStmt, owner);
  if ('VariableSetStmt' in node) return runSet(node.VariableSetStmt, owner);
  if ('CopyStmt' in node) return runCopy(node.CopyStmt, statement, execution);
  if ('PrepareStmt' in node) return prepare(node.PrepareStmt, statement, execution);
  if ('DeallocateStmt' in node) return deallocate(node.DeallocateStmt.name, owner);
  if ('DeclareCursorStmt' in node) return declareCursor(node.DeclareCursorStmt, statement, execution);
  if ('ClosePortalStmt' in node) return closeCursor(node.ClosePortalStmt.portalname, owner);
  if ('DiscardStmt' in node) return discard(node.DiscardStmt.target ?? 'DISCARD_ALL', execution);
  if ('CheckPointStmt' in node) return checkpoint(execution);
  if ('VacuumStmt' in node) return vacuum(node.VacuumStmt, execution);
  // Nothing can be listened to, so there is never anything to stop.
  if ('UnlistenStmt' in node) return 'UNLISTEN';
  // No constraint is deferrable, and SET CONSTRAINTS ALL passes over those that are not.
  if ('ConstraintsSetStmt' in node && !node.ConstraintsSetStmt.constraints) return 'SET CONSTRAINTS';
  return runDefinition(node, execution);
}

async function runDefinition(node: Node, execution: Execution): Promise<string> {
  if (!('LockStmt' in node)) execution.owner.block.forQuery();
  const tag = await restarting(execution, () => runDdl(node, execution));
  if (tag === undefined) throw unsupported(statementName(node));
  await execution.session.settle();
  execution.interrupt.check();
  execution.release();
  return tag;
}
