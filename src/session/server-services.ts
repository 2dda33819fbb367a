import type { ServerServices } from '../functions/context.ts';
import { awaitEnd, signalBackend } from '../statements/backends.ts';
import { backupServices } from './backup.ts';
import { makeHypertable } from '../ddl/extensions.ts';
import { refreshNow } from '../ddl/rollups.ts';
import type { Execution } from './execution.ts';
import { retentionServices } from '../statements/retention/services.ts';
import { routineByOid, signatureOf } from '../system/routines.ts';
import { tableUsage } from '../system/rows/storage.ts';
import { viewDefinition } from '../system/view-definition.ts';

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
    writeLines: (lines, unit) => context.owner.resources.writeLines(context, lines, unit),
    findBackends: () => context.findBackends(),
    signal: (pid, action) => signalBackend(context, pid, action),
    awaitEnd: (pid, timeout) => awaitEnd(context, pid, timeout),
    makeHypertable: (request) => makeHypertable(context, request),
    refreshRollup: (view) => refreshNow(context, view),
  };
}
