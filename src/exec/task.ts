/**
 * Operators are generators, so that they run synchronously until one of them really has to wait. `yield* task` is
 * their `await`, and costs a function call when nothing waits.
 */
import type { Interrupt } from '../runtime/interrupt.ts';

/** Work that may have to wait. Part of it runs only when it is iterated, so a task must always be given to `yield*`. */
export type Task<Result = void> = Iterable<Promise<unknown>, Result, unknown>;

/** It is its own iterator and its own last step, so `yield*` makes no objects for it. */
class Ready<Result> implements IteratorReturnResult<Result> {
  readonly done = true;

  constructor(readonly value: Result) {}

  [Symbol.iterator](): this {
    return this;
  }

  next(): this {
    return this;
  }
}

/** A task that has its result already. */
export function ready<Result>(result: Result): Task<Result> {
  return new Ready(result);
}

/** What a function returns when it has done all its work without waiting. */
export const DONE: Task = ready(undefined);

/** Suspends the task until the promise settles. */
export function* wait<Result>(work: Promise<Result>): Task<Result> {
  return (yield work) as Result;
}

/** Fails if the statement was cancelled, and lets other connections run when its time slice is over. */
export function takeTurns(interrupt: Interrupt): Task {
  const turn = interrupt.yieldIfDue();
  return turn ? wait(turn) : DONE;
}

/** Runs a task to its end. */
export async function drive<Result>(task: Task<Result>): Promise<Result> {
  const steps = task[Symbol.iterator]();
  let step = steps.next();
  while (!step.done) {
    step = await step.value.then(
      (value) => steps.next(value),
      (error: unknown) => steps.throw!(error),
    );
  }
  return step.value;
}

/** Unwinds the operators that feed a sink which wants no more rows. */
export const STOP = new Error('no more rows are wanted');

/** Tells one operator's `STOP` from that of an operator above it. */
interface Stopper {
  hasStopped: boolean;
}

export function* stopAfter(task: Task, stopper: Stopper): Task {
  yield* task;
  stopper.hasStopped = true;
  throw STOP;
}

export function* untilStopped(start: () => Task, stopper: Stopper): Task {
  try {
    yield* start();
  } catch (error) {
    if (error !== STOP || !stopper.hasStopped) throw error;
  }
}
