/** The rows of timescaledb_information that tell of jobs: the policies, and users' own. */
import { idOfJob, titleOf } from '../../catalog/jobs.ts';
import type { Job, RollupView, Table } from '../../catalog/objects.ts';
import { policiesOf, POLICY_KINDS } from '../../catalog/policies.ts';
import { hasPrivilegesOf } from '../../catalog/privileges.ts';
import { isRetainable } from '../../catalog/rollups.ts';
import { jobFields } from '../../functions/timescale/jobs.ts';
import { userJobFields } from '../../functions/timescale/user-jobs.ts';
import type { StatementContext } from '../../statements/context.ts';
import { subtractTimestamps } from '../../types/datetime/interval.ts';
import { byOid, nameOf, relationsOf, type Producers, type Row } from './shared.ts';

function policyRows(context: StatementContext): Row[] {
  const relations: (Table | RollupView)[] = relationsOf(context, 'table', 'view').filter(isRetainable);
  return relations.flatMap((relation) => {
    const policies = policiesOf(relation);
    return POLICY_KINDS.flatMap((kind) => {
      const policy = policies[kind];
      if (!policy) return [];
      return {
        ...jobFields({ relation, kind, policy }),
        hypertable_schema: nameOf(context, relation.parent),
        hypertable_name: relation.name,
        owner: relation.owner,
        job_status: policy.paused ? 'Paused' : 'Scheduled',
      };
    });
  });
}

function jobsOf({ session }: StatementContext): Job[] {
  return byOid(session.catalog.all('job')).filter(({ parent }) => parent === session.database);
}

function timeOf(text: string | undefined): bigint | undefined {
  return text === undefined ? undefined : BigInt(text);
}

function statisticsOf({ backends, session }: StatementContext, job: Job): Row {
  const last = job.runs.at(-1);
  const [start, finish] = [timeOf(last?.start), timeOf(last?.finish)];
  const isRunning =
    finish === undefined &&
    [...backends.values()].some(({ role, applicationName }) => role === job.owner && applicationName === titleOf(job));
  return {
    ...userJobFields(session.catalog, job),
    last_run_started_at: start,
    last_successful_finish: timeOf(job.lastSuccess),
    last_run_status: finish === undefined ? null : last!.error ? 'Failed' : 'Success',
    job_status: isRunning ? 'Running' : job.scheduled ? 'Scheduled' : 'Paused',
    last_run_duration: finish === undefined ? null : subtractTimestamps(finish, start!),
    total_runs: BigInt(last?.number ?? 0),
    total_successes: BigInt(job.successes),
    total_failures: BigInt(job.failures),
  };
}

/** An error may quote data, so only a job's owner sees its runs. */
function runRows(context: StatementContext): Row[] {
  const { session } = context;
  return jobsOf(context)
    .filter(({ owner }) => hasPrivilegesOf(session, owner))
    .flatMap((job) => {
      const { proc_schema, proc_name } = userJobFields(session.catalog, job);
      return job.runs.map(({ number, start, finish, error }) => ({
        id: BigInt(number),
        job_id: idOfJob(job),
        proc_schema,
        proc_name,
        succeeded: finish === undefined ? null : !error,
        start_time: timeOf(start),
        finish_time: timeOf(finish),
        sqlerrcode: error?.code,
        err_message: error?.message,
      }));
    });
}

export const TIMESCALE_JOB_ROWS: Producers = {
  jobs: (context) => [
    ...policyRows(context),
    ...jobsOf(context).map((job) => userJobFields(context.session.catalog, job)),
  ],
  async job_stats(context) {
    await context.findBackends();
    return [...policyRows(context), ...jobsOf(context).map((job) => statisticsOf(context, job))];
  },
  job_history: runRows,
  job_errors: (context) => runRows(context).filter(({ succeeded }) => succeeded === false),
};
