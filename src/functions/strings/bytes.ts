/** Measuring, slicing, editing and hashing binary strings. */
import { hash } from 'node:crypto';
import { SqlError } from '../../types/errors.ts';
import { asBuffer } from '../../types/vector.ts';
import type { ScalarFunction } from '../definition.ts';
import { simple, withAliases, withOptionalArgs } from '../overloads.ts';
import { checkSize } from './characters.ts';
import { overlayRange, substringRange } from './text.ts';

function concatenate(...parts: Uint8Array[]): Uint8Array {
  checkSize(parts.reduce((size, part) => size + part.length, 0));
  return Buffer.concat(parts);
}

function substring(bytes: Uint8Array, start: number, count = Infinity): Uint8Array {
  const [skip, take] = substringRange(start, count);
  return bytes.subarray(skip, skip + take);
}

function overlay(bytes: Uint8Array, inserted: Uint8Array, start: number, count = inserted.length): Uint8Array {
  const [head, tail] = overlayRange(start, count);
  return concatenate(bytes.subarray(0, head), inserted, bytes.subarray(tail));
}

function trimmer(name: string, where: string, fromStart: boolean, fromEnd: boolean): ScalarFunction {
  return simple(
    name,
    ['bytea', 'bytea'],
    'bytea',
    `Removes the given bytes from ${where}.`,
    (bytes: Uint8Array, given: Uint8Array) => {
      let start = 0;
      let end = bytes.length;
      while (fromStart && start < end && given.includes(bytes[start])) start++;
      while (fromEnd && start < end && given.includes(bytes[end - 1])) end--;
      return bytes.subarray(start, end);
    },
  );
}

function checkIndex(index: number | bigint, size: number): number {
  if (index < 0 || index >= size) throw new SqlError('2202E', `index ${index} out of valid range, 0..${size - 1}`);
  return Number(index);
}

function getBit(bytes: Uint8Array, index: bigint): number {
  const bit = checkIndex(index, bytes.length * 8);
  return (bytes[bit >>> 3] >> (bit & 7)) & 1;
}

function setByte(bytes: Uint8Array, index: number, value: number): Uint8Array {
  const copy = new Uint8Array(bytes);
  copy[checkIndex(index, bytes.length)] = value;
  return copy;
}

function setBit(bytes: Uint8Array, index: bigint, value: number): Uint8Array {
  const bit = checkIndex(index, bytes.length * 8);
  if (value !== 0 && value !== 1) throw new SqlError('22023', 'new bit must be 0 or 1');
  return setByte(bytes, bit >>> 3, (bytes[bit >>> 3] & ~(1 << (bit & 7))) | (value << (bit & 7)));
}

function bitCount(bytes: Uint8Array): bigint {
  let count = 0;
  for (let byte of bytes) for (; byte !== 0; byte &= byte - 1) count++;
  return BigInt(count);
}

export const byteFunctions: readonly ScalarFunction[] = [
  simple('||', ['bytea', 'bytea'], 'bytea', 'Joins two binary strings.', concatenate),
  ...withAliases(
    ['octet_length'],
    simple('length', ['bytea'], 'int4', 'The number of bytes.', (bytes: Uint8Array) => bytes.length),
  ),
  simple('bit_length', ['bytea'], 'int4', 'The number of bits.', (bytes: Uint8Array) => bytes.length * 8),
  simple('bit_count', ['bytea'], 'int8', 'The number of bits that are set.', bitCount),
  ...withAliases(
    ['substr'],
    simple('substring', ['bytea', 'int4', 'int4'], 'bytea', 'The bytes from a position on.', substring),
  ).flatMap((definition) => withOptionalArgs(2, definition)),
  ...withOptionalArgs(
    3,
    simple('overlay', ['bytea', 'bytea', 'int4', 'int4'], 'bytea', 'Replaces the bytes at a position.', overlay),
  ),
  simple(
    'position',
    ['bytea', 'bytea'],
    'int4',
    'Where some bytes first occur, or 0.',
    (bytes: Uint8Array, part: Uint8Array) => asBuffer(bytes).indexOf(part) + 1,
  ),
  trimmer('btrim', 'both ends', true, true),
  trimmer('ltrim', 'the start', true, false),
  trimmer('rtrim', 'the end', false, true),
  simple(
    'get_byte',
    ['bytea', 'int4'],
    'int4',
    'One byte, counting from 0.',
    (bytes: Uint8Array, index: number) => bytes[checkIndex(index, bytes.length)],
  ),
  simple('set_byte', ['bytea', 'int4', 'int4'], 'bytea', 'A copy with one byte changed.', setByte),
  simple('get_bit', ['bytea', 'int8'], 'int4', 'One bit, counting from the lowest of the first byte.', getBit),
  simple('set_bit', ['bytea', 'int8', 'int4'], 'bytea', 'A copy with one bit changed.', setBit),
  ...(['text', 'bytea'] as const).map((type) =>
    simple('md5', [type], 'text', 'The MD5 hash, in hexadecimal.', (data: string | Uint8Array) =>
      hash('md5', data, 'hex'),
    ),
  ),
  ...[224, 256, 384, 512].map((bits) =>
    simple(`sha${bits}`, ['bytea'], 'bytea', `The SHA-${bits} hash.`, (bytes: Uint8Array) =>
      hash(`sha${bits}`, bytes, 'buffer'),
    ),
  ),
];
