/** One vector to and from one Parquet column chunk, mostly through parquet-wasm. */
import type { WriterProperties } from 'parquet-wasm';
import { T } from '../../types/sql-type.ts';
import type { Vector } from '../../types/vector.ts';
import { ARROW_COLUMN, fromArrowStream, READ_AS_DICTIONARY, toArrowStream } from './arrow.ts';
import { encodeBareChunk } from './bare-chunk.ts';
import { decodeCodedFloats, expandFloats } from './coded-floats.ts';
import { assembleFile, rowGroupsOf, type Chunk } from './file.ts';
import { FORMS, type ColumnForm, type FormName, type Physical } from './forms.ts';
import { withParquetWasm, type ParquetWasm } from './wasm.ts';

/** What to favour: the time to write, or the size. */
export type Effort = 'quick' | 'small';

/** The form with no annotation of each physical type, so that parquet-wasm converts nothing. */
const BARE_FORMS: Record<Physical, FormName> = {
  boolean: 'bool',
  int32: 'int4',
  int64: 'int8',
  float: 'float4',
  double: 'float8',
  binary: 'bytea',
  fixed16: 'uuid',
};

type EncodingName = keyof ParquetWasm['Encoding'];

function encodingFor(vector: Vector, physical: Physical): EncodingName {
  if (vector.kind === 'dictionary') return 'RLE_DICTIONARY';
  if (physical === 'int32' || physical === 'int64') return 'DELTA_BINARY_PACKED';
  return physical === 'float' || physical === 'double' ? 'BYTE_STREAM_SPLIT' : 'PLAIN';
}

/** A write consumes its properties, so each needs new ones. */
function writerProperties(wasm: ParquetWasm, rows: number, name: EncodingName, effort: Effort): WriterProperties {
  const { Compression, EnabledStatistics, Encoding, WriterPropertiesBuilder } = wasm;
  const encoding = Encoding[name];
  const builder = new WriterPropertiesBuilder()
    .setCompression(effort === 'small' ? Compression.ZSTD : Compression.LZ4_RAW)
    .setStatisticsEnabled(EnabledStatistics.None)
    .setMaxRowGroupSize(rows)
    .setDictionaryEnabled(encoding === Encoding.RLE_DICTIONARY);
  return (encoding === Encoding.RLE_DICTIONARY ? builder : builder.setEncoding(encoding)).build();
}

/** `vector` is not empty. */
export function encodeChunk(vector: Vector, { type, form }: ColumnForm, effort: Effort): Chunk {
  const { physical, store } = FORMS[form];
  const stored = store ? store(vector, type) : vector;
  const bare = effort === 'quick' && encodeBareChunk(stored, physical);
  if (bare) return bare;
  const file = withParquetWasm((wasm) =>
    wasm.writeParquet(
      wasm.Table.fromIPCStream(toArrowStream(stored, physical)),
      writerProperties(wasm, vector.length, encodingFor(stored, physical), effort),
    ),
  );
  return rowGroupsOf(file)[0].chunks[0];
}

/** With `asDictionary`, a column of the bytes layout comes back as a dictionary vector. */
export function decodeChunk(chunk: Chunk, rows: number, { type, form }: ColumnForm, asDictionary: boolean): Vector {
  const { physical, restore } = FORMS[form];
  const floats = decodeCodedFloats(chunk, rows, form);
  if (floats) return expandFloats(floats);
  const file = assembleFile(
    [{ name: ARROW_COLUMN, type: T.unknown, form: BARE_FORMS[physical] }],
    [{ rows, chunks: [chunk] }],
    asDictionary && physical === 'binary' ? READ_AS_DICTIONARY : {},
  );
  const stream = withParquetWasm((wasm) => wasm.readParquet(file.bytes, { batchSize: rows }).intoIPCStream());
  const stored = fromArrowStream(stream, physical);
  return restore ? restore(stored, type) : stored;
}
