/** Turns one vector into one Parquet column chunk, and back. */
import { shareVector } from '../../types/shared.ts';
import { plainBytes } from '../../types/vector-ops.ts';
import type { FixedVector, Vector } from '../../types/vector.ts';
import { decodeCodedFloats, expandFloats } from './coded-floats.ts';
import { SNAPPY, UNCOMPRESSED, ZSTD } from './compression.ts';
import { decodePages } from './decode-pages.ts';
import { encodePages, plainPage } from './encode-pages.ts';
import type { Chunk } from './file.ts';
import { FORMS, type ColumnForm } from './forms.ts';
import { hideNaNs, nanRowsOf, noteNaNs, restoreNaNs } from './nan-rows.ts';
import { chunkOf, dataPage, pagesOf, PLAIN, type Page } from './pages.ts';

/** What to favour: the time to write, or the size. */
export type Effort = 'quick' | 'small';

/** Even times take next to nothing as deltas. */
const POOR_BYTES_A_TIME = 0.2;

function pagesFor(vector: Vector, { type, form }: ColumnForm, effort: Effort): Page[] {
  if (vector.nulls?.includes(0) === false) return [dataPage(vector.length, vector.nulls, PLAIN, new Uint8Array())];
  const { physical, store } = FORMS[form];
  // A few rows that were taken from many would bring all of their dictionary along.
  const own = vector.kind === 'dictionary' && vector.dictionary.length > vector.length ? plainBytes(vector) : vector;
  return encodePages(store ? store(own, type) : own, physical, effort === 'small');
}

function codecFor({ form }: ColumnForm, effort: Effort): number {
  if (effort === 'small') return ZSTD;
  return FORMS[form].physical === 'binary' ? SNAPPY : UNCOMPRESSED;
}

/**
 * Series that were sampled together repeat the same uneven times. Packed deltas hide that from the compressor, since the
 * repeats start at different bits, but it finds them among plain values. Those read slower, so they must save much.
 */
function withRepeatedTimes(deltas: Chunk, times: FixedVector<BigInt64Array>): Chunk {
  const { values, length } = times;
  const middle = values[length >> 1];
  if (deltas.bytes.length < POOR_BYTES_A_TIME * length || values.indexOf(middle) === values.lastIndexOf(middle))
    return deltas;
  const plain = chunkOf([plainPage(times, 'int64')], ZSTD);
  return 2 * plain.bytes.length < deltas.bytes.length ? plain : deltas;
}

/** `vector` is not empty. */
export function encodeChunk(vector: Vector, column: ColumnForm, effort: Effort): Chunk {
  const nans = nanRowsOf(vector, column);
  const pages = pagesFor(nans ? hideNaNs(vector, column.type, nans) : vector, column, effort);
  if (nans) pages[0] = noteNaNs(pages[0], nans);
  const chunk = chunkOf(pages, codecFor(column, effort));
  const { store } = FORMS[column.form];
  if (effort === 'quick' || !column.type.name.startsWith('timestamp')) return chunk;
  return withRepeatedTimes(chunk, (store ? store(vector, column.type) : vector) as FixedVector<BigInt64Array>);
}

/** The vector is shared. Only with `mayBeCoded` does a chunk that has a dictionary come back as a dictionary vector. */
export function decodeChunk(chunk: Chunk, rows: number, { type, form }: ColumnForm, mayBeCoded: boolean): Vector {
  const floats = decodeCodedFloats(chunk, rows, form);
  if (floats) return expandFloats(floats);
  const { physical, restore } = FORMS[form];
  const pages = pagesOf(chunk.bytes);
  const stored = decodePages(pages, chunk.codec, physical);
  const vector = restoreNaNs(restore ? restore(stored, type) : stored, type, pages[0]);
  return shareVector(vector.kind === 'dictionary' && !mayBeCoded ? plainBytes(vector) : vector);
}
