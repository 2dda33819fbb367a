/** The catalogs of indexes, and of their methods and operator classes. */
import type { TableIndex } from '../../catalog/catalog.ts';
import { declaredKeysOf } from '../../catalog/columns.ts';
import { indexDefinition, displaySql } from '../../catalog/definitions.ts';
import { BOOTSTRAP_ROLE, PG_CATALOG_SCHEMA } from '../../catalog/objects.ts';
import {
  INDEX_METHODS,
  OPERATOR_CLASSES,
  operatorClassOf,
  type OperatorClass,
} from '../../catalog/operator-classes.ts';
import { bindOver } from '../../ddl/expressions.ts';
import { keyName, plainKey } from '../../ddl/indexes.ts';
import type { StatementContext } from '../../statements/context.ts';
import type { Attribute } from '../attributes.ts';
import { typeWordOid } from '../routines.ts';
import { indexesOf, nameOf, vectorValue, type Producers, type Row } from './shared.ts';
import { collationOf } from './types.ts';

export const HEAP = 2;
const FIRST_CLASS_OID = 10_000;
/** PostgreSQL fixes the OIDs of these btree classes, and numbers the others anew in each release. */
const FIXED_OIDS: Readonly<Record<string, number | undefined>> = {
  int4_ops: 1978,
  int2_ops: 1979,
  oid_ops: 1981,
  date_ops: 3122,
  float8_ops: 3123,
  int8_ops: 3124,
  numeric_ops: 3125,
  text_ops: 3126,
  timestamptz_ops: 3127,
  timestamp_ops: 3128,
  text_pattern_ops: 4217,
  varchar_pattern_ops: 4218,
  bpchar_pattern_ops: 4219,
};

export function indexAttributes(context: StatementContext, { table, index }: TableIndex): Attribute[] {
  return [...declaredKeysOf(index), ...(index.included ?? []).map(plainKey)].map((key, position) => {
    const column = table.columns.find(({ id }) => id === key.column);
    return {
      number: position + 1,
      name: keyName(table, key, context.session.catalog),
      type: (column ?? bindOver(context, key.expression!, table).expr).type,
      notNull: false,
      collation: key.collation ?? column?.collation,
    };
  });
}

function classesOf(context: StatementContext, found: TableIndex): OperatorClass[] {
  const { method = 'btree' } = found.index;
  const attributes = indexAttributes(context, found);
  return declaredKeysOf(found.index).map(({ operatorClass }, at) =>
    operatorClassOf(method, attributes[at].type, operatorClass),
  );
}

const labelOf = ({ method, name }: OperatorClass): string => `${method} ${name}`;

/** Lists the built-in classes, then the others that this database's indexes use. */
function knownClasses(context: StatementContext): Map<string, OperatorClass & { readonly oid: number }> {
  const known = new Map<string, OperatorClass & { readonly oid: number }>();
  for (const each of [...OPERATOR_CLASSES, ...indexesOf(context).flatMap((found) => classesOf(context, found))]) {
    const fixed = each.method === 'btree' ? FIXED_OIDS[each.name] : undefined;
    if (!known.has(labelOf(each))) known.set(labelOf(each), { ...each, oid: fixed ?? FIRST_CLASS_OID + known.size });
  }
  return known;
}

function indexRows(context: StatementContext): Row[] {
  let classes: ReturnType<typeof knownClasses> | undefined;
  const classOid = (each: OperatorClass): number => (classes ??= knownClasses(context)).get(labelOf(each))!.oid;
  return indexesOf(context).map((found) => {
    const { oid, included = [], unique, nullsNotDistinct, constraint, predicate } = found.index;
    const keys = declaredKeysOf(found.index);
    const keyAttributes = (): Attribute[] => indexAttributes(context, found).slice(0, keys.length);
    return {
      indexrelid: oid,
      indrelid: found.table.oid,
      indnatts: keys.length + included.length,
      indnkeyatts: keys.length,
      indisunique: unique,
      indnullsnotdistinct: nullsNotDistinct,
      indisprimary: constraint?.kind === 'primary',
      indimmediate: true,
      indisvalid: true,
      indisready: true,
      indislive: true,
      indkey: vectorValue([...keys.map(({ column }) => column), ...included]),
      indcollation: () => vectorValue(keyAttributes().map(({ type, collation }) => collationOf(type, collation))),
      indclass: () => vectorValue(classesOf(context, found).map(classOid)),
      indoption: vectorValue(keys.map(({ descending, nullsFirst }) => Number(descending) + 2 * Number(nullsFirst))),
      indexprs: displaySql(context.session, keys.flatMap(({ expression }) => expression ?? []).join(', ')) || null,
      indpred: predicate && displaySql(context.session, predicate),
    };
  });
}

export const INDEX_ROWS: Producers = {
  pg_index: indexRows,
  pg_indexes: (context) =>
    indexesOf(context).map((found) => ({
      schemaname: nameOf(context, found.table.parent),
      tablename: found.table.name,
      indexname: found.index.name,
      indexdef: () => displaySql(context.session, indexDefinition(context.session, found, false)),
    })),
  pg_am: () => [
    { oid: HEAP, amname: 'heap', amtype: 't' },
    ...Object.entries(INDEX_METHODS).map(([amname, oid]) => ({ oid, amname, amtype: 'i' })),
  ],
  // Each class is alone in a family of its own name and OID.
  pg_opclass: (context) =>
    Array.from(knownClasses(context).values(), ({ oid, method, name, type, isDefault }) => ({
      oid,
      opcmethod: INDEX_METHODS[method],
      opcname: name,
      opcnamespace: PG_CATALOG_SCHEMA,
      opcowner: BOOTSTRAP_ROLE,
      opcfamily: oid,
      opcintype: typeWordOid(type),
      opcdefault: isDefault,
    })),
  pg_opfamily: (context) =>
    Array.from(knownClasses(context).values(), ({ oid, method, name }) => ({
      oid,
      opfmethod: INDEX_METHODS[method],
      opfname: name,
      opfnamespace: PG_CATALOG_SCHEMA,
      opfowner: BOOTSTRAP_ROLE,
    })),
};
