/** A table of groups and their aggregates. A partial result is rows: the keys, then each accumulator's state. */
import type { AggregateCall } from '../../planner/plan.ts';
import type { SqlType } from '../../types/sql-type.ts';
import { batchBytes, concatVectors, sliceVector, takeArray, takeBatch, takeVector } from '../../types/vector-ops.ts';
import { BATCH_ROWS, constantVector, dictionaryVector, type Batch, type Vector } from '../../types/vector.ts';
import { beside } from '../batches.ts';
import type { Execution } from '../execution.ts';
import { rowRange } from '../expr/evaluator.ts';
import { firstRows, KeyTable } from '../hash/key-table.ts';
import type { Chunk } from '../partition/split.ts';
import type { Accumulator } from './accumulator.ts';
import { accumulatorOf, keepsRows } from './choose.ts';

/** A table is full once it outgrows the processor's cache, and at half that size if most rows make a new group. */
const MOST_GROUPS = 2 ** 17 - BATCH_ROWS;
const FEW_ROWS_PER_GROUP = 1.25;
/** After such a table, this many tables' worth of rows go by without a look-up, each as a group of its own. */
const UNHASHED_TABLES = 15;

export class Grouping {
  size = 0;
  accumulators: readonly Accumulator[] = [];
  private table: KeyTable | undefined;
  /** The keys of the groups, in the order of their numbers. */
  private found: Batch[] = [];
  private extraBytes = 0;
  private rowsSeen = 0;
  private unhashedTables = 0;

  constructor(
    readonly types: readonly SqlType[],
    private readonly calls: readonly AggregateCall[],
    private readonly execution: Execution,
  ) {
    this.reset();
    // With no keys there is one group, even of no rows.
    if (types.length === 0) this.groupsOf({ length: 1, columns: [] });
  }

  get bytes(): number {
    return this.accumulators.reduce((sum, { bytes }) => sum + bytes, (this.table?.bytes ?? 0) + this.extraBytes);
  }

  get isFull(): boolean {
    return this.size >= (this.isFutile ? MOST_GROUPS / 2 - BATCH_ROWS : MOST_GROUPS);
  }

  private get isFutile(): boolean {
    return this.rowsSeen < FEW_ROWS_PER_GROUP * this.size;
  }

  /** Makes room for the groups of so many rows, up to a full table. */
  expect(rows: number): void {
    const groups = Math.min(rows, MOST_GROUPS + BATCH_ROWS);
    this.table?.reserve(groups);
    for (const accumulator of this.accumulators) accumulator.reserve(groups);
  }

  /** Each row's group, adding those that are new. */
  groupsOf(keys: Batch): Int32Array {
    const { table, size: before } = this;
    const groups = table ? table.insert(keys.columns, keys.length) : rowRange(before, before + keys.length);
    this.rowsSeen += keys.length;
    this.size = table ? table.size : before + keys.length;
    if (this.size === before) return groups;
    const added = this.size - before === keys.length ? keys : this.keysIn(keys, firstRows(groups, before, this.size));
    this.found.push(added);
    this.extraBytes += added.columns.some(({ kind }) => kind === 'dictionary')
      ? 64 * added.length * added.columns.length
      : 2 * batchBytes(added);
    for (const accumulator of this.accumulators) accumulator.reserve(this.size);
    return groups;
  }

  keys(): Batch {
    const vectorsAt = (position: number): Vector[] => this.found.map(({ columns }) => columns[position]);
    const columns = this.types.map((type, position) =>
      this.found.length > 0 ? concatVectors(vectorsAt(position)) : constantVector(null, type, 0),
    );
    return { length: this.size, columns };
  }

  /** Empties the table and returns its partial result. From then on, equal keys may be given different groups. */
  drain(): Chunk[] {
    const { size, bytes, found } = this;
    const states = this.accumulators.flatMap((accumulator) => accumulator.state(size));
    this.unhashedTables = this.table && this.isFutile ? UNHASHED_TABLES : this.unhashedTables - 1;
    this.reset();
    let end = 0;
    return found.map((keys) => {
      end += keys.length;
      const slices = states.map((vector) => sliceVector(vector, end - keys.length, end));
      return { ...beside(keys, slices), bytes: (bytes * keys.length) / size };
    });
  }

  merge({ length, columns, bytes }: Chunk): void {
    let at = this.types.length;
    const groups = this.groupsOf({ length, columns: columns.slice(0, at) });
    for (const accumulator of this.accumulators)
      accumulator.merge(columns.slice(at, (at += accumulator.width)), groups);
    if (this.calls.some(keepsRows)) this.extraBytes += bytes;
  }

  /** A table of just these groups. */
  only(groups: Int32Array, keys: Batch): Grouping {
    const states = this.accumulators.flatMap((accumulator) => accumulator.state(this.size));
    const kept = new Grouping(this.types, this.calls, this.execution);
    kept.merge({ ...takeBatch(beside(keys, states), groups), bytes: 0 });
    return kept;
  }

  /** A worker holds all its input anyway, so there a text is pointed at and not copied. */
  private keysIn(keys: Batch, rows: Int32Array): Batch {
    if (this.execution.environment) return takeBatch(keys, rows);
    const columns = keys.columns.map((column) =>
      column.kind === 'bytes' && 8 * rows.length > column.length
        ? dictionaryVector(rows, { ...column, nulls: null }, column.nulls && takeArray(column.nulls, rows))
        : takeVector(column, rows),
    );
    return { length: rows.length, columns };
  }

  private reset(): void {
    const wasFull = this.isFull;
    const reused = wasFull ? this.table : undefined;
    reused?.clear();
    this.table = this.unhashedTables > 0 ? undefined : (reused ?? new KeyTable(this.types));
    this.accumulators = this.calls.map((call) => accumulatorOf(call, this.execution));
    this.found = [];
    if (wasFull) for (const accumulator of this.accumulators) accumulator.reserve(this.size);
    this.size = this.rowsSeen = this.extraBytes = 0;
  }
}
