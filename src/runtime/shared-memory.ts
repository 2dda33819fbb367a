/**
 * Frees SharedArrayBuffers in time. One goes only when every thread that has seen it has collected its garbage, and
 * V8 does not count it towards the next collection, so an idle heap can hold gigabytes of evicted columns.
 *
 * So the pool ends an epoch once enough has been allocated while memory is short, and each thread then collects.
 * What a reader still holds is reachable, and stays.
 */
import { measureMemory } from 'node:vm';

/** Of the server's memory: what is allocated in one epoch, and the resident size under which none ends. */
const EPOCH_SHARE = 1 / 8;
const RELAXED_SHARE = 3 / 4;
/** A larger `--memory` is room for data, and not for garbage. */
const MOST_EPOCH_BYTES = 320 * 2 ** 20;
const MOST_RELAXED_BYTES = 2 ** 30;

/**
 * A forced collection drops the optimised code of every class that has no instance just then, and compiling that again
 * took a quarter of a load's time. An incremental one keeps it, and a measurement is the only way to ask for one.
 */
export async function collectGarbage(): Promise<void> {
  // Node would announce on stderr that the call is experimental.
  const { emitWarning } = process;
  process.emitWarning = (): void => {};
  const measured = measureMemory({ execution: 'eager' });
  process.emitWarning = emitWarning;
  await measured;
}

export class Epochs {
  number = 0;
  private allocated = 0;

  constructor(private readonly memory: number) {}

  /** Counts newly shared bytes, and says whether they end the epoch. */
  endsWith(bytes: number): boolean {
    this.allocated += bytes;
    if (this.allocated < Math.min(EPOCH_SHARE * this.memory, MOST_EPOCH_BYTES)) return false;
    this.allocated = 0;
    if (process.memoryUsage.rss() < Math.min(RELAXED_SHARE * this.memory, MOST_RELAXED_BYTES)) return false;
    this.number++;
    return true;
  }
}
