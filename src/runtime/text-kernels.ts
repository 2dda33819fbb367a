/** The kernels that print columns and frame them as DataRow messages. A call that does not fit their memory declines. */
import { takeArray } from '../types/vector-ops.ts';
import {
  bytesVector,
  type BytesVector,
  type DictionaryVector,
  type FixedArray,
  type FixedVector,
} from '../types/vector.ts';
import { instantiateKernels } from './kernel-module.ts';

/** The given rows of a vector, which rise, or else all. */
interface RowsOf<Source> {
  readonly vector: Source;
  readonly rows: Int32Array | undefined;
}

/** A column that the kernels can print. `zones` is the offset in seconds of every row that counts, or of each. */
export type Printable = RowsOf<FixedVector> &
  (
    | { readonly kind: 'integer' | 'float4' | 'float8' }
    | { readonly kind: 'timestamp'; readonly zones?: number | Int32Array }
  );

type Coded = RowsOf<DictionaryVector> & { readonly kind: 'coded' };

const ARENA_BYTES = 12 * 2 ** 20;
/** The longest text of one value: a timestamp with microseconds, in a zone with seconds. */
const MAX_TEXT = 35;
/** The kernels copy 16 bytes at a time, and so read and write past the end. */
const SLACK = 32;
const MAX_POWER = 330;
/** Scattered reads wait on memory, so it is quicker to copy up to this much for each row and gather from the copy. */
const SPAN_BYTES_PER_ROW = 48;

const { wasm, buffer, ints, base, copyIn } = instantiateKernels(ARENA_BYTES + 32 * (MAX_POWER + 1));
const bytes = Buffer.from(buffer);
const longs = new BigInt64Array(buffer);

/** The leading 128 bits of 10^exponent, rounded up. */
function leadingBits(exponent: number): bigint {
  const power = 10n ** BigInt(Math.abs(exponent));
  const bits = BigInt(power.toString(2).length);
  const [dividend, divisor] = exponent < 0 ? [1n << (bits + 127n), power] : [power << 128n, 1n << bits];
  return (dividend + divisor - 1n) / divisor;
}

const powerOfOne = base + ARENA_BYTES + 16 * MAX_POWER;
for (let exponent = -MAX_POWER; exponent <= MAX_POWER; exponent++) {
  const bits = leadingBits(exponent);
  longs.set([bits, bits >> 64n], powerOfOne / 8 + 2 * exponent);
}
wasm.setPowersOfTen(powerOfOne);

/** The first free address. Each call starts from `base`, and never yields. */
let top = base;

function allocate(size: number): number {
  const address = top;
  top += (size + 7) & ~7;
  return address;
}

function fits(size: number): boolean {
  return top + size + SLACK <= base + ARENA_BYTES;
}

/** Lends `read` the values and their rows in the kernels' memory, or just the values that count and 0. */
function lend(values: FixedArray, rows: Int32Array | undefined, read: (values: number, rows: number) => void): void {
  const end = top;
  const span = rows && values.subarray(rows[0], rows[rows.length - 1] + 1);
  if (span && span.byteLength <= SPAN_BYTES_PER_ROW * rows.length)
    read(place(span) - values.BYTES_PER_ELEMENT * rows[0], place(rows));
  else read(place(rows ? takeArray(values, rows) : values), 0);
  top = end;
}

function place(values: FixedArray, rows?: Int32Array): number {
  if (!rows) return copyIn(values, allocate(values.byteLength));
  const { BYTES_PER_ELEMENT: width } = values;
  const address = allocate(width * rows.length);
  lend(values, rows, (source, picked) => {
    if (picked) wasm.gatherValues(source, width, picked, rows.length, address);
    else bytes.copyWithin(address, source, source + width * rows.length);
  });
  return address;
}

interface Cells {
  readonly offsets: number;
  readonly data: number;
  readonly size: number;
}

function placeZones(zones: number | Int32Array | undefined, count: number): number {
  if (typeof zones !== 'number') return zones ? place(zones) : 0;
  const address = allocate(4 * count);
  ints.fill(zones, address / 4, address / 4 + count);
  return address;
}

function print(column: Printable): Cells | undefined {
  const { length: count } = column.rows ?? column.vector;
  const { BYTES_PER_ELEMENT: width } = column.vector.values;
  if (!fits(count * (width + MAX_TEXT + 9 + SPAN_BYTES_PER_ROW) + SLACK)) return undefined;
  const values = place(column.vector.values, column.rows);
  const zones = column.kind === 'timestamp' ? placeZones(column.zones, count) : 0;
  const offsets = allocate(4 * (count + 1));
  const size =
    column.kind === 'timestamp'
      ? wasm.printTimestamps(values, count, zones, offsets, top)
      : column.kind === 'integer'
        ? wasm.printIntegers(values, count, Math.log2(width), offsets, top)
        : wasm.printFloats(values, count, Number(column.kind === 'float4'), offsets, top);
  return size < 0 ? undefined : { offsets, data: allocate(size), size };
}

function placeText({ offsets, data, length }: BytesVector): Cells | undefined {
  const size = offsets[length] - offsets[0];
  if (!fits(size + 5 * length + SLACK)) return undefined;
  return { offsets: place(offsets), data: place(data.subarray(offsets[0], offsets[length])) - offsets[0], size };
}

/** All of the vector's rows. */
export function printColumn(column: Printable): BytesVector | undefined {
  top = base;
  const cells = print(column);
  if (!cells) return undefined;
  const offsets = ints.slice(cells.offsets / 4, cells.offsets / 4 + column.vector.length + 1);
  return bytesVector(offsets, new Uint8Array(bytes.subarray(cells.data, cells.data + cells.size)), column.vector.nulls);
}

export type CellSource = Printable | Coded | BytesVector;

/** The kinds of column in kernels/row-text.ts. */
const KINDS = { small: 0, narrow: 1, float8: 2, float4: 3, int4: 4, int8: 5, text: 6 };
const DESCRIPTOR_WORDS = 5;
/** The kernel has the cells of the numbers under this ready. */
const SMALL_NUMBERS = 2048;
/** From this size a float4 is not printed as an integer is. */
const PLAIN_FLOAT4 = 1e6;

/** An upper bound, which is exact where a rough one would be large. */
function codedSize({ offsets, length }: BytesVector, codes: number, count: number): number {
  if (offsets[length] - offsets[0] <= MAX_TEXT) return count * MAX_TEXT;
  let size = 0;
  for (let at = codes / 4; at < codes / 4 + count; at++) size += offsets[ints[at] + 1] - offsets[ints[at]];
  return size;
}

function describeNumbers({ kind, vector, rows }: Printable, at: number): void {
  const { values, narrow } = vector;
  if (narrow && (kind !== 'float4' || Math.abs(narrow.base) + 255 < PLAIN_FLOAT4)) {
    ints[at] = KINDS.narrow;
    ints[at + 2] = place(narrow.steps, rows);
    ints[at + 3] = narrow.base;
  } else {
    ints[at] = KINDS[kind === 'float4' || kind === 'float8' ? kind : values instanceof Int32Array ? 'int4' : 'int8'];
    ints[at + 2] = place(values, rows);
  }
}

/** Fills in a column's descriptor, at `ints[at]`. Returns the most text that the column can make. */
function describe(column: CellSource, count: number, at: number): number | undefined {
  if (!fits((13 + SPAN_BYTES_PER_ROW) * count + SLACK)) return undefined;
  const { nulls } = column.kind === 'bytes' ? column : column.vector;
  ints[at + 1] = nulls ? place(nulls, column.kind === 'bytes' ? undefined : column.rows) : 0;
  if (column.kind === 'integer' || column.kind === 'float4' || column.kind === 'float8') {
    describeNumbers(column, at);
    return count * MAX_TEXT;
  }
  const isCoded = column.kind === 'coded';
  ints[at] = KINDS.text;
  ints[at + 2] = isCoded ? place(column.vector.codes, column.rows) : 0;
  const cells = isCoded
    ? placeText(column.vector.dictionary)
    : column.kind === 'bytes'
      ? placeText(column)
      : print(column);
  if (!cells) return undefined;
  ints[at + 3] = cells.offsets;
  ints[at + 4] = cells.data;
  return isCoded ? codedSize(column.vector.dictionary, ints[at + 2], count) : cells.size;
}

function isSmall(column: CellSource | undefined): boolean {
  if (column?.kind !== 'integer' && column?.kind !== 'float4' && column?.kind !== 'float8') return false;
  const { narrow, nulls } = column.vector;
  return narrow !== undefined && !nulls && narrow.base >= 0 && narrow.base + 255 < SMALL_NUMBERS;
}

/** Like `describe`, for neighbouring columns that are all small. */
function describeSmall(columns: readonly Printable[], count: number, at: number): number | undefined {
  const stride = 2 * columns.length;
  if (!fits((stride + 4 + SPAN_BYTES_PER_ROW) * count + SLACK)) return undefined;
  const matrix = allocate(stride * count);
  ints.set([KINDS.small, 0, matrix, stride], at);
  columns.forEach(({ vector: { narrow }, rows }, index) =>
    lend(narrow!.steps, rows, (steps, picked) =>
      wasm.listSmallCells(steps, picked, count, narrow!.base, matrix + 2 * index, stride),
    ),
  );
  return 4 * columns.length * count;
}

export function frameRows(columns: readonly CellSource[], count: number): Buffer | undefined {
  top = base;
  const descriptors = allocate(4 * DESCRIPTOR_WORDS * columns.length);
  let size = count * (7 + 4 * columns.length);
  let at = descriptors / 4;
  for (let next = 0; next < columns.length; at += DESCRIPTOR_WORDS) {
    const first = next;
    while (isSmall(columns[next])) next++;
    const text =
      next > first
        ? describeSmall(columns.slice(first, next) as Printable[], count, at)
        : describe(columns[next++], count, at);
    size += text ?? Infinity;
  }
  if (!fits(size)) return undefined;
  const messages = Buffer.allocUnsafe(wasm.frameRows(descriptors, 4 * at, columns.length, count, top));
  bytes.copy(messages, 0, top, top + messages.length);
  return messages;
}
