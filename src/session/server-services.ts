import type { ServerServices } from '../functions/context.ts';
import { awaitEnd, signalBackend } from '../statements/backends.ts';
import { describeRoutine } from '../system/routine-definitions.ts';
import { backupServices } from './backup.ts';
import type { Execution } from './execution.ts';
import { hypertableServices } from '../statements/hypertables/services.ts';
import { jobServices } from '../statements/jobs/services.ts';
import { routineByOid, signatureOf } from '../system/routines.ts';
import { tableUsage } from '../system/rows/storage.ts';
import { viewDefinition } from '../system/view-definition.ts';

export function serverServices(context: Execution): ServerServices {
  return {
    startedAt: context.serverStart,
    requireWritable: (command) => context.requireWritable(command),
    backup: () => backupServices(context),
    hypertables: hypertableServices(context),
    jobs: jobServices(context),
    viewDefinition: (view) => viewDefinition(context.session, view),
    routineSignature(oid) {
      const own = context.catalog.getAs('routine', oid);
      if (own) return describeRoutine(context.session, own);
      const routine = routineByOid(oid);
      return routine && signatureOf(routine);
    },
    tableUsage: (table) => tableUsage(context, table),
    writeLines: (lines, unit) => context.owner.resources.writeLines(context, lines, unit),
    statistics: context.owner.resources.monitor.statistics,
    findBackends: () => context.findBackends(),
    signal: (pid, action) => signalBackend(context, pid, action),
    awaitEnd: (pid, timeout) => awaitEnd(context, pid, timeout),
  };
}
