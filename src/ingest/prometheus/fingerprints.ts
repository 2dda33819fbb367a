/**
 * A fingerprint stands for a series' labels as they were sent, so that a known series is found without decoding them.
 * It is 96 bits of a hash under a seed that each server draws, and is never stored.
 */
import { getRandomValues } from 'node:crypto';
import { grown } from '../growing.ts';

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

/** An entry holds a fingerprint and the two words of an id. */
const ENTRY_WORDS = FINGERPRINT_WORDS + 2;
const FIRST_CAPACITY = 512;

/**
 * Maps fingerprints to the ids of series. Entries lie in the order in which their series first came, which is nearly the
 * order in which they come with every scrape. So the entry after the last one found is tried before the hash table is.
 */
export class SeriesIds {
  size = 0;
  private entries = new Int32Array(ENTRY_WORDS * FIRST_CAPACITY);
  /** Each has the number of an entry plus 1, or 0. They are probed linearly, and at most half are taken. */
  private slots = new Int32Array(2 * FIRST_CAPACITY);

  /** Writes each series' id to `ids`, as two words, and returns the positions of those that it does not know. */
  find(fingerprints: Int32Array, ids: Int32Array): number[] {
    const { entries, slots, size } = this;
    const unknown: number[] = [];
    for (let series = 0, entry = 0; 2 * series < ids.length; series++, entry++) {
      const at = FINGERPRINT_WORDS * series;
      if (entry >= size || !this.holds(entry, fingerprints, at)) entry = slots[this.slotOf(fingerprints, at)] - 1;
      if (entry < 0) {
        unknown.push(series);
        continue;
      }
      ids[2 * series] = entries[ENTRY_WORDS * entry + FINGERPRINT_WORDS];
      ids[2 * series + 1] = entries[ENTRY_WORDS * entry + FINGERPRINT_WORDS + 1];
    }
    return unknown;
  }

  /** Learns the ids of the series at these positions. */
  add(fingerprints: Int32Array, ids: Int32Array, positions: readonly number[]): void {
    for (const series of positions) {
      if (2 * this.size === this.slots.length) this.grow();
      const at = FINGERPRINT_WORDS * series;
      const start = ENTRY_WORDS * ((this.slots[this.slotOf(fingerprints, at)] ||= ++this.size) - 1);
      for (let word = 0; word < FINGERPRINT_WORDS; word++) this.entries[start + word] = fingerprints[at + word];
      this.entries[start + FINGERPRINT_WORDS] = ids[2 * series];
      this.entries[start + FINGERPRINT_WORDS + 1] = ids[2 * series + 1];
    }
  }

  private holds(entry: number, words: Int32Array, at: number): boolean {
    const { entries } = this;
    const own = ENTRY_WORDS * entry;
    return entries[own] === words[at] && entries[own + 1] === words[at + 1] && entries[own + 2] === words[at + 2];
  }

  /** The slot that has the fingerprint's entry, or the free one where it belongs. */
  private slotOf(words: Int32Array, at: number): number {
    const { slots } = this;
    const mask = slots.length - 1;
    let slot = words[at + 2] & mask;
    while (slots[slot] !== 0 && !this.holds(slots[slot] - 1, words, at)) slot = (slot + 1) & mask;
    return slot;
  }

  private grow(): void {
    this.entries = grown(this.entries, 2 * this.entries.length);
    this.slots = new Int32Array(2 * this.slots.length);
    for (let entry = 0; entry < this.size; entry++)
      this.slots[this.slotOf(this.entries, ENTRY_WORDS * entry)] = entry + 1;
  }
}
