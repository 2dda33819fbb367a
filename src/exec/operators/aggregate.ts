import type { Aggregate, Scan } from '../../planner/plan.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import { Aggregator } from '../aggregate/aggregator.ts';
import { runFinderOf, type RunFinder } from '../aggregate/sorted-runs.ts';
import { inBatches } from '../batches.ts';
import type { Batches } from '../context.ts';
import { profileOf, type Execution } from '../execution.ts';
import { scatter } from '../fragments/scatter.ts';
import { PieceReader } from '../scan/piece-reader.ts';
import { boundedRows } from '../scan/piece.ts';
import { piecesOf } from './scan.ts';

export async function* aggregate(plan: Aggregate, execution: Execution): Batches {
  const memory = execution.memory.share();
  try {
    const results = await scatter(plan, plan.input, execution, memory);
    const aggregator = new Aggregator(plan, execution);
    const held = memory.share();
    if (results) {
      for await (const { state } of results) {
        aggregator.merge(state!);
        held.resize(aggregator.bytes);
      }
    } else {
      await feed(aggregator, plan, execution, held);
    }
    for await (const batch of aggregator.finish()) yield* inBatches(batch, execution);
  } finally {
    memory.release();
  }
}

/** Adds all of the node's input, on this thread. */
export async function feed(
  aggregator: Aggregator,
  plan: Aggregate,
  execution: Execution,
  memory: MemoryBudget,
): Promise<void> {
  const { input } = plan;
  const findRuns = input.kind === 'scan' ? runFinderOf(plan, input, execution.scope) : undefined;
  if (findRuns) return feedRuns(aggregator, input as Scan, findRuns, execution, memory);
  for await (const selection of execution.select(input)) {
    aggregator.add(selection);
    memory.resize(aggregator.bytes);
    await execution.environment?.settle();
  }
}

async function feedRuns(
  aggregator: Aggregator,
  scan: Scan,
  findRuns: RunFinder,
  execution: Execution,
  memory: MemoryBudget,
): Promise<void> {
  const reader = new PieceReader(scan.columns, execution.scope);
  const profile = profileOf(scan, execution) ?? { rows: 0 };
  const addAll = (selections: ReturnType<PieceReader['flush']>): void => {
    for (const selection of selections) {
      aggregator.add(selection);
      profile.rows += (selection.rows ?? selection).length;
    }
  };
  for await (const piece of piecesOf(scan, execution)) {
    const bounds = findRuns(piece);
    if (bounds) {
      addAll(reader.flush());
      aggregator.addRuns(piece.batch, bounds);
      profile.rows += boundedRows(piece.bounds);
    } else {
      addAll(reader.read(piece));
    }
    memory.resize(aggregator.bytes);
    await execution.interrupt.breathe();
  }
  addAll(reader.flush());
}
