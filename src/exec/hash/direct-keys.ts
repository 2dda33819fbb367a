/** Numbers the values of one integer key by looking them up in an array, where they lie close enough together. */
import { summarize } from '../../storage/column-synopsis.ts';
import { longsToFloats } from '../../types/longs.ts';
import { layoutOf, type SqlType } from '../../types/sql-type.ts';
import type { FixedVector, Vector } from '../../types/vector.ts';

/** Clearing more cells than this for each key costs more than hashing the keys that are looked up. */
const CELLS_PER_KEY = 64;
const MOST_CELLS = 2 ** 23;
const FEWEST_KEYS = 16;

/** It stands in for a `KeyTable` whose keys are all known beforehand, except that the id of a NULL means nothing. */
export class DirectKeys {
  size = 0;
  /** The id of each value from `low` on, plus one. */
  private readonly cells: Int32Array;

  private constructor(
    private readonly low: number,
    high: number,
  ) {
    this.cells = new Int32Array(high - low + 1);
  }

  /** An empty table with room for the values of `keys`, or undefined if they are no integers or are too spread out. */
  static covering(keys: Vector, type: SqlType): DirectKeys | undefined {
    if (keys.length < FEWEST_KEYS || !['i32', 'i64'].includes(layoutOf(type))) return undefined;
    const { min, max } = summarize(keys, type)!;
    const [low, high] = [Number(min), Number(max)];
    const isClose = high - low < Math.min(MOST_CELLS, CELLS_PER_KEY * keys.length);
    return isClose && Number.isSafeInteger(low) && Number.isSafeInteger(high) ? new DirectKeys(low, high) : undefined;
  }

  get bytes(): number {
    return this.cells.byteLength;
  }

  insert([keys]: readonly Vector[]): Int32Array {
    const [{ cells }, { nulls }, ids] = [this, keys, this.placesOf(keys)];
    let { size } = this;
    for (let row = 0; row < ids.length; row++)
      if (nulls === null || !nulls[row]) ids[row] = (cells[ids[row]] ||= ++size) - 1;
    this.size = size;
    return ids;
  }

  find([keys]: readonly Vector[]): Int32Array {
    const [{ cells }, ids] = [this, this.placesOf(keys)];
    for (let row = 0; row < ids.length; row++) if (ids[row] >= 0) ids[row] = cells[ids[row]] - 1;
    return ids;
  }

  /** Each row's cell, or -1. */
  private placesOf(keys: Vector): Int32Array {
    const { values } = keys as FixedVector<Int32Array | BigInt64Array>;
    const [{ low }, { length }, places] = [this, this.cells, new Int32Array(values.length)];
    if (values instanceof Int32Array) {
      for (let row = 0; row < places.length; row++) {
        const place = values[row] - low;
        places[row] = place >= 0 && place < length ? place : -1;
      }
      return places;
    }
    const floats = longsToFloats(values);
    for (let row = 0; row < places.length; row++) {
      const place = floats[row] - low;
      places[row] = place >= 0 && place < length ? place : -1;
    }
    return places;
  }
}
