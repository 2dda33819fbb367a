/** Pieces on their way to a worker. A list of arrays is copied between threads in half the time of the objects around them. */
import { fixedVector, narrowVector, type FixedArray, type Vector } from '../../types/vector.ts';
import type { Piece } from '../scan/piece.ts';

/** For each piece: its length, bounds, order, hidden rows and filters. Then its vectors, or a fixed one's fields. */
export type Parcel = readonly unknown[];

export function addToParcel(parcel: unknown[], { batch, bounds, ordered, hidden, filters }: Piece): void {
  parcel.push(batch.length, bounds, ordered, hidden, filters);
  for (const vector of batch.columns) {
    if (vector.kind !== 'fixed') parcel.push(vector);
    else if (vector.narrow) parcel.push(vector.values, vector.nulls, vector.narrow.steps, vector.narrow.base);
    else parcel.push(vector.values, vector.nulls, null);
  }
}

/** Each piece has `width` columns. */
export function piecesIn(parcel: Parcel, width: number): Piece[] {
  let at = 0;
  const next = <Field>(): Field => parcel[at++] as Field;
  const nextVector = (): Vector => {
    if (!ArrayBuffer.isView(parcel[at])) return next();
    const vector = fixedVector(next<FixedArray>(), next());
    const steps = next<Uint8Array | null>();
    return steps ? narrowVector(vector, next(), steps) : vector;
  };
  const pieces: Piece[] = [];
  while (at < parcel.length) {
    const columns: Vector[] = [];
    pieces.push({
      batch: { length: next(), columns },
      bounds: next(),
      ordered: next(),
      hidden: next(),
      filters: next(),
    });
    while (columns.length < width) columns.push(nextVector());
  }
  return pieces;
}
