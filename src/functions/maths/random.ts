import { randomUUID } from 'node:crypto';
import { SqlError } from '../../types/errors.ts';
import { formatFloat8 } from '../../types/scalars/floats.ts';
import { defineScalar, type ScalarFunction } from '../definition.ts';

function word(value: bigint): bigint {
  return BigInt.asUintN(64, value);
}

function rotate(value: bigint, bits: bigint): bigint {
  return word(value << bits) | (value >> (64n - bits));
}

function splitMix(seed: bigint, step: bigint): bigint {
  let mixed = word(seed + step * 0x9e3779b97f4a7c15n);
  mixed = word((mixed ^ (mixed >> 30n)) * 0xbf58476d1ce4e5b9n);
  mixed = word((mixed ^ (mixed >> 27n)) * 0x94d049bb133111ebn);
  return mixed ^ (mixed >> 31n);
}

/** xoroshiro128**, started so that a seed gives the sequence that it gives in PostgreSQL. */
function seededGenerator(fraction: number): () => number {
  const seed = BigInt(Math.trunc(fraction * (2 ** 52 - 1)));
  let first = splitMix(seed, 1n);
  let second = splitMix(seed, 2n);
  return () => {
    const output = word(rotate(word(first * 5n), 7n) * 9n);
    const mixed = first ^ second;
    first = rotate(first, 24n) ^ mixed ^ word(mixed << 16n);
    second = rotate(mixed, 37n);
    return Number(output >> 12n) / 2 ** 52;
  };
}

export const randomFunctions: readonly ScalarFunction[] = [
  defineScalar({
    name: 'random',
    args: [],
    returns: 'float8',
    volatility: 'volatile',
    needsSession: true,
    doc: 'A random number from 0 up to, but not including, 1.',
    bind:
      ({ context }) =>
      () =>
        context.session!.random.next(),
  }),
  defineScalar({
    name: 'setseed',
    args: ['float8'],
    returns: 'void',
    volatility: 'volatile',
    needsSession: true,
    effects: true,
    doc: 'Makes the later results of random() on this connection repeatable. The seed is between -1 and 1.',
    bind:
      ({ context }) =>
      (seed: number) => {
        if (!(Math.abs(seed) <= 1))
          throw new SqlError('22023', `setseed parameter ${formatFloat8(seed, -9)} is out of allowed range [-1,1]`);
        context.session!.random.next = seededGenerator(seed);
        return '';
      },
  }),
  defineScalar({
    name: 'gen_random_uuid',
    args: [],
    returns: 'uuid',
    volatility: 'volatile',
    doc: 'A random UUID of version 4.',
    body: () => randomUUID(),
  }),
];
