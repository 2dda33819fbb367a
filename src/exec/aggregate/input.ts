/** Gives an `Aggregator` a node's input in whichever form it comes: rows, runs of a scan's rows, or synopses. */
import type { Aggregate } from '../../planner/plan.ts';
import { exprsOf } from '../../planner/traverse.ts';
import { MAX_BLOCK_ROWS } from '../../storage/block.ts';
import { memoized } from '../../types/memoized.ts';
import { BATCH_ROWS } from '../../types/vector.ts';
import type { BlockSink, Execution, Push } from '../execution.ts';
import { paced } from '../pacing.ts';
import { boundedRows } from '../scan/morsel.ts';
import { DONE, takeTurns, type Task } from '../task.ts';
import type { BlockRuns } from './accumulator.ts';
import { Aggregator, type Evaluated } from './aggregator.ts';
import { runFinderOf } from './sorted-runs.ts';
import { summarize } from './synopses.ts';

/** The runs of several blocks find their groups together. These bound the blocks held, and the time between turns. */
const MOST_WAITING_BLOCK_ROWS = 32 * MAX_BLOCK_ROWS;
const MOST_WAITING_ROWS = 200_000;

/** The node as it sees its rows, to which an exchange makes no difference. */
const withoutExchange = memoized((plan: Aggregate): Aggregate =>
  plan.input.kind === 'exchange' ? { ...plan, input: plan.input.input } : plan,
);

const expressionsOf = memoized(exprsOf);

export abstract class AggregateInput {
  protected readonly plan: Aggregate;
  /** Runs that the aggregator has not been given yet. */
  protected waiting: BlockRuns[] = [];
  private readonly counts = { runs: 0, rows: 0, blockRows: 0 };
  private made: Aggregator | undefined;
  private pushRows: Push | undefined;

  constructor(
    protected readonly node: Aggregate,
    protected readonly execution: Execution,
  ) {
    this.plan = withoutExchange(node);
  }

  /** This is called between batches, to account for the aggregator's memory or make it hold less. */
  protected abstract relieve(): Task;

  /** It is made when first needed, since a few runs can be reduced without one. */
  protected get aggregator(): Aggregator {
    return (this.made ??= new Aggregator(this.plan, this.execution));
  }

  protected get hasOnlyWaitingRuns(): boolean {
    return !this.made;
  }

  protected readonly push: Push = (selection) => {
    const { aggregator, execution, plan } = this;
    this.addWaiting();
    const add = (evaluated: Evaluated): Task => {
      aggregator.add(evaluated);
      return this.relieve();
    };
    this.pushRows ??= paced(expressionsOf(plan), execution, (rows) => aggregator.evaluate(rows), add);
    return this.pushRows(selection);
  };

  protected blockSink(): BlockSink | undefined {
    const { plan, execution } = this;
    if (plan.input.kind !== 'scan') return undefined;
    return {
      summarize: (reads) => summarize(reads, plan, () => this.aggregator, execution),
      findRuns: runFinderOf(plan, plan.input, execution) ?? (() => undefined),
      pushRuns: (runs) => this.pushRuns(runs),
    };
  }

  protected addWaiting(): void {
    if (this.waiting.length === 0) return;
    this.aggregator.addRuns(this.waiting.splice(0));
    this.counts.runs = this.counts.rows = this.counts.blockRows = 0;
  }

  private pushRuns(runs: BlockRuns): Task {
    const { counts } = this;
    this.waiting.push(runs);
    counts.runs += runs.bounds.length / 2;
    counts.rows += boundedRows(runs.bounds);
    counts.blockRows += runs.batch.length;
    const isFew =
      counts.runs < BATCH_ROWS && counts.rows < MOST_WAITING_ROWS && counts.blockRows < MOST_WAITING_BLOCK_ROWS;
    return isFew ? DONE : this.flushRuns();
  }

  private *flushRuns(): Task {
    this.addWaiting();
    yield* this.relieve();
    yield* takeTurns(this.execution.interrupt);
  }
}
