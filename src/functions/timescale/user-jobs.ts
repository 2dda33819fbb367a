/** A user's job calls a procedure or function on a schedule. */
import { idOfJob, intervalOf, scheduledAfter, titleOf } from '../../catalog/jobs.ts';
import type { Catalog } from '../../catalog/catalog.ts';
import { isInOtherDatabase, qualifiedName } from '../../catalog/names.ts';
import type { Job, JobSettings, Routine } from '../../catalog/objects.ts';
import { requirePrivilege } from '../../catalog/privileges.ts';
import { calledParameters, routineTypeOid } from '../../catalog/routines.ts';
import { intervalSpan } from '../../types/compare.ts';
import { isValidTimestamp } from '../../types/datetime/calendar.ts';
import { zoneNamed } from '../../types/datetime/zone.ts';
import { SqlError } from '../../types/errors.ts';
import { DEFAULT_FORMAT } from '../../types/format-context.ts';
import { textFormatter, textParser } from '../../types/forms.ts';
import { oidOf, T, type SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import type { FunctionDefinition } from '../definition.ts';
import { defineValue, type Call, type Fields } from './define.ts';
import { periodIn } from './policies.ts';

/** Returns the user's routine that the argument names. It must take exactly those types. */
export function routineIn({ given, session }: Call, parameter: string, types: readonly SqlType[]): Routine {
  const { catalog, database } = session;
  const routine = catalog.getAs('routine', given[parameter] as number);
  const takes = routine && calledParameters(routine).map(({ type }) => routineTypeOid(type));
  if (!routine || isInOtherDatabase(catalog, database, routine.oid) || takes!.join() !== types.map(oidOf).join()) {
    const list = types.map(({ name }) => name).join(', ');
    throw new SqlError('22023', `${parameter} must be a user's function or procedure that takes (${list})`);
  }
  if (catalog.getAs('schema', routine.parent)!.temporary)
    throw new SqlError('22023', `${parameter} must not be temporary`);
  requirePrivilege(session, routine, 'EXECUTE');
  return routine;
}

function lengthIn(call: Call, parameter: string, least: bigint): string | undefined {
  const text = periodIn(call, parameter) as string | null;
  if (text === null) return undefined;
  const interval = intervalOf(text);
  if (Math.min(interval.months, interval.days, Number(interval.micros)) < 0 || intervalSpan(interval) < least)
    throw new SqlError('22023', `${parameter} must be ${least > 0n ? 'positive' : 'zero or positive'}`);
  return text;
}

function configIn({ given }: Call): string | undefined {
  const text = given.config === null ? undefined : textFormatter(T.jsonb, DEFAULT_FORMAT)(given.config);
  if (text?.startsWith('{') === false) throw new SqlError('22023', 'the config of a job must be an object');
  return text;
}

/** Applies the arguments that add_job and alter_job share. One that is NULL changes nothing. */
export function withArguments<Settings extends JobSettings>(call: Call, job: Settings): Settings {
  const { given, context } = call;
  const pick = <Type>(name: string): Type | undefined => (given[name] ?? undefined) as Type | undefined;
  const [initialStart, timeZone] = [pick<bigint>('initial_start'), pick<string>('timezone')];
  const changed: Settings = {
    ...job,
    schedule: lengthIn(call, 'schedule_interval', 1n) ?? job.schedule,
    maxRuntime: lengthIn(call, 'max_runtime', 0n) ?? job.maxRuntime,
    retryPeriod: lengthIn(call, 'retry_period', 0n) ?? job.retryPeriod,
    maxRetries: pick<number>('max_retries') ?? job.maxRetries,
    scheduled: pick<boolean>('scheduled') ?? job.scheduled,
    isFixed: pick<boolean>('fixed_schedule') ?? job.isFixed,
    config: configIn(call) ?? job.config,
    title: pick<string>('job_name') ?? job.title,
    initialStart: `${initialStart ?? job.initialStart}`,
    timeZone: timeZone ?? job.timeZone,
  };
  if (timeZone !== undefined) zoneNamed(timeZone);
  if (initialStart !== undefined && !isValidTimestamp(initialStart))
    throw new SqlError('22023', 'initial_start must be finite');
  // This also refuses a schedule that leaves the range of times.
  const following = scheduledAfter(changed, context.now);
  const isMoved = changed.schedule !== job.schedule || changed.timeZone !== job.timeZone || initialStart !== undefined;
  const check = pick<number>('check_config');
  return {
    ...changed,
    nextStart: `${pick<bigint>('next_start') ?? (isMoved ? following : job.nextStart)}`,
    check: check === undefined ? job.check : check === 0 ? undefined : routineIn(call, 'check_config', [T.jsonb]).oid,
  };
}

/** The job's columns in `timescaledb_information.jobs` and in the result of alter_job. */
export function userJobFields(catalog: Catalog, job: Job): Fields {
  const routine = catalog.getAs('routine', job.routine)!;
  const check = job.check === undefined ? undefined : catalog.getAs('routine', job.check);
  const schemaOf = ({ parent }: Routine): Value => catalog.get(parent)!.name;
  return {
    job_id: idOfJob(job),
    application_name: titleOf(job),
    schedule_interval: intervalOf(job.schedule),
    max_runtime: intervalOf(job.maxRuntime),
    max_retries: job.maxRetries,
    retry_period: intervalOf(job.retryPeriod),
    proc_schema: schemaOf(routine),
    proc_name: routine.name,
    owner: job.owner,
    scheduled: job.scheduled,
    fixed_schedule: job.isFixed,
    config: job.config && textParser(T.jsonb, DEFAULT_FORMAT)(job.config),
    next_start: job.scheduled ? BigInt(job.nextStart) : null,
    initial_start: BigInt(job.initialStart),
    timezone: job.timeZone,
    ...(check && {
      check_schema: schemaOf(check),
      check_name: check.name,
      check_config: qualifiedName(catalog, check),
    }),
  };
}

async function addJob(call: Call): Promise<number> {
  const { given, session, context } = call;
  session.server.requireWritable('add_job()');
  const role = session.catalog.getAs('role', session.currentRole)!;
  if (!role.login) throw new SqlError('42501', `role "${role.name}" may not log in, and so cannot run jobs`);
  if (given.schedule_interval === null) throw new SqlError('22023', 'schedule_interval cannot be NULL');
  const settings = withArguments(call, {
    routine: routineIn(call, 'proc', [T.int4, T.jsonb]).oid,
    schedule: '',
    maxRuntime: '0',
    maxRetries: -1,
    retryPeriod: '5 minutes',
    scheduled: true,
    isFixed: true,
    initialStart: `${context.now}`,
    nextStart: '',
  });
  return idOfJob(await session.server.jobs.add({ ...settings, nextStart: settings.initialStart }));
}

export const addJobFunction: FunctionDefinition = defineValue(
  {
    name: 'add_job',
    parameters: [
      ['proc', 'regproc'],
      ['schedule_interval', 'interval'],
      ['config', 'jsonb', null],
      ['initial_start', 'timestamptz', null],
      ['scheduled', 'bool', 'true'],
      ['check_config', 'regproc', null],
      ['fixed_schedule', 'bool', 'true'],
      ['timezone', 'text', null],
      ['job_name', 'text', null],
    ],
    returns: 'int4',
    doc: 'Has a procedure or function of `(job_id int, config jsonb)` called on a schedule, as the current role.',
  },
  addJob,
);
