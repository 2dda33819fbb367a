import type { Aggregate, Scan } from '../../planner/plan.ts';
import { exprsOf } from '../../planner/traverse.ts';
import { BATCH_ROWS } from '../../types/vector.ts';
import { sizeOf } from '../batches.ts';
import { profileOf, type Execution } from '../execution.ts';
import { piecesOf } from '../operators/scan.ts';
import { rowsAtOnce } from '../pacing.ts';
import { PieceReader } from '../scan/piece-reader.ts';
import { boundedRows } from '../scan/piece.ts';
import type { BlockRuns } from './accumulator.ts';
import type { Aggregator } from './aggregator.ts';
import { runFinderOf, type RunFinder } from './sorted-runs.ts';

/** The runs of several blocks find their groups together. These bound the blocks held, and the time between turns. */
const MOST_WAITING_BLOCKS = 32;
const MOST_WAITING_ROWS = 200_000;

/** Is called between batches, to account for the aggregator's memory or make it hold less. */
type Relieve = () => Promise<void> | undefined;

/** Adds all of the node's input, on this thread. */
export async function feed(
  aggregator: Aggregator,
  plan: Aggregate,
  execution: Execution,
  relieve: Relieve,
): Promise<void> {
  const { input } = plan;
  const direct =
    input.kind === 'scan' && rowsAtOnce([...exprsOf(plan), ...(input.filters ?? [])], execution.scope) === Infinity;
  const findRuns = direct ? runFinderOf(plan, input, execution) : undefined;
  if (findRuns) return feedRuns(aggregator, input as Scan, findRuns, execution, relieve);
  for await (const selection of execution.select(input)) {
    aggregator.add(selection);
    await relieve();
  }
}

async function feedRuns(
  aggregator: Aggregator,
  scan: Scan,
  findRuns: RunFinder,
  execution: Execution,
  relieve: Relieve,
): Promise<void> {
  const reader = new PieceReader(scan.columns, execution.scope);
  const profile = profileOf(scan, execution) ?? { rows: 0 };
  const addAll = async (selections: ReturnType<PieceReader['flush']>): Promise<void> => {
    for (const selection of selections) {
      aggregator.add(selection);
      profile.rows += sizeOf(selection);
      const relief = relieve() ?? execution.interrupt.breathe();
      if (relief) await relief;
    }
  };
  let waiting: BlockRuns[] = [];
  let [runs, rows] = [0, 0];
  const addWaiting = (): void => {
    if (waiting.length > 0) aggregator.addRuns(waiting);
    profile.rows += rows;
    [waiting, runs, rows] = [[], 0, 0];
  };
  for await (const piece of piecesOf(scan, execution)) {
    const bounds = findRuns(piece);
    if (bounds) {
      if (reader.holdsRows) await addAll(reader.flush());
      runs += bounds.length / 2;
      rows += boundedRows(bounds);
      if (
        waiting.push({ batch: piece.batch, bounds }) < MOST_WAITING_BLOCKS &&
        rows < MOST_WAITING_ROWS &&
        runs < BATCH_ROWS
      )
        continue;
    }
    addWaiting();
    if (!bounds) await addAll(reader.read(piece));
    await relieve();
    await execution.interrupt.breathe();
  }
  addWaiting();
  await relieve();
  await addAll(reader.flush());
}
