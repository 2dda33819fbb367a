import { SqlError } from '../types/errors.ts';

/** How long one statement may keep the thread before other connections get a turn. */
const TIME_SLICE_MS = 4;

const waitingForTurn: (() => void)[] = [];

/** Resumes one statement in each round of the event loop, so that new input waits for one slice and not for all. */
function resumeOne(): void {
  waitingForTurn.shift()!();
  if (waitingForTurn.length > 0) setImmediate(resumeOne);
}

function nextTurn(): Promise<void> {
  return new Promise((resolve) => waitingForTurn.push(resolve) === 1 && setImmediate(resumeOne));
}

/** Stops one statement. The flag is shared memory, so workers see it between batches. */
export class Interrupt {
  private controller: AbortController | undefined;
  private reason: SqlError | undefined;
  private racing: Set<() => void> | undefined;
  private sliceStart = performance.now();

  constructor(private sharedFlag?: Int32Array) {}

  /** Pass this to a worker, which wraps it in an Interrupt of its own. */
  get flag(): Int32Array {
    return (this.sharedFlag ??= new Int32Array(new SharedArrayBuffer(4)).fill(this.reason ? 1 : 0));
  }

  /** Waits listen to this. It is aborted with the error as its reason. */
  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.reason) this.controller.abort(this.reason);
    return this.controller.signal;
  }

  raise(reason: SqlError): void {
    this.reason ??= reason;
    if (this.sharedFlag) Atomics.store(this.sharedFlag, 0, 1);
    this.controller?.abort(this.reason);
    this.racing?.forEach((stop) => stop());
  }

  check(): void {
    if (this.reason) throw this.reason;
    if (this.sharedFlag && Atomics.load(this.sharedFlag, 0))
      throw new SqlError('57014', 'canceling statement due to user request');
  }

  /** Settles as `work` does, or fails as soon as the statement is stopped. */
  race<Result>(work: Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      const stop = (): void => reject(this.reason);
      const racing = (this.racing ??= new Set()).add(stop);
      void work.then(resolve, (error) => reject(this.reason ?? error)).finally(() => racing.delete(stop));
      if (this.reason) stop();
    });
  }

  /** Await this between batches: it checks for a cancel, and gives up the thread when the time slice is over. */
  yieldIfDue(): Promise<void> | undefined {
    this.check();
    if (performance.now() - this.sliceStart < TIME_SLICE_MS) return undefined;
    return nextTurn().then(() => {
      this.sliceStart = performance.now();
      this.check();
    });
  }
}
