/** A fragment's share of an aggregate. Large results leave it already split, so that no one thread merges them all. */
import type { Aggregate } from '../../planner/plan.ts';
import { concatBatches } from '../../types/vector-ops.ts';
import { compacted } from '../batches.ts';
import type { Execution } from '../execution.ts';
import { split, type Chunk } from '../partition/split.ts';
import { Aggregator, type AggregateState } from './aggregator.ts';
import { feed } from './feed.ts';

function packed(chunks: readonly Chunk[], table: number, aggregator: Aggregator, { tuning }: Execution): Chunk[] {
  if (chunks.length === 0) return [];
  if (chunks.reduce((sum, { length }) => sum + length, 0) >= tuning.thresholds.tableGroups)
    return [split(chunks, aggregator.splitterOf(table))];
  const all = concatBatches(chunks);
  return [{ ...all, columns: all.columns.map(compacted), bytes: chunks.reduce((sum, { bytes }) => sum + bytes, 0) }];
}

/** The caller has allowed for a group for each of `inputRows`. Only what a join adds to that counts against memory. */
export async function partialAggregate(
  plan: Aggregate,
  execution: Execution,
  inputRows: number,
): Promise<AggregateState> {
  const aggregator = new Aggregator(plan, execution);
  const { tables } = aggregator;
  const drained = tables.map((): Chunk[] => []);
  const memory = execution.memory.share();
  let allowance = inputRows * tables.length;
  await feed(aggregator, plan, execution, () => {
    const crowded = !memory.tryResize(aggregator.bytes);
    tables.forEach((grouping, table) => {
      if (!grouping.isFull && !(crowded && grouping.size > 1)) return;
      if ((allowance -= grouping.size) < 0) execution.memory.reserve(grouping.bytes);
      for (const chunk of grouping.drain()) drained[table].push(chunk);
    });
    return undefined;
  });
  return tables.map((grouping, table) => packed(drained[table].concat(grouping.drain()), table, aggregator, execution));
}
