/**
 * Encodes a vector of a physical type as pages, in the encodings that common readers take by default.
 *
 * | Values                           | Encoding            |
 * | -------------------------------- | ------------------- |
 * | A dictionary vector              | RLE_DICTIONARY      |
 * | Integers                         | DELTA_BINARY_PACKED |
 * | Floats of which half are repeats | RLE_DICTIONARY      |
 * | Anything else                    | PLAIN               |
 */
import { PageArena } from '../../runtime/page-kernels.ts';
import { sliceVector } from '../../types/vector-ops.ts';
import { fixedVector, type BytesVector, type FixedVector, type Vector } from '../../types/vector.ts';
import { packBits } from './bits.ts';
import { MOST_BYTE_CODES } from './coded-floats.ts';
import type { Physical } from './forms.ts';
import { dataPage, DELTA_BINARY_PACKED, dictionaryPage, PLAIN, RLE_DICTIONARY, type Page } from './pages.ts';

const PAGE_ROWS = 65_536;
/** A page has no more text than this, unless it is one row. */
const PAGE_BYTES = 4 * 2 ** 20;
/** Allows for the headers of an encoding, and for its last block being padded. */
const SPARE_BYTES = 512;

/** The values that are not NULL, in a new area. */
function copyPresent(
  arena: PageArena,
  values: FixedVector['values'] | Float32Array,
  nulls: Uint8Array | null,
): { address: number; count: number } {
  const { BYTES_PER_ELEMENT: size, length } = values;
  const address = arena.copyIn(values);
  return { address, count: nulls ? arena.wasm.dropNulls(address, size, arena.copyIn(nulls), length) : length };
}

function plainTexts({ offsets, data, nulls, length }: BytesVector): Uint8Array {
  const text = data.subarray(offsets[0], offsets[length]);
  const arena = new PageArena(2 * text.length + 9 * length + 4, 4);
  const source = [arena.copyIn(offsets), arena.copyIn(text) - offsets[0], nulls ? arena.copyIn(nulls) : 0] as const;
  const out = arena.allocate(text.length + 4 * length);
  return arena.view(Uint8Array, out, arena.wasm.packTexts(...source, length, out));
}

function plainWords({ offsets, data, nulls, length }: BytesVector): Uint8Array {
  const words = data.subarray(offsets[0], offsets[length]);
  return nulls ? words.filter((_, at) => !nulls[at >> 4]) : words;
}

/** The result may be a view of an arena. */
function plainValues(vector: Vector, physical: Physical): Uint8Array {
  if (vector.kind === 'bytes') return physical === 'binary' ? plainTexts(vector) : plainWords(vector);
  const { values, nulls, length } = vector as FixedVector;
  if (values instanceof Uint8Array) return packBits(nulls ? values.filter((_, row) => !nulls[row]) : values, true);
  const floats = physical === 'float' ? new Float32Array(values as Float64Array) : values;
  const arena = new PageArena(9 * length, 2);
  const { address, count } = copyPresent(arena, floats, nulls);
  return arena.view(Uint8Array, address, count * floats.BYTES_PER_ELEMENT);
}

function packedDeltas({ values, nulls, length }: FixedVector): Uint8Array {
  const arena = new PageArena(18 * length + SPARE_BYTES, 3);
  const { address, count } = copyPresent(arena, values, nulls);
  const out = arena.allocate(9 * length + SPARE_BYTES);
  return arena.view(Uint8Array, out, arena.wasm.packDeltas(address, values.BYTES_PER_ELEMENT, count, out));
}

/** A compressor finds the repeats among narrow codes only if none of them straddles two bytes. */
function codeWidth(entries: number, compressed: boolean): number {
  const bits = Math.max(1, Math.ceil(Math.log2(entries)));
  return compressed && bits < 8 ? 2 ** Math.ceil(Math.log2(bits)) : bits;
}

function packedCodes(arena: PageArena, codes: number, count: number, width: number): Uint8Array {
  const out = arena.allocate(5 * count + SPARE_BYTES);
  const bytes = arena.view(Uint8Array, out, 1 + arena.wasm.packRuns(codes, count, width, out + 1));
  bytes[0] = width;
  return bytes;
}

function valuePage(vector: Vector, physical: Physical, compressed: boolean): Page {
  const { length, nulls } = vector;
  if (vector.kind === 'dictionary') {
    const arena = new PageArena(10 * length + SPARE_BYTES, 3);
    const { address, count } = copyPresent(arena, vector.codes, nulls);
    const width = codeWidth(vector.dictionary.length, compressed);
    return dataPage(length, nulls, RLE_DICTIONARY, packedCodes(arena, address, count, width));
  }
  return physical === 'int32' || physical === 'int64'
    ? dataPage(length, nulls, DELTA_BINARY_PACKED, packedDeltas(vector as FixedVector))
    : dataPage(length, nulls, PLAIN, plainValues(vector, physical));
}

/** The one page of a vector of numbers as they are, whatever would suit their type. */
export function plainPage(vector: FixedVector, physical: Physical): Page {
  return dataPage(vector.length, vector.nulls, PLAIN, plainValues(vector, physical));
}

function entriesPage(entries: Vector, physical: Physical): Page {
  return dictionaryPage(entries.length, Buffer.from(plainValues(entries, physical)));
}

/**
 * Readings with few decimals repeat, so they take a code of a dozen bits each. Gives undefined if too many differ, and
 * also if so few do that the chunk would be mistaken for one of coded-floats.ts.
 */
function repeatingFloatPages({ values, nulls, length }: FixedVector, physical: Physical): Page[] | undefined {
  const slotBits = Math.ceil(Math.log2(2 * length));
  const arena = new PageArena(22 * length + 4 * 2 ** slotBits + SPARE_BYTES, 6);
  const { address, count } = copyPresent(arena, values, nulls);
  const [slots, entries, codes] = [4 * 2 ** slotBits, 4 * count, 4 * count].map((bytes) => arena.allocate(bytes));
  arena.view(Int32Array, slots, 2 ** slotBits).fill(0);
  const size = arena.wasm.codeWords(address, count, slots, slotBits, count >> 1, entries, codes);
  if (size <= MOST_BYTE_CODES) return undefined;
  const data = dataPage(length, nulls, RLE_DICTIONARY, packedCodes(arena, codes, count, codeWidth(size, true)));
  return [entriesPage(fixedVector(arena.view(Float64Array, entries, size).slice()), physical), data];
}

function endOfPage(vector: Vector, start: number): number {
  let end = Math.min(start + PAGE_ROWS, vector.length);
  if (vector.kind !== 'bytes') return end;
  while (end > start + 1 && vector.offsets[end] - vector.offsets[start] > PAGE_BYTES) end = (start + end) >>> 1;
  return end;
}

/** Some row of `vector` is not NULL. `compressed` says that size matters more than the time to write. */
export function encodePages(vector: Vector, physical: Physical, compressed: boolean): Page[] {
  const mayRepeat = compressed && (physical === 'float' || physical === 'double') && vector.length <= PAGE_ROWS;
  const repeating = mayRepeat && repeatingFloatPages(vector as FixedVector, physical);
  if (repeating) return repeating;
  const pages = vector.kind === 'dictionary' ? [entriesPage(vector.dictionary, physical)] : [];
  for (let start = 0, end: number; start < vector.length; start = end) {
    end = endOfPage(vector, start);
    pages.push(valuePage(sliceVector(vector, start, end), physical, compressed));
  }
  return pages;
}
