/**
 * Frames column chunks as a Parquet file, and finds them in one. Field ids are those of parquet.thrift.
 *
 * A reader can fetch, check and decode any chunk alone.
 */
import { asBuffer } from '../../types/vector.ts';
import type { ByteRange } from '../object-store.ts';
import type { FileCipher } from './encryption.ts';
import { FORMS, type ColumnForm, type Physical } from './forms.ts';
import { sparkMetadata } from './spark-schema.ts';
import { decodeThrift, encodeThrift, i16, i64, type ThriftStruct } from './thrift.ts';

/** The pages of one column of one row group. */
export interface Chunk {
  readonly bytes: Uint8Array;
  /** Parquet's number for the compression. */
  readonly codec: number;
  /** It is absent from a chunk that is only to be read back here. */
  readonly details?: {
    readonly encodings: readonly number[];
    readonly uncompressedBytes: number;
    /** The length of the dictionary page at its start, or 0. */
    readonly dictionaryBytes: number;
  };
  readonly statistics?: ThriftStruct;
}

export interface FileColumn extends ColumnForm {
  readonly name: string;
  readonly id?: number;
  /** It has no NULL, and its pages have no levels. */
  readonly isRequired?: boolean;
}

export interface RowGroup {
  readonly rows: number;
  readonly chunks: readonly Chunk[];
}

const MAGIC = Buffer.from('PAR1');
const ENCRYPTED_MAGIC = Buffer.from('PARE');
const [REQUIRED, OPTIONAL] = [0, 1];
const WITH_FOOTER_KEY = { 1: {} };
const TYPE_DEFINED_ORDER = { 1: {} };
const PHYSICAL_TYPES: Record<Physical, number> = {
  boolean: 0,
  int32: 1,
  int64: 2,
  float: 4,
  double: 5,
  binary: 6,
  fixed16: 7,
};

function schemaElement({ name, id, type, form, isRequired }: FileColumn): ThriftStruct {
  const { physical, annotate } = FORMS[form];
  const width = physical === 'fixed16' ? 16 : undefined;
  return {
    1: PHYSICAL_TYPES[physical],
    2: width,
    3: isRequired ? REQUIRED : OPTIONAL,
    4: name,
    9: id,
    ...annotate?.(type),
  };
}

function columnChunk(column: FileColumn, chunk: Chunk, rows: number, offset: number): ThriftStruct {
  const { bytes, codec, details, statistics } = chunk;
  const dictionaryBytes = details?.dictionaryBytes ?? 0;
  return {
    2: i64(0),
    3: {
      1: PHYSICAL_TYPES[FORMS[column.form].physical],
      2: details?.encodings ?? [0],
      3: [column.name],
      4: codec,
      5: i64(rows),
      6: i64(details?.uncompressedBytes ?? bytes.length),
      7: i64(bytes.length),
      9: i64(offset + dictionaryBytes),
      11: dictionaryBytes > 0 ? i64(offset) : undefined,
      12: statistics,
    },
  };
}

function encryptGroup({ rows, chunks }: RowGroup, group: number, cipher: FileCipher): RowGroup {
  const encrypted = chunks.map((chunk, column) => {
    const { bytes, dictionaryBytes } = cipher.encryptChunk(chunk.bytes, { group, column });
    return { ...chunk, bytes, details: { ...chunk.details!, dictionaryBytes } };
  });
  return { rows, chunks: encrypted };
}

/** Gives a file's bytes in order: `start`, the parts of each row group, and `end`. It keeps only what the footer needs. */
export class FileFramer {
  readonly start: Uint8Array;
  private readonly groups: ThriftStruct[] = [];
  private rows = 0;
  private length = MAGIC.length;

  constructor(
    private readonly columns: readonly FileColumn[],
    private readonly cipher?: FileCipher,
  ) {
    this.start = cipher ? ENCRYPTED_MAGIC : MAGIC;
  }

  /** There is a part for each column, and its range says where that lies in the file. */
  add(plain: RowGroup): { parts: Uint8Array[]; ranges: ByteRange[] } {
    const { columns, cipher, groups } = this;
    const { rows, chunks } = cipher ? encryptGroup(plain, groups.length, cipher) : plain;
    const ranges = chunks.map(({ bytes: { length } }) => ({ offset: (this.length += length) - length, length }));
    groups.push({
      1: chunks.map((chunk, at) => ({
        ...columnChunk(columns[at], chunk, rows, ranges[at].offset),
        8: cipher && WITH_FOOTER_KEY,
      })),
      2: i64(chunks.reduce((sum, { details }) => sum + (details?.uncompressedBytes ?? 0), 0)),
      3: i64(rows),
      7: cipher && i16(groups.length),
    });
    this.rows += rows;
    return { parts: chunks.map(({ bytes }) => bytes), ranges };
  }

  end(metadata: Readonly<Record<string, string>>): Uint8Array {
    const { columns, cipher } = this;
    const plainFooter = encodeThrift({
      1: 1,
      2: [{ 4: 'schema', 5: columns.length }, ...columns.map(schemaElement)],
      3: i64(this.rows),
      4: this.groups,
      5: Object.entries({ ...metadata, ...sparkMetadata(columns) }).map(([key, value]) => ({ 1: key, 2: value })),
      6: 'varve',
      7: columns.map(() => TYPE_DEFINED_ORDER),
    });
    const footer = cipher ? cipher.encryptFooter(plainFooter) : plainFooter;
    const footerLength = Buffer.alloc(4);
    footerLength.writeUInt32LE(footer.length);
    return Buffer.concat([footer, footerLength, this.start]);
  }
}

/** `ranges[group][column]` is where that chunk lies. */
export function assembleFile(
  columns: readonly FileColumn[],
  groups: readonly RowGroup[],
  metadata: Readonly<Record<string, string>>,
  cipher?: FileCipher,
): { bytes: Uint8Array; ranges: ByteRange[][] } {
  const framer = new FileFramer(columns, cipher);
  const added = groups.map((group) => framer.add(group));
  return {
    bytes: Buffer.concat([framer.start, ...added.flatMap(({ parts }) => parts), framer.end(metadata)]),
    ranges: added.map(({ ranges }) => ranges),
  };
}

/** The chunks are views of `file`. */
export function rowGroupsOf(file: Uint8Array): RowGroup[] {
  const end = file.length - 4 - MAGIC.length;
  const footer = decodeThrift(file.subarray(end - asBuffer(file).readUInt32LE(end), end));
  return (footer[4] as ThriftStruct[]).map((group) => ({
    rows: group[3] as number,
    chunks: (group[1] as ThriftStruct[]).map((chunk) => {
      const meta = chunk[3] as Record<number, number>;
      const start = meta[11] ?? meta[9];
      return {
        bytes: file.subarray(start, start + meta[7]),
        codec: meta[4],
        details: { encodings: [meta[2]].flat(), uncompressedBytes: meta[6], dictionaryBytes: meta[9] - start },
      };
    }),
  }));
}
