/** One vector of a physical type as an Arrow IPC stream, which is how parquet-wasm takes and gives data. */
import * as arrow from 'apache-arrow';
import {
  bytesVector,
  dictionaryVector,
  fixedVector,
  type BytesVector,
  type FixedVector,
  type Vector,
} from '../../types/vector.ts';
import { packBits, unpackBits } from './bits.ts';
import type { Physical } from './forms.ts';

export const ARROW_COLUMN = 'value';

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
  return new arrow.Schema([new arrow.Field(ARROW_COLUMN, type, true)]);
}

export function toArrowStream(vector: Vector, physical: Physical): Uint8Array {
  const data = arrowData(vector, physical);
  const schema = schemaOf(data.type);
  const rows = arrow.makeData({ type: new arrow.Struct(schema.fields), length: data.length, children: [data] });
  return arrow.tableToIPC(new arrow.Table(schema, new arrow.RecordBatch(schema, rows)));
}

function fromArrowData(data: arrow.Data, physical: Physical): Vector {
  const { length } = data;
  const nulls = data.nullCount > 0 ? unpackBits(data.nullBitmap, length, 1) : null;
  if (data.dictionary) {
    const codes = (data.values as Int32Array).subarray(0, length);
    if (nulls) for (let row = 0; row < length; row++) if (nulls[row]) codes[row] = 0;
    return dictionaryVector(codes, fromArrowData(data.dictionary.data[0], physical) as BytesVector, nulls);
  }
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

/** The stream holds one batch of one column. The vector is a view of it where the layouts agree. */
export function fromArrowStream(stream: Uint8Array, physical: Physical): Vector {
  return fromArrowData(arrow.tableFromIPC(stream).batches[0].data.children[0], physical);
}

/** File metadata that makes parquet-wasm read a binary column as a dictionary. */
export const READ_AS_DICTIONARY = {
  'ARROW:schema': Buffer.from(arrow.tableToIPC(new arrow.Table(schemaOf(DICTIONARY)))).toString('base64'),
};
