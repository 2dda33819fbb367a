/** Computes an `Aggregate` node. Its state is mergeable, so threads can each take a part of the input. */
import { outputColumns } from '../../planner/columns.ts';
import type { Expr } from '../../planner/expr.ts';
import { collects, isDistinctApart } from '../../planner/physical/aggregate-calls.ts';
import type { Aggregate } from '../../planner/plan.ts';
import { findRuns, KERNEL_ROWS } from '../../runtime/kernels.ts';
import { gather } from '../../runtime/row-kernels.ts';
import { T, type SqlType } from '../../types/sql-type.ts';
import { takeBatch } from '../../types/vector-ops.ts';
import { constantVector, type Batch, type FixedArray, type Vector } from '../../types/vector.ts';
import { beside } from '../batches.ts';
import type { Execution, Selection } from '../execution.ts';
import { compileExpr } from '../expr/compile.ts';
import { countOf, narrow, positionsOf, type Evaluator, type Rows } from '../expr/evaluator.ts';
import type { Chunk, Splitter } from '../partition/split.ts';
import type { Task } from '../task.ts';
import type { BlockRuns, GroupRuns } from './accumulator.ts';
import { addBlockRuns, argumentPositions } from './block-runs.ts';
import { firstGroups } from './first-groups.ts';
import { Grouping } from './grouping.ts';
import { headsOf } from './sorted-runs.ts';

/** The partial results of each of an aggregator's tables. */
export type AggregateState = readonly (readonly Chunk[])[];

/** Runs of equal keys are worth finding when they are this long on average. */
const MIN_RUN_ROWS = 6;
/** After a batch without long runs, this many go by before the next look. */
const RUN_BACKOFF_BATCHES = 15;
/** With fewer groups for each that a limit keeps, it is as quick to finish them all. */
const GROUPS_PER_KEPT = 32;

/** A batch's keys and arguments. Computing them changes nothing, so it can be given up and tried again. */
export interface Evaluated {
  readonly length: number;
  readonly keys: readonly Vector[];
  /** For each call, the rows that pass its FILTER, and its arguments for those. */
  readonly calls: readonly { readonly passed: Int32Array | undefined; readonly args: readonly Vector[] }[];
}

interface CompiledCall {
  readonly args: readonly Evaluator[];
  readonly filter?: Evaluator;
  readonly needsEachRow: boolean;
  /** Where its distinct values go, for each grouping set. */
  readonly distinctTables?: readonly Grouping[];
}

export class Aggregator {
  readonly sets: readonly (readonly number[])[];
  /** There is a table for each grouping set, and then one of keys and values for each set and call with DISTINCT. */
  readonly tables: Grouping[];
  private readonly groupings: readonly Grouping[];
  private readonly distincts = new Map<number, { set: number; call: number }>();
  private readonly keys: readonly Evaluator[];
  private readonly calls: readonly CompiledCall[];
  /** When every row reaches a table of distinct values, the groups come from there. */
  private readonly groupsEachRow: boolean;
  private runBackoff = 0;

  constructor(
    private readonly plan: Aggregate,
    private readonly execution: Execution,
  ) {
    const { keys, aggregates, grouping, input, step } = plan;
    const columns = outputColumns(input);
    const compile = (exprs: readonly Expr[]): Evaluator[] =>
      step ? [] : exprs.map((expr) => compileExpr(expr, columns, execution.scope));
    this.sets = grouping?.sets ?? [keys.map((_, position) => position)];
    const typesOf = (set: readonly number[]): SqlType[] => set.map((position) => keys[position].expr.type);
    this.groupings = this.sets.map((set) => new Grouping(typesOf(set), aggregates, execution));
    this.tables = [...this.groupings];
    this.keys = compile(keys.map(({ expr }) => expr));
    this.calls = aggregates.map((call, at) => ({
      args: compile([...call.args, ...(call.order ?? []).map(({ expr }) => expr)]),
      filter: call.filter && compile([call.filter])[0],
      needsEachRow: collects(call) && !isDistinctApart(call),
      distinctTables: isDistinctApart(call) ? this.sets.map((_, set) => this.addDistinctTable(set, at)) : undefined,
    }));
    this.groupsEachRow = aggregates.length === 0 || aggregates.some((call) => call.filter || !isDistinctApart(call));
  }

  get bytes(): number {
    return this.tables.reduce((sum, { bytes }) => sum + bytes, 0);
  }

  splitterOf(table: number): Splitter {
    const { types } = this.tables[table];
    return { types, depth: this.execution.depth, keysOf: ({ columns }) => columns.slice(0, types.length) };
  }

  evaluate(selection: Selection): Evaluated {
    const rows = selection.rows ?? null;
    const keys = this.keys.map((evaluate) => evaluate(selection, rows));
    const calls = this.calls.map(({ args, filter }) => {
      const passed = filter && passingPositions(filter, selection, rows);
      return { passed, args: args.map((evaluate) => evaluate(selection, passed ? narrow(rows, passed) : rows)) };
    });
    return { length: countOf(selection, rows), keys, calls };
  }

  add({ length, keys: values, calls }: Evaluated): void {
    const keys = this.sets.map((set) => ({ length, columns: set.map((position) => values[position]) }));
    const runs = (this.groupsEachRow ? this.groupings : []).map((grouping, set) => this.runsOf(grouping, keys[set]));
    const eachRow = this.calls.some(({ needsEachRow }) => needsEachRow)
      ? runs.map((run) => groupOfEachRow(run, length))
      : [];
    this.calls.forEach(({ needsEachRow, distinctTables }, call) => {
      const { passed, args: vectors } = calls[call];
      if (distinctTables) {
        distinctTables.forEach((table, set) =>
          table.groupsOf(beside(passed ? takeBatch(keys[set], passed) : keys[set], vectors)),
        );
        return;
      }
      this.groupings.forEach(({ accumulators }, set) => {
        const own = needsEachRow ? { groups: eachRow[set], bounds: null } : runs[set];
        accumulators[call].add(vectors, passed ? runsAmong(own, passed) : own);
      });
    });
  }

  /** Gives a call the rows of its table of distinct values, once no other row can equal them. */
  fold(table: number, { length, columns }: Batch): void {
    if (length === 0) return;
    const { set, call } = this.distincts.get(table)!;
    const grouping = this.groupings[set];
    const runs = this.runsOf(grouping, { length, columns: columns.slice(0, grouping.types.length) });
    grouping.accumulators[call].add(columns.slice(grouping.types.length), runs);
  }

  /** Adds runs in each of which no key changes. Only for calls whose arguments are plain columns, with no FILTER or order. */
  addRuns(blocks: readonly BlockRuns[]): void {
    const heads = headsOf(blocks, this.plan);
    if (heads.length === 0) return;
    const keys = this.keys.map((evaluate) => evaluate(heads, null));
    this.groupings.forEach((grouping, set) => {
      const all = grouping.groupsOf({
        length: heads.length,
        columns: this.sets[set].map((position) => keys[position]),
      });
      addBlockRuns(grouping.accumulators, argumentPositions(this.plan), blocks, all);
    });
  }

  /** A batch of any size, even none: a grouping set's output, or the rows of a table of distinct values. */
  *finish(table: number): Task<Batch> {
    const { plan, execution } = this;
    if (this.distincts.has(table)) return this.tables[table].keys();
    const all = this.groupings[table];
    const isLimited = plan.first && all.size > GROUPS_PER_KEPT * plan.first.count;
    const grouping = isLimited ? yield* firstGroups(plan, all, execution) : all;
    const { length, columns: found } = grouping.keys();
    const keyColumns = plan.keys.map(({ column }) => column);
    const columns = keyColumns.map(
      ({ type }, position) => found[this.sets[table].indexOf(position)] ?? constantVector(null, type, length),
    );
    const evaluate = (arg: Expr): Vector => compileExpr(arg, keyColumns, execution.scope)({ length, columns }, null);
    const calls: Vector[] = [];
    for (const [call, accumulator] of grouping.accumulators.entries()) {
      const direct = plan.aggregates[call].directArgs?.map(evaluate) ?? [];
      if (accumulator.prepare) yield* accumulator.prepare(length, direct, execution.interrupt);
      calls.push(accumulator.finish(length, direct));
    }
    if (plan.grouping) calls.push(constantVector(table, T.int4, length));
    return { length, columns: [...columns, ...calls] };
  }

  private addDistinctTable(set: number, call: number): Grouping {
    const types = [...this.groupings[set].types, ...this.plan.aggregates[call].args.map(({ type }) => type)];
    this.distincts.set(this.tables.length, { set, call });
    return this.tables[this.tables.push(new Grouping(types, [], this.execution)) - 1];
  }

  private runsOf(grouping: Grouping, keys: Batch): GroupRuns {
    const heads = this.findHeads(keys);
    if (!heads) return { groups: grouping.groupsOf(keys), bounds: null };
    return { groups: grouping.groupsOf(takeBatch(keys, heads)), bounds: boundsOf(heads, keys.length) };
  }

  private findHeads({ length, columns }: Batch): Int32Array | undefined {
    if (length > KERNEL_ROWS) return undefined;
    if (columns.length === 0) return Int32Array.of(0);
    if (length < 64 || this.runBackoff-- > 0 || columns.some(({ kind }) => kind === 'bytes')) return undefined;
    const heads = findRuns(
      columns.flatMap((column) => (column.kind === 'boxed' ? [runNumbers(column.values)] : comparableArrays(column))),
      length,
      length / MIN_RUN_ROWS,
    );
    this.runBackoff = heads ? 0 : RUN_BACKOFF_BATCHES;
    return heads;
  }
}

function boundsOf(heads: Int32Array, length: number): Int32Array {
  const bounds = new Int32Array(2 * heads.length);
  for (let run = 0; run < heads.length; run++) {
    bounds[2 * run] = heads[run];
    bounds[2 * run + 1] = run + 1 < heads.length ? heads[run + 1] : length;
  }
  return bounds;
}

export function comparableArrays(vector: Vector): FixedArray[] {
  const values = vector.kind === 'dictionary' ? vector.codes : (vector as { values: FixedArray }).values;
  return vector.nulls ? [values, vector.nulls] : [values];
}

/** A boxed value that was computed once for many rows is one object. */
function runNumbers(values: readonly unknown[]): Int32Array {
  const numbers = new Int32Array(values.length);
  for (let row = 1, run = 0; row < values.length; row++) numbers[row] = values[row] === values[row - 1] ? run : ++run;
  return numbers;
}

function passingPositions(filter: Evaluator, batch: Batch, rows: Rows): Int32Array {
  const { values, nulls } = filter(batch, rows) as { values: Uint8Array; nulls: Uint8Array | null };
  return positionsOf(values, 1, nulls);
}

/** The runs of the rows that passed a FILTER, numbered among those rows. */
function runsAmong({ groups, bounds }: GroupRuns, passed: Int32Array): GroupRuns {
  if (!bounds) return { groups: gather(groups, passed), bounds };
  const [kept, keptBounds] = [new Int32Array(groups.length), new Int32Array(bounds.length)];
  let count = 0;
  for (let run = 0, end = 0; run < groups.length; run++) {
    const start = end;
    while (end < passed.length && passed[end] < bounds[2 * run + 1]) end++;
    if (end === start) continue;
    keptBounds[2 * count] = start;
    keptBounds[2 * count + 1] = end;
    kept[count++] = groups[run];
  }
  return { groups: kept.subarray(0, count), bounds: keptBounds.subarray(0, 2 * count) };
}

function groupOfEachRow({ groups, bounds }: GroupRuns, length: number): Int32Array {
  if (!bounds) return groups;
  const each = new Int32Array(length);
  for (let run = 0; run < groups.length; run++) each.fill(groups[run], bounds[2 * run], bounds[2 * run + 1]);
  return each;
}
