// parquet-wasm as an independent reader and writer of one column chunk. It wrote the segments of format 1.
import * as arrow from 'apache-arrow';
import * as wasm from 'parquet-wasm';
import { bytesVector, fixedVector, type FixedVector, type Vector } from '../../src/types/vector.ts';
import { packBits, unpackBits } from '../../src/storage/parquet/bits.ts';
import { assembleFile, rowGroupsOf, type Chunk } from '../../src/storage/parquet/file.ts';
import type { Physical } from '../../src/storage/parquet/forms.ts';
import { T } from '../../src/types/sql-type.ts';

/** These forms have no annotation that would make parquet-wasm convert their values. */
const BARE_FORMS = {
  boolean: 'bool',
  int32: 'int4',
  int64: 'int8',
  float: 'float4',
  double: 'float8',
  binary: 'bytea',
  fixed16: 'uuid',
} as const;

const ARROW_TYPES: Record<Physical, arrow.DataType> = {
  boolean: new arrow.Bool(),
  int32: new arrow.Int32(),
  int64: new arrow.Int64(),
  float: new arrow.Float32(),
  double: new arrow.Float64(),
  binary: new arrow.Binary(),
  fixed16: new arrow.FixedSizeBinary(16),
};
const DICTIONARY = new arrow.Dictionary(new arrow.Binary(), new arrow.Int32(), 0);

function arrowData(vector: Vector, physical: Physical): arrow.Data {
  const { length, nulls } = vector;
  const common = { type: ARROW_TYPES[physical], length, nullBitmap: nulls && packBits(nulls, false) };
  const make = (buffers: object): arrow.Data => arrow.makeData({ ...common, ...buffers });
  if (vector.kind === 'dictionary') {
    const dictionary = new arrow.Vector([arrowData(vector.dictionary, physical)]);
    return make({ type: DICTIONARY, data: vector.codes, dictionary });
  }
  if (vector.kind === 'bytes') return make({ data: vector.data, valueOffsets: vector.offsets });
  const { values } = vector as FixedVector;
  if (physical === 'boolean') return make({ data: packBits(values as Uint8Array, true) });
  return make({ data: physical === 'float' ? new Float32Array(values as Float64Array) : values });
}

function schemaOf(type: arrow.DataType): arrow.Schema {
  return new arrow.Schema([new arrow.Field('value', type, true)]);
}

function toArrowStream(vector: Vector, physical: Physical): Uint8Array {
  const data = arrowData(vector, physical);
  const schema = schemaOf(data.type);
  const rows = arrow.makeData({ type: new arrow.Struct(schema.fields), length: data.length, children: [data] });
  return arrow.tableToIPC(new arrow.Table(schema, new arrow.RecordBatch(schema, rows)));
}

function fromArrowData(data: arrow.Data, physical: Physical): Vector {
  const { length } = data;
  const nulls = data.nullCount > 0 ? unpackBits(data.nullBitmap, length, 1) : null;
  switch (physical) {
    case 'boolean':
      return fixedVector(unpackBits(data.values, length, 0), nulls);
    case 'float':
      return fixedVector(new Float64Array(data.values.subarray(0, length) as Float32Array), nulls);
    case 'binary':
      return bytesVector(data.valueOffsets.subarray(0, length + 1), data.values, nulls);
    case 'fixed16':
      return bytesVector(
        new Int32Array(length + 1).map((_, row) => 16 * row),
        data.values,
        nulls,
      );
    default:
      return fixedVector(data.values.subarray(0, length), nulls);
  }
}

export function writeWithParquetWasm(vector: Vector, physical: Physical, encoding: string, codec: string): Chunk {
  const builder = new wasm.WriterPropertiesBuilder()
    .setCompression(wasm.Compression[codec])
    .setStatisticsEnabled(wasm.EnabledStatistics.None)
    .setMaxRowGroupSize(vector.length)
    .setDictionaryEnabled(encoding === 'RLE_DICTIONARY');
  const properties = (encoding === 'RLE_DICTIONARY' ? builder : builder.setEncoding(wasm.Encoding[encoding])).build();
  return rowGroupsOf(wasm.writeParquet(wasm.Table.fromIPCStream(toArrowStream(vector, physical)), properties))[0]
    .chunks[0];
}

export function readWithParquetWasm(chunk: Chunk, rows: number, physical: Physical): Vector {
  const column = { name: 'value', type: T.unknown, form: BARE_FORMS[physical] };
  const file = assembleFile([column], [{ rows, chunks: [chunk] }], {}).bytes;
  const stream = wasm.readParquet(file, { batchSize: rows }).intoIPCStream();
  return fromArrowData(arrow.tableFromIPC(stream).batches[0].data.children[0], physical);
}
