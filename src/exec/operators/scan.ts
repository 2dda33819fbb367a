/**
 * Reads a table's rows, and does less before it does anything faster.
 *
 * Take `WHERE host = 'a' AND ts >= '10:00' AND ts < '11:00' AND cpu > 90`, on a table whose series key is `host`.
 *
 * 1. `conditions.ts` sorts the conditions by what can settle them: two are about time, one about series, one about rows.
 * 2. `prune.ts` reads no column. It skips the segments outside the hour, finds the blocks that hold host `a` by binary
 *    search, and skips those whose greatest `cpu` is at most 90. What is left is a list of `BlockRead`s, each with the
 *    series wanted and the conditions still open. `look-up.ts` starts from an index instead, where that is cheaper.
 * 3. If many rows are left and an exchange above allows it, the reads are divided among fragments, and the rest of this
 *    happens on the workers.
 * 4. `load.ts` fetches each block's columns, mostly from the cache, and finds the hour within host `a`'s rows by search.
 *    The block with those bounds is a `Morsel`.
 * 5. An aggregate by host and bucket takes the morsel's runs as they are. Otherwise `morsel-reader.ts` tests `cpu > 90`
 *    within the bounds, and pushes the block with a selection vector of the rows that pass.
 */
import type { Expr } from '../../planner/expr.ts';
import type { Scan } from '../../planner/plan.ts';
import { conjunction } from '../../planner/traverse.ts';
import type { BlockRuns } from '../aggregate/accumulator.ts';
import { isWorthScattering, scatter } from '../exchange/scatter.ts';
import { profileOf, type Execution, type Push, type Selection, type Sink } from '../execution.ts';
import { filtering, needsPacing } from '../pacing.ts';
import { ownFilters } from '../scan/conditions.ts';
import { loadMorsels } from '../scan/load.ts';
import { findReads } from '../scan/look-up.ts';
import { MorselReader } from '../scan/morsel-reader.ts';
import { boundedRows, type Morsel } from '../scan/morsel.ts';
import { DONE, takeTurns, type Task } from '../task.ts';

/** Turns morsels into what the sink takes. */
class ScanOutput {
  private reader: MorselReader | undefined;
  /** A condition that needs pacing is tested after the rows are read, and so are those that it may guard. */
  private readonly postponed: readonly Expr[];
  private readonly push: Push;

  constructor(
    private readonly plan: Scan,
    private readonly execution: Execution,
    private readonly sink: Sink,
  ) {
    const conditions = ownFilters(plan);
    const first = conditions.findIndex((condition) => needsPacing(condition, execution.scope));
    this.postponed = first < 0 ? [] : conditions.slice(first);
    this.push = first < 0 ? sink.push : filtering(conjunction(this.postponed), plan.columns, execution, sink.push);
  }

  add(morsel: Morsel): Task {
    const { plan, execution, postponed } = this;
    const bounds = this.sink.blocks?.findRuns(morsel);
    if (bounds) {
      if (execution.profile) profileOf(plan, execution)!.rows += boundedRows(bounds);
      const runs = { batch: morsel.batch, bounds };
      return this.reader?.holdsRows ? this.flushBefore(runs) : this.sink.blocks!.pushRuns(runs);
    }
    const filters = postponed.length > 0 && morsel.filters.filter((filter) => !postponed.includes(filter));
    this.reader ??= new MorselReader(plan.columns, execution.scope);
    return this.pushEach(this.reader.read(filters ? { ...morsel, filters } : morsel));
  }

  /** Pushes the rows that were held back to fill a batch. */
  flush(): Task {
    return this.reader?.holdsRows ? this.pushEach(this.reader.flush()) : DONE;
  }

  private *flushBefore(runs: BlockRuns): Task {
    yield* this.flush();
    yield* this.sink.blocks!.pushRuns(runs);
  }

  private *pushEach(selections: Iterable<Selection>): Task {
    yield* takeTurns(this.execution.interrupt);
    for (const selection of selections) {
      yield* this.push(selection);
      yield* takeTurns(this.execution.interrupt);
    }
  }
}

export function* scan(plan: Scan, execution: Execution, sink: Sink): Task {
  const output = new ScanOutput(plan, execution, sink);
  const consume = (morsel: Morsel): Task => output.add(morsel);
  if (execution.share) {
    yield* execution.share(consume);
  } else {
    const found = yield* findReads(plan, execution);
    const reads = sink.blocks?.summarize(found) ?? found;
    if (sink.stage && isWorthScattering(plan, reads, execution))
      return yield* scatter(plan, reads, sink.stage, execution);
    yield* loadMorsels(plan, reads, undefined, consume);
  }
  yield* output.flush();
}
