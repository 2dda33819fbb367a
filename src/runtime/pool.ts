/** Runs named tasks off the main thread. A task is bounded work: it never waits for a client or another task. */
import { Piscina } from 'piscina';
import { SqlError, type ErrorFields } from '../types/errors.ts';
import { takeSharedBytes } from '../types/shared.ts';
import { Footprint, workerLimits } from './footprint.ts';
import { collectGarbage, Epochs } from './shared-memory.ts';
import { startTask } from './task-memory.ts';
import { setV8Flag } from './v8-flags.ts';

/** Input and output are plain data. A view of an unshared buffer is copied with the whole of that buffer. */
export interface Task<Input, Output> {
  readonly name: string;
  readonly run: (input: Input) => Output | Promise<Output>;
}

export interface Pool {
  readonly size: number;
  run<Input, Output>(task: Task<Input, Output>, input: Input): Promise<Output>;
  close(): Promise<void>;
}

export function defineTask<Input, Output>(name: string, run: Task<Input, Output>['run']): Task<Input, Output> {
  return { name, run };
}

interface Request {
  readonly name: string;
  readonly input: unknown;
  readonly epoch: number;
}

/** Brings a new epoch to a worker that is idle. */
const wake = defineTask('wake', () => {});

// Thrown errors lose their class and code between threads, so they travel as data.
type Reply =
  { output: unknown; sharedBytes: number } | { error: { code: string; message: string; fields: ErrorFields } };

/** The function that a worker's entry module exports by default. */
export function serveTasks(tasks: readonly Task<never, unknown>[]): (request: Request) => Promise<Reply> {
  const byName = new Map([wake, ...tasks].map((task) => [task.name, task]));
  const footprint = new Footprint(Piscina.workerData as number);
  let [lastEpoch, hasWorked] = [0, false];
  return async ({ name, input, epoch }) => {
    if (epoch > lastEpoch) {
      lastEpoch = epoch;
      if (hasWorked) await collectGarbage();
      hasWorked = false;
    }
    hasWorked ||= name !== wake.name;
    footprint.trim();
    startTask();
    try {
      return { output: await byName.get(name)!.run(input as never), sharedBytes: takeSharedBytes() };
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      return { error: { code: error.code, message: error.message, fields: error.fields } };
    }
  };
}

/** The entry modules of the two kinds of worker, and the tasks of the second kind. */
export interface Workers {
  readonly entry: URL;
  /**
   * For tasks that grow a WebAssembly memory, which detaches its buffer. Once a thread has detached any buffer, V8
   * checks for that at every access to a typed array there, and loops over vectors take half as long again.
   */
  readonly apart: { readonly entry: URL; readonly tasks: readonly Task<never, unknown>[] };
}

/**
 * Starts `size` threads of each kind. `memory` is the size that the whole process should keep to. Resolves once every
 * worker has loaded, because Node aborts if the process exits while one is in the middle of that.
 */
export async function threadPool({ entry, apart }: Workers, size: number, memory: number): Promise<Pool> {
  setV8Flag('spaceOutCollections');
  const options = {
    minThreads: size,
    maxThreads: size,
    recordTiming: false,
    workerData: memory,
    resourceLimits: workerLimits(memory),
  };
  const kinds = [entry, apart.entry].map(({ href }) => new Piscina<Request, Reply>({ ...options, filename: href }));
  const footprint = new Footprint(memory);
  const epochs = new Epochs(memory);
  const wakeAll = (): Promise<unknown> =>
    Promise.all(
      kinds.flatMap((threads) =>
        Array.from({ length: size }, () => threads.run({ name: wake.name, input: null, epoch: epochs.number })),
      ),
    );
  const endEpoch = (): void => {
    // It fails only when the pool closes.
    wakeAll().catch(() => {});
    void collectGarbage();
  };
  await wakeAll();
  return {
    size,
    async run<Input, Output>(task: Task<Input, Output>, input: Input): Promise<Output> {
      const reply = await kinds[Number(apart.tasks.includes(task))].run({
        name: task.name,
        input,
        epoch: epochs.number,
      });
      if ('error' in reply) throw new SqlError(reply.error.code, reply.error.message, reply.error.fields);
      footprint.trim();
      if (epochs.endsWith(reply.sharedBytes + takeSharedBytes())) endEpoch();
      return reply.output as Output;
    },
    close: async () => void (await Promise.all(kinds.map((threads) => threads.destroy()))),
  };
}

/** Runs every task on the calling thread. */
export const inlinePool: Pool = {
  size: 1,
  run: async (task, input) => task.run(input),
  close: async () => {},
};
