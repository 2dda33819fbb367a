/** Rows by the hash of their keys: in memory while there is room, and otherwise in a spill file. */
import type { MemoryBudget } from '../../runtime/memory.ts';
import type { CheckedRange } from '../../storage/checksum.ts';
import type { SpillFile } from '../../storage/spill.ts';
import { concatBatches, sliceBatch } from '../../types/vector-ops.ts';
import { BATCH_ROWS, type Batch } from '../../types/vector.ts';
import { heldBytes } from '../batches.ts';
import type { Execution, Push } from '../execution.ts';
import { DONE, takeTurns, wait, type Task } from '../task.ts';
import { PARTITIONS, split, type Chunk, type Splitter } from './split.ts';

/** Rows are split this many at a time, which takes a few milliseconds. */
const SPLIT_ROWS = 65_536;
/** Rows that are still together after so many splits share a key, and no split will part them. */
const MOST_DEPTH = 3;

/** Partitions `[from, to)`. */
export interface Range {
  readonly from: number;
  readonly to: number;
}

export function canPartition({ newSpillFile, depth }: Execution): boolean {
  return newSpillFile !== undefined && depth < MOST_DEPTH;
}

function sliceOf(chunk: Chunk, { from, to }: Range): Chunk[] {
  const [start, end] = [chunk.starts![from], chunk.starts![to]];
  return start < end ? [{ ...sliceBatch(chunk, start, end), bytes: (chunk.bytes * (end - start)) / chunk.length }] : [];
}

/** Rows of one partition are read in the order that they were added. */
export class Partitions {
  readonly rows = new Float64Array(PARTITIONS);
  readonly bytes = new Float64Array(PARTITIONS);
  private readonly memory: MemoryBudget;
  private unsplit: Chunk[] = [];
  private unsplitRows = 0;
  private held: Chunk[] = [];
  private heldBytes = 0;
  private file: SpillFile | undefined;
  private readonly spilled = Array.from({ length: PARTITIONS }, (): CheckedRange[] => []);

  constructor(
    private readonly splitter: Splitter,
    private readonly execution: Execution,
    memory: MemoryBudget,
  ) {
    this.memory = memory.share();
  }

  get length(): number {
    return this.rows.reduce((sum, rows) => sum + rows);
  }

  *add(batch: Batch | Chunk): Task {
    const chunk = 'bytes' in batch ? batch : { ...batch, bytes: heldBytes(batch) };
    if (chunk.starts) {
      this.splitRest();
      this.hold(chunk);
    } else {
      this.unsplit.push(chunk);
      this.heldBytes += chunk.bytes;
      if ((this.unsplitRows += chunk.length) >= SPLIT_ROWS) this.splitRest();
    }
    if (!this.memory.tryResize(this.heldBytes)) yield* this.spill();
    yield* takeTurns(this.execution.interrupt);
  }

  /** Takes the batches out of the list as it goes, so that those which spill can be freed. */
  *takeAll(batches: Batch[]): Task {
    for (batches.reverse(); batches.length > 0;) yield* this.add(batches.pop()!);
  }

  /** Call before reading. Once some rows are on disk, the rest follow, to leave room for the work on each partition. */
  *finish(): Task {
    if (this.file) yield* this.spill();
    else this.splitRest();
  }

  /** Pushes `Chunk`s, of any size. */
  *read(range: Range, push: Push): Task {
    for (const record of this.spilled.slice(range.from, range.to).flat()) {
      const chunk: Chunk = { ...(yield* wait(this.file!.read(record))), bytes: record.length };
      yield* push(chunk);
    }
    for (const chunk of this.held.flatMap((whole) => sliceOf(whole, range))) yield* push(chunk);
  }

  *load(range: Range): Task<Batch[]> {
    const chunks: Batch[] = [];
    yield* this.read(range, (chunk) => {
      chunks.push(chunk);
      return DONE;
    });
    return chunks;
  }

  *close(): Task {
    this.held = [];
    this.memory.release();
    if (this.file) yield* wait(this.file.remove());
  }

  private splitRest(): void {
    if (this.unsplit.length === 0) return;
    const bytes = this.unsplit.reduce((sum, chunk) => sum + chunk.bytes, 0);
    const chunk = split(this.unsplit.splice(0), this.splitter);
    this.unsplitRows = 0;
    this.heldBytes -= bytes;
    // Only its maker knows the size of a boxed value.
    this.hold(chunk.columns.some(({ kind }) => kind === 'boxed') ? { ...chunk, bytes } : chunk);
  }

  private hold(chunk: Chunk): void {
    this.held.push(chunk);
    this.heldBytes += chunk.bytes;
    for (let partition = 0; partition < PARTITIONS; partition++) {
      const rows = chunk.starts![partition + 1] - chunk.starts![partition];
      this.rows[partition] += rows;
      this.bytes[partition] += (chunk.bytes * rows) / chunk.length;
    }
  }

  private *spill(): Task {
    this.splitRest();
    const file = (this.file ??= this.execution.newSpillFile!());
    for (const [from, records] of this.spilled.entries()) {
      const slices = this.held.flatMap((chunk) => sliceOf(chunk, { from, to: from + 1 }));
      if (slices.length === 0) continue;
      const all = concatBatches(slices);
      for (let start = 0; start < all.length; start += BATCH_ROWS) {
        records.push(yield* wait(file.append(sliceBatch(all, start, Math.min(all.length, start + BATCH_ROWS)))));
        this.execution.interrupt.check();
      }
    }
    this.held = [];
    this.heldBytes = 0;
    this.memory.release();
  }
}
