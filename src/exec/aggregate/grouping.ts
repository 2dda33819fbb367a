/** The groups of one grouping set, and their aggregates. */
import type { AggregateCall } from '../../planner/plan.ts';
import type { SqlType } from '../../types/sql-type.ts';
import { batchBytes, concatVectors, takeBatch } from '../../types/vector-ops.ts';
import { constantVector, type Batch, type Vector } from '../../types/vector.ts';
import type { Execution } from '../execution.ts';
import { firstRows, KeyTable } from '../hash/key-table.ts';
import type { Accumulator } from './accumulator.ts';
import { accumulatorOf } from './choose.ts';

export interface GroupingState {
  readonly keys: Batch;
  readonly states: readonly unknown[];
}

export class Grouping {
  readonly accumulators: readonly Accumulator[];
  private readonly table: KeyTable;
  /** The keys of the groups, in the order of their numbers. */
  private readonly found: Batch[] = [];
  private foundBytes = 0;

  constructor(
    private readonly types: readonly SqlType[],
    calls: readonly AggregateCall[],
    execution: Execution,
  ) {
    this.table = new KeyTable(types);
    this.accumulators = calls.map((call) => accumulatorOf(call, execution));
    // With no keys there is one group, even of no rows.
    if (types.length === 0) this.groupsOf({ length: 1, columns: [] });
  }

  get bytes(): number {
    return this.accumulators.reduce((sum, { bytes }) => sum + bytes, this.table.bytes + 2 * this.foundBytes);
  }

  /** Each row's group, adding those that are new. */
  groupsOf(keys: Batch): Int32Array {
    const before = this.table.size;
    const groups = this.table.insert(keys.columns, keys.length);
    const { size } = this.table;
    if (size === before) return groups;
    const added = takeBatch(keys, firstRows(groups, before, size));
    this.found.push(added);
    this.foundBytes += added.columns.some(({ kind }) => kind === 'dictionary')
      ? 32 * added.length * added.columns.length
      : batchBytes(added);
    for (const accumulator of this.accumulators) accumulator.reserve(size);
    return groups;
  }

  keys(): Batch {
    const vectorsAt = (position: number): Vector[] => this.found.map(({ columns }) => columns[position]);
    const columns = this.types.map((type, position) =>
      this.found.length > 0 ? concatVectors(vectorsAt(position)) : constantVector(null, type, 0),
    );
    return { length: this.table.size, columns };
  }

  state(): GroupingState {
    return { keys: this.keys(), states: this.accumulators.map((accumulator) => accumulator.state()) };
  }

  merge({ keys, states }: GroupingState): void {
    const groups = this.groupsOf(keys);
    this.accumulators.forEach((accumulator, index) => accumulator.merge(states[index], groups));
  }
}
