import type { Table } from '../catalog/objects.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import type { Pool } from '../runtime/pool.ts';
import type { FragmentPlan, FragmentResult } from './fragments/fragment.ts';
import { addToParcel } from './fragments/parcel.ts';
import { fragmentTask } from './fragments/task.ts';
import { loadPieces, type ScanPlace } from './scan/load.ts';
import type { BlockRead, ScanReads } from './scan/prune.ts';

export interface ShareOfScan extends ScanReads {
  /** Where it lies in the whole, for the caches. */
  readonly place: ScanPlace;
}

/** The workers of one node. */
export interface Site {
  /** How many fragments can run at once. */
  readonly width: number;
  run(fragment: FragmentPlan, share: ShareOfScan, interrupt: Interrupt): Promise<FragmentResult>;
}

/** Runs fragments somewhere other than the calling thread. */
export interface Dispatcher {
  /** This node's workers, for long computations that are not fragments. */
  readonly pool: Pool;
  /** Where to read each of the blocks that pruning kept. */
  place(table: Table, reads: readonly BlockRead[]): Site[];
}

export function localSite(pool: Pool): Site {
  return {
    width: pool.size,
    async run(fragment, share, interrupt) {
      const parcel: unknown[] = [];
      for await (const piece of loadPieces(fragment.scan, share, share.place)) {
        interrupt.check();
        addToParcel(parcel, piece);
      }
      return pool.run(fragmentTask, { ...fragment, parcel, cancelFlag: interrupt.flag });
    },
  };
}

export function localDispatcher(pool: Pool): Dispatcher {
  const site = localSite(pool);
  return { pool, place: (_, reads) => reads.map(() => site) };
}
