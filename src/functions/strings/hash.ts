/** PostgreSQL's hash of text, which is Bob Jenkins's lookup3. Applications derive advisory locks and shards from it. */
import type { ScalarFunction } from '../definition.ts';
import { simple } from '../overloads.ts';

const START = 0x9e3779b9 + 3923095;
const BLOCK_BYTES = 12;

function rotate(word: number, bits: number): number {
  return (word << bits) | (word >>> (32 - bits));
}

/** The state is three words, each of which a round mixes into the next. */
const state = new Int32Array(3);

function mixRound(a: number, b: number, c: number, bits: number): void {
  state[a] = (state[a] - state[c]) ^ rotate(state[c], bits);
  state[c] += state[b];
}

function mix(): void {
  mixRound(0, 1, 2, 4);
  mixRound(1, 2, 0, 6);
  mixRound(2, 0, 1, 8);
  mixRound(0, 1, 2, 16);
  mixRound(1, 2, 0, 19);
  mixRound(2, 0, 1, 4);
}

const FINAL_ROTATIONS = [14, 11, 25, 16, 4, 14, 24];

function finish(): void {
  for (let round = 0, b = 1, c = 2; round < FINAL_ROTATIONS.length; round++, b = c, c = (c + 1) % 3)
    state[c] = (state[c] ^ state[b]) - rotate(state[b], FINAL_ROTATIONS[round]);
}

/** Returns three words, of which the last is the 32-bit hash. They last until the next call. */
function hashWords(text: string, seed: bigint): Int32Array {
  const bytes = Buffer.from(text);
  const whole = bytes.length - (bytes.length % BLOCK_BYTES);
  state.fill(START + bytes.length);
  if (seed !== 0n) {
    state[0] += Number(seed >> 32n);
    state[1] += Number(seed & 0xffffffffn);
    mix();
  }
  for (let start = 0; start < whole; start += BLOCK_BYTES) {
    for (let word = 0; word < 3; word++) state[word] += bytes.readInt32LE(start + 4 * word);
    mix();
  }
  // The last word leaves its lowest byte free.
  for (let at = 0; whole + at < bytes.length; at++) state[at >> 2] += bytes[whole + at] << (8 * ((at & 3) + (at >> 3)));
  finish();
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
