/** Works out the order in which the rows of sorted segments merge. */
import { defineTask } from '../../../runtime/pool.ts';
import type { SqlType } from '../../../types/sql-type.ts';
import type { Value } from '../../../types/value.ts';
import { readerOf, type Batch } from '../../../types/vector.ts';
import { orderOf } from '../../segment/arrange.ts';

type Read = (row: number) => Value;

/** The first row after `start` that fails the test, or `end`. The cost is logarithmic in the distance. */
export function gallop(start: number, end: number, holds: (row: number) => boolean): number {
  let step = 1;
  for (; start + step < end && holds(start + step); step *= 2) start += step;
  end = Math.min(start + step, end);
  while (start + 1 < end) {
    const middle = (start + end) >>> 1;
    if (holds(middle)) start = middle;
    else end = middle;
  }
  return end;
}

class Cursor {
  row = 0;
  /** The sort key of `row`. */
  readonly key: Value[];

  constructor(
    readonly source: number,
    readonly length: number,
    readonly reads: readonly Read[],
  ) {
    this.key = reads.map((read) => read(0));
  }

  moveTo(row: number): void {
    this.row = row;
    for (let at = 0; at < this.key.length; at++) this.key[at] = this.reads[at](row);
  }
}

interface Heads {
  /** The next rows of each source, with the columns that it is sorted by. Some are not empty. */
  readonly heads: readonly Batch[];
  readonly types: readonly SqlType[];
  readonly most: number;
}

interface Interleaved {
  readonly sources: Uint8Array;
  /** How many rows each source gives. */
  readonly counts: Int32Array;
}

/** The source of each next row, up to where a head runs out. Of equal rows, those of earlier sources go first. */
export const interleave = defineTask('interleave', ({ heads, types, most }: Heads): Interleaved => {
  const orders = types.map(orderOf);
  const compare = (a: Cursor, b: Cursor): number => {
    let order = 0;
    for (let at = 0; order === 0 && at < orders.length; at++) order = orders[at](a.key[at], b.key[at]);
    return order || a.source - b.source;
  };
  const precedes = ({ reads, source }: Cursor, row: number, other: Cursor): boolean => {
    let order = 0;
    for (let at = 0; order === 0 && at < orders.length; at++) order = orders[at](reads[at](row), other.key[at]);
    return (order || source - other.source) < 0;
  };
  const readsOf = ({ columns }: Batch): Read[] => columns.map((column, at) => readerOf(column, types[at]));
  const queue = heads
    .flatMap((head, source) => (head.length > 0 ? [new Cursor(source, head.length, readsOf(head))] : []))
    .sort(compare);
  const [sources, counts] = [new Uint8Array(most), new Int32Array(heads.length)];
  for (let count = 0; ;) {
    const first = queue.shift()!;
    const limit = Math.min(first.length, first.row + most - count);
    const end = queue.length > 0 ? gallop(first.row, limit, (row) => precedes(first, row, queue[0])) : limit;
    sources.fill(first.source, count, (count += end - first.row));
    counts[first.source] = end;
    if (end === limit) return { sources: sources.slice(0, count), counts };
    first.moveTo(end);
    // From the back: a source that has finished a series usually waits for all the others to do so.
    const behind = gallop(-1, queue.length, (at) => compare(first, queue[queue.length - 1 - at]) < 0);
    queue.splice(queue.length - behind, 0, first);
  }
});
