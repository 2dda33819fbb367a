import type { Pool } from '../runtime/pool.ts';
import type { Fragment, FragmentResult } from './fragments/fragment.ts';
import { fragmentTask } from './fragments/task.ts';

/** Runs fragments somewhere other than the calling thread. */
export interface Dispatcher {
  /** How many fragments can run at once. */
  readonly width: number;
  /** This node's workers, for long computations that are not fragments. */
  readonly pool: Pool;
  run(fragment: Fragment): Promise<FragmentResult>;
}

export function localDispatcher(pool: Pool): Dispatcher {
  return { width: pool.size, pool, run: (fragment) => pool.run(fragmentTask, fragment) };
}
