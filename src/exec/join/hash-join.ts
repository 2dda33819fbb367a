/** Joins probe batches with a build side in memory. Serves every join type, with either side as the build side. */
import { outputColumns } from '../../planner/columns.ts';
import type { Join } from '../../planner/plan.ts';
import { columnsUsed } from '../../planner/traverse.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import { takeArray, takeBatch, takeVector } from '../../types/vector-ops.ts';
import { BATCH_ROWS, fixedVector, type Batch, type Vector } from '../../types/vector.ts';
import { cutsByBytes, pushCut } from '../batch-bytes.ts';
import { beside, nullBatch, rowsOfBatch } from '../batches.ts';
import { pushInBatches } from '../buffering.ts';
import { compileWaitingPredicate } from '../effects.ts';
import type { Execution, Push } from '../execution.ts';
import { compileExpr } from '../expr/compile.ts';
import { positionsOf, type Evaluator } from '../expr/evaluator.ts';
import { rowsAtOnce } from '../pacing.ts';
import { DONE, takeTurns, type Task } from '../task.ts';
import { JoinTable, type Pairs } from './join-table.ts';
import { sidesOf, type Side } from '../../planner/physical/join-sides.ts';

/** The join's condition, and the positions of the columns that it reads on each side. */
interface Condition {
  readonly test: (batch: Batch, rows: null) => Task<Int32Array>;
  readonly streamed: readonly number[];
  readonly held: readonly number[];
}

export class HashJoin {
  /** It is filled when first needed, which it never is if the workers do the probing. */
  private table: JoinTable | undefined;
  private readonly build: Side;
  private readonly streamed: Side;
  private readonly buildKeys: readonly Evaluator[];
  private readonly probeKeys: readonly Evaluator[];
  private readonly condition: Condition | undefined;
  private readonly mostPairs: number;
  private readonly outputsPairs: boolean;
  private readonly buildMatched: Uint8Array;
  /** Without a condition a match is a matter of keys, so whole groups are flagged and no pairs are made. */
  private groupMatched: Uint8Array | undefined;
  /** What IN needs to know of the right side to tell false from NULL. */
  private readonly right = { anyRow: false, anyNull: false };

  constructor(
    private readonly plan: Join,
    private readonly held: Batch,
    private readonly execution: Execution,
    private readonly memory: MemoryBudget,
    private readonly push: Push,
  ) {
    const { scope } = execution;
    ({ build: this.build, probe: this.streamed } = sidesOf(plan));
    const compileKeys = (side: Side): Evaluator[] =>
      side.keys.map((key) => compileExpr(key, outputColumns(side.plan), scope));
    this.buildKeys = compileKeys(this.build);
    this.probeKeys = compileKeys(this.streamed);
    this.condition = this.compileCondition();
    this.mostPairs = Math.min(BATCH_ROWS, rowsAtOnce(plan.condition ? [plan.condition] : [], scope));
    this.outputsPairs = plan.type === 'inner' || plan.type === 'left' || plan.type === 'full';
    this.buildMatched = new Uint8Array(this.build.tracked ? held.length : 0);
  }

  *probe(batch: Batch): Task {
    const { execution, outputsPairs } = this;
    const table = this.table ?? (yield* this.index());
    const keys = this.keysOf(this.streamed, batch);
    const ids = table.find(keys, batch.length);
    const matched = this.streamed.tracked ? new Uint8Array(batch.length) : undefined;
    if (!outputsPairs && !this.condition) {
      this.flagByKey(ids, matched);
    } else {
      for (const pairs of table.pairs(ids, this.mostPairs, outputsPairs ? undefined : matched)) {
        const parts = [
          { columns: batch.columns, rows: pairs.probe },
          { columns: this.held.columns, rows: pairs.build },
        ];
        const ends = cutsByBytes(parts, pairs.probe.length, true, execution.tuning.thresholds.batchBytes);
        const some = (start: number, end: number): Task =>
          this.match(
            batch,
            { probe: pairs.probe.subarray(start, end), build: pairs.build.subarray(start, end) },
            matched,
          );
        yield* ends ? pushCut(ends, execution, some) : this.match(batch, pairs, matched);
        yield* takeTurns(execution.interrupt);
      }
    }
    if (matched)
      yield* pushInBatches(this.outcome(this.streamed, batch, matched, keys[0]?.nulls), execution, this.push);
  }

  /** Pushes the output that depends on which build rows found a match. */
  *finish(): Task {
    if (!this.build.tracked) return;
    const { groupMatched, held } = this;
    const matched = groupMatched
      ? Uint8Array.from(this.table!.ids, (id) => (id < 0 ? 0 : groupMatched[id]))
      : this.buildMatched;
    const nullKeys = this.plan.mark?.nullAware ? this.buildKeys[0](held, null).nulls : null;
    yield* pushInBatches(this.outcome(this.build, held, matched, nullKeys), this.execution, this.push);
  }

  private *index(): Task<JoinTable> {
    const table = (this.table = new JoinTable(this.plan.keys ?? [], this.held.length));
    const memory = this.memory.share();
    yield* pushInBatches(this.held, this.execution, (slice) => {
      table.add(this.keysOf(this.build, slice), slice.length);
      memory.resize(table.bytes);
      return DONE;
    });
    return table;
  }

  /** Tests pairs of rows whose keys are equal. */
  private *match(batch: Batch, pairs: Pairs, matched: Uint8Array | undefined): Task {
    const { condition, held } = this;
    let { probe, build } = pairs;
    if (condition) {
      const columns = [
        ...condition.streamed.map((position) => takeVector(batch.columns[position], probe)),
        ...condition.held.map((position) => takeVector(held.columns[position], build)),
      ];
      const passed = yield* condition.test({ length: probe.length, columns }, null);
      [probe, build] = [takeArray(probe, passed), takeArray(build, passed)];
    }
    if (matched) flag(matched, probe);
    if (this.build.tracked) flag(this.buildMatched, build);
    if (!this.outputsPairs || probe.length === 0) return;
    const [streamedRows, heldRows] = [rowsOfBatch(batch, probe), takeBatch(held, build)];
    yield* this.push(
      this.streamed.isLeft ? beside(streamedRows, heldRows.columns) : beside(heldRows, streamedRows.columns),
    );
  }

  private keysOf(side: Side, batch: Batch): Vector[] {
    const keys = (side === this.build ? this.buildKeys : this.probeKeys).map((evaluate) => evaluate(batch, null));
    if (!side.isLeft && this.plan.mark?.nullAware) {
      this.right.anyRow = true;
      this.right.anyNull ||= keys[0].nulls?.includes(1) ?? false;
    }
    return keys;
  }

  private flagByKey(ids: Int32Array, matched: Uint8Array | undefined): void {
    if (matched) {
      for (let row = 0; row < ids.length; row++) matched[row] = Number(ids[row] >= 0);
    } else {
      const groups = (this.groupMatched ??= new Uint8Array(this.table!.groups));
      for (let row = 0; row < ids.length; row++) if (ids[row] >= 0) groups[ids[row]] = 1;
    }
  }

  private outcome(side: Side, batch: Batch, matched: Uint8Array, nullKeys: Uint8Array | null | undefined): Batch {
    const { type, mark, left, right } = this.plan;
    if (mark) {
      const { anyRow, anyNull } = this.right;
      const unknown =
        anyRow && (anyNull || nullKeys)
          ? matched.map((hit, row) => Number(!hit && (anyNull || nullKeys![row] === 1)))
          : null;
      return beside(batch, [fixedVector(matched, unknown)]);
    }
    const rows = takeBatch(batch, positionsOf(matched, type === 'semi' ? 1 : 0));
    if (!this.outputsPairs || rows.length === 0) return rows;
    const padding = nullBatch(outputColumns(side.isLeft ? right : left), rows.length);
    return side.isLeft ? beside(rows, padding.columns) : beside(padding, rows.columns);
  }

  /** Only the columns that the condition reads are gathered for it. */
  private compileCondition(): Condition | undefined {
    const { condition } = this.plan;
    if (!condition) return undefined;
    const used = columnsUsed(condition);
    const sides = [this.streamed, this.build].map(({ plan }) => outputColumns(plan));
    const [streamed, held] = sides.map((columns) => columns.flatMap(({ id }, at) => (used.has(id) ? [at] : [])));
    const read = sides.flat().filter(({ id }) => used.has(id));
    return { test: compileWaitingPredicate(condition, read, this.execution), streamed, held };
  }
}

function flag(flags: Uint8Array, rows: Int32Array): void {
  for (let i = 0; i < rows.length; i++) flags[rows[i]] = 1;
}
