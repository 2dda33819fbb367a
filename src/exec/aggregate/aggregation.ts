/**
 * Drives an `Aggregator` over all of a node's input. A table that fills up, or outgrows its memory, is drained into
 * partitions by key, and each of those is then merged on its own.
 */
import type { Aggregate, Buffered } from '../../planner/plan.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import { inBatches } from '../batches.ts';
import type { Batches } from '../context.ts';
import type { Execution } from '../execution.ts';
import type { FragmentResult } from '../fragments/fragment.ts';
import { canLeaveThread } from '../fragments/pipeline.ts';
import { batchesOf, scatter } from '../fragments/scatter.ts';
import { partitionInput, runPartitions, type Exchange } from '../partition/exchange.ts';
import { canPartition, Partitions } from '../partition/partitions.ts';
import type { Chunk } from '../partition/split.ts';
import { Aggregator } from './aggregator.ts';
import { feed } from './feed.ts';
import { synopsisReader } from './synopses.ts';

export class Aggregation {
  private readonly aggregator: Aggregator;
  private readonly partitions: (Partitions | undefined)[] = [];
  private readonly tableMemory: MemoryBudget;
  private isParallel: boolean | undefined;

  private constructor(
    private readonly plan: Aggregate,
    private readonly execution: Execution,
    private readonly memory: MemoryBudget,
  ) {
    this.aggregator = new Aggregator(plan, execution);
    this.tableMemory = memory.share();
  }

  static async of(plan: Aggregate, execution: Execution, memory: MemoryBudget): Promise<Aggregation> {
    const aggregation = new Aggregation(plan, execution, memory);
    await (plan.stage ? aggregation.readPartial(plan.stage.table) : aggregation.readInput());
    return aggregation;
  }

  /** Present when all of the output comes from partitions. */
  get exchange(): Exchange | undefined {
    return !this.plan.grouping && this.partitions[0] ? this.exchangeOf(0) : undefined;
  }

  async *results(): Batches {
    const { plan, aggregator, execution } = this;
    for (const table of plan.stage ? [plan.stage.table] : aggregator.sets.keys()) {
      if (!this.partitions[table]) {
        yield* inBatches(await aggregator.finish(table), execution);
        continue;
      }
      const exchange = this.exchangeOf(table);
      yield* batchesOf(runPartitions(exchange.node, [exchange.node], exchange, execution));
    }
  }

  private async readPartial(table: number): Promise<void> {
    const { aggregator, execution } = this;
    const chunks = execution.buffers.get((this.plan.input as Buffered).id)!();
    if (Array.isArray(chunks)) aggregator.tables[table].expect(chunks.reduce((sum, { length }) => sum + length, 0));
    for await (const chunk of chunks) await this.merge(table, chunk as Chunk);
    await this.complete(table);
  }

  private async readInput(): Promise<void> {
    const { plan, aggregator, execution, memory } = this;
    const sift = execution.tuning.disabled.has('synopsis_aggregates') ? undefined : synopsisReader(plan, aggregator);
    const results = await scatter(plan, plan.input, execution, memory, { sift });
    if (results) await this.gather(results, (batch) => aggregator.add(batch));
    else await feed(aggregator, plan, execution, () => this.relieve());
    for (let table = aggregator.sets.length; table < aggregator.tables.length; table++) await this.foldDistinct(table);
    for (const table of aggregator.sets.keys()) if (this.partitions[table]) await this.complete(table);
  }

  private async gather(results: AsyncIterable<FragmentResult>, add: Aggregator['add']): Promise<void> {
    for await (const { state = [], batches = [] } of results) {
      for (const [table, chunks] of state.entries()) for (const chunk of chunks) await this.merge(table, chunk);
      for (const batch of batches) {
        add(batch);
        await this.relieve();
      }
    }
  }

  private async foldDistinct(table: number): Promise<void> {
    const { aggregator, execution } = this;
    if (!this.partitions[table]) {
      aggregator.fold(table, aggregator.tables[table].keys());
      aggregator.tables[table].drain();
      return this.relieve();
    }
    await this.complete(table);
    const exchange = this.exchangeOf(table);
    const fold: Aggregate = { ...this.plan, input: exchange.node, stage: { kind: 'fold', table } };
    await this.gather(runPartitions(fold, [exchange.node], exchange, execution), (batch) =>
      aggregator.fold(table, batch),
    );
  }

  private exchangeOf(table: number): Exchange {
    const node: Aggregate = { ...this.plan, input: partitionInput(0, []), stage: { kind: 'merge', table } };
    return { node, inputs: [this.partitions[table]!] };
  }

  private async merge(table: number, chunk: Chunk): Promise<void> {
    if (!chunk.starts && !(this.partitions[table] && this.execution.depth === 0)) {
      this.aggregator.tables[table].merge(chunk);
      await this.relieve();
      return this.execution.interrupt.breathe();
    }
    await this.drain(table);
    await this.partitions[table]!.add(chunk);
  }

  private relieve(): Promise<void> | undefined {
    const { aggregator, execution, tableMemory } = this;
    if (!canPartition(execution)) return void tableMemory.resize(aggregator.bytes);
    if (!tableMemory.tryResize(aggregator.bytes)) return this.drainAll(({ size }) => size > 1);
    if (!aggregator.tables.some(({ isFull }) => isFull)) return undefined;
    this.isParallel ??= execution.depth === 0 && canLeaveThread([this.plan], execution);
    return this.isParallel ? this.drainAll(({ isFull }) => isFull) : undefined;
  }

  private async drainAll(test: (table: Aggregator['tables'][number]) => boolean): Promise<void> {
    for (const [table, grouping] of this.aggregator.tables.entries()) if (test(grouping)) await this.drain(table);
    this.tableMemory.resize(this.aggregator.bytes);
  }

  private async drain(table: number): Promise<void> {
    const { aggregator, execution, memory } = this;
    const partitions = (this.partitions[table] ??= new Partitions(aggregator.splitterOf(table), execution, memory));
    if (aggregator.tables[table].size === 0) return;
    const chunks = aggregator.tables[table].drain();
    this.tableMemory.release();
    for (const chunk of chunks) await partitions.add(chunk);
  }

  private async complete(table: number): Promise<void> {
    if (!this.partitions[table]) return;
    await this.drain(table);
    await this.partitions[table].finish();
  }
}
