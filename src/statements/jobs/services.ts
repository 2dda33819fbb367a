/** Adds, changes, removes and runs users' jobs. */
import type { Catalog } from '../../catalog/catalog.ts';
import { idOfJob } from '../../catalog/jobs.ts';
import { qualifiedName } from '../../catalog/names.ts';
import type { Job } from '../../catalog/objects.ts';
import { findLocked, pin, put } from '../../ddl/objects.ts';
import { keepObject } from '../../ddl/routines.ts';
import type { JobServices } from '../../functions/context.ts';
import { SqlError } from '../../types/errors.ts';
import { quoteLiteral } from '../../types/identifiers.ts';
import type { StatementContext } from '../context.ts';
import { runSql } from '../nested.ts';

function callText(catalog: Catalog, oid: number, leading: readonly number[], config: string | undefined): string {
  const routine = catalog.getAs('routine', oid)!;
  const args = [...leading, `${config === undefined ? 'NULL' : quoteLiteral(config)}::pg_catalog.jsonb`];
  return `${routine.isProcedure ? 'CALL' : 'SELECT'} ${qualifiedName(catalog, routine)}(${args.join(', ')})`;
}

/** Gives the statement that runs the job. */
export function jobStatement(catalog: Catalog, job: Job): string {
  return callText(catalog, job.routine, [idOfJob(job)], job.config);
}

/** Undefined if the job has been removed meanwhile. */
export function lockJob(context: StatementContext, oid: number): Promise<Job | undefined> {
  return findLocked(context, () => context.transaction.catalog.getAs('job', oid));
}

/** The jobs that a CALL statement has asked to run. */
const afterCall = new WeakMap<StatementContext, Job[]>();

/** A job may commit only when no query is running, so CALL runs its job once its own query has ended. */
export async function withJobsAfterwards(context: StatementContext, query: () => Promise<unknown>): Promise<void> {
  const jobs: Job[] = [];
  afterCall.set(context, jobs);
  await query().finally(() => afterCall.delete(context));
  for (const job of jobs) {
    context.release();
    await runSql(jobStatement(context.transaction.catalog, job), context);
  }
}

/** What runs here cannot end the transaction. */
async function runWithin(outer: StatementContext, sql: string): Promise<void> {
  const context = outer.nested({ isInRoutine: true });
  await runSql(sql, context).finally(() => context.release());
}

async function store(context: StatementContext, job: Job, before?: Job): Promise<Job> {
  const { routine, check, config } = job;
  for (const oid of [routine, check ?? []].flat()) await keepObject(context, oid, job);
  if (check !== undefined && (check !== before?.check || config !== before.config))
    await runWithin(context, callText(context.transaction.catalog, check, [], config));
  put(context, job);
  return job;
}

export function jobServices(context: StatementContext): JobServices {
  const lock = async (oid: number): Promise<Job> => {
    const job = await lockJob(context, oid);
    if (!job) throw new SqlError('42704', `job ${idOfJob({ oid })} not found`);
    return job;
  };
  return {
    async add(settings) {
      const { database: parent, currentRole: owner } = context.session;
      await pin(context, owner);
      const oid = context.store.allocateOid();
      const record = { runs: [], successes: 0, failures: 0, failuresInARow: 0 };
      return store(context, { kind: 'job', oid, name: `${idOfJob({ oid })}`, parent, owner, ...settings, ...record });
    },
    async change(oid, change) {
      const job = await lock(oid);
      return store(context, change(job), job);
    },
    async remove(oid) {
      await lock(oid);
      context.transaction.changeCatalog([{ drop: oid }]);
    },
    async run(job) {
      const waiting = afterCall.get(context);
      if (waiting) waiting.push(job);
      else await runWithin(context, jobStatement(context.transaction.catalog, job));
    },
  };
}
