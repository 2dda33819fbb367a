import type { TableColumn } from '../../catalog/objects.ts';
import { concatBatches, takeBatch } from '../../types/vector-ops.ts';
import { batchOf, wordsOf, type Batch } from '../../types/vector.ts';
import type { Block } from '../block.ts';
import { blocksOf, type TabletRows } from './table-version.ts';
import { firstOffset, rangeOf } from './tablet.ts';

export interface FoundRow {
  readonly state: TabletRows;
  readonly offset: number;
}

/** The given rows in the given order, reading each block once. */
export async function fetchRows(rows: readonly FoundRow[], columns: readonly TableColumn[]): Promise<Batch> {
  if (rows.length === 0) {
    return batchOf(
      [],
      columns.map(({ type }) => type),
    );
  }
  const blockStarts = new Map<TabletRows, number[]>();
  const wanted = new Map<Block, { within: number[]; positions: number[] }>();
  rows.forEach(({ state, offset }, position) => {
    if (!blockStarts.has(state)) blockStarts.set(state, blocksOf(state).map(firstOffset));
    const starts = blockStarts.get(state)!;
    const at = rangeOf(starts, offset);
    const block = blocksOf(state)[at];
    if (!wanted.has(block)) wanted.set(block, { within: [], positions: [] });
    wanted.get(block)!.within.push(offset - starts[at]);
    wanted.get(block)!.positions.push(position);
  });
  const pieces: Batch[] = [];
  const order = new Int32Array(rows.length);
  let fetched = 0;
  for (const [block, { within, positions }] of wanted) {
    pieces.push(takeBatch({ length: block.rows, columns: await block.load(columns) }, Int32Array.from(within)));
    for (const position of positions) order[position] = fetched++;
  }
  return takeBatch(concatBatches(pieces), order);
}

/**
 * Does the same for row ids that come block after block, as a scan's do, and makes no object for a row. Gives undefined
 * if they do not, or if `stateOf` does not have one of the rows.
 */
export async function fetchScanned(
  rowIds: BigInt64Array,
  stateOf: (tablet: number) => TabletRows | undefined,
  columns: readonly TableColumn[],
): Promise<Batch | undefined> {
  const words = wordsOf(rowIds);
  const offsets = new Int32Array(rowIds.length);
  const pieces = new Map<Block, Int32Array>();
  for (let at = 0; at < rowIds.length;) {
    const [start, tablet, state] = [at, words[2 * at + 1], stateOf(words[2 * at + 1])];
    if (!state || words[2 * at] >= state.rows) return undefined;
    const block = blockWith(state, words[2 * at]);
    const first = firstOffset(block);
    if (pieces.has(block)) return undefined;
    for (; at < rowIds.length && words[2 * at + 1] === tablet && (words[2 * at] - first) >>> 0 < block.rows; at++)
      offsets[at] = words[2 * at] - first;
    pieces.set(block, offsets.subarray(start, at));
  }
  const batches: Batch[] = [];
  for (const [block, rows] of pieces)
    batches.push(takeBatch({ length: block.rows, columns: await block.load(columns) }, rows));
  return concatBatches(batches);
}

function blockWith(state: TabletRows, offset: number): Block {
  if (state.kind === 'memory') return state.blocks.findLast((block) => firstOffset(block) <= offset)!;
  return state.tablet.segment.blocks[Math.floor(offset / state.tablet.entry.segment.blockRows)];
}
