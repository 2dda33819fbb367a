/** lag and lead by a fixed distance, as one gather for each batch. */
import type { WindowFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import type { WindowCall } from '../../planner/plan.ts';
import type { Vector } from '../../types/vector.ts';
import { takePadded } from '../batches.ts';
import { compileExpr, constantOf } from '../expr/compile.ts';
import type { Input } from './calls.ts';

/** The result is called for consecutive ranges of rows. */
export function shifterOf(
  { fn, args, column }: WindowCall,
  { batch, columns, rows, scope }: Input,
): ((start: number, end: number) => Vector) | undefined {
  const { shifts } = functionByKey<WindowFunction>(fn);
  if (shifts === undefined || args.length > 2) return undefined;
  const distance = args.length > 1 ? constantOf(args[1], scope)?.value : 1;
  if (typeof distance !== 'number') return undefined;
  const values = { length: batch.length, columns: [compileExpr(args[0], columns, scope)(batch, null)] };
  let partition = rows.partitionFrom(0);
  return (start, end) => {
    const sources = new Int32Array(end - start);
    for (let row = start; row < end; row++) {
      if (row === partition.end) partition = rows.partitionFrom(row);
      const source = row + shifts * distance;
      sources[row - start] = source >= partition.start && source < partition.end ? source : -1;
    }
    return takePadded(values, [column], sources).columns[0];
  };
}
