/** BEGIN, COMMIT, ROLLBACK and savepoints. */
import type { Node, TransactionStmt } from '@pgsql/types';
import { currentTime } from '../../runtime/clock.ts';
import { onlyInBlocks } from '../../statements/blocks.ts';
import { setModes } from '../../statements/set.ts';
import { TRANSACTION_MODES } from '../../statements/settings/session-state.ts';
import { unsupported } from '../../types/errors.ts';
import type { Session } from '../session.ts';

const FAILURE_EXITS = ['TRANS_STMT_COMMIT', 'TRANS_STMT_ROLLBACK', 'TRANS_STMT_ROLLBACK_TO'];

/** Whether a failed transaction accepts the statement. */
export function endsFailure(node: Node): boolean {
  return 'TransactionStmt' in node && FAILURE_EXITS.includes(node.TransactionStmt.kind!);
}

function isExplicit({ block }: Session): boolean {
  return block.state === 'explicit' || block.state === 'failed';
}

function requireExplicit(command: string, session: Session): void {
  if (!isExplicit(session)) throw onlyInBlocks(command);
}

export async function controlTransaction(node: TransactionStmt, session: Session): Promise<string> {
  const { block } = session;
  switch (node.kind) {
    case 'TRANS_STMT_BEGIN':
    case 'TRANS_STMT_START':
      if (isExplicit(session)) {
        session.notice({ severity: 'WARNING', code: '25001', message: 'there is already a transaction in progress' });
      }
      setModes(node.options ?? [], '', session.settings);
      block.state = 'explicit';
      return node.kind === 'TRANS_STMT_BEGIN' ? 'BEGIN' : 'START TRANSACTION';
    case 'TRANS_STMT_COMMIT':
      return finish('COMMIT', node.chain ?? false, session);
    case 'TRANS_STMT_ROLLBACK':
      return finish('ROLLBACK', node.chain ?? false, session);
    case 'TRANS_STMT_SAVEPOINT':
      requireExplicit('SAVEPOINT', session);
      block.savepoint(node.savepoint_name!);
      return 'SAVEPOINT';
    case 'TRANS_STMT_RELEASE':
      requireExplicit('RELEASE SAVEPOINT', session);
      block.release(node.savepoint_name!);
      return 'RELEASE';
    case 'TRANS_STMT_ROLLBACK_TO':
      requireExplicit('ROLLBACK TO SAVEPOINT', session);
      block.rollbackTo(node.savepoint_name!);
      return 'ROLLBACK';
    default:
      throw unsupported('two-phase commit');
  }
}

async function finish(command: 'COMMIT' | 'ROLLBACK', chain: boolean, session: Session): Promise<string> {
  const { block, settings } = session;
  if (chain) requireExplicit(`${command} AND CHAIN`, session);
  if (!isExplicit(session)) {
    session.notice({ severity: 'WARNING', code: '25P01', message: 'there is no transaction in progress' });
  }
  const modes = chain ? TRANSACTION_MODES.map(({ name }) => [name, settings.value(name)]) : [];
  const done = block.state === 'failed' ? 'ROLLBACK' : command;
  if (done === 'COMMIT') await block.commit();
  else block.rollback();
  if (chain) [block.state, block.startedAt] = ['explicit', session.queryStart];
  for (const [name, value] of modes) settings.set(name, value, true);
  return done;
}

/** Carries out a procedure's COMMIT or ROLLBACK. */
export async function endInProcedure(commit: boolean, chain: boolean, session: Session): Promise<void> {
  const { block, settings } = session;
  const modes = chain ? TRANSACTION_MODES.map(({ name }) => [name, settings.value(name)]) : [];
  if (commit) await block.commit();
  else block.rollback();
  block.startedAt = currentTime();
  for (const [name, value] of modes) settings.set(name, value, true);
  await session.resources.cluster?.node.catchUp();
}
