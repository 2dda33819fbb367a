/** Decides which segment each row goes to, and in what order: by series key, then time, with NULLs last. */
import { ByteInterner } from '../../runtime/byte-interner.ts';
import { comparatorOf } from '../../types/compare.ts';
import { compareLongs } from '../../types/row-compare.ts';
import type { SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { takeArray, takeVector } from '../../types/vector-ops.ts';
import { wordsOf, type DictionaryVector, type FixedVector, type Vector } from '../../types/vector.ts';
import { encodeKeys, everyRow, hashKey, toStarts } from '../index/keys.ts';
import { sortByKeys } from '../index/sort-keys.ts';
import { chooseWindows, dayReader } from './windows.ts';

/** The rows of one segment. */
export interface Arrangement {
  readonly partition: number;
  readonly window: string;
  readonly rows: Int32Array;
  /** Where each series starts in `rows`, and at last its length. */
  readonly seriesStarts: Int32Array;
}

export type TimeVector = FixedVector<BigInt64Array>;

type Grouped = Pick<Arrangement, 'rows' | 'seriesStarts'>;

/** Insertion gives up on a series once it has moved each row this many places on average. */
const MOST_MOVES = 8;

/** Ascending with NULLs last. */
export function orderOf(type: SqlType): (left: Value, right: Value) => number {
  const compare = comparatorOf(type);
  return (left, right) =>
    left === null || right === null ? Number(left === null) - Number(right === null) : compare(left, right);
}

function sameCodes(keys: readonly DictionaryVector[], a: number, b: number): boolean {
  for (let at = 0; at < keys.length; at++) {
    const { codes, nulls } = keys[at];
    if (codes[a] !== codes[b] || (nulls !== null && nulls[a] !== nulls[b])) return false;
  }
  return true;
}

/**
 * Encodes the keys of `rows`; `places` says where in `encoded` each one's is. Keys made only of dictionary codes are
 * encoded once for all the rows that repeat them.
 */
function encodeSeriesKeys(
  rows: Int32Array,
  keys: readonly Vector[],
  types: readonly SqlType[],
): { encoded: ReturnType<typeof encodeKeys>; places: Int32Array } {
  if (!keys.every((key) => key.kind === 'dictionary')) return { encoded: encodeKeys(keys, types), places: rows };
  const { codes, dictionary } = keys.reduce((a, b) => (b.dictionary.length > a.dictionary.length ? b : a));
  const lastPlace = new Int32Array(dictionary.length).fill(-1);
  const [places, samples] = [new Int32Array(rows.length), new Int32Array(rows.length)];
  let count = 0;
  for (let i = 0; i < rows.length; i++) {
    const code = codes[rows[i]];
    if (lastPlace[code] < 0 || !sameCodes(keys, samples[lastPlace[code]], rows[i]))
      samples[(lastPlace[code] = count++)] = rows[i];
    places[i] = lastPlace[code];
  }
  return {
    encoded: encodeKeys(
      keys.map((key) => takeVector(key, samples.subarray(0, count))),
      types,
    ),
    places,
  };
}

/** Numbers the distinct keys of the rows from 0. */
interface Numbering {
  readonly ids: Int32Array;
  readonly count: number;
}

/** For the commonest series key: one small integer, which indexes a table with no hashing. */
function numberSmallIntegers(rows: Int32Array, values: Int32Array, ids: Int32Array): number | undefined {
  const known = new Int32Array(rows.length);
  let count = 0;
  for (let i = 0; i < rows.length; i++) {
    const value = values[rows[i]];
    if (value < 0 || value >= known.length) return undefined;
    if (known[value] === 0) known[value] = ++count;
    ids[i] = known[value] - 1;
  }
  return count;
}

function numberKeys(rows: Int32Array, keys: readonly Vector[], types: readonly SqlType[]): Numbering {
  const [key] = keys;
  const ids = new Int32Array(rows.length);
  if (!key) return { ids, count: 1 };
  if (keys.length === 1 && key.kind === 'fixed' && key.values instanceof Int32Array && !key.nulls) {
    const count = numberSmallIntegers(rows, key.values, ids);
    if (count !== undefined) return { ids, count };
  }
  const { encoded, places } = encodeSeriesKeys(rows, keys, types);
  const table = new ByteInterner();
  return { ids: table.idsAt(encoded, places), count: table.size };
}

function countIds(ids: Int32Array, counts: Int32Array): void {
  for (let i = 0; i < ids.length; i++) counts[ids[i]]++;
}

function scatter(rows: Int32Array, ids: Int32Array, cursors: Int32Array, out: Int32Array): void {
  for (let i = 0; i < rows.length; i++) out[cursors[ids[i]]++] = rows[i];
}

/** A stable counting sort, so that rows that came in time order stay in it. */
function groupRows(rows: Int32Array, { ids, count }: Numbering): Grouped {
  if (count === 1) return { rows, seriesStarts: Int32Array.of(0, rows.length) };
  const [grouped, seriesStarts] = [new Int32Array(rows.length), new Int32Array(count + 1)];
  countIds(ids, seriesStarts);
  toStarts(seriesStarts);
  scatter(rows, ids, seriesStarts.slice(), grouped);
  return { rows: grouped, seriesStarts };
}

function rises(words: Int32Array): boolean {
  for (let row = 1; 2 * row < words.length; row++) if (compareLongs(words, row - 1, row) > 0) return false;
  return true;
}

/** Late rows are seldom far from their places. Says whether it got to the end. */
function sortByInsertion(rows: Int32Array, start: number, end: number, words: Int32Array): boolean {
  for (let next = start + 1, moves = 0; next < end; next++) {
    const row = rows[next];
    let at = next;
    for (; at > start && compareLongs(words, rows[at - 1], row) > 0; at--) rows[at] = rows[at - 1];
    rows[at] = row;
    if ((moves += next - at) > MOST_MOVES * (end - start)) return false;
  }
  return true;
}

function sortEachByTime({ rows, seriesStarts }: Grouped, { values, nulls }: TimeVector): void {
  const words = wordsOf(values);
  const compare = (a: number, b: number): number =>
    nulls !== null && (nulls[a] || nulls[b]) ? nulls[a] - nulls[b] : compareLongs(words, a, b);
  for (let series = 1; series < seriesStarts.length; series++) {
    const start = seriesStarts[series - 1];
    const end = seriesStarts[series];
    // A plain array's sort merges the runs that are already in order; a typed array's does not.
    if (nulls || !sortByInsertion(rows, start, end, words))
      rows.set(Array.from(rows.subarray(start, end)).sort(compare), start);
  }
}

/**
 * Puts each series' rows together and in time order. The series stay in the order that they are met, which is cheaper.
 * `rows` rise, and may be reordered.
 */
export function groupBySeries(
  rows: Int32Array,
  keys: readonly Vector[],
  keyTypes: readonly SqlType[],
  time: TimeVector | undefined,
): Grouped {
  const grouped = groupRows(rows, numberKeys(rows, keys, keyTypes));
  if (time && (time.nulls || !rises(wordsOf(time.values)))) sortEachByTime(grouped, time);
  return grouped;
}

/** Where the stretch of rows from `start` that `keyOf` does not tell apart ends. Equal keys are adjacent. */
function endOfStretch(rows: Int32Array, start: number, limit: number, keyOf: (row: number) => unknown): number {
  const key = keyOf(rows[start]);
  if (keyOf(rows[limit - 1]) === key) return limit;
  let end = start + 1;
  while (keyOf(rows[end]) === key) end++;
  return end;
}

function windowReader({ rows, seriesStarts }: Grouped, time: TimeVector): (row: number) => string {
  const dayOf = dayReader(time);
  const days = new Set<number>();
  for (let series = 1, start = 0; series < seriesStarts.length; series++) {
    for (const end = seriesStarts[series]; start < end; start = endOfStretch(rows, start, end, dayOf))
      days.add(dayOf(rows[start]));
  }
  const windows = chooseWindows(days, rows.length);
  const [only] = windows.values();
  return windows.size === 1 ? () => only : (row) => windows.get(dayOf(row))!;
}

/** `pieces` has the start and the end in `all` of each series' rows. */
function join(all: Int32Array, pieces: readonly number[]): Grouped {
  const seriesStarts = new Int32Array(pieces.length / 2 + 1);
  for (let at = 0; at < pieces.length; at += 2) seriesStarts[at / 2] = pieces[at + 1] - pieces[at];
  const rows = new Int32Array(toStarts(seriesStarts));
  for (let at = 0, out = 0; at < pieces.length; at += 2) {
    for (let from = pieces[at], end = pieces[at + 1]; from < end; from++) rows[out++] = all[from];
  }
  return { rows, seriesStarts };
}

/** The series in the order of their keys, and the partition of each. */
function placeSeries(
  { rows, seriesStarts }: Grouped,
  keys: readonly Vector[],
  types: readonly SqlType[],
  partitions: number,
): { order: Int32Array; partitionOf: (series: number) => number } {
  if (keys.length === 0) return { order: everyRow(1), partitionOf: () => 0 };
  const samples = takeArray(rows, seriesStarts.subarray(0, -1));
  const distinct = keys.map((key) => takeVector(key, samples));
  const encoded = encodeKeys(distinct, types);
  // The types that a series key may have all sort as their keys do.
  const order = everyRow(samples.length);
  sortByKeys(encoded, order);
  return {
    order,
    partitionOf: (series) => (hashKey(encoded, series) >>> 0) % partitions,
  };
}

/** `rows`, which rise and are not empty, say which rows of the vectors to take, and may be reordered. */
export function arrange(
  rows: Int32Array,
  keys: readonly Vector[],
  keyTypes: readonly SqlType[],
  time: TimeVector | undefined,
  partitions: number,
): Arrangement[] {
  const grouped = groupBySeries(rows, keys, keyTypes, time);
  const { order, partitionOf } = placeSeries(grouped, keys, keyTypes, partitions);
  const windowOf = time ? windowReader(grouped, time) : (): string => 'all';
  const outputs = new Map<string, Map<number, number[]>>();
  for (const series of order) {
    const partition = partitionOf(series);
    const limit = grouped.seriesStarts[series + 1];
    for (let start = grouped.seriesStarts[series], end: number; start < limit; start = end) {
      end = endOfStretch(grouped.rows, start, limit, windowOf);
      const window = windowOf(grouped.rows[start]);
      if (!outputs.has(window)) outputs.set(window, new Map());
      const byPartition = outputs.get(window)!;
      if (!byPartition.has(partition)) byPartition.set(partition, []);
      byPartition.get(partition)!.push(start, end);
    }
  }
  return [...outputs].flatMap(([window, byPartition]) =>
    [...byPartition].map(([partition, pieces]) => ({ partition, window, ...join(grouped.rows, pieces) })),
  );
}
