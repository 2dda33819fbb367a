/** Joins probe batches with a build side in memory. Serves every join type, with either side as the build side. */
import { outputColumns } from '../../planner/columns.ts';
import { hasEffects } from '../../planner/effects.ts';
import { sidesOf, type Side } from '../../planner/physical/join-sides.ts';
import type { Join } from '../../planner/plan.ts';
import { columnsUsed } from '../../planner/traverse.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import { takeBatch, takeVector } from '../../types/vector-ops.ts';
import { fixedVector, type Batch, type FixedVector, type Vector } from '../../types/vector.ts';
import { cutsByBytes, pushCut } from '../batch-bytes.ts';
import { beside, dense, sizeOf, nullBatch, rowsOfBatch } from '../batches.ts';
import { pushInBatches } from '../buffering.ts';
import { filteringInRowOrder } from '../effects.ts';
import type { Execution, Push, Selection } from '../execution.ts';
import { compileExpr, positionOf } from '../expr/compile.ts';
import { narrow, positionsOf } from '../expr/evaluator.ts';
import { filtering, paced } from '../pacing.ts';
import { DONE, type Task } from '../task.ts';
import { Band, boundsOf } from './band.ts';
import { JoinTable } from './join-table.ts';

/** Searching a group's rows is quicker than testing them all once it has this many. */
const SEARCHED_GROUP_ROWS = 4;

/** The join's condition, and the positions of the columns that it reads on each side. */
interface Condition {
  /** Takes those columns for some pairs of rows, and then the pairs' probe and build rows as two more. */
  readonly test: Push;
  readonly streamed: readonly number[];
  readonly held: readonly number[];
}

/** `keys` has a row for each selected one. */
interface Keyed {
  readonly batch: Selection;
  readonly keys: readonly Vector[];
}

export class HashJoin {
  /** Takes the rows of the probe side. */
  readonly probe: Push;
  /** It is filled when first needed, which it never is if the workers do the probing. */
  private table: JoinTable | undefined;
  private band: Band | undefined;
  private readonly build: Side;
  private readonly streamed: Side;
  private readonly condition: Condition | undefined;
  private readonly outputsPairs: boolean;
  private readonly buildMatched: Uint8Array;
  /** Without a condition a match is a matter of keys, so whole groups are flagged and no pairs are made. */
  private groupMatched: Uint8Array | undefined;
  /** The probe rows being joined, and which of them have found a match. */
  private current: { readonly batch: Batch; readonly matched: Uint8Array | undefined } | undefined;
  /** What IN needs to know of the right side to tell false from NULL. */
  private readonly right = { anyRow: false, anyNull: false };

  constructor(
    private readonly plan: Join,
    private readonly held: Batch,
    private readonly execution: Execution,
    private readonly memory: MemoryBudget,
    private readonly push: Push,
  ) {
    ({ build: this.build, probe: this.streamed } = sidesOf(plan));
    this.probe = this.withKeys(this.streamed, (keyed) => this.join(keyed));
    this.condition = this.compileCondition();
    this.outputsPairs = plan.type === 'inner' || plan.type === 'left' || plan.type === 'full';
    this.buildMatched = new Uint8Array(this.build.tracked ? held.length : 0);
  }

  /** Pushes the output that depends on which build rows found a match. */
  *finish(): Task {
    if (!this.build.tracked) return;
    const { groupMatched, held, build, execution } = this;
    const matched = this.buildMatched;
    if (groupMatched) flagMembers(matched, this.table!.ids, groupMatched);
    const key = this.plan.mark?.nullAware && compileExpr(build.keys[0], outputColumns(build.plan), execution.scope);
    yield* pushInBatches(this.outcome(build, held, matched, key ? key(held, null).nulls : null), execution, this.push);
  }

  /** A sink for one side's rows that computes their keys. */
  private withKeys(side: Side, deliver: (keyed: Keyed) => Task): Push {
    const { execution, right } = this;
    const evaluators = side.keys.map((key) => compileExpr(key, outputColumns(side.plan), execution.scope));
    const compute = (selection: Selection): Keyed => {
      // Where only matches are output, the other columns are read for those alone.
      const batch: Selection = side.tracked ? dense(selection) : selection;
      return { batch, keys: evaluators.map((evaluate) => evaluate(batch, batch.rows ?? null)) };
    };
    return paced(side.keys, execution, compute, (keyed) => {
      if (!side.isLeft && this.plan.mark?.nullAware) {
        right.anyRow = true;
        right.anyNull ||= keyed.keys[0].nulls?.includes(1) ?? false;
      }
      return deliver(keyed);
    });
  }

  private *index(): Task<JoinTable> {
    const { plan, held, build, execution } = this;
    const [key] = build.keys;
    const isLoneColumn = build.keys.length === 1 && key.kind === 'column';
    const loneKey = isLoneColumn ? held.columns[positionOf(key.id, outputColumns(build.plan))] : undefined;
    const table = (this.table = new JoinTable(plan.keys ?? [], held.length, loneKey));
    const memory = this.memory.share();
    const add = ({ batch, keys }: Keyed): Task => {
      table.add(keys, sizeOf(batch));
      memory.resize(table.bytes);
      return DONE;
    };
    yield* pushInBatches(held, execution, this.withKeys(build, add));
    const isSearched =
      held.length >= SEARCHED_GROUP_ROWS * table.groups && !execution.tuning.disabled.has('band_search');
    const bounds = isSearched && plan.condition && boundsOf(plan.condition, build, this.streamed, execution);
    if (bounds) this.band = yield* Band.over(bounds, held, table.ids, table.grouped, execution);
    if (this.band) memory.resize(table.bytes + this.band.bytes);
    return table;
  }

  private *join({ batch, keys }: Keyed): Task {
    const { execution, outputsPairs } = this;
    const table = this.table ?? (yield* this.index());
    const ids = table.find(keys, sizeOf(batch));
    const matched = this.streamed.tracked ? new Uint8Array(batch.length) : undefined;
    this.current = { batch, matched };
    if (!outputsPairs && !this.condition) {
      this.flagByKey(ids, matched);
    } else {
      const candidates = this.band?.candidatesFor(batch, ids) ?? table.candidatesFor(ids);
      for (const pairs of table.pairs(candidates, outputsPairs ? undefined : matched)) {
        const [probe, build] = [narrow(batch.rows ?? null, pairs.probe), pairs.build];
        const parts = [
          { columns: batch.columns, rows: probe },
          { columns: this.held.columns, rows: build },
        ];
        const ends = cutsByBytes(parts, probe.length, true, execution.tuning.thresholds.batchBytes) ?? [probe.length];
        yield* pushCut(ends, execution, (start, end) =>
          this.test(probe.subarray(start, end), build.subarray(start, end)),
        );
      }
    }
    if (matched)
      yield* pushInBatches(this.outcome(this.streamed, batch, matched, keys[0]?.nulls), execution, this.push);
  }

  /** Tests pairs of rows whose keys are equal. */
  private test(probe: Int32Array, build: Int32Array): Task {
    const { condition, held, current } = this;
    if (!condition) return this.accept(probe, build);
    const columns = [
      ...condition.streamed.map((position) => takeVector(current!.batch.columns[position], probe)),
      ...condition.held.map((position) => takeVector(held.columns[position], build)),
    ];
    return condition.test({ length: probe.length, columns: [...columns, fixedVector(probe), fixedVector(build)] });
  }

  private accept(probe: Int32Array, build: Int32Array): Task {
    const { batch, matched } = this.current!;
    if (matched) flag(matched, probe);
    if (this.build.tracked) flag(this.buildMatched, build);
    if (!this.outputsPairs) return DONE;
    const [streamed, held] = [rowsOfBatch(batch, probe), takeBatch(this.held, build)];
    return this.push(this.streamed.isLeft ? beside(streamed, held.columns) : beside(held, streamed.columns));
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
    const accept: Push = (passed) => {
      const [probe, build] = dense({ ...passed, columns: passed.columns.slice(-2) })
        .columns as FixedVector<Int32Array>[];
      return this.accept(probe.values, build.values);
    };
    const filter = hasEffects(condition) ? filteringInRowOrder : filtering;
    return { test: filter(condition, read, this.execution, accept), streamed, held };
  }
}

function flagMembers(flags: Uint8Array, ids: Int32Array, groups: Uint8Array): void {
  for (let row = 0; row < ids.length; row++) if (ids[row] >= 0) flags[row] = groups[ids[row]];
}

function flag(flags: Uint8Array, rows: Int32Array): void {
  for (let i = 0; i < rows.length; i++) flags[rows[i]] = 1;
}
