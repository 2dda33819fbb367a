import type { Value } from '../../types/value.ts';
import { readerOf } from '../../types/vector.ts';
import { sortWordsOf, type SortColumn } from '../sort/sort-words.ts';

/** Rows `[start, end)`. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

function markChanges(keys: readonly SortColumn[], changes: Uint8Array): void {
  for (const words of sortWordsOf(keys)) {
    for (let row = 1; row < words.length; row++) if (words[row] !== words[row - 1]) changes[row] = 1;
  }
}

/** Where the partitions and the groups of peers lie in a window's sorted input. Groups are numbered across partitions. */
export class SortedRows {
  /** Each row's group. */
  readonly groups: Int32Array;
  /** Each group's first row, and then the number of rows. */
  readonly groupStarts: Int32Array;
  private readonly opensPartition: Uint8Array;

  constructor(
    partition: readonly SortColumn[],
    private readonly order: readonly SortColumn[],
    length: number,
  ) {
    this.opensPartition = new Uint8Array(length + 1).fill(1, length);
    markChanges(partition, this.opensPartition);
    const opensGroup = this.opensPartition.slice();
    markChanges(order, opensGroup);
    this.groups = new Int32Array(length);
    this.groupStarts = new Int32Array(length + 1);
    let group = 0;
    for (let row = 1; row <= length; row++) {
      this.groups[row - 1] = group;
      if (opensGroup[row]) this.groupStarts[++group] = row;
    }
  }

  partitionFrom(start: number): Span {
    let end = start + 1;
    while (!this.opensPartition[end]) end++;
    return { start, end };
  }

  peersStart(row: number): number {
    return this.groupStarts[this.groups[row]];
  }

  peersEnd(row: number): number {
    return this.groupStarts[this.groups[row] + 1];
  }

  /** Reads the first ORDER BY key. */
  keyReader(): (row: number) => Value {
    return readerOf(this.order[0].vector, this.order[0].type);
  }
}
