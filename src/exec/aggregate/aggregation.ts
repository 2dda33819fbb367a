/**
 * Aggregates all of a node's input. A table that fills up, or outgrows its memory, is drained into partitions by key,
 * and each of those is then merged on its own.
 */
import { runsAnywhere } from '../../planner/physical/exchanges.ts';
import type { Aggregate, Buffered } from '../../planner/plan.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import { dense } from '../batches.ts';
import { pushInBatches } from '../buffering.ts';
import { fragmentInput } from '../exchange/fragment.ts';
import { runPartitions } from '../exchange/ranges.ts';
import type { Execution, Push, Sink } from '../execution.ts';
import { canPartition, Partitions } from '../partition/partitions.ts';
import type { Chunk } from '../partition/split.ts';
import { DONE, takeTurns, type Task } from '../task.ts';
import type { AggregateState } from './aggregator.ts';
import { aggregateBuckets } from './dense-buckets.ts';
import type { Grouping } from './grouping.ts';
import { AggregateInput } from './input.ts';

export class Aggregation extends AggregateInput {
  /** Each table's partitions, once it has been drained. */
  private readonly partitions: (Partitions | undefined)[] = [];
  private readonly tableMemory: MemoryBudget;
  private isParallel: boolean | undefined;

  constructor(
    plan: Aggregate,
    execution: Execution,
    private readonly memory: MemoryBudget,
  ) {
    super(plan, execution);
    this.tableMemory = memory.share();
  }

  readInput(): Task {
    const { node, plan, execution } = this;
    if (plan.step) return this.readPartial(plan.step.table);
    const partial = { plan, merge: (state: AggregateState) => this.mergeState(state) };
    return execution.run(node.input, { push: this.push, blocks: this.blockSink(), partial });
  }

  finish(output: Sink): Task {
    const { plan, execution } = this;
    if (plan.step) return this.pushResults(plan.step.table, output);
    const buckets = this.hasOnlyWaitingRuns && aggregateBuckets(plan, this.waiting, execution);
    return buckets ? pushInBatches(buckets, execution, output.push) : this.finishTables(output);
  }

  private *finishTables(output: Sink): Task {
    this.addWaiting();
    yield* this.relieve();
    const { sets, tables } = this.aggregator;
    for (let table = sets.length; table < tables.length; table++) yield* this.foldDistinct(table);
    for (const table of sets.keys()) if (this.partitions[table]) yield* this.complete(table);
    for (const table of sets.keys()) yield* this.pushResults(table, output);
  }

  protected relieve(): Task {
    const { aggregator, execution, tableMemory } = this;
    if (tableMemory.tryResize(aggregator.bytes)) {
      if (!aggregator.tables.some(({ isFull }) => isFull)) return DONE;
      this.isParallel ??= canPartition(execution) && execution.depth === 0 && runsAnywhere(this.plan);
      return this.isParallel ? this.drainAll(({ isFull }) => isFull) : DONE;
    }
    const mayDrain = canPartition(execution);
    return this.drainAll(({ size }) => mayDrain && size > 1);
  }

  private *pushResults(table: number, output: Sink): Task {
    const { node, execution } = this;
    const partitions = this.partitions[table];
    if (!partitions) return yield* pushInBatches(yield* this.aggregator.finish(table), execution, output.push);
    yield* runPartitions(node, this.mergeOf(table), [partitions], execution, output);
  }

  /** The node that merges one partition of a table. */
  private mergeOf(table: number): Aggregate {
    return { ...this.plan, input: fragmentInput(0), step: { kind: 'merge', table } };
  }

  private *readPartial(table: number): Task {
    const source = this.execution.buffers.get((this.plan.input as Buffered).id)!;
    if (typeof source === 'function') {
      yield* source((chunk) => this.merge(table, chunk as Chunk));
    } else {
      this.aggregator.tables[table].expect(source.reduce((sum, { length }) => sum + length, 0));
      for (const chunk of source) yield* this.merge(table, chunk as Chunk);
    }
    if (this.partitions[table]) yield* this.complete(table);
  }

  /** Gives a call with DISTINCT the values that its own table has collected. */
  private *foldDistinct(table: number): Task {
    const { aggregator, execution, plan } = this;
    const push: Push = (selection) => {
      aggregator.fold(table, dense(selection));
      return this.relieve();
    };
    if (!this.partitions[table]) {
      const values = aggregator.tables[table].keys();
      aggregator.tables[table].drain();
      return yield* push(values);
    }
    yield* this.complete(table);
    const top = this.mergeOf(table);
    const fold: Aggregate = { ...plan, step: { kind: 'fold', table } };
    const partial = { plan: fold, merge: (state: AggregateState) => this.mergeState(state) };
    const stage = { top, output: { push, partial }, builds: new Map() };
    yield* runPartitions(top, top, [this.partitions[table]], execution, { push, stage });
  }

  private *mergeState(state: AggregateState): Task {
    for (const [table, chunks] of state.entries()) for (const chunk of chunks) yield* this.merge(table, chunk);
  }

  private *merge(table: number, chunk: Chunk): Task {
    if (!chunk.starts && !(this.partitions[table] && this.execution.depth === 0)) {
      this.aggregator.tables[table].merge(chunk);
      yield* this.relieve();
      return yield* takeTurns(this.execution.interrupt);
    }
    yield* this.drain(table);
    yield* this.partitions[table]!.add(chunk);
  }

  private *drainAll(test: (table: Grouping) => boolean): Task {
    for (const [table, grouping] of this.aggregator.tables.entries()) if (test(grouping)) yield* this.drain(table);
    this.tableMemory.resize(this.aggregator.bytes);
  }

  private *drain(table: number): Task {
    const { aggregator, execution, memory } = this;
    const partitions = (this.partitions[table] ??= new Partitions(aggregator.splitterOf(table), execution, memory));
    if (aggregator.tables[table].size === 0) return;
    const chunks = aggregator.tables[table].drain();
    this.tableMemory.release();
    for (const chunk of chunks) yield* partitions.add(chunk);
  }

  private *complete(table: number): Task {
    yield* this.drain(table);
    yield* this.partitions[table]!.finish();
  }
}
