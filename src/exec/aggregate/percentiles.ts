/**
 * Exact percentiles of numbers. The values are held flat, and instead of being sorted, each group's are only
 * partitioned around the few places that the aggregate reads.
 */
import type { AggregateFunction, CallSite } from '../../functions/definition.ts';
import { sharedArray } from '../../types/shared.ts';
import type { Value } from '../../types/value.ts';
import { plainBytes } from '../../types/vector-ops.ts';
import { bytesVector, checkedTextSize, readerOf, vectorOf, type TextVector, type Vector } from '../../types/vector.ts';
import { grown } from '../hash/grow.ts';
import { selectPlaces } from '../sort/select.ts';
import { arrayIn, type Accumulator, type GroupRuns } from './accumulator.ts';

const VALUE_BYTES = Float64Array.BYTES_PER_ELEMENT;

/** Values of which `values[ends[i - 1], ends[i])` belong to `groups[i]`. */
interface Held {
  readonly values: Float64Array;
  readonly groups: Int32Array;
  readonly ends: Int32Array;
}

export class PercentileAccumulator implements Accumulator {
  readonly width = 1;
  private readonly held: Held[] = [];
  private heldBytes = 0;
  private counts = new Int32Array(0);

  constructor(
    private readonly definition: AggregateFunction,
    private readonly site: CallSite,
  ) {}

  /** Finishing takes a second copy of the values. */
  get bytes(): number {
    return this.counts.byteLength + 2 * this.heldBytes;
  }

  reserve(groups: number): void {
    this.counts = grown(this.counts, groups);
  }

  /** `runs` has no bounds. */
  add([vector]: readonly Vector[], { groups }: GroupRuns): void {
    const [input, { nulls }] = [arrayIn(vector), vector];
    const values = new Float64Array(groups.length);
    const [runGroups, ends] = [new Int32Array(groups.length), new Int32Array(groups.length)];
    let count = 0;
    let run = -1;
    for (let row = 0; row < groups.length; row++) {
      if (nulls !== null && nulls[row]) continue;
      if (run < 0 || groups[row] !== runGroups[run]) runGroups[++run] = groups[row];
      values[count] = input[row];
      ends[run] = ++count;
    }
    this.hold({ values, groups: runGroups.slice(0, run + 1), ends: ends.slice(0, run + 1) });
  }

  /** A group's row is the bytes of its values. */
  state(groups: number): Vector[] {
    const { values, starts } = this.byGroup(groups);
    checkedTextSize(values.byteLength);
    const offsets = starts.map((start) => start * VALUE_BYTES);
    return [bytesVector(offsets, new Uint8Array(values.buffer, 0, values.byteLength))];
  }

  merge([state]: readonly Vector[], groups: Int32Array): void {
    const { offsets, data, length } = plainBytes(state as TextVector);
    const bytes = new Uint8Array(data.subarray(offsets[0], offsets[length]));
    const ends = offsets.subarray(1).map((end) => (end - offsets[0]) / VALUE_BYTES);
    this.hold({ values: new Float64Array(bytes.buffer), groups: groups.slice(), ends });
  }

  finish(groups: number, directArgs: readonly Vector[]): Vector {
    const { definition, site } = this;
    const { values, starts } = this.byGroup(groups);
    const reducer = definition.reducer(site);
    const readers = directArgs.map((vector, position) => readerOf(vector, site.argTypes[position]));
    const resultOf = (_: unknown, group: number): Value => {
      const own = values.subarray(starts[group], starts[group + 1]);
      const direct = readers.map((read) => read(group)) as never[];
      if (own.length > 0) selectPlaces(own, definition.placesRead!(own.length, ...direct), site.order![0].descending);
      return reducer.finish(own, ...direct);
    };
    return vectorOf(Array.from({ length: groups }, resultOf), site.returnType);
  }

  private hold(part: Held): void {
    const [{ counts }, { values, groups, ends }] = [this, part];
    for (let run = 0; run < groups.length; run++) counts[groups[run]] += ends[run] - (run > 0 ? ends[run - 1] : 0);
    this.held.push(part);
    this.heldBytes += values.byteLength + groups.byteLength + ends.byteLength;
  }

  /** Group g has `values[starts[g], starts[g + 1])`. */
  private byGroup(groupCount: number): { values: Float64Array; starts: Int32Array } {
    const starts = new Int32Array(groupCount + 1);
    for (let group = 0; group < groupCount; group++) starts[group + 1] = starts[group] + this.counts[group];
    const [all, next] = [sharedArray<Float64Array>(Float64Array, starts[groupCount]), starts.slice()];
    for (const { values, groups, ends } of this.held) {
      for (let run = 0, from = 0; run < groups.length; run++) {
        let to = next[groups[run]];
        for (const end = ends[run]; from < end;) all[to++] = values[from++];
        next[groups[run]] = to;
      }
    }
    return { values: all, starts };
  }
}
