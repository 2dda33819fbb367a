/** Keeps several fragments running, and hands their results to the stage's output in the order that they were listed. */
import { quietly } from '../../runtime/promises.ts';
import { SqlError } from '../../types/errors.ts';
import { profileOf, type Execution, type Stage } from '../execution.ts';
import { takeTurns, wait, type Task } from '../task.ts';
import type { Fragment, FragmentResult } from './fragment.ts';

export interface Job {
  /** Starts the fragment on a worker, or returns undefined to have it run on this thread. */
  send(): Promise<FragmentResult> | undefined;
  /** This is called when the worker is done. The result is undefined if it ran out of memory. */
  settle?(result: FragmentResult | undefined): void;
  /** An execution with the fragment's share of the rows, for running it on this thread. */
  here(): Execution;
}

/** A worker cannot spill, so what does not fit there is run again on this thread, where rows stream. */
function unlessOutOfMemory(error: unknown): undefined {
  if (error instanceof SqlError && error.code === '53200') return undefined;
  throw error;
}

export function* gather(
  jobs: readonly Job[],
  inFlight: number,
  { plan, buffers, counted }: Fragment,
  { exchange, top, output }: Stage,
  execution: Execution,
): Task {
  const { interrupt } = execution;
  const profile = profileOf(exchange ?? top, execution);
  if (profile) profile.fragments = (profile.fragments ?? 0) + jobs.length;
  const send = (job: Job): Promise<FragmentResult | undefined> | undefined => {
    const work = job.send();
    return work && quietly(work.catch(unlessOutOfMemory));
  };
  const running: ReturnType<typeof send>[] = [];
  for (const [at, job] of jobs.entries()) {
    while (running.length < inFlight && at + running.length < jobs.length)
      running.push(send(jobs[at + running.length]));
    const sent = running.shift();
    const result = sent && (yield* wait(interrupt.race(sent)));
    if (sent) job.settle?.(result);
    if (result) {
      result.rowCounts.forEach((rows, node) => (profileOf(counted[node], execution)!.rows += rows));
      if (result.state) yield* output.partial!.merge!(result.state);
      for (const batch of result.batches ?? []) yield* output.push(batch);
    } else {
      const nested = job.here();
      for (const [id, batches] of buffers) nested.buffers.set(id, batches);
      yield* nested.run(plan, { push: output.push });
    }
    yield* takeTurns(interrupt);
  }
}
