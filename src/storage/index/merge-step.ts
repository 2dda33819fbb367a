/** The worker task behind a merge of runs. It makes one file of the new run. */
import { defineTask } from '../../runtime/pool.ts';
import { ByteWriter } from '../../types/byte-writer.ts';
import { takeArray, takeVector } from '../../types/vector-ops.ts';
import { bytesVector, type BytesVector } from '../../types/vector.ts';
import { compareBytes, everyRow } from './keys.ts';
import { writeRun, type BuiltRun } from './run-format.ts';
import { PAGE_ENTRIES, RunPage } from './run-page.ts';
import { sortByKeys } from './sort-keys.ts';

export interface Entries {
  readonly keys: BytesVector;
  readonly sources: Int32Array;
  readonly offsets: Int32Array;
}

/** Some pages of one run. */
export interface MergeInput {
  readonly pages: readonly Uint8Array[];
  /** The new run's number for each of this one's sources, or -1 to leave its entries out. */
  readonly renumbering: readonly number[];
}

interface Step {
  readonly inputs: readonly MergeInput[];
  /** What the step before left over. */
  readonly carried: Entries | undefined;
  /** Keys above this are left over, since pages still to come may hold lesser ones. */
  readonly limit: Uint8Array | undefined;
}

export interface StepResult {
  /** It is absent when no entry was ready. */
  readonly file: BuiltRun | undefined;
  readonly carried: Entries;
}

function entriesOf({ inputs, carried }: Step): Entries {
  let count = carried?.keys.length ?? 0;
  const most = inputs.reduce((sum, { pages }) => sum + pages.length * PAGE_ENTRIES, count);
  const [ends, sources, offsets] = [new Int32Array(most + 1), new Int32Array(most), new Int32Array(most)];
  const data = new ByteWriter();
  if (carried) {
    data.copy(carried.keys.data);
    ends.set(carried.keys.offsets);
    sources.set(carried.sources);
    offsets.set(carried.offsets);
  }
  for (const { pages, renumbering } of inputs) {
    for (const page of pages.map((bytes) => new RunPage(bytes))) {
      for (let entry = 0; entry < page.entries; entry++) {
        if ((sources[count] = renumbering[page.sourceOf(entry)]) < 0) continue;
        offsets[count] = page.offsetOf(entry);
        page.copyKey(entry, data);
        ends[++count] = data.length;
      }
    }
  }
  const keyBytes = new Uint8Array(data.bytes.buffer, 0, data.length);
  return { keys: bytesVector(ends.subarray(0, count + 1), keyBytes), sources, offsets };
}

function countUpTo(keys: BytesVector, sorted: Int32Array, limit: Uint8Array): number {
  const bound = bytesVector(Int32Array.of(0, limit.length), limit);
  return 1 + sorted.findLastIndex((row) => compareBytes(keys, row, bound, 0) <= 0);
}

export const mergeStep = defineTask('merge-runs', (step: Step): StepResult => {
  const { keys, sources, offsets } = entriesOf(step);
  const sorted = everyRow(keys.length);
  sortByKeys(keys, sorted);
  const ready = step.limit ? countUpTo(keys, sorted, step.limit) : sorted.length;
  const addressesOf = (rows: Int32Array): Omit<Entries, 'keys'> => ({
    sources: takeArray(sources, rows),
    offsets: takeArray(offsets, rows),
  });
  const [rows, rest] = [sorted.subarray(0, ready), sorted.subarray(ready)];
  return {
    file: ready > 0 ? writeRun({ keys, rows, ...addressesOf(rows) }) : undefined,
    carried: { keys: takeVector(keys, rest) as BytesVector, ...addressesOf(rest) },
  };
});
