import { randomInt } from 'node:crypto';
import { taskArray } from '../../runtime/task-memory.ts';

/** Chosen at start, so that no stored data set collides on every server. */
export const HASH_SEED = randomInt(2 ** 31);

export function mixWord(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

export function finishHash(hash: number): number {
  const product = Math.imul(hash, 0x85ebca6b);
  return product ^ (product >>> 13);
}

/** An open-addressed table of (hash, id + 1) pairs with room for `size`: `old`, or its pairs in a larger one. */
export function slotsFor(old: Int32Array, size: number): Int32Array {
  if (4 * size <= old.length) return old;
  const slots = taskArray<Int32Array>(Int32Array, 2 ** Math.ceil(Math.log2(4 * size)));
  const mask = slots.length - 2;
  for (let from = 0; from < old.length; from += 2) {
    if (old[from + 1] === 0) continue;
    let slot = (old[from] << 1) & mask;
    while (slots[slot + 1] !== 0) slot = (slot + 2) & mask;
    slots[slot] = old[from];
    slots[slot + 1] = old[from + 1];
  }
  return slots;
}
