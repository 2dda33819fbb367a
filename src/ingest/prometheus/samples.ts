/** The samples of one request, gathered straight into columns. */
import { SqlError } from '../../types/errors.ts';
import { shareArray, shareVector } from '../../types/shared.ts';
import { fixedVector, storeLong, type Vector } from '../../types/vector.ts';
import { grown } from '../growing.ts';
import { FINGERPRINT_WORDS } from './fingerprints.ts';

const MAX_SAMPLES = 2_000_000;
const FIRST_CAPACITY = 1024;

/** Prometheus ends a series with the NaN that has these words. It is stored as NULL, since arithmetic changes a NaN's bits. */
export const STALE_MARKER = { low: 2, high: 0x7ff00000 };

/** What a request had that cannot be stored. */
export interface Dropped {
  readonly count: number;
  /** The reason for the first. */
  readonly reason: string;
}

/** Plain data. */
export interface Samples {
  readonly fingerprints: Int32Array;
  /** For each sample, the position of its series' fingerprint. */
  readonly series: Int32Array;
  readonly times: Vector;
  readonly values: Vector;
  readonly dropped: Dropped | undefined;
}

export function plusDropped(before: Dropped | undefined, count: number, reason: string): Dropped {
  return { count: (before?.count ?? 0) + count, reason: before?.reason ?? reason };
}

export class SamplesBuilder {
  /** The series that is being added has its fingerprint at `FINGERPRINT_WORDS * seriesCount`. */
  fingerprints = new Int32Array(FINGERPRINT_WORDS * FIRST_CAPACITY);
  seriesCount = 0;
  private length = 0;
  private series = new Int32Array(FIRST_CAPACITY);
  private times = new Int32Array(2 * FIRST_CAPACITY);
  private values = new Float64Array(FIRST_CAPACITY);
  private nulls = new Uint8Array(FIRST_CAPACITY);
  private dropped: Dropped | undefined;

  constructor(private readonly seed: Int32Array) {}

  /** Returns where the series' fingerprint starts. */
  startSeries(): number {
    const at = FINGERPRINT_WORDS * this.seriesCount;
    if (at === this.fingerprints.length) this.fingerprints = grown(this.fingerprints, 2 * at);
    for (let word = 0; word < FINGERPRINT_WORDS; word++) this.fingerprints[at + word] = this.seed[word];
    return at;
  }

  /** Says whether the series had a sample. One that had none is forgotten. */
  endSeries(): boolean {
    if (this.length === 0 || this.series[this.length - 1] !== this.seriesCount) return false;
    this.seriesCount++;
    return true;
  }

  /** The time is so many milliseconds and microseconds. */
  add(millis: number, micros: number, value: number, isStale: boolean): void {
    const row = this.length++;
    if (row === MAX_SAMPLES) throw new SqlError('54000', `a request may have ${MAX_SAMPLES} samples`);
    if (row === this.series.length) this.grow(2 * row);
    this.series[row] = this.seriesCount;
    storeLong(this.times, row, millis, 1000, micros);
    if (isStale) this.nulls[row] = 1;
    else this.values[row] = value;
  }

  drop(reason: string): void {
    this.dropped = plusDropped(this.dropped, 1, reason);
  }

  finish(): Samples {
    const { length, dropped } = this;
    const nulls = this.nulls.subarray(0, length);
    return {
      fingerprints: shareArray(this.fingerprints.subarray(0, FINGERPRINT_WORDS * this.seriesCount)),
      series: shareArray(this.series.subarray(0, length)),
      times: shareVector(fixedVector(new BigInt64Array(this.times.buffer, 0, length))),
      values: shareVector(fixedVector(this.values.subarray(0, length), nulls.includes(1) ? nulls : null)),
      dropped,
    };
  }

  private grow(capacity: number): void {
    this.series = grown(this.series, capacity);
    this.times = grown(this.times, 2 * capacity);
    this.values = grown(this.values, capacity);
    this.nulls = grown(this.nulls, capacity);
  }
}
