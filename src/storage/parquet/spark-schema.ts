/**
 * Spark refuses to infer a schema from a file that has a UUID or a TIME. It takes one from the footer instead, under
 * this key, and then reads those columns as binary and as microseconds.
 */
import type { FileColumn } from './file.ts';
import { decimalShape, type FormName } from './forms.ts';

const KEY = 'org.apache.spark.sql.parquet.row.metadata';

const SPARK_TYPES: Record<FormName, string> = {
  bool: 'boolean',
  int2: 'short',
  int4: 'integer',
  int8: 'long',
  float4: 'float',
  float8: 'double',
  oid: 'long',
  date: 'date',
  time: 'long',
  timestamp: 'timestamp_ntz',
  timestamptz: 'timestamp',
  bytea: 'binary',
  text: 'string',
  json: 'string',
  uuid: 'binary',
  decimal64: 'decimal',
  decimal128: 'decimal',
  printed: 'string',
};

function sparkField({ name, type, form }: FileColumn): object {
  const { precision, scale } = decimalShape(type);
  const sparkType = SPARK_TYPES[form] === 'decimal' ? `decimal(${precision},${scale})` : SPARK_TYPES[form];
  return { name, type: sparkType, nullable: true, metadata: {} };
}

/** It is empty where Spark needs no help. */
export function sparkMetadata(columns: readonly FileColumn[]): Record<string, string> {
  if (!columns.some(({ form }) => form === 'uuid' || form === 'time')) return {};
  return { [KEY]: JSON.stringify({ type: 'struct', fields: columns.map(sparkField) }) };
}
