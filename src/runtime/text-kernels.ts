/** The kernels that print columns and frame them as DataRow messages. A call that does not fit their memory declines. */
import {
  bytesVector,
  type BytesVector,
  type DictionaryVector,
  type FixedArray,
  type TextVector,
} from '../types/vector.ts';
import { instantiateKernels } from './kernel-module.ts';

/** A column that the kernels can print. `zones` is the offset in seconds of every row, or of each. */
export type Printable = { readonly values: FixedArray; readonly nulls: Uint8Array | null } & (
  | { readonly kind: 'integer' | 'float4' | 'float8' }
  | { readonly kind: 'timestamp'; readonly zones?: number | Int32Array }
);

type Print = (values: number, count: number, option: number, offsets: number, data: number) => number;

interface Exports {
  readonly printIntegers: Print;
  readonly printFloats: Print;
  readonly printTimestamps: Print;
  frameRows(columns: number, width: number, count: number, out: number): number;
  setPowersOfTen(address: number): void;
}

const ARENA_BYTES = 12 * 2 ** 20;
/** The longest text of one value: a timestamp with microseconds, in a zone with seconds. */
const MAX_TEXT = 35;
/** The kernels copy 16 bytes at a time, and so read and write past the end. */
const SLACK = 32;
const MAX_POWER = 330;

const { wasm, buffer, base } = instantiateKernels<Exports>(ARENA_BYTES + 32 * (MAX_POWER + 1));
const bytes = Buffer.from(buffer);
const ints = new Int32Array(buffer);
const longs = new BigInt64Array(buffer);
const floats = new Float64Array(buffer);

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

function place(values: FixedArray): number {
  const address = allocate(values.byteLength);
  if (values instanceof Float64Array) floats.set(values, address / 8);
  else if (values instanceof Int32Array) ints.set(values, address / 4);
  else if (values instanceof BigInt64Array) longs.set(values, address / 8);
  else bytes.set(values, address);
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
  const { length: count, BYTES_PER_ELEMENT: width } = column.values;
  if (!fits(count * (width + MAX_TEXT + 9) + SLACK)) return undefined;
  const values = place(column.values);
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

export function printColumn(column: Printable): BytesVector | undefined {
  top = base;
  const cells = print(column);
  if (!cells) return undefined;
  const offsets = ints.slice(cells.offsets / 4, cells.offsets / 4 + column.values.length + 1);
  return bytesVector(offsets, new Uint8Array(bytes.subarray(cells.data, cells.data + cells.size)), column.nulls);
}

export type CellSource = Printable | TextVector;

/** The kinds of column in kernels/row-text.ts. */
const KINDS = { float8: 0, float4: 1, int4: 2, int8: 3, text: 4 };
const DESCRIPTOR_WORDS = 5;

function codedSize({ codes, dictionary: { offsets } }: DictionaryVector): number {
  let size = 0;
  for (let row = 0; row < codes.length; row++) size += offsets[codes[row] + 1] - offsets[codes[row]];
  return size;
}

/** Fills in a column's descriptor, at `ints[at]`. Returns the most text that the column can make. */
function describe(column: CellSource, count: number, at: number): number | undefined {
  if (!fits(9 * count + SLACK)) return undefined;
  ints[at + 1] = column.nulls ? place(column.nulls) : 0;
  if (column.kind === 'integer' || column.kind === 'float4' || column.kind === 'float8') {
    ints[at] = KINDS[column.kind !== 'integer' ? column.kind : column.values instanceof Int32Array ? 'int4' : 'int8'];
    ints[at + 2] = place(column.values);
    return count * MAX_TEXT;
  }
  const isCoded = column.kind === 'dictionary';
  ints[at] = KINDS.text;
  ints[at + 2] = isCoded ? place(column.codes) : 0;
  const cells = isCoded ? placeText(column.dictionary) : column.kind === 'bytes' ? placeText(column) : print(column);
  if (!cells) return undefined;
  ints[at + 3] = cells.offsets;
  ints[at + 4] = cells.data;
  return isCoded ? codedSize(column) : cells.size;
}

export function frameRows(columns: readonly CellSource[], count: number): Buffer | undefined {
  top = base;
  const descriptors = allocate(4 * DESCRIPTOR_WORDS * columns.length);
  let size = count * (7 + 4 * columns.length);
  for (let index = 0; index < columns.length; index++)
    size += describe(columns[index], count, descriptors / 4 + DESCRIPTOR_WORDS * index) ?? Infinity;
  if (!fits(size)) return undefined;
  const messages = Buffer.allocUnsafe(wasm.frameRows(descriptors, columns.length, count, top));
  bytes.copy(messages, 0, top, top + messages.length);
  return messages;
}
