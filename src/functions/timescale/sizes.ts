/** TimescaleDB's reports of size and compression. "Before compression" is the size of the columns in memory. */
import type { Chunk } from '../context.ts';
import type { FunctionDefinition } from '../definition.ts';
import { CHUNK_SCHEMA, chunkName } from './chunk-names.ts';
import { readableRelation } from './chunks.ts';
import { defineRows, relationOf, type Call, type Fields, type Parameter } from './define.ts';

const TABLE: readonly Parameter[] = [['hypertable', 'regclass']];
const CHUNK: readonly Parameter[] = [
  ['chunk_schema', 'name'],
  ['chunk_name', 'name'],
];
const NODE: Parameter = ['node_name', 'name'];

function sizeColumns(prefix = ''): Parameter[] {
  return ['table', 'index', 'toast', 'total'].map((part) => [`${prefix}${part}_bytes`, 'int8']);
}

function sizes(bytes: number, indexBytes: number, prefix = ''): Fields {
  const [table, index] = [bytes, indexBytes].map((size) => BigInt(Math.round(size)));
  const values = [table, index, 0n, table + index];
  return Object.fromEntries(sizeColumns(prefix).map(([name], at) => [name, values[at]]));
}

const COMPRESSION_SIZES = [...sizeColumns('before_compression_'), ...sizeColumns('after_compression_')];

/** The sizes are NULL when nothing is compressed. */
function compressionSizes(chunks: readonly Chunk[]): Fields {
  const compressed = chunks.filter(({ isCompressed }) => isCompressed);
  if (compressed.length === 0) return {};
  const total = (field: 'bytes' | 'indexBytes' | 'decodedBytes'): number =>
    compressed.reduce((sum, chunk) => sum + chunk[field], 0);
  return {
    ...sizes(total('decodedBytes'), total('indexBytes'), 'before_compression_'),
    ...sizes(total('bytes'), total('indexBytes'), 'after_compression_'),
  };
}

function chunksOf(call: Call): Promise<Chunk[]> {
  const { hypertable } = call.given;
  return hypertable === null ? Promise.resolve([]) : call.hypertables.chunks(readableRelation(call, hypertable));
}

function named(chunk: Chunk): Fields {
  return { chunk_schema: CHUNK_SCHEMA, chunk_name: chunkName(chunk) };
}

function detailedSize(name: string, parameter: string, returns: readonly Parameter[]): FunctionDefinition {
  const doc = "The bytes of a table's segments, and of their indexes and synopses.";
  return defineRows({ name, parameters: [[parameter, 'regclass']], returns, doc }, (call) => {
    const oid = call.given[parameter];
    if (oid === null) return Promise.resolve([]);
    const { bytes, indexBytes } = call.hypertables.sizeOf(relationOf(call, oid));
    return Promise.resolve([sizes(bytes, indexBytes)]);
  });
}

export const sizeFunctions: readonly FunctionDefinition[] = [
  detailedSize('hypertable_detailed_size', 'hypertable', [...sizeColumns(), NODE]),
  detailedSize('hypertable_approximate_detailed_size', 'relation', sizeColumns()),
  defineRows(
    {
      name: 'chunks_detailed_size',
      parameters: TABLE,
      returns: [...CHUNK, ...sizeColumns(), NODE],
      doc: 'The same for each chunk. A segment that holds several is divided among them by rows.',
    },
    async (call) =>
      (await chunksOf(call)).map((chunk) => ({ ...named(chunk), ...sizes(chunk.bytes, chunk.indexBytes) })),
  ),
  ...['compression', 'columnstore'].flatMap((word) => [
    defineRows(
      {
        name: `hypertable_${word}_stats`,
        parameters: TABLE,
        returns: [['total_chunks', 'int8'], ['number_compressed_chunks', 'int8'], ...COMPRESSION_SIZES, NODE],
        doc: 'The size of the compressed chunks, as columns in memory and as stored.',
      },
      async (call) => {
        const chunks = await chunksOf(call);
        const compressed = BigInt(chunks.filter(({ isCompressed }) => isCompressed).length);
        const counts = { total_chunks: BigInt(chunks.length), number_compressed_chunks: compressed };
        return call.given.hypertable === null ? [] : [{ ...counts, ...compressionSizes(chunks) }];
      },
    ),
    defineRows(
      {
        name: `chunk_${word}_stats`,
        parameters: TABLE,
        returns: [...CHUNK, ['compression_status', 'text'], ...COMPRESSION_SIZES, NODE],
        doc: 'The same for each chunk. One with rows in the log zone counts as uncompressed.',
      },
      async (call) =>
        (await chunksOf(call)).map((chunk) => ({
          ...named(chunk),
          compression_status: chunk.isCompressed ? 'Compressed' : 'Uncompressed',
          ...compressionSizes([chunk]),
        })),
    ),
  ]),
];
