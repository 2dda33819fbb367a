import type { Task } from '../runtime/pool.ts';
import { mergeStep } from './index/merge-step.ts';
import { encodePositionDeletes } from './parquet/position-deletes.ts';
import { assembleSegment } from './segment/assemble.ts';
import { decodeColumns } from './segment/decode-columns.ts';
import { encodeRowGroup } from './segment/row-group.ts';
import { decodeSynopsis } from './segment/synopsis.ts';
import { arrangeRows, buildMergedRun, encodeRows, indexRows } from './zones/build-tablets.ts';
import { encodeBlocks } from './zones/merge/encode-blocks.ts';
import { interleave } from './zones/merge/interleave.ts';

/** What a worker must serve for segments and index runs. */
export const STORAGE_TASKS: readonly Task<never, unknown>[] = [
  arrangeRows,
  encodeRows,
  indexRows,
  interleave,
  encodeBlocks,
  assembleSegment,
  buildMergedRun,
  mergeStep,
  decodeSynopsis,
  decodeColumns,
  encodeRowGroup,
  encodePositionDeletes,
];
