/** How a vector holds values of a type. See `Value` for the scalar form. */
export type Layout = 'bool' | 'i32' | 'i64' | 'f64' | 'bytes' | 'boxed';

export interface TypeInfo {
  readonly oid: number;
  /** 0 where PostgreSQL has no array of the type. */
  readonly arrayOid: number;
  /** The name that `format_type` prints. */
  readonly sqlName: string;
  /** pg_type.typlen */
  readonly length: number;
  /** pg_type.typcategory */
  readonly category: string;
  readonly layout: Layout;
}

function info(
  oid: number,
  arrayOid: number,
  sqlName: string,
  length: number,
  category: string,
  layout: Layout,
): TypeInfo {
  return { oid, arrayOid, sqlName, length, category, layout };
}

/** Keyed by pg_type.typname. */
export const BASE_TYPES = {
  bool: info(16, 1000, 'boolean', 1, 'B', 'bool'),
  bytea: info(17, 1001, 'bytea', -1, 'U', 'bytes'),
  char: info(18, 1002, '"char"', 1, 'Z', 'bytes'),
  name: info(19, 1003, 'name', 64, 'S', 'bytes'),
  int8: info(20, 1016, 'bigint', 8, 'N', 'i64'),
  int2: info(21, 1005, 'smallint', 2, 'N', 'i32'),
  int2vector: info(22, 1006, 'int2vector', -1, 'A', 'boxed'),
  int4: info(23, 1007, 'integer', 4, 'N', 'i32'),
  regproc: info(24, 1008, 'regproc', 4, 'N', 'f64'),
  text: info(25, 1009, 'text', -1, 'S', 'bytes'),
  oid: info(26, 1028, 'oid', 4, 'N', 'f64'),
  xid: info(28, 1011, 'xid', 4, 'U', 'f64'),
  oidvector: info(30, 1013, 'oidvector', -1, 'A', 'boxed'),
  json: info(114, 199, 'json', -1, 'U', 'bytes'),
  pg_node_tree: info(194, 0, 'pg_node_tree', -1, 'Z', 'bytes'),
  float4: info(700, 1021, 'real', 4, 'N', 'f64'),
  float8: info(701, 1022, 'double precision', 8, 'N', 'f64'),
  unknown: info(705, 0, 'unknown', -2, 'X', 'bytes'),
  aclitem: info(1033, 1034, 'aclitem', 12, 'U', 'bytes'),
  bpchar: info(1042, 1014, 'character', -1, 'S', 'bytes'),
  varchar: info(1043, 1015, 'character varying', -1, 'S', 'bytes'),
  date: info(1082, 1182, 'date', 4, 'D', 'i32'),
  time: info(1083, 1183, 'time without time zone', 8, 'D', 'i64'),
  timestamp: info(1114, 1115, 'timestamp without time zone', 8, 'D', 'i64'),
  timestamptz: info(1184, 1185, 'timestamp with time zone', 8, 'D', 'i64'),
  interval: info(1186, 1187, 'interval', 16, 'T', 'boxed'),
  numeric: info(1700, 1231, 'numeric', -1, 'N', 'boxed'),
  refcursor: info(1790, 2201, 'refcursor', -1, 'U', 'bytes'),
  regprocedure: info(2202, 2207, 'regprocedure', 4, 'N', 'f64'),
  regoper: info(2203, 2208, 'regoper', 4, 'N', 'f64'),
  regoperator: info(2204, 2209, 'regoperator', 4, 'N', 'f64'),
  regclass: info(2205, 2210, 'regclass', 4, 'N', 'f64'),
  regtype: info(2206, 2211, 'regtype', 4, 'N', 'f64'),
  record: info(2249, 2287, 'record', -1, 'P', 'boxed'),
  void: info(2278, 0, 'void', 4, 'P', 'bytes'),
  uuid: info(2950, 2951, 'uuid', 16, 'U', 'bytes'),
  jsonb: info(3802, 3807, 'jsonb', -1, 'U', 'bytes'),
  regnamespace: info(4089, 4090, 'regnamespace', 4, 'N', 'f64'),
  regrole: info(4096, 4097, 'regrole', 4, 'N', 'f64'),
} as const;

export type BaseTypeName = keyof typeof BASE_TYPES;

export interface Field {
  readonly name: string;
  readonly type: SqlType;
}

/** Plain data that crosses threads and is stored, so never compare two by identity. */
export interface SqlType {
  readonly name: BaseTypeName | 'array';
  /** PostgreSQL's encoding of the modifier, or -1. An array keeps its modifier on `element`. */
  readonly typmod: number;
  /** Set for arrays, int2vector and oidvector. */
  readonly element?: SqlType;
  /** Set for records whose shape is known. */
  readonly fields?: readonly Field[];
}

function baseType(name: BaseTypeName): SqlType {
  if (name === 'int2vector') return { name, typmod: -1, element: baseType('int2') };
  if (name === 'oidvector') return { name, typmod: -1, element: baseType('oid') };
  return { name, typmod: -1 };
}

const names = Object.keys(BASE_TYPES) as BaseTypeName[];

/** Each base type without a modifier: `T.int4`. */
export const T = Object.fromEntries(names.map((name) => [name, baseType(name)])) as Record<BaseTypeName, SqlType>;

export function arrayOf(element: SqlType): SqlType {
  return { name: 'array', typmod: -1, element };
}

export function recordOf(fields: readonly Field[]): SqlType {
  return { name: 'record', typmod: -1, fields };
}

export function layoutOf(type: SqlType): Layout {
  return type.name === 'array' ? 'boxed' : BASE_TYPES[type.name].layout;
}

export function oidOf(type: SqlType): number {
  return type.name === 'array' ? BASE_TYPES[type.element!.name as BaseTypeName].arrayOid : BASE_TYPES[type.name].oid;
}

const byOid = new Map<number, SqlType>();
for (const name of names) {
  byOid.set(BASE_TYPES[name].oid, T[name]);
  if (BASE_TYPES[name].arrayOid) byOid.set(BASE_TYPES[name].arrayOid, arrayOf(T[name]));
}

export function typeOfOid(oid: number): SqlType | undefined {
  return byOid.get(oid);
}

/** Ignores modifiers and the shape of records. */
export function sameType(a: SqlType, b: SqlType): boolean {
  return a.name === b.name && (a.name !== 'array' || a.element!.name === b.element!.name);
}

/** The name without its modifier, as error messages spell it. */
export function typeName(type: SqlType): string {
  return type.name === 'array' ? `${typeName(type.element!)}[]` : BASE_TYPES[type.name].sqlName;
}

/** The reg* types look names up in the catalog, which only the main thread has. */
export function needsCatalog({ name, element, fields = [] }: SqlType): boolean {
  return (
    name.startsWith('reg') ||
    (element !== undefined && needsCatalog(element)) ||
    fields.some(({ type }) => needsCatalog(type))
  );
}

export const INTEGER_BITS: Partial<Record<SqlType['name'], number>> = { int2: 16, int4: 32, int8: 64 };
