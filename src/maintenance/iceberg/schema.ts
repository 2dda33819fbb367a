/** A table's columns as an Iceberg schema. A field's id is its column's, which is also its id in every segment. */
import { declaredColumnsOf } from '../../catalog/columns.ts';
import type { Table, TableColumn } from '../../catalog/objects.ts';
import { nullColumn } from '../../storage/constant-columns.ts';
import { chooseForm, decimalShape, type FormName } from '../../storage/parquet/forms.ts';

export interface IcebergField {
  readonly id: number;
  readonly name: string;
  /** Segments declare every column optional, and readers refuse to take such a column for a required field. */
  readonly required: false;
  readonly type: string;
}

export interface IcebergSchema {
  readonly type: 'struct';
  readonly 'schema-id': number;
  readonly fields: readonly IcebergField[];
}

export interface PublishedColumn extends TableColumn {
  readonly form: FormName;
}

const TYPES: Record<FormName, string> = {
  bool: 'boolean',
  int2: 'int',
  int4: 'int',
  int8: 'long',
  float4: 'float',
  float8: 'double',
  oid: 'long',
  date: 'date',
  time: 'time',
  timestamp: 'timestamp',
  timestamptz: 'timestamptz',
  bytea: 'binary',
  text: 'string',
  json: 'string',
  uuid: 'uuid',
  decimal64: 'decimal',
  decimal128: 'decimal',
  printed: 'string',
};

export function publishedColumnsOf(table: Table): PublishedColumn[] {
  return declaredColumnsOf(table).map((column) => ({
    ...column,
    form: chooseForm(column.type, nullColumn(column.type, 1)),
  }));
}

export function fieldOf({ id, name, type, form }: PublishedColumn): IcebergField {
  const { precision, scale } = decimalShape(type);
  return {
    id,
    name,
    required: false,
    type: TYPES[form] === 'decimal' ? `decimal(${precision}, ${scale})` : TYPES[form],
  };
}

function isPromotion(from: string, to: string): boolean {
  const [old, now] = [from, to].map((type) => /^decimal\((\d+), (\d+)\)$/.exec(type));
  if (old && now) return Number(now[1]) >= Number(old[1]) && now[2] === old[2];
  return from === to || (from === 'int' && to === 'long') || (from === 'float' && to === 'double');
}

/** Says whether Iceberg lets a table go from the one schema to the other fields. */
export function mayEvolve(from: IcebergSchema, fields: readonly IcebergField[]): boolean {
  const types = new Map(from.fields.map(({ id, type }) => [id, type]));
  return fields.every(({ id, type }) => isPromotion(types.get(id) ?? type, type));
}
