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
    for (let row = 1; row < words.length; row++) changes[row] |= Number(words[row] !== words[row - 1]);
  }
}

interface Peers {
  readonly groups: Int32Array;
  readonly starts: Int32Array;
}

function peersOf(order: readonly SortColumn[], opensPartition: Uint8Array): Peers {
  const opensGroup = opensPartition.slice();
  markChanges(order, opensGroup);
  const [groups, starts] = [new Int32Array(opensGroup.length - 1), new Int32Array(opensGroup.length)];
  for (let row = 1, group = 0; row <= groups.length; row++) {
    groups[row - 1] = group;
    if (opensGroup[row]) starts[++group] = row;
  }
  return { groups, starts };
}

/** Where the partitions and the groups of peers lie in a window's sorted input. Groups are numbered across partitions. */
export class SortedRows {
  private readonly opensPartition: Uint8Array;
  private found: Peers | undefined;

  constructor(
    partition: readonly SortColumn[],
    private readonly order: readonly SortColumn[],
    length: number,
  ) {
    this.opensPartition = new Uint8Array(length + 1).fill(1, length);
    markChanges(partition, this.opensPartition);
  }

  /** Each row's group. */
  get groups(): Int32Array {
    return this.peers.groups;
  }

  /** Each group's first row, and then the number of rows. */
  get groupStarts(): Int32Array {
    return this.peers.starts;
  }

  /** Many calls never ask for them. */
  private get peers(): Peers {
    return (this.found ??= peersOf(this.order, this.opensPartition));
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
