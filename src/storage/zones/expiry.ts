/** Finds a table's rows in a span of time. Only a block that straddles an end of the span has its times read. */
import type { Table, TableColumn } from '../../catalog/objects.ts';
import type { TimeSpan } from '../../catalog/time-axis.ts';
import { wordsOf, type FixedVector, type Vector } from '../../types/vector.ts';
import type { Part, TableSnapshot, VisibleBlock } from '../block.ts';

function overlap({ block }: VisibleBlock, time: TableColumn, { low, high }: TimeSpan): 'none' | 'some' | 'all' {
  const synopsis = block.synopsis(time.id);
  if (!synopsis) return 'some';
  const [min, max] = [synopsis.min, synopsis.max] as (bigint | number)[];
  if (min === null || min > high || max < low) return 'none';
  return min >= low && max <= high && synopsis.nulls === 0 ? 'all' : 'some';
}

/** Without `times`, those of all the visible rows. */
function rowIdsIn({ block, hidden }: VisibleBlock, span: TimeSpan, times: Vector | undefined): BigInt64Array {
  const { values, nulls } = (times ?? {}) as Partial<FixedVector<BigInt64Array | Int32Array>>;
  const ids = new BigInt64Array(block.rows).fill(block.firstRowId);
  const words = wordsOf(ids);
  let count = 0;
  for (let row = 0; row < block.rows; row++) {
    if (hidden?.[row] || nulls?.[row] || (values && (values[row] < span.low || values[row] > span.high))) continue;
    words[2 * count++] += row;
  }
  return ids.subarray(0, count);
}

function mayHold(visible: VisibleBlock, time: TableColumn, span: TimeSpan): boolean {
  const share = overlap(visible, time, span);
  if (share === 'none' || visible.hidden?.includes(0) === false) return false;
  const times = share === 'some' ? visible.block.peek(time) : undefined;
  return !times || rowIdsIn(visible, span, times).length > 0;
}

/** The parts that have rows in the span, as far as can be told without reading. */
export function partsInSpan({ layout }: Table, time: TableColumn, snapshot: TableSnapshot, span: TimeSpan): Part[] {
  const parts = (time.id === layout.timeColumn && snapshot.partsNear?.(span.low, span.high)) || snapshot.parts;
  return parts.filter((part) => {
    const { times, vacant: known } = part;
    if (times && time.id === layout.timeColumn && (times.low > span.high || times.high < span.low)) return false;
    if (known?.column === time.id && known.low <= span.low && known.high >= span.high) return false;
    return part.blocks.some((visible) => mayHold(visible, time, span));
  });
}

/** Yields the `ROW_ID`s of the visible rows in the span, a block at a time. */
export async function* rowsInSpan(
  time: TableColumn,
  parts: readonly Part[],
  span: TimeSpan,
): AsyncGenerator<BigInt64Array> {
  for (const part of parts) {
    let found = 0;
    for (const visible of part.blocks) {
      const share = overlap(visible, time, span);
      if (share === 'none') continue;
      const ids = rowIdsIn(visible, span, share === 'some' ? (await visible.block.load([time]))[0] : undefined);
      found += ids.length;
      if (ids.length > 0) yield ids;
    }
    if (found === 0) part.vacant = { ...span, column: time.id };
  }
}
