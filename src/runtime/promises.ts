/** Like `Promise.all`, but it fails only after all have ended. */
export async function allEnded<Result>(jobs: readonly Promise<Result>[]): Promise<Result[]> {
  await Promise.allSettled(jobs);
  return Promise.all(jobs);
}

/** This is for work that is started ahead and may never be awaited, and so must not leave a rejection unhandled. */
export function quietly<Result>(work: Promise<Result>): Promise<Result> {
  work.catch(() => {});
  return work;
}
