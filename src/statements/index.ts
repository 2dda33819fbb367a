/** Hands each kind of statement to the code that runs it. Those that act on a session are in session/commands/. */
import type { Node } from '@pgsql/types';
import { runDdl } from '../ddl/index.ts';
import type { ResultColumn } from '../planner/binder/index.ts';
import type { ParsedStatement } from '../planner/parse.ts';
import { boundCall, runCall, runDo } from '../procedures/commands.ts';
import { unsupported } from '../types/errors.ts';
import type { StatementContext } from './context.ts';
import { runCopy } from './copy.ts';
import { explainColumns, runExplain } from './explain.ts';
import { setConstraints } from './foreign-keys/deferred.ts';
import { isQuery } from './kinds.ts';
import { checkpoint, vacuum } from './maintenance.ts';
import { statementName } from './names.ts';
import { type Outcome, computedColumn } from './outcome.ts';
import { applyArguments, deallocate, prepare } from './prepare.ts';
import type { Prepared } from './prepared.ts';
import { restarting, runQuery, openTables, startReading } from './query.ts';
import { runSet, runShow, showColumns } from './set.ts';

/** This returns undefined when the statement returns no rows. */
export function resultColumns(prepared: Prepared, context: StatementContext): readonly ResultColumn[] | undefined {
  const node = prepared.statement?.node;
  if (!node) return undefined;
  if (isQuery(node)) return prepared.bound(context).columns;
  if ('VariableShowStmt' in node) return showColumns(node.VariableShowStmt.name!, context.settings);
  if ('ExplainStmt' in node) return explainColumns(node.ExplainStmt);
  if ('CallStmt' in node)
    return boundCall(node.CallStmt, context, prepared.parameterTypes)?.type.fields?.map(({ name, type }) =>
      computedColumn(name, type),
    );
  const executed = 'ExecuteStmt' in node && context.preparedStatements.byName.get(node.ExecuteStmt.name!);
  return executed ? resultColumns(executed, context) : undefined;
}

export function startIfReadOnly(prepared: Prepared, context: StatementContext): Outcome | undefined {
  if (!prepared.statement || prepared.statement.lifted || !isQuery(prepared.statement.node)) return undefined;
  const bound = prepared.bound(context);
  if (bound.writes) return undefined;
  // The statement then goes the way that can wait, where it also hears of any failure.
  return openTables(bound, context)?.catch(() => {}) ? undefined : startReading(bound, context);
}

export async function runStatement(prepared: Prepared, context: StatementContext): Promise<Outcome> {
  const { statement } = prepared;
  if (!statement) return { tag: '' };
  const { node } = statement;
  if (isQuery(node)) return runQuery(prepared, context);
  if ('ExecuteStmt' in node) return runStatement(await applyArguments(node.ExecuteStmt, context), context);
  if ('VariableShowStmt' in node) return runShow(node.VariableShowStmt.name!, context.settings);
  if ('ExplainStmt' in node) return runExplain(node.ExplainStmt, prepared, context);
  const call = 'CallStmt' in node && boundCall(node.CallStmt, context);
  if (call) return runCall(call, context);
  return { tag: await runUtility(statement, context) };
}

/** The statements that give only a tag. */
function runUtility(statement: ParsedStatement, context: StatementContext): string | Promise<string> {
  const { node } = statement;
  if ('VariableSetStmt' in node) return runSet(node.VariableSetStmt, context);
  if ('DoStmt' in node) return runDo(node.DoStmt, context);
  if ('CopyStmt' in node) return runCopy(node.CopyStmt, statement, context);
  if ('PrepareStmt' in node) return prepare(node.PrepareStmt, statement, context);
  if ('DeallocateStmt' in node) return deallocate(node.DeallocateStmt.name, context.preparedStatements);
  if ('CheckPointStmt' in node) return checkpoint(context);
  if ('VacuumStmt' in node) return vacuum(node.VacuumStmt, context);
  // Nothing can be listened to, so there is never anything to stop.
  if ('UnlistenStmt' in node) return 'UNLISTEN';
  if ('ConstraintsSetStmt' in node) return setConstraints(node.ConstraintsSetStmt, context);
  return runDefinition(node, context);
}

async function runDefinition(node: Node, context: StatementContext): Promise<string> {
  if (!('LockStmt' in node)) context.fixIsolation();
  const tag = await restarting(context, () => runDdl(node, context));
  if (tag === undefined) throw unsupported(statementName(node));
  context.interrupt.check();
  context.release();
  return tag;
}
