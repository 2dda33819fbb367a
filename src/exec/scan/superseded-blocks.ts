/**
 * Remembers the blocks in which every row has enough later (or earlier) rows of its series in other blocks. Under a
 * steady load that is all but the newest few, and a newest-row look-up need not go through their series again.
 *
 * Blocks never change, so this holds in any snapshot that has those other blocks with no row hidden.
 */
import type { SeriesEnd } from '../../planner/plan.ts';
import type { Block, VisibleBlock } from '../../storage/block.ts';
import { INT64_MAX, INT64_MIN } from '../../types/value.ts';
import type { ScanConditions } from './conditions.ts';

interface Proof {
  /** How many rows are ahead of each. */
  readonly count: number;
  /** The blocks that have them, by numbers that keep none of them in memory. */
  readonly leaders: readonly number[];
}

const [behindEarlier, behindLater] = [new WeakMap<Block, Proof>(), new WeakMap<Block, Proof>()];
const numbers = new WeakMap<Block, number>();
let lastNumber = 0;

function numberOf(block: Block): number {
  if (!numbers.has(block)) numbers.set(block, ++lastNumber);
  return numbers.get(block)!;
}

export function noteSuperseded(
  blocks: readonly Block[],
  leaders: readonly Block[],
  { count, descending }: SeriesEnd,
): void {
  const proof = { count, leaders: leaders.map(numberOf) };
  for (const block of blocks) (descending ? behindLater : behindEarlier).set(block, proof);
}

/** Tells which of a scan's blocks to skip. Undefined when a condition may turn a row away and let one behind it pass. */
export function supersededTest(
  parts: readonly (readonly VisibleBlock[])[],
  { count, descending }: SeriesEnd,
  { all, range }: ScanConditions,
): ((block: Block) => boolean) | undefined {
  const isOpenEnded = descending ? range.high === INT64_MAX : range.low === INT64_MIN;
  if (!isOpenEnded || all.some(({ about }) => about === 'rows')) return undefined;
  const whole = new Set<number | undefined>();
  for (const blocks of parts) for (const { block, hidden } of blocks) if (!hidden) whole.add(numbers.get(block));
  return (block) => {
    const proof = (descending ? behindLater : behindEarlier).get(block);
    return proof !== undefined && proof.count >= count && proof.leaders.every((leader) => whole.has(leader));
  };
}
