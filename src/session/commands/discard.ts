/** DISCARD. */
import type { DiscardMode } from '@pgsql/types';
import { refuseInBlock } from '../../statements/blocks.ts';
import { deallocate } from '../../statements/prepare.ts';
import { dropTemporarySchemas } from '../../system/bootstrap.ts';
import type { Execution } from '../execution.ts';

export function discard(target: DiscardMode, execution: Execution): string {
  const { owner } = execution;
  const all = target === 'DISCARD_ALL';
  if (all) {
    refuseInBlock('DISCARD ALL', execution);
    owner.portals.closeSince(0);
    owner.settings.set('session_authorization', null, false);
    owner.settings.set('role', null, false);
    owner.settings.resetAll();
    deallocate(undefined, owner.statements);
    owner.locks.unlockAll();
  }
  if (all || target === 'DISCARD_SEQUENCES') owner.sequences.clear();
  if ((all || target === 'DISCARD_TEMP') && owner.usedTemporarySchema) {
    execution.transaction.changeCatalog(dropTemporarySchemas(owner.catalog, (pid) => pid === owner.pid));
  }
  return target.replace('_', ' ');
}
