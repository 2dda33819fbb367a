/**
 * Decodes a chunk's pages to a vector of its physical type. It reads what Varve writes and what it wrote in format 1,
 * which also has BYTE_STREAM_SPLIT, and dictionaries that give way to plain pages.
 */
import { PageArena } from '../../runtime/page-kernels.ts';
import { concatVectors } from '../../types/vector-ops.ts';
import {
  bytesVector,
  dictionaryVector,
  fixedVector,
  type BytesVector,
  type FixedVector,
  type Vector,
} from '../../types/vector.ts';
import { evenOffsets, type Physical } from './forms.ts';
import {
  BYTE_STREAM_SPLIT,
  contentsOf,
  DELTA_BINARY_PACKED,
  DICTIONARY_PAGE,
  endOfLevels,
  PLAIN,
  plainBody,
  RLE_DICTIONARY,
  type Page,
} from './pages.ts';

/** The bytes that a value takes once it is decoded. For a text that is its offset. */
const SIZES: Record<Physical, number> = { boolean: 1, int32: 4, int64: 8, float: 4, double: 8, binary: 4, fixed16: 16 };
const AREAS_A_PAGE = 6;

/** A page in the arena, with its levels decoded. */
interface Values {
  readonly encoding: number;
  readonly address: number;
  /** The length of the page's body, which bounds that of its text. */
  readonly bytes: number;
  readonly rows: number;
  /** How many rows are not NULL. */
  readonly count: number;
  readonly nulls: Uint8Array | null;
}

class ChunkDecoder {
  private readonly arena: PageArena;
  private readonly size: number;
  /** The decoded dictionary page, and where its entries lie as they were stored. */
  private dictionary: { readonly vector: Vector; readonly address: number } | undefined;

  constructor(
    pages: readonly Page[],
    private readonly codec: number,
    private readonly physical: Physical,
  ) {
    this.size = SIZES[physical];
    // A page may take its body, its text, and for each row a flag, a code and a value.
    const need = (page: Page): number =>
      (physical === 'binary' ? 2 : 1) * (page.header[2] as number) + (5 + this.size) * (contentsOf(page).length + 1);
    this.arena = new PageArena(
      pages.reduce((sum, page) => sum + need(page), 0),
      AREAS_A_PAGE * pages.length,
    );
  }

  readDictionary(page: Page): void {
    const body = plainBody(page, this.codec);
    const [address, { length }] = [this.arena.copyIn(body), contentsOf(page)];
    const values = { encoding: PLAIN, address, bytes: body.length, rows: length, count: length, nulls: null };
    this.dictionary = { vector: this.decode(values), address };
  }

  readData(page: Page): Vector {
    const { arena } = this;
    const body = plainBody(page, this.codec);
    const { length: rows, encoding: declared } = contentsOf(page);
    const start = endOfLevels(body);
    const flags = arena.allocate(rows);
    const count = arena.wasm.unpackLevels(arena.copyIn(body.subarray(4, start)), rows, flags);
    const nulls = count < rows ? arena.view(Uint8Array, flags, rows) : null;
    const encoding = count === 0 ? PLAIN : declared;
    // Plain values are spread in place, so their area has room for the NULLs too.
    const address = arena.copyIn(body.subarray(start));
    if (encoding === PLAIN) arena.allocate(this.size * (rows - count));
    return this.decode({ encoding, address, bytes: body.length, rows, count, nulls });
  }

  private decode(values: Values): Vector {
    const { arena, physical, size } = this;
    const { encoding, address, bytes, rows, nulls } = values;
    if (encoding === RLE_DICTIONARY && this.dictionary!.vector.kind === 'bytes') {
      const codes = arena.view(Int32Array, this.spread(this.codes(values), 4, values), rows);
      return dictionaryVector(codes, this.dictionary!.vector as BytesVector, nulls);
    }
    if (physical !== 'binary') return this.vectorAt(this.spread(this.fixedValues(values), size, values), values);
    const offsets = arena.view(Int32Array, arena.allocate(4 * (rows + 1)), rows + 1);
    const data = arena.allocate(bytes);
    arena.wasm.unpackTexts(address, nulls?.byteOffset ?? 0, rows, offsets.byteOffset, data);
    return bytesVector(offsets, arena.view(Uint8Array, data, offsets[rows]), nulls);
  }

  private codes({ address, rows, count }: Values): number {
    const codes = this.arena.allocate(4 * rows);
    this.arena.wasm.unpackCodes(address, count, codes);
    return codes;
  }

  /** Returns the address of the values that are not NULL, in an area that has room for every row. */
  private fixedValues(values: Values): number {
    const { arena, size } = this;
    const { encoding, address, rows, count } = values;
    if (encoding === PLAIN && this.physical !== 'boolean') return address;
    const { wasm } = arena;
    const out = arena.allocate(size * rows);
    if (encoding === PLAIN) wasm.unpackFlags(address, count, 0, out);
    else if (encoding === DELTA_BINARY_PACKED) wasm.unpackDeltas(address, size, out);
    else if (encoding === BYTE_STREAM_SPLIT) wasm.joinStreams(address, size, count, out);
    else if (encoding === RLE_DICTIONARY)
      wasm.lookUpCodes(this.codes(values), count, this.dictionary!.address, size, out);
    else throw new Error(`unexpected Parquet encoding ${encoding}`);
    return out;
  }

  private spread(address: number, size: number, { nulls, rows, count }: Values): number {
    if (nulls) this.arena.wasm.spreadValues(address, size, nulls.byteOffset, rows, count);
    return address;
  }

  private vectorAt(address: number, { rows, nulls }: Values): FixedVector | BytesVector {
    const { arena } = this;
    switch (this.physical) {
      case 'boolean':
        return fixedVector(arena.view(Uint8Array, address, rows), nulls);
      case 'int32':
        return fixedVector(arena.view(Int32Array, address, rows), nulls);
      case 'int64':
        return fixedVector(arena.view(BigInt64Array, address, rows), nulls);
      case 'float':
        return fixedVector(new Float64Array(arena.view(Float32Array, address, rows)), nulls);
      case 'double':
        return fixedVector(arena.view(Float64Array, address, rows), nulls);
      default:
        return bytesVector(evenOffsets(rows, 16), arena.view(Uint8Array, address, 16 * rows), nulls);
    }
  }
}

/** The vector may be a view of a `PageArena`. Bytes that were stored with a dictionary keep it. */
export function decodePages(pages: readonly Page[], codec: number, physical: Physical): Vector {
  const decoder = new ChunkDecoder(pages, codec, physical);
  const hasDictionary = pages[0].header[1] === DICTIONARY_PAGE;
  if (hasDictionary) decoder.readDictionary(pages[0]);
  return concatVectors(pages.slice(Number(hasDictionary)).map((page) => decoder.readData(page)));
}
