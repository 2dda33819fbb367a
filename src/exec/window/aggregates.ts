/** Aggregates over the frames of one partition. No value is ever taken out of a state, so floats lose nothing. */
import type { Reducer } from '../../functions/definition.ts';
import type { Value } from '../../types/value.ts';
import type { FrameOf } from './frames.ts';
import type { Span } from './sorted-rows.ts';

/** Adds rows `[start, end)` to a state. */
export type Feed = (state: unknown, start: number, end: number) => unknown;

/** Undefined when a slice of the work is done and the same row must be asked for again. */
type ResultAt = (row: number) => Value | undefined;

const SLICE_ROWS = 16_384;
const LEAF_ROWS = 8;

/** For frames that start with the partition, and so only grow. */
export function runningAggregate(
  reducer: Reducer,
  feed: Feed,
  partition: Span,
  frameOf: FrameOf,
  total: { state?: unknown },
): ResultAt {
  let fed = partition.start;
  let result: Value | undefined;
  return (row) => {
    const end = frameOf(row)[0]?.end ?? fed;
    if (fed < end) {
      const next = Math.min(end, fed + SLICE_ROWS);
      total.state = feed(total.state, fed, next);
      fed = next;
      result = undefined;
    }
    if (fed >= end && result === undefined) result = reducer.finish(total.state);
    return result;
  };
}

/** Spans of up to `directRows` are added row by row, and longer ones come from a tree. */
export function slidingAggregate(
  reducer: Reducer,
  feed: Feed,
  partition: Span,
  frameOf: FrameOf,
  directRows: number,
): ResultAt {
  const tree = new StateTree(reducer, feed, partition.start);
  let last: { frame: readonly Span[]; result: Value } | undefined;
  return (row) => {
    const frame = frameOf(row);
    if (last && isSameFrame(frame, last.frame)) return last.result;
    let state = reducer.start();
    for (const { start, end } of frame) {
      state = end - start <= directRows ? feed(state, start, end) : tree.addTo(state, start, end);
      if (state === undefined) return undefined;
    }
    last = { frame, result: reducer.finish(state) };
    return last.result;
  };
}

function isSameFrame(a: readonly Span[], b: readonly Span[]): boolean {
  return a.length === b.length && a.every(({ start, end }, at) => start === b[at].start && end === b[at].end);
}

/**
 * A segment tree: node i of a level is the state of the i-th run of `LEAF_ROWS × 2^level` rows. A node is computed
 * when a frame first covers it, so rows that share no frame are never combined, and cannot overflow together.
 */
class StateTree {
  private readonly levels: unknown[][] = [];
  private budget = 0;

  constructor(
    private readonly reducer: Reducer,
    private readonly feed: Feed,
    private readonly origin: number,
  ) {}

  /** Undefined when a slice of work was not enough; the nodes computed so far are kept. */
  addTo(state: unknown, start: number, end: number): unknown {
    this.budget = SLICE_ROWS;
    let leaf = Math.ceil((start - this.origin) / LEAF_ROWS);
    const endLeaf = Math.floor((end - this.origin) / LEAF_ROWS);
    state = this.feed(state, start, this.origin + leaf * LEAF_ROWS);
    while (leaf < endLeaf) {
      const aligned = leaf === 0 ? Infinity : 31 - Math.clz32(leaf & -leaf);
      const level = Math.min(aligned, 31 - Math.clz32(endLeaf - leaf));
      const node = this.node(level, leaf >> level);
      if (node === undefined) return undefined;
      state = this.reducer.merge(state, node);
      leaf += 1 << level;
    }
    return this.feed(state, this.origin + endLeaf * LEAF_ROWS, end);
  }

  private node(level: number, index: number): unknown {
    const nodes = (this.levels[level] ??= []);
    if (nodes[index] !== undefined || this.budget <= 0) return nodes[index];
    const { reducer } = this;
    if (level === 0) {
      this.budget -= LEAF_ROWS;
      const start = this.origin + index * LEAF_ROWS;
      return (nodes[index] = this.feed(reducer.start(), start, start + LEAF_ROWS));
    }
    const left = this.node(level - 1, 2 * index);
    const right = this.node(level - 1, 2 * index + 1);
    if (left === undefined || right === undefined) return undefined;
    return (nodes[index] = reducer.merge(reducer.merge(reducer.start(), left), right));
  }
}
