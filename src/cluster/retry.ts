/** Waiting out the faults that a cluster heals by itself. */
import { SqlError } from '../types/errors.ts';

/** This is long enough for a lease to run out and for another coordinator to take office. */
export const RETRY_LIMIT_MS = 15_000;
const FIRST_PAUSE_MS = 5;
const LONGEST_PAUSE_MS = 200;

/** Something that is needed cannot be reached now. Trying again may help. */
export class Unavailable extends SqlError {
  constructor(message: string) {
    super('57P03', message);
  }
}

export function pause(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Gives undefined if `work` has not settled by then. */
export function within<Result>(milliseconds: number, work: Promise<Result>): Promise<Result | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), milliseconds);
    void work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Repeats `attempt` while it fails with `Unavailable`, for at most so long. */
export async function retryUnavailable<Result>(
  attempt: () => Promise<Result>,
  milliseconds = RETRY_LIMIT_MS,
): Promise<Result> {
  const deadline = performance.now() + milliseconds;
  for (let wait = FIRST_PAUSE_MS; ; wait = Math.min(2 * wait, LONGEST_PAUSE_MS)) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof Unavailable) || performance.now() >= deadline) throw error;
    }
    await pause(wait);
  }
}

/** Callers share a run of `job`, but only one that starts after their call. */
export function inRounds<Result>(job: () => Promise<Result>): () => Promise<Result> {
  let running: Promise<unknown> = Promise.resolve();
  let next: Promise<Result> | undefined;
  const start = (): Promise<Result> => {
    next = undefined;
    return job();
  };
  return () => (next ??= running = running.then(start, start));
}
