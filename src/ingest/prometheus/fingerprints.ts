/**
 * A fingerprint stands for a series' labels as they were sent, so that a known series is found without decoding them.
 * It is 96 bits of a hash under a seed that each server draws, and is never stored.
 */
import { getRandomValues } from 'node:crypto';

export const FINGERPRINT_WORDS = 3;

export function newSeed(): Int32Array {
  return getRandomValues(new Int32Array(FINGERPRINT_WORDS));
}

/** Mixes the bytes, and their count, into the fingerprint that starts at `words[at]`. */
export function addToFingerprint(words: Int32Array, at: number, view: DataView, start: number, end: number): void {
  let a = words[at];
  let b = words[at + 1];
  let c = words[at + 2];
  for (let from = start; from <= end; from += 4) {
    // The last word holds the bytes that are left, behind the low byte of their count.
    let word = end - start;
    if (from + 4 <= end) word = view.getInt32(from, true);
    else for (let rest = from; rest < end; rest++) word = (word << 8) | view.getUint8(rest);
    a = Math.imul(a ^ word, 0x9e3779b1);
    b = Math.imul(b ^ ((word << 16) | (word >>> 16)), 0x85ebca6b);
    c = Math.imul((c + word) | 0, 0xc2b2ae35);
    a = (((a << 15) | (a >>> 17)) + b) | 0;
    b = (((b << 13) | (b >>> 19)) + c) | 0;
    c = (((c << 17) | (c >>> 15)) + a) | 0;
  }
  words[at] = a;
  words[at + 1] = b;
  words[at + 2] = c;
}

/** A slot holds a fingerprint and the two words of an id. One whose fingerprint is all zeros is free. */
const SLOT_WORDS = FINGERPRINT_WORDS + 2;

/** Maps fingerprints to the ids of series. It is a hash table that is probed linearly, and at most 3/4 full. */
export class SeriesIds {
  size = 0;
  private slots = new Int32Array(SLOT_WORDS * 1024);
  private mask = 1023;

  /** Writes each series' id to `ids`, as two words, and returns the positions of those that it does not know. */
  find(fingerprints: Int32Array, ids: Int32Array): number[] {
    const { slots } = this;
    const unknown: number[] = [];
    for (let series = 0; 2 * series < ids.length; series++) {
      const slot = this.slotOf(fingerprints, FINGERPRINT_WORDS * series);
      if (this.isFree(slot)) unknown.push(series);
      ids[2 * series] = slots[slot + FINGERPRINT_WORDS];
      ids[2 * series + 1] = slots[slot + FINGERPRINT_WORDS + 1];
    }
    return unknown;
  }

  /** Learns the ids of the series at these positions. */
  add(fingerprints: Int32Array, ids: Int32Array, positions: readonly number[]): void {
    for (const series of positions) {
      if (4 * this.size >= 3 * this.mask) this.grow();
      this.put(fingerprints, FINGERPRINT_WORDS * series, ids, 2 * series);
    }
  }

  private put(fingerprints: Int32Array, at: number, ids: Int32Array, idAt: number): void {
    const { slots } = this;
    const slot = this.slotOf(fingerprints, at);
    if (this.isFree(slot)) this.size++;
    for (let word = 0; word < FINGERPRINT_WORDS; word++) slots[slot + word] = fingerprints[at + word];
    slots[slot + FINGERPRINT_WORDS] = ids[idAt];
    slots[slot + FINGERPRINT_WORDS + 1] = ids[idAt + 1];
  }

  private isFree(slot: number, slots = this.slots): boolean {
    return (slots[slot] | slots[slot + 1] | slots[slot + 2]) === 0;
  }

  /** The slot that holds the fingerprint, or the free one where it belongs. */
  private slotOf(words: Int32Array, at: number): number {
    const { slots, mask } = this;
    for (let place = words[at + 2] & mask; ; place = (place + 1) & mask) {
      const slot = SLOT_WORDS * place;
      if (slots[slot] === words[at] && slots[slot + 1] === words[at + 1] && slots[slot + 2] === words[at + 2])
        return slot;
      if (this.isFree(slot)) return slot;
    }
  }

  private grow(): void {
    const old = this.slots;
    this.slots = new Int32Array(2 * old.length);
    this.mask = 2 * this.mask + 1;
    this.size = 0;
    for (let slot = 0; slot < old.length; slot += SLOT_WORDS)
      if (!this.isFree(slot, old)) this.put(old, slot, old, slot + FINGERPRINT_WORDS);
  }
}
