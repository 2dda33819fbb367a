/** Morsels on their way to a worker. A list of arrays is copied between threads in half the time of the objects around them. */
import { fixedVector, narrowVector, type FixedArray, type Vector } from '../../types/vector.ts';
import type { Morsel } from '../scan/morsel.ts';

/** For each morsel: its length, bounds, order, hidden rows and filters. Then its vectors, or a fixed one's fields. */
export type PackedMorsels = readonly unknown[];

export function packMorsel(packed: unknown[], { batch, bounds, ordered, hidden, filters }: Morsel): void {
  packed.push(batch.length, bounds, ordered, hidden, filters);
  for (const vector of batch.columns) {
    if (vector.kind !== 'fixed') packed.push(vector);
    else if (vector.narrow) packed.push(vector.values, vector.nulls, vector.narrow.steps, vector.narrow.base);
    else packed.push(vector.values, vector.nulls, null);
  }
}

/** Each morsel has `width` columns. */
export function unpackMorsels(packed: PackedMorsels, width: number): Morsel[] {
  let at = 0;
  const next = <Field>(): Field => packed[at++] as Field;
  const nextVector = (): Vector => {
    if (!ArrayBuffer.isView(packed[at])) return next();
    const vector = fixedVector(next<FixedArray>(), next());
    const steps = next<Uint8Array | null>();
    return steps ? narrowVector(vector, next(), steps) : vector;
  };
  const morsels: Morsel[] = [];
  while (at < packed.length) {
    const columns: Vector[] = [];
    morsels.push({
      batch: { length: next(), columns },
      bounds: next(),
      ordered: next(),
      hidden: next(),
      filters: next(),
    });
    while (columns.length < width) columns.push(nextVector());
  }
  return morsels;
}
