/** Users' jobs: their ids, and when each runs next. */
import { intervalSpan } from '../types/compare.ts';
import { addToTimestamptz, multiplyInterval } from '../types/datetime/interval.ts';
import { zoneNamed } from '../types/datetime/zone.ts';
import { DEFAULT_FORMAT } from '../types/format-context.ts';
import { textParser } from '../types/forms.ts';
import { T } from '../types/sql-type.ts';
import type { Interval } from '../types/value.ts';
import type { Job, JobRun, JobSettings } from './objects.ts';
import { jobIdOf } from './policies.ts';

/** A job remembers this many of its runs. */
const KEPT_RUNS = 20;
/** The wait after a failure doubles with each one in a row, up to this many times. */
const MAX_DOUBLINGS = 20;

export function idOfJob({ oid }: Pick<Job, 'oid'>): number {
  return jobIdOf(oid, 'routine');
}

export function titleOf(job: Job): string {
  return `${job.title ?? 'User-Defined Action'} [${idOfJob(job)}]`;
}

export function intervalOf(text: string): Interval {
  return textParser(T.interval, DEFAULT_FORMAT)(text) as Interval;
}

/** Gives the first time of the job's schedule after `now`. Starts that were missed are not made up for. */
export function scheduledAfter(job: JobSettings, now: bigint): bigint {
  const [period, zone] = [intervalOf(job.schedule), zoneNamed(job.timeZone ?? 'UTC')];
  if (!job.isFixed) return addToTimestamptz(now, period, zone);
  const origin = BigInt(job.initialStart);
  const start = (count: number): bigint => addToTimestamptz(origin, multiplyInterval(period, count), zone);
  // Months and days vary in length, so this is only near the count.
  let count = Math.max(0, Number((now - origin) / intervalSpan(period)));
  while (count > 0 && start(count - 1) > now) count--;
  while (start(count) <= now) count++;
  return start(count);
}

export function isDue(job: Job, now: bigint): boolean {
  return job.scheduled && BigInt(job.nextStart) <= now;
}

/** The next start moves on before the run, so that a job which brings its server down does not do so again at once. */
export function withStart(job: Job, now: bigint): Job {
  const run: JobRun = { number: (job.runs.at(-1)?.number ?? 0) + 1, start: `${now}` };
  return { ...job, nextStart: `${scheduledAfter(job, now)}`, runs: [...job.runs, run].slice(-KEPT_RUNS) };
}

function nextAfterRun(job: Job, now: bigint): bigint {
  const regular = scheduledAfter(job, now);
  if (job.failuresInARow === 0) return regular;
  const doublings = BigInt(Math.min(job.failuresInARow - 1, MAX_DOUBLINGS));
  const retry = now + (intervalSpan(intervalOf(job.retryPeriod)) << doublings);
  return retry < regular ? retry : regular;
}

/** `started` is the job as the run began. A next start that has been set since then is kept. */
export function withFinish(job: Job, started: Job, now: bigint, error: JobRun['error']): Job {
  const { number } = started.runs.at(-1)!;
  const finished: Job = {
    ...job,
    runs: job.runs.map((run) => (run.number === number ? { ...run, finish: `${now}`, error } : run)),
    ...(error
      ? { failures: job.failures + 1, failuresInARow: job.failuresInARow + 1 }
      : { successes: job.successes + 1, failuresInARow: 0, lastSuccess: `${now}` }),
  };
  return {
    ...finished,
    scheduled: job.scheduled && (job.maxRetries < 0 || finished.failuresInARow <= job.maxRetries),
    nextStart: job.nextStart === started.nextStart ? `${nextAfterRun(finished, now)}` : job.nextStart,
  };
}
