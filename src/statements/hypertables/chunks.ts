/** Works out a relation's chunks from its segments. Only a block that spans several chunks has its times read. */
import type { RollupView, Table, TableColumn } from '../../catalog/objects.ts';
import { chunkNumber, type TimeAxis, type TimeSpan } from '../../catalog/time-axis.ts';
import type { Chunk } from '../../functions/context.ts';
import type { VisibleBlock } from '../../storage/block.ts';
import { isFiniteDate, isFiniteTimestamp } from '../../types/datetime/calendar.ts';
import { INT64_MAX, INT64_MIN } from '../../types/value.ts';
import { readerOf } from '../../types/vector.ts';
import type { StatementContext } from '../context.ts';
import { timeOf } from '../retention/time.ts';

type Time = number | bigint;

const ALL_TIME: TimeSpan = { low: INT64_MIN, high: INT64_MAX };

function isFinite({ type }: TimeAxis, time: Time): boolean {
  if (type.name === 'date') return isFiniteDate(time as number);
  return !type.name.startsWith('timestamp') || isFiniteTimestamp(time as bigint);
}

/** Counts the block's visible rows in each chunk of the span. A NULL or infinite time is in no chunk. */
async function rowsByChunk(
  { block, hidden }: VisibleBlock,
  column: TableColumn,
  axis: TimeAxis,
  { low, high }: TimeSpan,
): Promise<Map<bigint, number>> {
  const counts = new Map<bigint, number>();
  const synopsis = block.synopsis(column.id);
  const [min, max] = [synopsis?.min, synopsis?.max] as (Time | null | undefined)[];
  if (min === null || (min !== undefined && (min > high || max! < low)) || hidden?.includes(0) === false) return counts;
  const first = min === undefined || !isFinite(axis, min) ? undefined : chunkNumber(axis, BigInt(min));
  if (first !== undefined && first === chunkNumber(axis, BigInt(max!)) && synopsis!.nulls === 0)
    return counts.set(first, block.rows - (hidden?.reduce((sum, flag) => sum + flag, 0) ?? 0));
  const read = readerOf((await block.load([column]))[0], column.type);
  for (let row = 0; row < block.rows; row++) {
    const time = hidden?.[row] ? null : (read(row) as Time | null);
    if (time === null || time < low || time > high || !isFinite(axis, time)) continue;
    const number = chunkNumber(axis, BigInt(time));
    counts.set(number, (counts.get(number) ?? 0) + 1);
  }
  return counts;
}

/** The chunks in the span that have rows in the statement's snapshot, oldest first. The span is of whole chunks. */
export async function chunksOf(
  context: StatementContext,
  relation: Table | RollupView,
  span = ALL_TIME,
): Promise<Chunk[]> {
  const { axis, column, tables, horizon = span.low } = timeOf(relation, context.transaction.catalog);
  const shown = { low: horizon > span.low ? horizon : span.low, high: span.high };
  const chunks = new Map<bigint, { -readonly [Field in keyof Chunk]: Chunk[Field] }>();
  for (const table of tables) {
    const sizes = new Map(context.store.segments(table).map((segment) => [segment.tablet, segment]));
    for (const { zone, blocks } of context.statement.read(table).parts) {
      for (const visible of blocks) {
        const segment = sizes.get(Number(visible.block.firstRowId >> 32n));
        for (const [number, rows] of await rowsByChunk(visible, column, axis, shown)) {
          const empty = { bytes: 0, indexBytes: 0, decodedBytes: 0 };
          const chunk = chunks.get(number) ?? { relation: relation.oid, number, isCompressed: true, ...empty };
          chunks.set(number, chunk);
          chunk.isCompressed &&= zone !== 'log';
          for (const field of ['bytes', 'indexBytes', 'decodedBytes'] as const)
            chunk[field] += segment ? (segment[field] * rows) / segment.rows : 0;
        }
        await context.interrupt.yieldIfDue();
      }
    }
  }
  return [...chunks.values()].sort((a, b) => Number(a.number - b.number));
}
