/** Serves `ScanHints.first`: leaves out the blocks that enough rows of others come before. */
import type { Scan } from '../../planner/plan.ts';
import { isVolatile } from '../../planner/traverse.ts';
import { comparatorOf } from '../../types/compare.ts';
import type { Value } from '../../types/value.ts';
import { sizeOf } from '../batches.ts';
import type { Execution } from '../execution.ts';
import { needsPacing } from '../pacing.ts';
import { takeTurns, type Task } from '../task.ts';
import { ownFilters } from './conditions.ts';
import { loadMorsels } from './load.ts';
import { MorselReader } from './morsel-reader.ts';
import type { BlockRead, ScanReads } from './prune.ts';
import { isWhole } from './whole.ts';
import { readerOf } from '../../types/vector.ts';

/** The blocks that are counted are read twice, so counting stops at this share of them all. */
const COUNTED_SHARE = 1 / 4;
const MOST_COUNTED_ROWS = 10_000;

/** At least so many rows come no later than the value. */
interface Guarantee {
  readonly value: Value;
  readonly rows: number;
}

/** A block's first and last values in the order that is wanted. They are null if it has none. */
interface Extent {
  readonly near: Value;
  readonly far: Value;
  readonly nulls: number;
}

class BlockOrder {
  readonly compare: (a: Value, b: Value) => number;
  private readonly hint: NonNullable<NonNullable<Scan['hints']>['first']>;

  constructor(private readonly scan: Scan) {
    this.hint = scan.hints!.first!;
    const ascending = comparatorOf(scan.columns[this.hint.position].type);
    this.compare = this.hint.descending ? (a, b) => ascending(b, a) : ascending;
  }

  extentOf({ block }: BlockRead): Extent | undefined {
    const synopsis = block.synopsis(this.scan.sources[this.hint.position]);
    if (!synopsis) return undefined;
    const { min, max, nulls } = synopsis;
    return this.hint.descending ? { near: max, far: min, nulls } : { near: min, far: max, nulls };
  }

  /** Gives the value by which the guarantees add up to all the rows that are wanted. */
  cutoffOf(guarantees: Guarantee[]): Guarantee | undefined {
    let sum = 0;
    return guarantees
      .sort((a, b) => this.compare(a.value, b.value))
      .find(({ rows }) => (sum += rows) >= this.hint.count);
  }

  /** Gives the reads that may have a row which comes no later than the value. */
  upTo(value: Value, reads: readonly BlockRead[]): BlockRead[] {
    return reads.filter((read) => {
      const extent = this.extentOf(read);
      if (!extent || (this.hint.nullsFirst && extent.nulls > 0)) return true;
      return extent.near !== null && this.compare(extent.near, value) <= 0;
    });
  }
}

/** This goes by the synopses of the blocks that are read whole. */
export function keepFirstBlocks({ reads, range }: ScanReads, scan: Scan): BlockRead[] {
  const order = new BlockOrder(scan);
  const guarantees: Guarantee[] = [];
  for (const read of reads) {
    const extent = order.extentOf(read);
    if (!extent || extent.near === null || !isWhole(read, range)) continue;
    guarantees.push({ value: extent.near, rows: 1 }, { value: extent.far, rows: read.block.rows - extent.nulls - 1 });
  }
  const cutoff = order.cutoffOf(guarantees);
  return cutoff ? order.upTo(cutoff.value, reads) : [...reads];
}

/** Where a filter or deleted rows leave the synopses short of proof, this counts the rows of the earliest blocks. */
export function* countFirstBlocks(found: ScanReads, scan: Scan, execution: Execution): Task<ScanReads> {
  const { reads, range } = found;
  const most = Math.floor(COUNTED_SHARE * reads.length);
  const { position, count } = scan.hints!.first!;
  if (
    most === 0 ||
    count > MOST_COUNTED_ROWS ||
    ownFilters(scan).some((test) => isVolatile(test) || needsPacing(test, execution.scope))
  )
    return found;
  const order = new BlockOrder(scan);
  const earliest = reads
    .map((read) => ({ read, extent: order.extentOf(read)! }))
    .filter(({ extent }) => extent && extent.far !== null)
    .sort((a, b) => order.compare(a.extent.far, b.extent.far));
  // Counting gains little unless the blocks lie roughly in this order.
  if (earliest.length === 0 || 2 * order.upTo(earliest[0].extent.far, reads).length > reads.length) return found;

  const reader = new MorselReader(scan.columns, execution.scope);
  const guarantees: Guarantee[] = [];
  for (const { read } of earliest.slice(0, most)) {
    const values: Value[] = [];
    yield* loadMorsels(scan, { reads: [read], range }, undefined, (morsel) => {
      for (const selection of [...reader.read(morsel), ...reader.flush()]) {
        const valueAt = readerOf(selection.columns[position], scan.columns[position].type);
        for (let at = 0; at < sizeOf(selection) && values.length < count; at++) {
          const value = valueAt(selection.rows?.[at] ?? at);
          if (value !== null) values.push(value);
        }
      }
      return takeTurns(execution.interrupt);
    });
    if (values.length === 0) continue;
    guarantees.push({ value: values.reduce((a, b) => (order.compare(a, b) < 0 ? b : a)), rows: values.length });
    const cutoff = order.cutoffOf(guarantees);
    if (cutoff) return { reads: order.upTo(cutoff.value, reads), range };
  }
  return found;
}
