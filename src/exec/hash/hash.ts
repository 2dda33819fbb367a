import { randomInt } from 'node:crypto';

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

/** Moves an open-addressed table of (hash, id + 1) pairs into a larger one. Small tables grow in larger steps. */
export function widenSlots(old: Int32Array): Int32Array<ArrayBuffer> {
  const slots = new Int32Array(old.length * (old.length < 2 ** 14 ? 16 : 2));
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
