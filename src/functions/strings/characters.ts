/** SQL counts code points, where JavaScript counts UTF-16 units. Also the limit on the size of a result. */
import { SqlError } from '../../types/errors.ts';

const MAX_RESULT_BYTES = 256 * 1024 * 1024;
/** What an array spends on each item, apart from its text. */
const BYTES_PER_ITEM = 16;
const SURROGATE = /[\ud800-\udbff]/;

export function checkSize(bytes: number): void {
  if (bytes > MAX_RESULT_BYTES)
    throw new SqlError('54000', 'requested length too large', { detail: 'A string can hold at most 256 MB.' });
}

/** Gathers a result from pieces, and refuses it as soon as it is too long. */
export class TextBuilder {
  private readonly chunks: string[] = [];
  private pieces: string[] = [];
  private length = 0;

  add(piece: string): void {
    if (piece === '') return;
    checkSize((this.length += piece.length));
    // Joining as we go keeps millions of tiny pieces from costing far more than their text.
    if (this.pieces.push(piece) === 4096) {
      this.chunks.push(this.pieces.join(''));
      this.pieces = [];
    }
  }

  toString(): string {
    const { chunks, pieces } = this;
    return chunks.length === 0 && pieces.length === 1 ? pieces[0] : chunks.join('') + pieces.join('');
  }
}

/** How many units the character at `index` takes. */
export function unitsAt(text: string, index: number): number {
  return (text.charCodeAt(index) & 0xfc00) === 0xd800 ? 2 : 1;
}

/** How many units the character that ends at `index` takes. */
export function unitsBefore(text: string, index: number): number {
  return (text.charCodeAt(index - 1) & 0xfc00) === 0xdc00 ? 2 : 1;
}

export function charLength(text: string): number {
  if (!SURROGATE.test(text)) return text.length;
  let count = 0;
  for (let at = 0; at < text.length; at += unitsAt(text, at)) count++;
  return count;
}

/** The index that lies `count` characters after `from`, or the text's length. */
export function advance(text: string, count: number, from = 0): number {
  if (count >= text.length - from) return text.length;
  let at = from;
  for (let left = count; left > 0 && at < text.length; left--) at += unitsAt(text, at);
  return at;
}

/** Counts from 1, and is 0 for an index of -1. */
export function positionAt(text: string, index: number): number {
  return index < 0 ? 0 : charLength(text.slice(0, index)) + 1;
}

/** The pieces of a split, as long as an array of them stays within the size limit. */
export function collect<Item>(items: Iterable<Item>): Item[] {
  const collected: Item[] = [];
  for (const item of items) checkSize(collected.push(item) * BYTES_PER_ITEM);
  return collected;
}
