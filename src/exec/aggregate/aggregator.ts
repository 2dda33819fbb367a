/** Computes an `Aggregate` node. Its state is mergeable, so threads can each take a part of the input. */
import { outputColumns } from '../../planner/columns.ts';
import type { Aggregate } from '../../planner/plan.ts';
import { findRuns, KERNEL_ROWS } from '../../runtime/kernels.ts';
import { T } from '../../types/sql-type.ts';
import { takeArray, takeBatch } from '../../types/vector-ops.ts';
import { constantVector, type Batch, type FixedArray, type Vector } from '../../types/vector.ts';
import type { Execution, Selection } from '../execution.ts';
import { compileExpr } from '../expr/compile.ts';
import { countOf, narrow, positionsOf, type Evaluator, type Rows } from '../expr/evaluator.ts';
import type { GroupRuns } from './accumulator.ts';
import { collects } from './choose.ts';
import { Grouping, type GroupingState } from './grouping.ts';

export type AggregateState = readonly GroupingState[];

/** Runs of equal keys are worth finding when they are this long on average. */
const MIN_RUN_ROWS = 6;
/** After a batch without long runs, this many go by before the next look. */
const RUN_BACKOFF_BATCHES = 15;

interface CompiledCall {
  readonly args: readonly Evaluator[];
  readonly filter?: Evaluator;
  readonly needsEachRow: boolean;
}

export class Aggregator {
  private readonly sets: readonly (readonly number[])[];
  private readonly groupings: readonly Grouping[];
  private readonly keys: readonly Evaluator[];
  private readonly calls: readonly CompiledCall[];
  private runBackoff = 0;

  constructor(
    private readonly plan: Aggregate,
    private readonly execution: Execution,
  ) {
    const { keys, aggregates, grouping, input } = plan;
    const columns = outputColumns(input);
    const { scope } = execution;
    this.sets = grouping?.sets ?? [keys.map((_, position) => position)];
    this.groupings = this.sets.map(
      (set) =>
        new Grouping(
          set.map((position) => keys[position].expr.type),
          aggregates,
          execution,
        ),
    );
    this.keys = keys.map(({ expr }) => compileExpr(expr, columns, scope));
    this.calls = aggregates.map((call) => ({
      args: [...call.args, ...(call.order ?? []).map(({ expr }) => expr)].map((arg) =>
        compileExpr(arg, columns, scope),
      ),
      filter: call.filter && compileExpr(call.filter, columns, scope),
      needsEachRow: call.filter !== undefined || collects(call),
    }));
  }

  get bytes(): number {
    return this.groupings.reduce((sum, { bytes }) => sum + bytes, 0);
  }

  add(selection: Selection): void {
    const rows = selection.rows ?? null;
    const length = countOf(selection, rows);
    const keys = this.keys.map((evaluate) => evaluate(selection, rows));
    const runs = this.sets.map((set, index) =>
      this.runsOf(this.groupings[index], { length, columns: set.map((position) => keys[position]) }),
    );
    const eachRow = this.calls.some(({ needsEachRow }) => needsEachRow)
      ? runs.map((run) => groupOfEachRow(run, length))
      : [];
    this.calls.forEach(({ args, filter, needsEachRow }, call) => {
      const passed = filter && passingPositions(filter, selection, rows);
      const vectors = args.map((evaluate) => evaluate(selection, passed ? narrow(rows, passed) : rows));
      this.groupings.forEach(({ accumulators }, set) => {
        const perRow = needsEachRow && {
          groups: passed ? takeArray(eachRow[set], passed) : eachRow[set],
          bounds: null,
        };
        accumulators[call].add(vectors, perRow || runs[set]);
      });
    });
  }

  /** Adds runs in each of which no key changes. Only for calls whose arguments are plain columns, with no FILTER or order. */
  addRuns(batch: Batch, bounds: Int32Array): void {
    const heads = new Int32Array(bounds.length / 2);
    for (let run = 0; run < heads.length; run++) heads[run] = bounds[2 * run];
    const keys = this.keys.map((evaluate) => evaluate(batch, heads));
    this.groupings.forEach((grouping, set) => {
      const groups = grouping.groupsOf({
        length: heads.length,
        columns: this.sets[set].map((position) => keys[position]),
      });
      this.calls.forEach(({ args }, call) =>
        grouping.accumulators[call].add(
          args.map((evaluate) => evaluate(batch, null)),
          { groups, bounds },
        ),
      );
    });
  }

  state(): AggregateState {
    return this.groupings.map((grouping) => grouping.state());
  }

  merge(state: AggregateState): void {
    this.groupings.forEach((grouping, set) => grouping.merge(state[set]));
  }

  /** A batch of any size, even none, for each grouping set. */
  async *finish(): AsyncGenerator<Batch> {
    const { keys, aggregates, grouping } = this.plan;
    const keyColumns = keys.map(({ column }) => column);
    for (const [index, set] of this.sets.entries()) {
      const { length, columns: found } = this.groupings[index].keys();
      const columns = keyColumns.map(
        ({ type }, position) => found[set.indexOf(position)] ?? constantVector(null, type, length),
      );
      for (const [call, { directArgs = [] }] of aggregates.entries()) {
        const direct = directArgs.map((arg) =>
          compileExpr(arg, keyColumns, this.execution.scope)({ length, columns }, null),
        );
        columns.push(await this.groupings[index].accumulators[call].finish(length, direct));
      }
      if (grouping) columns.push(constantVector(index, T.int4, length));
      yield { length, columns };
    }
  }

  private runsOf(grouping: Grouping, keys: Batch): GroupRuns {
    const heads = this.findHeads(keys);
    if (!heads) return { groups: grouping.groupsOf(keys), bounds: null };
    const bounds = new Int32Array(2 * heads.length);
    for (let run = 0; run < heads.length; run++) {
      bounds[2 * run] = heads[run];
      bounds[2 * run + 1] = run + 1 < heads.length ? heads[run + 1] : keys.length;
    }
    return { groups: grouping.groupsOf(takeBatch(keys, heads)), bounds };
  }

  private findHeads({ length, columns }: Batch): Int32Array | undefined {
    if (length > KERNEL_ROWS) return undefined;
    if (columns.length === 0) return Int32Array.of(0);
    if (length < 64 || this.runBackoff-- > 0 || !columns.every(({ kind }) => kind === 'fixed' || kind === 'dictionary'))
      return undefined;
    const heads = findRuns(columns.flatMap(comparableArrays), length, length / MIN_RUN_ROWS);
    this.runBackoff = heads ? 0 : RUN_BACKOFF_BATCHES;
    return heads;
  }
}

export function comparableArrays(vector: Vector): FixedArray[] {
  const values = vector.kind === 'dictionary' ? vector.codes : (vector as { values: FixedArray }).values;
  return vector.nulls ? [values, vector.nulls] : [values];
}

function passingPositions(filter: Evaluator, batch: Batch, rows: Rows): Int32Array {
  const { values, nulls } = filter(batch, rows) as { values: Uint8Array; nulls: Uint8Array | null };
  return positionsOf(values, 1, nulls);
}

function groupOfEachRow({ groups, bounds }: GroupRuns, length: number): Int32Array {
  if (!bounds) return groups;
  const each = new Int32Array(length);
  for (let run = 0; run < groups.length; run++) each.fill(groups[run], bounds[2 * run], bounds[2 * run + 1]);
  return each;
}
