/** Window functions of a row's place in its partition. They ignore the frame. */
import { SqlError } from '../../types/errors.ts';
import type { Value } from '../../types/value.ts';
import { defineWindow, type WindowFunction, type WindowPartition } from '../definition.ts';

function denseRank(partition: WindowPartition): (row: number) => Value {
  let rank = 0n;
  return (row) => (partition.peersStart(row) === row ? ++rank : rank);
}

/** The first row whose argument is not NULL fixes the number of buckets, and is the first in them. */
function ntile(partition: WindowPartition): (row: number) => Value {
  let buckets: number | null = null;
  let first = 0;
  return (row) => {
    if (buckets === null) [buckets, first] = [partition.arg(0, row) as number | null, row];
    if (buckets === null) return null;
    if (buckets <= 0) throw new SqlError('22014', 'argument of ntile must be greater than zero');
    const size = Math.floor(partition.size / buckets);
    const larger = partition.size % buckets;
    const position = row - first;
    return 1 + Math.floor(position < larger * (size + 1) ? position / (size + 1) : (position - larger) / size);
  };
}

export const rankingFunctions: readonly WindowFunction[] = [
  defineWindow({
    name: 'row_number',
    counts: 'rows',
    args: [],
    returns: 'int8',
    over: () => (row) => BigInt(row + 1),
    doc: 'The number of the row in its partition, from 1.',
  }),
  defineWindow({
    name: 'rank',
    counts: 'rowsBeforePeers',
    args: [],
    returns: 'int8',
    over: (partition) => (row) => BigInt(partition.peersStart(row) + 1),
    doc: 'The number of the first row that ties with this one.',
  }),
  defineWindow({
    name: 'dense_rank',
    counts: 'groups',
    args: [],
    returns: 'int8',
    over: denseRank,
    doc: "The number of the row's group of ties, from 1 and without gaps.",
  }),
  defineWindow({
    name: 'percent_rank',
    args: [],
    returns: 'float8',
    over: (partition) => (row) => partition.peersStart(row) / Math.max(partition.size - 1, 1),
    doc: 'The share of the other rows that come before this one and its ties.',
  }),
  defineWindow({
    name: 'cume_dist',
    args: [],
    returns: 'float8',
    over: (partition) => (row) => partition.peersEnd(row) / partition.size,
    doc: 'The share of the rows that come before this one or tie with it.',
  }),
  defineWindow({
    name: 'ntile',
    args: ['int4'],
    returns: 'int4',
    strict: false,
    over: ntile,
    doc: "The number of the row's bucket, when the partition is cut into so many of nearly equal size.",
  }),
];
