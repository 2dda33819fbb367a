/** Functions of text that work on its bytes, and quick decoding for the others. */
import type { Sieve } from '../../functions/definition.ts';
import { countCharacters, matchParts } from '../../runtime/string-kernels.ts';
import type { SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { plainBytes, takeVector } from '../../types/vector-ops.ts';
import {
  asBuffer,
  fixedVector,
  readerOf,
  type BytesVector,
  type FixedVector,
  type TextVector,
  type Vector,
} from '../../types/vector.ts';
import { perEntry } from './dictionary.ts';
import { positionsOf } from './evaluator.ts';
import type { Shortcut } from './lift.ts';

const TEXT_TYPES = ['text', 'varchar', 'bpchar', 'name', 'json', 'jsonb', 'uuid'];
const BULK_ROWS = 32;
const MOST_BULK_BYTES = 2 ** 24;

/** Like `readerOf`, for reading every row. ASCII values are cut from one string, which saves a decoding each. */
export function bulkReaderOf(vector: Vector, type: SqlType): (row: number) => Value {
  if (vector.length < BULK_ROWS || !TEXT_TYPES.includes(type.name)) return readerOf(vector, type);
  const text = vector as TextVector;
  if (text.kind === 'dictionary' && text.dictionary.length < text.length) return readerOf(vector, type);
  const plain = plainBytes(text);
  const { offsets, data, length, nulls } = plain;
  const read = readerOf(plain, type);
  const first = offsets[0];
  const characters = offsets[length] - first <= MOST_BULK_BYTES && countCharacters(plain);
  if (!characters) return read;
  const all = asBuffer(data).toString('latin1', first, offsets[length]);
  return (row) =>
    characters[row] === offsets[row + 1] - offsets[row] && !nulls?.[row]
      ? all.slice(offsets[row] - first, offsets[row + 1] - first)
      : read(row);
}

export function viewReaderOf(vector: Vector): (row: number) => Value {
  const { offsets, data, nulls } = plainBytes(vector as TextVector);
  const { buffer, byteOffset } = data;
  return (row) =>
    nulls?.[row] ? null : new Uint8Array(buffer, byteOffset + offsets[row], offsets[row + 1] - offsets[row]);
}

function countOctets({ offsets, length }: BytesVector): Int32Array {
  const octets = new Int32Array(length);
  for (let row = 0; row < length; row++) octets[row] = offsets[row + 1] - offsets[row];
  return octets;
}

export function lengthKernel(unit: 'characters' | 'octets'): Shortcut {
  const count = perEntry(unit === 'characters' ? countCharacters : countOctets);
  return ([texts]) => {
    const lengths = count(texts as TextVector);
    return lengths && fixedVector(lengths, texts.nulls);
  };
}

function flagsOf(matches: Int32Array, flip: number): Uint8Array {
  const flags = new Uint8Array(matches.length);
  for (let row = 0; row < flags.length; row++) flags[row] = matches[row] ^ flip;
  return flags;
}

/** Unless the sieve decides, the texts that pass it go on to the scalar body. */
export function patternKernel({ parts, caseless = false, decides, negated = false }: Sieve): Shortcut {
  const sift = perEntry((texts) => {
    const matches = matchParts(texts, parts, caseless);
    return matches && flagsOf(matches, Number(negated));
  });
  return ([texts], scalar) => {
    const flags = sift(texts as TextVector);
    if (!flags || decides) return flags && fixedVector(flags, texts.nulls);
    const candidates = positionsOf(flags, negated ? 0 : 1, texts.nulls);
    const { values } = scalar(takeVector(texts, candidates)) as FixedVector<Uint8Array>;
    for (let at = 0; at < candidates.length; at++) flags[candidates[at]] = values[at];
    return fixedVector(flags, texts.nulls);
  };
}
