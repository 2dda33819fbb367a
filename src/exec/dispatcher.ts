import type { Table } from '../catalog/objects.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import type { Pool } from '../runtime/pool.ts';
import type { Fragment, FragmentResult, ScanFragment } from './exchange/fragment.ts';
import { packMorsel } from './exchange/packed-morsels.ts';
import { fragmentTask } from './exchange/worker.ts';
import { loadMorsels, type ScanPlace } from './scan/load.ts';
import type { BlockRead, ScanReads } from './scan/prune.ts';
import { DONE, drive } from './task.ts';

export interface ShareOfScan extends ScanReads {
  /** Where it lies in the whole, for the caches. */
  readonly place: ScanPlace;
}

/** The workers of one node. */
export interface Site {
  /** How many fragments can run at once. */
  readonly width: number;
  run(fragment: ScanFragment, share: ShareOfScan, interrupt: Interrupt): Promise<FragmentResult>;
}

/** Runs fragments somewhere other than the calling thread. */
export interface Dispatcher {
  /** This node's workers, for long computations that are not fragments. */
  readonly pool: Pool;
  /** Where to read each of the blocks that pruning kept. */
  place(table: Table, reads: readonly BlockRead[]): Site[];
  /** Runs a fragment that brings all its rows with it. */
  readonly run: (fragment: Fragment, interrupt: Interrupt) => Promise<FragmentResult>;
}

export function localSite(pool: Pool): Site {
  return {
    width: pool.size,
    async run(fragment, share, interrupt) {
      const morsels: unknown[] = [];
      await drive(
        loadMorsels(fragment.scan, share, share.place, (morsel) => {
          interrupt.check();
          packMorsel(morsels, morsel);
          return DONE;
        }),
      );
      return pool.run(fragmentTask, { ...fragment, morsels, cancelFlag: interrupt.flag });
    },
  };
}

export function localDispatcher(pool: Pool): Dispatcher {
  const site = localSite(pool);
  return {
    pool,
    place: (_, reads) => reads.map(() => site),
    run: (fragment, interrupt) => pool.run(fragmentTask, { ...fragment, cancelFlag: interrupt.flag }),
  };
}
