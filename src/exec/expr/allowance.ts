/**
 * Stops the evaluation of a batch whose values grow too large, so that its operator can try again with fewer rows.
 * Evaluation never waits, so one counter for the thread is enough.
 */
import { layoutOf, type SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { valueBytes } from '../../types/vector-ops.ts';

const EXCEEDED = new Error('the values of one batch are too large');

let [made, allowed] = [0, Infinity];

/** Returns the result of `evaluate` and the bytes of the values that it made, or no result if they passed `limit`. */
export function withinAllowance<Result>(limit: number, evaluate: () => Result): { result?: Result; bytes: number } {
  made = 0;
  allowed = limit;
  try {
    return { result: evaluate(), bytes: made };
  } catch (error) {
    if (error === EXCEEDED) return { bytes: made };
    throw error;
  } finally {
    allowed = Infinity;
  }
}

/** Counts a value that a function has just made. */
export function charged<Made extends Value>(value: Made): Made {
  if ((made += valueBytes(value)) > allowed) throw EXCEEDED;
  return value;
}

/** Texts and arrays can be far larger than the arguments that they are made from. */
export function isWideType(type: SqlType): boolean {
  return layoutOf(type) === 'bytes' || type.name === 'array';
}
