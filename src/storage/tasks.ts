import type { Task } from '../runtime/pool.ts';
import { decodeColumns } from './segment/segment-block.ts';
import { decodeSynopsis } from './segment/synopsis.ts';
import { buildTablets } from './zones/build-tablets.ts';

/** What a worker must serve for segments and index runs. */
export const STORAGE_TASKS: readonly Task<never, unknown>[] = [buildTablets, decodeSynopsis, decodeColumns];
