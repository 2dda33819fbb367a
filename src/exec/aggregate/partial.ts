/** A fragment's share of an aggregate. Large results leave it already split, so that no one thread merges them all. */
import type { Aggregate } from '../../planner/plan.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import { concatBatches } from '../../types/vector-ops.ts';
import { compacted, dense } from '../batches.ts';
import type { Execution, Push } from '../execution.ts';
import { split, type Chunk } from '../partition/split.ts';
import { DONE, type Task } from '../task.ts';
import type { AggregateState } from './aggregator.ts';
import { AggregateInput } from './input.ts';

export class PartialAggregation extends AggregateInput {
  private readonly drained: Chunk[][];
  private readonly memory: MemoryBudget;
  /** The caller has allowed for a group for each input row. Only what a join adds to that counts against memory. */
  private allowance: number;

  constructor(plan: Aggregate, execution: Execution, inputRows: number) {
    super(plan, execution);
    this.drained = this.aggregator.tables.map(() => []);
    this.memory = execution.memory.share();
    this.allowance = inputRows * this.drained.length;
  }

  *state(): Task<AggregateState> {
    const { plan, aggregator, execution } = this;
    const fold: Push = (selection) => {
      aggregator.fold(plan.step!.table, dense(selection));
      return this.relieve();
    };
    yield* execution.run(plan.input, { push: plan.step ? fold : this.push, blocks: this.blockSink() });
    this.addWaiting();
    return aggregator.tables.map((grouping, table) => this.packed(this.drained[table].concat(grouping.drain()), table));
  }

  protected relieve(): Task {
    const isCrowded = !this.memory.tryResize(this.aggregator.bytes);
    this.aggregator.tables.forEach((grouping, table) => {
      if (!grouping.isFull && !(isCrowded && grouping.size > 1)) return;
      if ((this.allowance -= grouping.size) < 0) this.execution.memory.reserve(grouping.bytes);
      for (const chunk of grouping.drain()) this.drained[table].push(chunk);
    });
    return DONE;
  }

  private packed(chunks: readonly Chunk[], table: number): Chunk[] {
    if (chunks.length === 0) return [];
    const splitter = this.aggregator.splitterOf(table);
    const isLarge = chunks.reduce((sum, { length }) => sum + length, 0) >= this.execution.tuning.thresholds.tableGroups;
    // Without keys there is one group, which has no hash to be split by.
    if (isLarge && splitter.types.length > 0) return [split(chunks, splitter)];
    const all = concatBatches(chunks);
    return [{ ...all, columns: all.columns.map(compacted), bytes: chunks.reduce((sum, { bytes }) => sum + bytes, 0) }];
  }
}
