import type { TableColumn } from '../../catalog/objects.ts';
import { concatBatches, takeBatch } from '../../types/vector-ops.ts';
import { batchOf, type Batch } from '../../types/vector.ts';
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
