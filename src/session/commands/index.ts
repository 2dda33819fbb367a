/** Runs the statements that act on the session itself, and hands the others to statements/. */
import type { ResultColumn } from '../../planner/binder/index.ts';
import { resultColumns, runStatement } from '../../statements/index.ts';
import type { Outcome } from '../../statements/outcome.ts';
import type { Prepared } from '../../statements/prepared.ts';
import type { Execution } from '../execution.ts';
import { closeCursor, declareCursor, fetchRows } from './cursors.ts';
import { discard } from './discard.ts';
import { controlTransaction } from './transaction.ts';

/** This returns undefined when the statement returns no rows. */
export function commandColumns(prepared: Prepared, execution: Execution): readonly ResultColumn[] | undefined {
  const node = prepared.statement?.node;
  if (!node || !('FetchStmt' in node)) return resultColumns(prepared, execution);
  return node.FetchStmt.ismove ? undefined : execution.owner.portals.find(node.FetchStmt.portalname!)?.columns;
}

export async function runCommand(prepared: Prepared, execution: Execution): Promise<Outcome> {
  const { statement } = prepared;
  if (!statement) return { tag: '' };
  const { node } = statement;
  const { owner } = execution;
  if ('TransactionStmt' in node) return { tag: await controlTransaction(node.TransactionStmt, owner) };
  if ('DeclareCursorStmt' in node) return { tag: declareCursor(node.DeclareCursorStmt, statement, execution) };
  if ('FetchStmt' in node) return fetchRows(node.FetchStmt, execution);
  if ('ClosePortalStmt' in node) return { tag: closeCursor(node.ClosePortalStmt.portalname, owner) };
  if ('DiscardStmt' in node) return { tag: discard(node.DiscardStmt.target ?? 'DISCARD_ALL', execution) };
  return runStatement(prepared, execution);
}
