/** Operator classes, as tools expect to find them. They are only recorded: every index compares values one way. */
import type { SqlType } from '../types/sql-type.ts';

/** These are the index methods by name, with their OIDs. */
export const INDEX_METHODS: Readonly<Record<string, number>> = {
  btree: 403,
  hash: 405,
  gist: 783,
  gin: 2742,
  brin: 3580,
  spgist: 4000,
};

export interface OperatorClass {
  readonly method: string;
  readonly name: string;
  /** This is the `pg_type.typname` of the values that it takes. */
  readonly type: string;
  readonly isDefault: boolean;
}

const SCALARS = `bpchar bytea char date float4 float8 int2 int4 int8 interval name numeric oid text time timestamp
  timestamptz uuid`.split(/\s+/);
const SPREAD_OUT = SCALARS.filter((type) => !['bpchar', 'bytea', 'char', 'name', 'text'].includes(type));
const COMPARABLE = [...SCALARS, 'bool', 'jsonb', 'oidvector', 'record', 'anyarray'];
const FOR_PATTERNS = {
  bpchar_pattern_ops: 'bpchar',
  text_pattern_ops: 'text',
  varchar_pattern_ops: 'text',
  varchar_ops: 'text',
};

function defaults(method: string, types: readonly string[], suffix = 'ops'): OperatorClass[] {
  return types.map((type) => ({ method, name: `${type.replace(/^any/, '')}_${suffix}`, type, isDefault: true }));
}

function others(method: string, types: Readonly<Record<string, string>>): OperatorClass[] {
  return Object.entries(types).map(([name, type]) => ({ method, name, type, isDefault: false }));
}

export const OPERATOR_CLASSES: readonly OperatorClass[] = [
  ...defaults('btree', COMPARABLE),
  ...others('btree', FOR_PATTERNS),
  ...defaults('hash', [...COMPARABLE, 'aclitem', 'xid']),
  ...others('hash', FOR_PATTERNS),
  ...defaults('gin', ['anyarray', 'jsonb']),
  ...others('gin', { jsonb_path_ops: 'jsonb' }),
  ...defaults('spgist', ['text']),
  ...defaults('brin', SCALARS, 'minmax_ops'),
  ...[...defaults('brin', SCALARS, 'bloom_ops'), ...defaults('brin', SPREAD_OUT, 'minmax_multi_ops')].map((each) => ({
    ...each,
    isDefault: false,
  })),
];

/** An index may name a class that is not built in, or need one that PostgreSQL has only in an extension. */
export function operatorClassOf(method: string, { name: base }: SqlType, named: string | undefined): OperatorClass {
  const type = base === 'array' ? 'anyarray' : base === 'varchar' ? 'text' : base.startsWith('reg') ? 'oid' : base;
  const builtIn = OPERATOR_CLASSES.find(
    (each) => each.method === method && (named ? each.name === named : each.isDefault && each.type === type),
  );
  return builtIn ?? { method, name: named ?? `${method}_${type}_ops`, type, isDefault: named === undefined };
}
