/** Encodes one column of a segment block by block, and works out what the synopsis says of each. */
import { codeFloats, type FloatCodes, type Floats, type SummedFloats } from '../../runtime/chunk-kernels.ts';
import { layoutOf, type SqlType } from '../../types/sql-type.ts';
import { concatVectors, takeVector, vectorBytes } from '../../types/vector-ops.ts';
import { fixedVector, wordsOf, type FixedVector, type Vector } from '../../types/vector.ts';
import { countNulls, estimateDistinct, summarize } from '../column-synopsis.ts';
import { nullColumn } from '../constant-columns.ts';
import { encodeChunk, type Effort } from '../parquet/chunk.ts';
import { encodeCodedFloats, expandFloats, floatsOf } from '../parquet/coded-floats.ts';
import type { Chunk } from '../parquet/file.ts';
import { chooseForm, type ColumnForm, type FormName } from '../parquet/forms.ts';
import { nanRowsOf } from '../parquet/nan-rows.ts';
import { chunkStatistics } from '../parquet/statistics.ts';
import { codeRepeats, joinForSorting } from './dictionary.ts';
import { cachedForm } from './narrow-ints.ts';
import type { ChunkSynopsis } from './synopsis.ts';

interface BuiltChunk {
  readonly chunk: Chunk;
  readonly facts: Omit<ChunkSynopsis, 'range'>;
  readonly decodedBytes: number;
  /** What decoding the chunk gives. */
  readonly vector: () => Vector;
}

/** One column of one block. Plain data. */
export interface EncodedColumn extends Omit<BuiltChunk, 'vector'> {
  /** Its values, if they are to seed the cache. */
  readonly kept: Vector | undefined;
}

export interface ColumnOrder {
  readonly type: SqlType;
  /** Without it, the values decide. */
  readonly form?: FormName;
  readonly effort: Effort;
  readonly keep: boolean;
}

function sumOfFloats({ values, nulls }: Floats): number | undefined {
  let sum = -0;
  for (let row = 0; row < values.length; row++) if (nulls === null || nulls[row] === 0) sum += values[row];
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
  const nans = nanRowsOf(vector, column)?.reduce((sum, flag) => sum + flag, 0) ?? 0;
  const chunk = { ...encodeChunk(vector, column, effort), statistics: chunkStatistics(column, nulls + nans, bounds) };
  const facts = { nulls, bounds, codec: chunk.codec, coded: vector.kind === 'dictionary' };
  return { chunk, facts, decodedBytes: vectorBytes(vector), vector: () => cachedForm(vector) };
}

function allNull(rows: number, column: ColumnForm): BuiltChunk {
  const vector = nullColumn(column.type, rows);
  const chunk = { ...encodeChunk(vector, column, 'quick'), statistics: chunkStatistics(column, rows, undefined) };
  const bounds = {
    nulls: rows,
    min: null,
    max: null,
    distinct: 0,
    sum: sumOf(nullColumn(column.type, 1), column.type),
  };
  const facts = { nulls: rows, bounds, codec: chunk.codec, coded: false };
  return { chunk, facts, decodedBytes: vectorBytes(vector), vector: () => vector };
}

function fromCodes(floats: SummedFloats, column: ColumnForm, effort: Effort): BuiltChunk {
  const { dictionary, codes, rows } = floats;
  if (codes.length === 0) return allNull(rows, column);
  const nulls = rows - codes.length;
  const bounds = {
    ...summarize(fixedVector(dictionary), column.type)!,
    nulls,
    distinct: dictionary.length,
    sum: Number.isFinite(floats.sum) ? floats.sum : undefined,
  };
  const chunk = encodeCodedFloats(floats, column.form, effort === 'small');
  return {
    chunk: { ...chunk, statistics: chunkStatistics(column, nulls, bounds) },
    facts: { nulls, bounds, codec: chunk.codec, coded: false },
    decodedBytes: rows * Float64Array.BYTES_PER_ELEMENT + (floats.nulls?.length ?? 0),
    vector: () => expandFloats(floats),
  };
}

type Build = (rows: Int32Array, block: number) => BuiltChunk;

function floatBuilder(
  parts: readonly (Floats | FloatCodes)[],
  blocks: readonly Int32Array[],
  column: ColumnForm,
  effort: Effort,
): Build {
  const coded = codeFloats(parts, blocks);
  if (coded) return (_, block) => fromCodes(coded[block], column, effort);
  const whole = concatVectors(parts.map(floatsOf));
  return (rows) => {
    const vector = takeVector(whole, rows) as Floats;
    // A block holds few series, so its values may be few although the column's are many.
    const own = codeFloats([vector]);
    return own ? fromCodes(own[0], column, effort) : fromVector(vector, column, effort);
  };
}

function builderOf(
  parts: readonly Vector[],
  blocks: readonly Int32Array[],
  { type, form: given, effort }: ColumnOrder,
): [FormName, Build] {
  if (parts.every(({ nulls }) => nulls?.includes(0) === false)) {
    const form = given ?? chooseForm(type, nullColumn(type, 1));
    return [form, (rows) => allNull(rows.length, { type, form })];
  }
  if (type.name === 'float4' || type.name === 'float8')
    return [type.name, floatBuilder(parts as (Floats | FloatCodes)[], blocks, { type, form: type.name }, effort)];
  const whole = joinForSorting(parts);
  const form = given ?? chooseForm(type, whole);
  return [form, (rows) => fromVector(codeRepeats(takeVector(whole, rows)), { type, form }, effort)];
}

/** `blocks` has the rows of each, numbered through `parts` end to end. */
export function encodeColumn(
  parts: readonly Vector[],
  blocks: readonly Int32Array[],
  order: ColumnOrder,
): { form: FormName; chunks: EncodedColumn[] } {
  const [form, build] = builderOf(parts, blocks, order);
  const chunks = blocks.map((rows, block) => {
    const { vector, ...encoded } = build(rows, block);
    return { ...encoded, kept: order.keep ? vector() : undefined };
  });
  return { form, chunks };
}
