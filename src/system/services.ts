import type { ServerServices } from '../functions/context.ts';
import { awaitEnd, signalBackend } from '../session/access/backends.ts';
import { backupServices } from '../session/backup.ts';
import { makeHypertable } from '../ddl/extensions.ts';
import { refreshNow } from '../ddl/rollups.ts';
import type { Execution } from '../session/execution.ts';
import { retentionServices } from '../jobs/retention/services.ts';
import { routineByOid, signatureOf } from './routines.ts';
import { tableUsage } from './rows/storage.ts';
import { viewDefinition } from './view-definition.ts';

export function serverServices(context: Execution): ServerServices {
  return {
    startedAt: context.serverStart,
    requireWritable: (command) => context.requireWritable(command),
    backup: () => backupServices(context),
    retention: retentionServices(context),
    viewDefinition: (view) => viewDefinition(context.session, view),
    routineSignature(oid) {
      const routine = routineByOid(oid);
      return routine && signatureOf(routine);
    },
    tableUsage: (table) => tableUsage(context, table),
    findBackends: () => context.findBackends(),
    signal: (pid, action) => signalBackend(context, pid, action),
    awaitEnd: (pid, timeout) => awaitEnd(context, pid, timeout),
    makeHypertable: (request) => makeHypertable(context, request),
    refreshRollup: (view) => refreshNow(context, view),
  };
}
