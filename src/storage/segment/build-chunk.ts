/** Encodes one column of a segment block by block, and works out what the synopsis says of each. */
import { layoutOf, type SqlType } from '../../types/sql-type.ts';
import { concatVectors, takeVector, vectorBytes } from '../../types/vector-ops.ts';
import { fixedVector, wordsOf, type FixedVector, type Vector } from '../../types/vector.ts';
import { countNulls, estimateDistinct, summarize } from '../column-synopsis.ts';
import { nullColumn } from '../constant-columns.ts';
import { encodeChunk, type Effort } from '../parquet/chunk.ts';
import { encodeCodedFloats, expandFloats, FloatCoder, type CodedFloats, type Floats } from '../parquet/coded-floats.ts';
import type { Chunk } from '../parquet/file.ts';
import { chooseForm, type ColumnForm, type FormName } from '../parquet/forms.ts';
import { chunkStatistics } from '../parquet/statistics.ts';
import { codeRepeats } from './dictionary.ts';
import { cachedForm } from './narrow-ints.ts';
import type { ChunkSynopsis } from './synopsis.ts';

export interface BuiltChunk {
  readonly chunk: Chunk;
  readonly facts: Omit<ChunkSynopsis, 'range'>;
  readonly decodedBytes: number;
  /** What decoding the chunk gives. */
  readonly vector: () => Vector;
}

export interface ChunkBuilder {
  readonly form: FormName;
  readonly build: (rows: Int32Array) => BuiltChunk;
}

function sumOfFloats({ values, nulls }: Floats): number | undefined {
  let sum = -0;
  for (let row = 0; row < values.length; row++) if (nulls === null || nulls[row] === 0) sum += values[row];
  return Number.isFinite(sum) ? sum : undefined;
}

function sumOfCodes({ dictionary, codes }: CodedFloats): number | undefined {
  let sum = -0;
  for (let at = 0; at < codes.length; at++) sum += dictionary[codes[at]];
  return Number.isFinite(sum) ? sum : undefined;
}

function sumOfInts(values: Int32Array, nulls: Uint8Array | null): number {
  let sum = 0;
  for (let row = 0; row < values.length; row++) if (nulls === null || nulls[row] === 0) sum += values[row];
  return sum;
}

/** A block has few enough rows for the sums of its words to be exact. */
function sumOfLongs(words: Int32Array, nulls: Uint8Array | null): number | undefined {
  let [low, high] = [0, 0];
  for (let row = 0; 2 * row < words.length; row++) {
    if (nulls !== null && nulls[row] !== 0) continue;
    low += words[2 * row] >>> 0;
    high += words[2 * row + 1];
  }
  const sum = high * 2 ** 32 + low;
  return Number.isSafeInteger(sum) ? sum : undefined;
}

function sumOf(vector: Vector, type: SqlType): number | undefined {
  const { values, nulls } = vector as FixedVector;
  if (type.name === 'int2' || type.name === 'int4') return sumOfInts(values as Int32Array, nulls);
  if (type.name === 'int8') return sumOfLongs(wordsOf(values as BigInt64Array), nulls);
  return layoutOf(type) === 'f64' ? sumOfFloats(vector as Floats) : undefined;
}

function fromVector(vector: Vector, column: ColumnForm, effort: Effort): BuiltChunk {
  const summary = summarize(vector, column.type);
  const nulls = summary?.nulls ?? countNulls(vector);
  const sum = sumOf(vector, column.type);
  const bounds = summary && { ...summary, distinct: estimateDistinct(vector, column.type), sum };
  const chunk = { ...encodeChunk(vector, column, effort), statistics: chunkStatistics(column, nulls, bounds) };
  const facts = { nulls, bounds, codec: chunk.codec, coded: vector.kind === 'dictionary' };
  return { chunk, facts, decodedBytes: vectorBytes(vector), vector: () => cachedForm(vector) };
}

function fromCodes(floats: CodedFloats, column: ColumnForm, effort: Effort): BuiltChunk {
  const { dictionary, codes, rows } = floats;
  if (codes.length === 0) return fromVector(nullColumn(column.type, rows), column, effort);
  const nulls = rows - codes.length;
  const bounds = {
    ...summarize(fixedVector(dictionary), column.type)!,
    nulls,
    distinct: dictionary.length,
    sum: sumOfCodes(floats),
  };
  const chunk = encodeCodedFloats(floats, column.form === 'float4' ? 'float' : 'double', effort === 'small');
  return {
    chunk: { ...chunk, statistics: chunkStatistics(column, nulls, bounds) },
    facts: { nulls, bounds, codec: chunk.codec, coded: false },
    decodedBytes: rows * Float64Array.BYTES_PER_ELEMENT + (floats.nulls?.length ?? 0),
    vector: () => expandFloats(floats),
  };
}

function floatBuilder(parts: readonly Floats[], column: ColumnForm, effort: Effort): ChunkBuilder['build'] {
  const coder = FloatCoder.of(parts);
  if (coder) return (rows) => fromCodes(coder.take(rows), column, effort);
  const whole = concatVectors(parts);
  return (rows) => {
    const vector = takeVector(whole, rows) as Floats;
    // A block holds few series, so its values may be few although the column's are many.
    const coded = FloatCoder.of([vector])?.take();
    return coded ? fromCodes(coded, column, effort) : fromVector(vector, column, effort);
  };
}

/** Rows are numbered through `parts` end to end. Unless a form is given, their values decide it. */
export function chunkBuilder(parts: readonly Vector[], type: SqlType, effort: Effort, given?: FormName): ChunkBuilder {
  if (parts.every((part) => countNulls(part) === part.length)) {
    const form = given ?? chooseForm(type, nullColumn(type, 1));
    return { form, build: (rows) => fromVector(nullColumn(type, rows.length), { type, form }, effort) };
  }
  if (type.name === 'float4' || type.name === 'float8') {
    return { form: type.name, build: floatBuilder(parts as Floats[], { type, form: type.name }, effort) };
  }
  const whole = concatVectors(parts);
  const form = given ?? chooseForm(type, whole);
  return { form, build: (rows) => fromVector(codeRepeats(takeVector(whole, rows)), { type, form }, effort) };
}
