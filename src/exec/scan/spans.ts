/** A tree of synopses over a segment's blocks, so that a selective scan need not judge each block. */
import type { Table } from '../../catalog/objects.ts';
import type { Block, ColumnSynopsis, Part, VisibleBlock } from '../../storage/block.ts';
import { comparatorOf } from '../../types/compare.ts';
import { INT64_MAX, INT64_MIN } from '../../types/value.ts';
import { ALL_TIME, type Condition, type TimeRange } from './conditions.ts';
import type { Summarised } from './verdict.ts';

const BRANCHES = 4;

class Span implements Summarised {
  readonly rows: number;
  readonly children: readonly (Span | number)[];
  /** The merged synopsis for each column id, or null where some block has none. */
  private readonly synopses: (ColumnSynopsis | null | undefined)[] = [];

  /** A number among `children` is the position of a block. */
  constructor(
    private readonly blocks: readonly Block[],
    first: number,
    private readonly table: Table,
  ) {
    const size = Math.ceil(blocks.length / BRANCHES);
    this.rows = blocks.reduce((sum, { rows }) => sum + rows, 0);
    this.children = Array.from({ length: Math.ceil(blocks.length / size) }, (_, child) =>
      size === 1
        ? first + child
        : new Span(blocks.slice(child * size, (child + 1) * size), first + child * size, table),
    );
  }

  synopsis(columnId: number): ColumnSynopsis | undefined {
    if (this.synopses[columnId] === undefined) this.synopses[columnId] = this.merged(columnId);
    return this.synopses[columnId] ?? undefined;
  }

  private merged(columnId: number): ColumnSynopsis | null {
    const type = this.table.columns.find(({ id }) => id === columnId)?.type;
    const synopses = this.blocks.map((block) => block.synopsis(columnId));
    if (!type || !synopses.every((synopsis) => synopsis !== undefined)) return null;
    const bounds = synopses.flatMap(({ min, max }) => (min === null ? [] : [min, max])).sort(comparatorOf(type));
    return {
      nulls: synopses.reduce((sum, { nulls }) => sum + nulls, 0),
      min: bounds[0] ?? null,
      max: bounds.at(-1) ?? null,
    };
  }
}

const extents = new WeakMap<Part, TimeRange>();

/** The least and greatest of a part's times, as far as its synopses tell. */
function extentOf({ blocks }: Part, timeColumn: number): TimeRange {
  let [low, high] = [INT64_MAX, INT64_MIN];
  for (const { block } of blocks) {
    const { min, max } = block.synopsis(timeColumn) ?? {};
    if (min === null) continue;
    if (typeof min !== 'bigint' || typeof max !== 'bigint') return ALL_TIME;
    if (min < low) low = min;
    if (max > high) high = max;
  }
  return { low, high };
}

/** The parts that may have a time in the range. Most parts of a large or busy table cost a scan only this test. */
export function partsWithin(parts: readonly Part[], { layout }: Table, { low, high }: TimeRange): readonly Part[] {
  if (low > high) return [];
  if (low === INT64_MIN && high === INT64_MAX) return parts;
  return parts.filter((part) => {
    let extent = extents.get(part);
    if (!extent) extents.set(part, (extent = extentOf(part, layout.timeColumn!)));
    return extent.low <= high && extent.high >= low;
  });
}

// A segment's blocks never change, and nor does the type of a column that it holds.
const trees = new WeakMap<Block, Span>();

/** The part's blocks, less those in spans that a condition rules out. */
export function candidateBlocks(
  { zone, blocks }: Part,
  table: Table,
  conditions: readonly Condition[],
): readonly VisibleBlock[] {
  if (zone === 'log' || blocks.length < 2 || conditions.length === 0) return blocks;
  let root = trees.get(blocks[0].block);
  if (!root)
    trees.set(
      blocks[0].block,
      (root = new Span(
        blocks.map(({ block }) => block),
        0,
        table,
      )),
    );
  const candidates: VisibleBlock[] = [];
  const visit = (span: Span | number, open: readonly Condition[]): void => {
    if (typeof span === 'number') return void candidates.push(blocks[span]);
    const undecided: Condition[] = [];
    for (const condition of open) {
      const verdict = condition.judge(span);
      if (verdict === 'none') return;
      // Within a segment the blocks are divided by series, so times say no more of a part than of the whole.
      if (verdict === 'some' && (condition.about !== 'time' || table.layout.seriesKey.length === 0))
        undecided.push(condition);
    }
    for (const child of span.children) visit(child, undecided);
  };
  visit(root, conditions);
  return candidates;
}
