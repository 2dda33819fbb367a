/** Decides which segment each row goes to, and in what order: by series key, then time, with NULLs last. */
import { comparatorOf } from '../../types/compare.ts';
import type { SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { takeVector } from '../../types/vector-ops.ts';
import { valuesOf, wordsOf, type DictionaryVector, type FixedVector, type Vector } from '../../types/vector.ts';
import { compareLongs } from '../column-synopsis.ts';
import { KeyTable } from '../index/key-table.ts';
import { encodeKeys, hashKey } from '../index/keys.ts';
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

interface Series {
  readonly partition: number;
  readonly rows: Int32Array;
}

/** Ascending with NULLs last. */
export function orderOf(type: SqlType): (left: Value, right: Value) => number {
  const compare = comparatorOf(type);
  return (left, right) =>
    left === null || right === null ? Number(left === null) - Number(right === null) : compare(left, right);
}

/** The order of the rows of `keys`. */
function orderSeries(keys: readonly Vector[], types: readonly SqlType[]): number[] {
  const columns = keys.map((key, at) => valuesOf(key, types[at]));
  const orders = types.map(orderOf);
  return Array.from(columns[0].keys()).sort((a, b) => {
    for (let at = 0; at < columns.length; at++) {
      const order = orders[at](columns[at][a], columns[at][b]);
      if (order !== 0) return order;
    }
    return 0;
  });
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
function numberSmallIntegers(rows: Int32Array, values: Int32Array): Numbering | undefined {
  const known = new Int32Array(rows.length).fill(-1);
  const ids = new Int32Array(rows.length);
  let count = 0;
  for (let i = 0; i < rows.length; i++) {
    const value = values[rows[i]];
    if (value < 0 || value >= known.length) return undefined;
    if (known[value] < 0) known[value] = count++;
    ids[i] = known[value];
  }
  return { ids, count };
}

function numberKeys(rows: Int32Array, keys: readonly Vector[], types: readonly SqlType[]): Numbering {
  const [key] = keys;
  if (keys.length === 1 && key.kind === 'fixed' && key.values instanceof Int32Array && !key.nulls) {
    const numbering = numberSmallIntegers(rows, key.values);
    if (numbering) return numbering;
  }
  const { encoded, places } = encodeSeriesKeys(rows, keys, types);
  const idOfPlace = new Int32Array(encoded.length);
  const table = new KeyTable();
  const ids = new Int32Array(rows.length);
  for (let i = 0; i < rows.length; i++) ids[i] = (idOfPlace[places[i]] ||= table.add(encoded, places[i]) + 1) - 1;
  return { ids, count: table.size };
}

/** A stable counting sort, so that rows that came in time order stay in it. */
function splitSeries(
  rows: Int32Array,
  keys: readonly Vector[],
  types: readonly SqlType[],
  partitions: number,
): Series[] {
  if (keys.length === 0) return [{ partition: 0, rows }];
  const { ids, count } = numberKeys(rows, keys, types);
  const counts = new Int32Array(count);
  const samples = new Int32Array(count);
  for (let i = 0; i < rows.length; i++) if (counts[ids[i]]++ === 0) samples[ids[i]] = rows[i];

  const distinct = keys.map((key) => takeVector(key, samples));
  const encoded = encodeKeys(distinct, types);
  const sorted = new Int32Array(rows.length);
  const cursors = new Int32Array(count);
  let end = 0;
  const series = orderSeries(distinct, types).map((id) => {
    cursors[id] = end;
    end += counts[id];
    return { partition: (hashKey(encoded, id) >>> 0) % partitions, rows: sorted.subarray(cursors[id], end) };
  });
  for (let i = 0; i < rows.length; i++) sorted[cursors[ids[i]]++] = rows[i];
  return series;
}

/** Sorts a stretch of `rows` in place. */
function timeSorter({ values, nulls }: TimeVector): (rows: Int32Array, start: number, end: number) => void {
  const words = wordsOf(values);
  const compare = (a: number, b: number): number =>
    nulls !== null && (nulls[a] || nulls[b]) ? nulls[a] - nulls[b] : compareLongs(words, a, b);
  return (rows, start, end) => {
    let sorted = start + 1;
    while (sorted < end && compare(rows[sorted - 1], rows[sorted]) <= 0) sorted++;
    // A plain array's sort merges the runs that are already in order; a typed array's does not.
    if (sorted < end) rows.set(Array.from(rows.subarray(start, end)).sort(compare), start);
  };
}

/** Where the stretch of rows from `start` that `keyOf` does not tell apart ends. Equal keys are adjacent. */
function endOfStretch(rows: Int32Array, start: number, keyOf: (row: number) => unknown): number {
  const key = keyOf(rows[start]);
  if (keyOf(rows[rows.length - 1]) === key) return rows.length;
  let end = start + 1;
  while (keyOf(rows[end]) === key) end++;
  return end;
}

function windowReader(series: readonly Series[], time: TimeVector, rowCount: number): (row: number) => string {
  const dayOf = dayReader(time);
  const days = new Set<number>();
  for (const { rows } of series) {
    for (let start = 0; start < rows.length; start = endOfStretch(rows, start, dayOf)) days.add(dayOf(rows[start]));
  }
  const windows = chooseWindows(days, rowCount);
  return (row) => windows.get(dayOf(row))!;
}

function join(partition: number, window: string, pieces: readonly Int32Array[]): Arrangement {
  const seriesStarts = new Int32Array(pieces.length + 1);
  pieces.forEach((piece, at) => (seriesStarts[at + 1] = seriesStarts[at] + piece.length));
  const rows = new Int32Array(seriesStarts[pieces.length]);
  pieces.forEach((piece, at) => rows.set(piece, seriesStarts[at]));
  return { partition, window, rows, seriesStarts };
}

/** Puts each series' rows together and in time order. The series stay in the order that they are met, which is cheaper. */
export function groupBySeries(
  rows: Int32Array,
  keys: readonly Vector[],
  keyTypes: readonly SqlType[],
  time: TimeVector,
): Pick<Arrangement, 'rows' | 'seriesStarts'> {
  const { ids, count } =
    keys.length > 0 ? numberKeys(rows, keys, keyTypes) : { ids: new Int32Array(rows.length), count: 1 };
  const seriesStarts = new Int32Array(count + 1);
  for (let i = 0; i < rows.length; i++) seriesStarts[ids[i] + 1]++;
  for (let id = 0; id < count; id++) seriesStarts[id + 1] += seriesStarts[id];
  const [grouped, cursors] = [new Int32Array(rows.length), seriesStarts.slice()];
  for (let i = 0; i < rows.length; i++) grouped[cursors[ids[i]]++] = rows[i];
  const sort = timeSorter(time);
  for (let id = 0; id < count; id++) sort(grouped, seriesStarts[id], seriesStarts[id + 1]);
  return { rows: grouped, seriesStarts };
}

/** `rows`, which is not empty, says which rows of the vectors to take, and may be reordered. */
export function arrange(
  rows: Int32Array,
  keys: readonly Vector[],
  keyTypes: readonly SqlType[],
  time: TimeVector | undefined,
  partitions: number,
): Arrangement[] {
  const allSeries = splitSeries(rows, keys, keyTypes, partitions);
  const sort = time && timeSorter(time);
  for (const series of allSeries) sort?.(series.rows, 0, series.rows.length);
  const windowOf = time ? windowReader(allSeries, time, rows.length) : (): string => 'all';
  const outputs = new Map<string, Map<number, Int32Array[]>>();
  for (const series of allSeries) {
    for (let start = 0, end: number; start < series.rows.length; start = end) {
      end = endOfStretch(series.rows, start, windowOf);
      const window = windowOf(series.rows[start]);
      if (!outputs.has(window)) outputs.set(window, new Map());
      const byPartition = outputs.get(window)!;
      if (!byPartition.has(series.partition)) byPartition.set(series.partition, []);
      byPartition.get(series.partition)!.push(series.rows.subarray(start, end));
    }
  }
  return [...outputs].flatMap(([window, byPartition]) =>
    [...byPartition].map(([partition, pieces]) => join(partition, window, pieces)),
  );
}
