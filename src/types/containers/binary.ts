/** The binary forms of arrays and records. Each item is a 32-bit length, -1 for NULL, and its own binary form. */
import type { BinaryReader } from '../binary-reader.ts';
import { SqlError } from '../errors.ts';
import { oidOf, typeName, typeOfOid, type SqlType } from '../sql-type.ts';
import type { SqlArray, Value } from '../value.ts';
import { checkDimensionCount, itemCount, shapedArray } from './array-shape.ts';

type Parse = (bytes: Buffer) => Value;
type Format = (value: Value) => Uint8Array;

function words(values: readonly number[]): Buffer {
  return Buffer.from(Int32Array.from(values).buffer).swap32();
}

function readItem(reader: BinaryReader, parse: Parse): Value {
  const bytes = reader.item();
  return bytes && parse(bytes);
}

function itemChunks(value: Value, format: Format): Uint8Array[] {
  if (value === null) return [words([-1])];
  const bytes = format(value);
  return [words([bytes.length]), bytes];
}

/** Only a built-in type other than the expected one is refused, since some clients send 0. */
function checkType(oid: number, expected: SqlType, what: string): void {
  const sent = typeOfOid(oid);
  if (!sent || oid === oidOf(expected)) return;
  const wanted = `${oidOf(expected)} (${typeName(expected)})`;
  throw new SqlError('42804', `binary data has ${what} ${oid} (${typeName(sent)}) instead of expected ${wanted}`);
}

export function readArray(reader: BinaryReader, element: SqlType, parse: Parse): SqlArray {
  const dimensions = reader.int32();
  if (dimensions < 0) throw new SqlError('22P03', `invalid number of dimensions: ${dimensions}`);
  checkDimensionCount(dimensions);
  if (reader.int32() & ~1) throw new SqlError('22P03', 'invalid array flags');
  checkType(reader.int32(), element, 'array element type');
  const lengths: number[] = [];
  const lowerBounds: number[] = [];
  for (let dimension = 0; dimension < dimensions; dimension++) {
    lengths.push(reader.int32());
    lowerBounds.push(reader.int32());
  }
  const items: Value[] = [];
  for (let left = itemCount(lengths, lowerBounds); left > 0; left--) items.push(readItem(reader, parse));
  return shapedArray(items, lengths, lowerBounds);
}

export function writeArray({ items, lengths, lowerBounds }: SqlArray, element: SqlType, format: Format): Uint8Array {
  const bounds = lengths.flatMap((length, dimension) => [length, lowerBounds[dimension]]);
  const header = words([lengths.length, Number(items.includes(null)), oidOf(element), ...bounds]);
  return Buffer.concat([header, ...items.flatMap((item) => itemChunks(item, format))]);
}

export function readRecord(reader: BinaryReader, types: readonly SqlType[], parsers: readonly Parse[]): Value[] {
  const count = reader.int32();
  if (count !== types.length)
    throw new SqlError('42804', `wrong number of columns: ${count}, expected ${types.length}`);
  return types.map((type, index) => {
    checkType(reader.int32(), type, 'type');
    return readItem(reader, parsers[index]);
  });
}

export function writeRecord(
  values: readonly Value[],
  types: readonly SqlType[],
  formats: readonly Format[],
): Uint8Array {
  const fields = values.flatMap((value, index) => [words([oidOf(types[index])]), ...itemChunks(value, formats[index])]);
  return Buffer.concat([words([values.length]), ...fields]);
}
