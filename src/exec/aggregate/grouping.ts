/** A table of groups and their aggregates. A partial result is rows: the keys, then each accumulator's state. */
import { keepsRows } from '../../planner/physical/aggregate-calls.ts';
import type { AggregateCall } from '../../planner/plan.ts';
import type { SqlType } from '../../types/sql-type.ts';
import { batchBytes, concatVectors, sliceVector, takeArray, takeBatch, takeVector } from '../../types/vector-ops.ts';
import { constantVector, dictionaryVector, type Batch, type Vector } from '../../types/vector.ts';
import { beside } from '../batches.ts';
import type { Execution } from '../execution.ts';
import { rowRange } from '../expr/evaluator.ts';
import { DenseKeys } from '../hash/dense-keys.ts';
import { firstRows, KeyTable } from '../hash/key-table.ts';
import type { Chunk } from '../partition/split.ts';
import type { Accumulator } from './accumulator.ts';
import { accumulatorOf } from './choose.ts';

/** Text is dear to partition, so a table of texts may have this many times the usual groups before it is full. */
const TEXT_FACTOR = 5;
const FUTILE_TEXT_FACTOR = 7 / 3;
/** Hashing is futile with fewer rows than this for each group. */
const FEW_ROWS_PER_GROUP = 1.5;
const MOST_RESERVED_GROUPS = 2 ** 17;
/** After such a table, this many tables' worth of rows go by without being hashed. */
const UNHASHED_TABLES = 31;

export class Grouping {
  size = 0;
  accumulators: readonly Accumulator[] = [];
  private table: KeyTable;
  /** Stands in for the table while hashing is futile. Only the rows that share a dictionary code then share a group. */
  private unhashed: DenseKeys | undefined;
  /** The keys of the groups, in the order of their numbers. */
  private found: Batch[] = [];
  private extraBytes = 0;
  private unhashedTables = 0;

  constructor(
    readonly types: readonly SqlType[],
    private readonly calls: readonly AggregateCall[],
    private readonly execution: Execution,
  ) {
    this.table = new KeyTable(types);
    this.reset();
    // With no keys there is one group, even of no rows.
    if (types.length === 0) this.groupsOf({ length: 1, columns: [] });
  }

  get bytes(): number {
    return this.accumulators.reduce((sum, { bytes }) => sum + bytes, this.table.bytes + this.extraBytes);
  }

  get isFull(): boolean {
    const { size, table, unhashed } = this;
    if (this.types.length === 0) return false;
    const { tableGroups } = this.execution.tuning.thresholds;
    if (unhashed || !table.isLoneText) return size >= tableGroups && !table.isBounded;
    return size >= tableGroups * (this.isFutile ? FUTILE_TEXT_FACTOR : TEXT_FACTOR);
  }

  private get isFutile(): boolean {
    return this.table.hashedRows < FEW_ROWS_PER_GROUP * this.size;
  }

  /** Makes room for the groups of so many rows. */
  expect(rows: number): void {
    const groups = Math.min(rows, MOST_RESERVED_GROUPS);
    this.table.reserve(groups);
    for (const accumulator of this.accumulators) accumulator.reserve(groups);
  }

  /** Each row's group, adding those that are new. */
  groupsOf(keys: Batch): Int32Array {
    const { table, unhashed, size: before } = this;
    const groups = unhashed ? unhashed.idsOf(keys.columns, keys.length) : table.insert(keys.columns, keys.length);
    if (!unhashed) this.size = table.size;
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
    this.unhashedTables = !this.unhashed && this.isFull && this.isFutile ? UNHASHED_TABLES : this.unhashedTables - 1;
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
    if (wasFull) this.table.clear();
    else if (this.size > 0) this.table = new KeyTable(this.types);
    const newGroups = (_: unknown, count: number): Int32Array => rowRange(this.size, (this.size += count));
    this.unhashed = this.unhashedTables > 0 ? new DenseKeys(newGroups) : undefined;
    this.accumulators = this.calls.map((call) => accumulatorOf(call, this.execution));
    this.found = [];
    if (wasFull) for (const accumulator of this.accumulators) accumulator.reserve(this.size);
    this.size = this.extraBytes = 0;
  }
}
