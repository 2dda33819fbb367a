/** PostgreSQL's hash of text, which is Bob Jenkins's lookup3. Applications derive advisory locks and shards from it. */
import type { ScalarFunction } from '../definition.ts';
import { simple } from '../overloads.ts';

const START = 0x9e3779b9 + 3923095;
const BLOCK_BYTES = 12;
const MIX_ROTATIONS = [4, 6, 8, 16, 19, 4];
const FINAL_ROTATIONS = [14, 11, 25, 16, 4, 14, 24];

function rotate(word: number, bits: number): number {
  return (word << bits) | (word >>> (32 - bits));
}

function mix(state: Int32Array): void {
  MIX_ROTATIONS.forEach((bits, round) => {
    const [a, b, c] = [round % 3, (round + 1) % 3, (round + 2) % 3];
    state[a] = (state[a] - state[c]) ^ rotate(state[c], bits);
    state[c] += state[b];
  });
}

function finish(state: Int32Array): void {
  FINAL_ROTATIONS.forEach((bits, round) => {
    const [b, c] = [(round + 1) % 3, (round + 2) % 3];
    state[c] = (state[c] ^ state[b]) - rotate(state[b], bits);
  });
}

/** Returns three words, of which the last is the 32-bit hash. */
function hashWords(text: string, seed: bigint): Int32Array {
  const length = Buffer.byteLength(text);
  const whole = length - (length % BLOCK_BYTES);
  const bytes = Buffer.alloc(whole + BLOCK_BYTES);
  bytes.write(text);
  const state = new Int32Array(3).fill(START + length);
  const add = (words: readonly number[]): void => words.forEach((word, at) => (state[at] += word));
  const blockAt = (start: number): number[] => [0, 4, 8].map((offset) => bytes.readInt32LE(start + offset));
  if (seed !== 0n) {
    add([Number(seed >> 32n), Number(seed & 0xffffffffn)]);
    mix(state);
  }
  for (let start = 0; start < whole; start += BLOCK_BYTES) {
    add(blockAt(start));
    mix(state);
  }
  const [a, b, c] = blockAt(whole);
  add([a, b, c << 8]);
  finish(state);
  return state;
}

export const hashFunctions: readonly ScalarFunction[] = [
  simple(
    'hashtext',
    ['text'],
    'int4',
    'The hash that PostgreSQL gives the text.',
    (text: string) => hashWords(text, 0n)[2],
  ),
  simple(
    'hashtextextended',
    ['text', 'int8'],
    'int8',
    'The same in 64 bits, with a seed.',
    (text: string, seed: bigint) => {
      const [, high, low] = hashWords(text, seed);
      return (BigInt(high) << 32n) | BigInt(low >>> 0);
    },
  ),
];
