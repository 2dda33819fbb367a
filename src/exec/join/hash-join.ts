/** Joins probe batches with a build side in memory. Serves every join type, with either side as the build side. */
import { outputColumns } from '../../planner/columns.ts';
import type { Join } from '../../planner/plan.ts';
import { columnsUsed } from '../../planner/traverse.ts';
import { takeArray, takeBatch, takeVector } from '../../types/vector-ops.ts';
import { BATCH_ROWS, fixedVector, NO_ROWS, type Batch, type Vector } from '../../types/vector.ts';
import { beside, nullBatch, rowsOfBatch } from '../batches.ts';
import { compileWaitingPredicate } from '../effects.ts';
import type { Execution } from '../execution.ts';
import { compileExpr } from '../expr/compile.ts';
import { positionsOf, type Evaluator } from '../expr/evaluator.ts';
import { rowsAtOnce } from '../pacing.ts';
import type { Task } from '../task.ts';
import { JoinTable, type Pairs } from './join-table.ts';
import { sidesOf, type Side } from './sides.ts';

type PairFilter = (pairs: Pairs, probe: Batch) => Task<Pairs>;

export class HashJoin {
  readonly table: JoinTable;
  private readonly build: Side;
  private readonly probe: Side;
  private readonly buildKeys: readonly Evaluator[];
  private readonly probeKeys: readonly Evaluator[];
  private readonly condition: PairFilter | undefined;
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
    execution: Execution,
  ) {
    const { scope } = execution;
    ({ build: this.build, probe: this.probe } = sidesOf(plan));
    const compileKeys = (side: Side): Evaluator[] =>
      side.keys.map((key) => compileExpr(key, outputColumns(side.plan), scope));
    this.buildKeys = compileKeys(this.build);
    this.probeKeys = compileKeys(this.probe);
    this.table = new JoinTable(plan.keys ?? [], held.length);
    this.condition = this.compileCondition(execution);
    this.mostPairs = Math.min(BATCH_ROWS, rowsAtOnce(plan.condition ? [plan.condition] : [], scope));
    this.outputsPairs = plan.type === 'inner' || plan.type === 'left' || plan.type === 'full';
    this.buildMatched = new Uint8Array(this.build.tracked ? held.length : 0);
  }

  /** Call with consecutive slices of the build side, before any probing. */
  index(slice: Batch): void {
    this.table.add(this.keysOf(this.build, slice), slice.length);
  }

  /** May yield empty batches, so that the caller gets a turn during long stretches without a match. */
  *match(batch: Batch): Generator<Batch | Promise<unknown>> {
    const keys = this.keysOf(this.probe, batch);
    const ids = this.table.find(keys, batch.length);
    const matched = this.probe.tracked ? new Uint8Array(batch.length) : undefined;
    if (!this.outputsPairs && !this.condition) {
      this.flagByKey(ids, matched);
    } else {
      for (const candidates of this.table.pairs(ids, this.mostPairs, this.outputsPairs ? undefined : matched)) {
        const pairs = this.condition ? yield* this.condition(candidates, batch) : candidates;
        if (matched) flag(matched, pairs.probe);
        if (this.build.tracked) flag(this.buildMatched, pairs.build);
        yield this.outputsPairs ? this.joined(batch, pairs) : NO_ROWS;
      }
    }
    if (matched) yield this.outcome(this.probe, batch, matched, keys[0]?.nulls);
  }

  /** The output that depends on which build rows found a match. */
  finish(): Batch | undefined {
    if (!this.build.tracked) return undefined;
    const { groupMatched, held } = this;
    const matched = groupMatched
      ? Uint8Array.from(this.table.ids, (id) => (id < 0 ? 0 : groupMatched[id]))
      : this.buildMatched;
    return this.outcome(
      this.build,
      held,
      matched,
      this.plan.mark?.nullAware ? this.buildKeys[0](held, null).nulls : null,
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
      const groups = (this.groupMatched ??= new Uint8Array(this.table.groups));
      for (let row = 0; row < ids.length; row++) if (ids[row] >= 0) groups[ids[row]] = 1;
    }
  }

  private joined(batch: Batch, pairs: Pairs): Batch {
    const streamed = rowsOfBatch(batch, pairs.probe);
    const held = takeBatch(this.held, pairs.build);
    return this.probe.isLeft ? beside(streamed, held.columns) : beside(held, streamed.columns);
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

  /** Gathers only the columns that the condition reads. */
  private compileCondition(execution: Execution): PairFilter | undefined {
    const { condition } = this.plan;
    if (!condition) return undefined;
    const used = columnsUsed(condition);
    const [streamed, held] = [this.probe, this.build].map((side) =>
      outputColumns(side.plan).flatMap((column, position) => (used.has(column.id) ? [{ column, position }] : [])),
    );
    const test = compileWaitingPredicate(
      condition,
      [...streamed, ...held].map(({ column }) => column),
      execution,
    );
    const { held: heldRows } = this;
    return function* ({ probe, build }, batch) {
      const columns = [
        ...streamed.map(({ position }) => takeVector(batch.columns[position], probe)),
        ...held.map(({ position }) => takeVector(heldRows.columns[position], build)),
      ];
      const passed = yield* test({ length: probe.length, columns }, null);
      return { probe: takeArray(probe, passed), build: takeArray(build, passed) };
    };
  }
}

function flag(flags: Uint8Array, rows: Int32Array): void {
  for (let i = 0; i < rows.length; i++) flags[rows[i]] = 1;
}
