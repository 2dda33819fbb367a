/** A Bloom filter over `hashesOf` keys. A key has two bits in each word of one block. About 0.2% false positives. */
import { orderByHash } from './hashed-keys.ts';

const BITS_PER_KEY = 16;
const BLOCK_WORDS = 4;
/** One for each word of a block. */
const [SALT_A, SALT_B, SALT_C, SALT_D] = [0x9e3779b1 | 0, 0x85ebca77 | 0, 0xc2b2ae3d | 0, 0x27d4eb2f];

function bitsOf(hash: number, salt: number): number {
  const mixed = Math.imul(hash, salt);
  return (1 << (mixed >>> 27)) | (1 << (mixed >>> 22));
}

function blockOf(hash: number, blocksPerHash: number): number {
  return BLOCK_WORDS * (((hash >>> 0) * blocksPerHash) | 0);
}

function blocksPerHashOf(filter: Int32Array): number {
  return filter.length / BLOCK_WORDS / 2 ** 32;
}

export function bloomOf(unordered: Int32Array): Int32Array {
  const hashes = orderByHash(unordered, unordered, 6);
  const filter = new Int32Array(
    BLOCK_WORDS * Math.max(1, Math.ceil((hashes.length * BITS_PER_KEY) / 32 / BLOCK_WORDS)),
  );
  const blocksPerHash = blocksPerHashOf(filter);
  for (let row = 0; row < hashes.length; row++) {
    const hash = hashes[row];
    const at = blockOf(hash, blocksPerHash);
    filter[at] |= bitsOf(hash, SALT_A);
    filter[at + 1] |= bitsOf(hash, SALT_B);
    filter[at + 2] |= bitsOf(hash, SALT_C);
    filter[at + 3] |= bitsOf(hash, SALT_D);
  }
  return filter;
}

/** Those of `rows` whose keys the filter may hold. */
export function passBloom(filter: Int32Array, hashes: Int32Array, rows: Int32Array): number[] {
  const passed: number[] = [];
  const blocksPerHash = blocksPerHashOf(filter);
  for (let i = 0; i < rows.length; i++) {
    const hash = hashes[rows[i]];
    const at = blockOf(hash, blocksPerHash);
    if (((bitsOf(hash, SALT_A) & ~filter[at]) | (bitsOf(hash, SALT_B) & ~filter[at + 1])) !== 0) continue;
    if (((bitsOf(hash, SALT_C) & ~filter[at + 2]) | (bitsOf(hash, SALT_D) & ~filter[at + 3])) === 0)
      passed.push(rows[i]);
  }
  return passed;
}
