/** Iceberg's manifests and manifest lists, which are Avro container files. Names and ids are those of the specification. */
import { randomBytes } from 'node:crypto';
import avro from 'avsc';
import type { ManifestFile } from './ledger.ts';
import type { Metrics } from './metrics.ts';
import type { IcebergSchema } from './schema.ts';

const MAGIC = Buffer.from('Obj\x01');
const SYNC_BYTES = 16;

export interface ManifestEntry {
  readonly status: number;
  readonly snapshot_id: number;
  readonly sequence_number: number;
  readonly file_sequence_number: number;
  readonly data_file: Metrics & {
    readonly content: number;
    readonly file_path: string;
    readonly file_format: 'PARQUET';
    readonly partition: object;
    readonly record_count: number;
    readonly file_size_in_bytes: number;
    readonly referenced_data_file?: string;
  };
}

function required(id: number, name: string, type: unknown): object {
  return { name, type, 'field-id': id };
}

function optional(id: number, name: string, type: unknown): object {
  return { ...required(id, name, ['null', type]), default: null };
}

function record(name: string, ...fields: object[]): object {
  return { type: 'record', name, fields };
}

/** The id of its values follows that of its keys. */
function map(keyId: number, valueType: string): object {
  const fields = [required(keyId, 'key', 'int'), required(keyId + 1, 'value', valueType)];
  return { type: 'array', logicalType: 'map', items: record(`k${keyId}_v${keyId + 1}`, ...fields) };
}

const DATA_FILE = record(
  'r2',
  required(134, 'content', 'int'),
  required(100, 'file_path', 'string'),
  required(101, 'file_format', 'string'),
  required(102, 'partition', record('r102')),
  required(103, 'record_count', 'long'),
  required(104, 'file_size_in_bytes', 'long'),
  optional(109, 'value_counts', map(119, 'long')),
  optional(110, 'null_value_counts', map(121, 'long')),
  optional(137, 'nan_value_counts', map(138, 'long')),
  optional(125, 'lower_bounds', map(126, 'bytes')),
  optional(128, 'upper_bounds', map(129, 'bytes')),
  optional(143, 'referenced_data_file', 'string'),
);

const MANIFEST_ENTRY = record(
  'manifest_entry',
  required(0, 'status', 'int'),
  optional(1, 'snapshot_id', 'long'),
  optional(3, 'sequence_number', 'long'),
  optional(4, 'file_sequence_number', 'long'),
  required(2, 'data_file', DATA_FILE),
);

const MANIFEST_FILE = record(
  'manifest_file',
  required(500, 'manifest_path', 'string'),
  required(501, 'manifest_length', 'long'),
  required(502, 'partition_spec_id', 'int'),
  required(517, 'content', 'int'),
  required(515, 'sequence_number', 'long'),
  required(516, 'min_sequence_number', 'long'),
  required(503, 'added_snapshot_id', 'long'),
  required(504, 'added_files_count', 'int'),
  required(505, 'existing_files_count', 'int'),
  required(506, 'deleted_files_count', 'int'),
  required(512, 'added_rows_count', 'long'),
  required(513, 'existing_rows_count', 'long'),
  required(514, 'deleted_rows_count', 'long'),
);

const LONG = avro.Type.forSchema('long');
const HEADER = avro.Type.forSchema({ type: 'map', values: 'string' });

/** avsc's own writer would drop the field ids from the schema in the header. */
function containerWriter(schema: object): (records: readonly object[], metadata: Record<string, string>) => Buffer {
  const type = avro.Type.forSchema(schema as avro.Schema);
  return (records, metadata) => {
    const header = { ...metadata, 'format-version': '2', 'avro.schema': JSON.stringify(schema), 'avro.codec': 'null' };
    const [sync, body] = [randomBytes(SYNC_BYTES), Buffer.concat(records.map((each) => type.toBuffer(each)))];
    const block = records.length > 0 ? [LONG.toBuffer(records.length), LONG.toBuffer(body.length), body, sync] : [];
    return Buffer.concat([MAGIC, HEADER.toBuffer(header), sync, ...block]);
  };
}

const [writeEntries, writeManifests] = [MANIFEST_ENTRY, MANIFEST_FILE].map(containerWriter);

export function encodeManifest(entries: readonly ManifestEntry[], schema: IcebergSchema): Buffer {
  return writeEntries(entries, {
    schema: JSON.stringify(schema),
    'schema-id': String(schema['schema-id']),
    'partition-spec': '[]',
    'partition-spec-id': '0',
    content: entries[0].data_file.content === 0 ? 'data' : 'deletes',
  });
}

export function encodeManifestList(manifests: readonly ManifestFile[], snapshotId: number, sequence: number): Buffer {
  return writeManifests(manifests, { 'snapshot-id': String(snapshotId), 'sequence-number': String(sequence) });
}
