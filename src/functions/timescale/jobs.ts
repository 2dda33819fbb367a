/** A job can be listed, paused, run and deleted by its id. Each policy is one, and so is what add_job makes. */
import type { Job, RollupView, Table } from '../../catalog/objects.ts';
import { isInOtherDatabase } from '../../catalog/names.ts';
import { jobIdOf, policiesOf, subjectOfJob, type Policy, type PolicyKind } from '../../catalog/policies.ts';
import { hasPrivilegesOf } from '../../catalog/privileges.ts';
import { isRetainable, retentionOf } from '../../catalog/rollups.ts';
import { SqlError } from '../../types/errors.ts';
import { DEFAULT_FORMAT } from '../../types/format-context.ts';
import { textParser } from '../../types/forms.ts';
import { T } from '../../types/sql-type.ts';
import type { FunctionDefinition } from '../definition.ts';
import { defineRows, defineValue, failUnless, ownRelation, refuseGiven, type Call, type Fields } from './define.ts';
import { periodIn, setPolicy } from './policies.ts';
import { addJobFunction, userJobFields, withArguments } from './user-jobs.ts';

interface PolicyJob {
  readonly relation: Table | RollupView;
  readonly kind: PolicyKind;
  readonly policy: Policy;
}

/** TimescaleDB's names, and how often Varve looks for that work. */
const KINDS = {
  retention: { title: 'Retention', procedure: 'policy_retention', schedule: '5 seconds' },
  compression: { title: 'Compression', procedure: 'policy_compression', schedule: '1 second' },
  refresh: {
    title: 'Refresh Continuous Aggregate',
    procedure: 'policy_refresh_continuous_aggregate',
    schedule: '1 second',
  },
};

function configOf({ relation, kind, policy }: PolicyJob): object {
  const retention = retentionOf(relation)!;
  const own =
    kind === 'retention' ? { drop_after: /^\d{1,15}$/.test(retention) ? Number(retention) : retention } : policy.config;
  return { ...own, [kind === 'refresh' ? 'mat_hypertable_id' : 'hypertable_id']: relation.oid };
}

/** The job's columns in `timescaledb_information.jobs` and in the result of alter_job. */
export function jobFields(job: PolicyJob): Fields {
  const { title, procedure, schedule } = KINDS[job.kind];
  const id = jobIdOf(job.relation.oid, job.kind);
  const interval = textParser(T.interval, DEFAULT_FORMAT);
  return {
    job_id: id,
    application_name: `${title} Policy [${id}]`,
    schedule_interval: interval(job.policy.schedule ?? schedule),
    max_runtime: interval('0'),
    max_retries: -1,
    retry_period: interval(schedule),
    proc_schema: '_timescaledb_functions',
    proc_name: procedure,
    scheduled: !job.policy.paused,
    fixed_schedule: false,
    config: textParser(T.jsonb, DEFAULT_FORMAT)(JSON.stringify(configOf(job))),
  };
}

function findJob(call: Call): PolicyJob | Job | undefined {
  const { session } = call;
  const id = call.given.job_id as number | null;
  if (id === null) throw new SqlError('22023', 'job ID cannot be NULL');
  const { oid, kind } = subjectOfJob(id);
  const object = isInOtherDatabase(session.catalog, session.database, oid) ? undefined : session.catalog.get(oid);
  if (kind === 'routine' && object?.kind === 'job' && object.parent === session.database) {
    session.server.requireWritable(`${call.name}()`);
    if (!hasPrivilegesOf(session, object.owner)) throw new SqlError('42501', `must be owner of job ${id}`);
    return object;
  }
  if (kind !== undefined && kind !== 'routine' && isRetainable(object)) {
    const policy = policiesOf(object)[kind];
    if (policy) return { relation: ownRelation(call, oid), kind, policy };
  }
  failUnless(call, call.given.if_exists ?? false, '42704', `job ${id} not found`);
  return undefined;
}

function configIn(text: string): NonNullable<Policy['config']> {
  const parsed: unknown = JSON.parse(text);
  if (typeof parsed !== 'object' || parsed === null || Array.isArray(parsed))
    throw new SqlError('22023', 'the config of a policy must be an object');
  const { hypertable_id: table, mat_hypertable_id: rollup, ...config } = parsed as NonNullable<Policy['config']>;
  return config;
}

async function alterJob(call: Call): Promise<Fields[]> {
  const job = findJob(call);
  if (!job) return [];
  if (job.kind === 'job') {
    const changed = await call.session.server.jobs.change(job.oid, (current) => withArguments(call, current));
    return [userJobFields(call.session.catalog, changed)];
  }
  const { relation, kind, policy } = job;
  const { scheduled, config: text, next_start: nextStart, initial_start: initialStart } = call.given;
  refuseGiven(call, 'check_config', 'job_name');
  // A retention does not wait for a time, and must not go on while its owner believes that it does.
  if (kind === 'retention' && [nextStart, initialStart].some((time) => (time as bigint) > call.context.now))
    throw new SqlError('0A000', 'a retention cannot be put off', { hint: 'Pause it with scheduled => false.' });
  const config = text === null ? undefined : configIn(text as string);
  const changed = {
    schedule: (periodIn(call, 'schedule_interval') as string | null) ?? policy.schedule,
    config: kind === 'retention' ? undefined : (config ?? policy.config),
    paused: scheduled === null ? policy.paused : !scheduled || undefined,
  };
  const period = kind === 'retention' && config && { retention: `${config.drop_after}` };
  await setPolicy(call, relation, kind, changed, period || {});
  return [jobFields(findJob(call) as PolicyJob)];
}

export const jobFunctions: readonly FunctionDefinition[] = [
  addJobFunction,
  defineRows(
    {
      name: 'alter_job',
      parameters: [
        ['job_id', 'int4'],
        ['schedule_interval', 'interval', null],
        ['max_runtime', 'interval', null],
        ['max_retries', 'int4', null],
        ['retry_period', 'interval', null],
        ['scheduled', 'bool', null],
        ['config', 'jsonb', null],
        ['next_start', 'timestamptz', null],
        ['if_exists', 'bool', 'false'],
        ['check_config', 'regproc', null],
        ['fixed_schedule', 'bool', null],
        ['initial_start', 'timestamptz', null],
        ['timezone', 'text', null],
        ['job_name', 'text', null],
      ],
      returns: [
        ['job_id', 'int4'],
        ['schedule_interval', 'interval'],
        ['max_runtime', 'interval'],
        ['max_retries', 'int4'],
        ['retry_period', 'interval'],
        ['scheduled', 'bool'],
        ['config', 'jsonb'],
        ['next_start', 'timestamptz'],
        ['check_config', 'text'],
        ['fixed_schedule', 'bool'],
        ['initial_start', 'timestamptz'],
        ['timezone', 'text'],
        ['application_name', 'name'],
      ],
      doc: "Changes a job. `scheduled => false` pauses it, and `config` sets a retention's `drop_after`.",
    },
    alterJob,
  ),
  defineValue(
    { name: 'delete_job', parameters: [['job_id', 'int4']], returns: 'void', doc: 'Removes a job.' },
    (call) => {
      const job = findJob(call)!;
      if (job.kind === 'job') return call.session.server.jobs.remove(job.oid);
      const { relation, kind } = job;
      return setPolicy(call, relation, kind, undefined, kind === 'retention' ? { retention: undefined } : {});
    },
  ),
  defineValue(
    {
      name: 'run_job',
      parameters: [['job_id', 'int4']],
      returns: 'void',
      doc: 'Runs a job now, even one that is paused.',
    },
    (call) => {
      const job = findJob(call)!;
      if (job.kind === 'job') return call.session.server.jobs.run(job);
      const { relation, kind } = job;
      const { hypertables } = call;
      if (kind === 'retention') return hypertables.applyRetention(relation);
      return relation.kind === 'view' && kind === 'refresh'
        ? hypertables.refresh(relation)
        : hypertables.compress(relation);
    },
  ),
];
