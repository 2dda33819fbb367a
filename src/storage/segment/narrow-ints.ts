import { sharedArray, shareVector } from '../../types/shared.ts';
import { narrowVector, type FixedVector, type Vector } from '../../types/vector.ts';

/** Fewer rows gain too little from a second form. */
const FEWEST_ROWS = 8192;

/** The least of the values, if a byte can count all of them from it. */
function baseOf(values: Int32Array): number | undefined {
  let [least, most] = [values[0], values[0]];
  for (let row = 1; row < values.length; row++) {
    if (values[row] < least) least = values[row];
    else if (values[row] > most) most = values[row];
    else continue;
    if (most - least > 255) return undefined;
  }
  return least;
}

/** The vector as the cache holds it: shared, and with a narrow form if it is of integers in a small range and no NULL. */
export function cachedForm(vector: Vector): Vector {
  const shared = shareVector(vector);
  if (shared.kind !== 'fixed' || shared.nulls || shared.length < FEWEST_ROWS) return shared;
  const { values } = shared as FixedVector;
  const base = values instanceof Int32Array ? baseOf(values) : undefined;
  if (base === undefined) return shared;
  const steps = sharedArray(Uint8Array, values.length);
  for (let row = 0; row < steps.length; row++) steps[row] = (values as Int32Array)[row] - base;
  return narrowVector(shared, base, steps);
}
