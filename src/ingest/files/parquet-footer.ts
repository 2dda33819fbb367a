/** Checks a Parquet file's footer, and amends what the library would misread in it. The file itself is not changed. */
import { DataType, Table, tableToIPC, TimeUnit, type Field, type Schema } from 'apache-arrow';
import { decodeThrift, encodeThrift, i64, type ThriftStruct } from '../../storage/parquet/thrift.ts';
import { ImportError } from './source.ts';

const TAIL_BYTES = 8;
const INT96 = 3;

export function unreadable(error: unknown): never {
  const reason = error instanceof Error ? error.message : error;
  throw error instanceof ImportError ? error : new ImportError(`it cannot be read as Parquet: ${reason}`);
}

/** The library never returns from a read beyond the end of the file, so a damaged footer must not reach it. */
export async function readFooter(blob: Blob): Promise<Buffer> {
  const tail = Buffer.from(await blob.slice(-TAIL_BYTES).arrayBuffer());
  if (tail.toString('latin1', 4) === 'PARE') unreadable('it is encrypted.');
  if (blob.size < 12 || tail.toString('latin1', 4) !== 'PAR1' || tail.readUInt32LE() > blob.size - 12)
    unreadable('its end is missing or damaged.');
  return Buffer.from(await blob.slice(-TAIL_BYTES - tail.readUInt32LE(), -TAIL_BYTES).arrayBuffer());
}

function leavesOf(fields: readonly Field[]): DataType[] {
  return fields.flatMap(({ type }): DataType[] =>
    DataType.isDictionary(type) ? [type.dictionary] : type.children?.length ? leavesOf(type.children) : [type],
  );
}

/** INT96 times are read as nanoseconds, which wrap outside 1677 to 2262, unless an Arrow schema asks for another unit. */
function int96AsMicros(footer: Buffer, schema: Schema): ThriftStruct[] | undefined {
  const leaves = leavesOf(schema.fields);
  if (!leaves.some((type) => DataType.isTimestamp(type) && type.unit === TimeUnit.NANOSECOND)) return undefined;
  const physical = (decodeThrift(footer)[2] as ThriftStruct[]).filter(
    (element) => element[1] !== undefined && !element[5],
  );
  const int96 = leaves.filter((_, at) => physical[at][1] === INT96);
  if (int96.length === 0) return undefined;
  for (const type of int96) Object.assign(type, { unit: TimeUnit.MICROSECOND });
  return [{ 1: 'ARROW:schema', 2: Buffer.from(tableToIPC(new Table(schema))).toString('base64') }];
}

/**
 * Some writers leave the count of rows at 0, and the library then reads none. In Thrift a field that is repeated
 * replaces the earlier one, so the amendments are put at the footer's end.
 */
export function amended(blob: Blob, footer: Buffer, schema: Schema, rows: number): Blob {
  const fields = encodeThrift({ 3: i64(rows), 5: int96AsMicros(footer, schema) });
  // The first field's id is given in full, because the short form counts from the id of the field before.
  const patched = Buffer.concat([footer.subarray(0, -1), Buffer.of(fields[0] & 0x0f, 2 * 3), fields.subarray(1)]);
  const tail = Buffer.from('....PAR1');
  tail.writeUInt32LE(patched.length);
  return new Blob([blob.slice(0, -TAIL_BYTES - footer.length), patched, tail]);
}
