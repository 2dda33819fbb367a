/**
 * Runs a plan's operators, and is the only place where a query's rows are waited for.
 *
 * Take `SELECT host, v * 2 FROM readings WHERE v > 9 LIMIT 5`, whose plan is Project, Limit, Scan. Each operator is
 * started with the sink that it pushes to, and starts its input with a sink of its own. So the stream starts the
 * projection, that starts the limit, and that the scan. The scan then pushes a batch: it calls the limit, which calls
 * the projection, which calls the stream, all as plain function calls.
 *
 * If the blocks are cached, that is all, and `poll` returns the five rows without one promise having been made. If a
 * block must be loaded, the scan yields the load's promise. Every operator above passes it on with `yield*`, the stream
 * hands it to `drive`, and when it settles the scan goes on where it stopped. A spill, a worker's result and a `Call`
 * wait in the same way. So does back-pressure: the stream's own sink yields until its reader asks for more.
 *
 * Once the limit has five rows it throws `STOP`, which unwinds the scan and is caught by the limit itself. A reader that
 * closes the stream early has it thrown in at the top.
 */
import { quietly } from '../runtime/promises.ts';
import { concatBatches } from '../types/vector-ops.ts';
import { BATCH_ROWS, NO_ROWS, type Batch } from '../types/vector.ts';
import { dense, sizeOf } from './batches.ts';
import type { Push, Selection } from './execution.ts';
import { DONE, drive, STOP, wait, type Task } from './task.ts';

/** The sink yields this in place of a real promise, to say that it waits for the reader. */
const READER = Promise.resolve();

/** More batches than this are not worth putting together. */
const MOST_POLLED_BATCHES = 16;

/** The rows that a task pushes, computed only as far as they are read. */
export class RowStream implements AsyncIterable<Selection> {
  private readonly ready: Selection[] = [];
  private readonly steps: Iterator<Promise<unknown>, void, unknown>;
  /** What the task is suspended on, or undefined once it has ended. */
  private awaited: Promise<unknown> | undefined = READER;
  private failure: { readonly error: unknown } | undefined;
  /** How many more rows the sink takes before it waits for the reader. */
  private room = 0;

  /** `start` must be a generator function, so that nothing runs before the first read. */
  constructor(start: (push: Push) => Task) {
    const push: Push = (selection) => {
      const isFull = this.ready.push(selection) > MOST_POLLED_BATCHES || (this.room -= sizeOf(selection)) < 0;
      return isFull ? wait(READER) : DONE;
    };
    this.steps = start(push)[Symbol.iterator]();
  }

  /** The whole result, if it is small and needs no waiting. Otherwise the rows, or the error, are left to be read. */
  poll(): Batch | undefined {
    if (this.awaited !== READER || this.ready.length > 0) return undefined;
    this.room = BATCH_ROWS;
    this.resume();
    this.room = 0;
    if (this.awaited !== undefined || this.failure) return undefined;
    return this.ready.length === 0 ? NO_ROWS : concatBatches(this.ready.splice(0).map(dense));
  }

  /** The next rows, or undefined at the end. */
  *next(): Task<Selection | undefined> {
    while (this.ready.length === 0 && this.awaited) yield* this.advance();
    if (this.ready.length === 0 && this.failure) throw this.failure.error;
    return this.ready.shift();
  }

  /** Stops the operators, and waits while they clean up. */
  *close(): Task {
    if (!this.awaited) return;
    this.resume(undefined, { error: STOP });
    while (this.awaited) yield* this.advance();
    if (this.failure && this.failure.error !== STOP) throw this.failure.error;
  }

  async *[Symbol.asyncIterator](): AsyncIterator<Selection> {
    try {
      for (let rows; (rows = await drive(this.next()));) yield rows;
    } finally {
      if (this.awaited) await drive(this.close());
    }
  }

  private *advance(): Task {
    try {
      this.resume(this.awaited === READER ? undefined : yield this.awaited!);
    } catch (error) {
      this.resume(undefined, { error });
    }
  }

  /** Runs the task until it waits again or ends. This never throws. */
  private resume(value?: unknown, thrown?: { readonly error: unknown }): void {
    try {
      const step = thrown ? this.steps.throw!(thrown.error) : this.steps.next(value);
      this.awaited = step.done ? undefined : step.value === READER ? READER : quietly(step.value);
    } catch (error) {
      this.awaited = undefined;
      this.failure = { error };
    }
  }
}
