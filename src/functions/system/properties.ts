/** Small facts about types, relations and indexes, which tools ask for while they read the catalog. */
import { declaredKeysOf } from '../../catalog/columns.ts';
import { spellType } from '../../catalog/names.ts';
import type { Index } from '../../catalog/objects.ts';
import { INDEX_METHODS } from '../../catalog/operator-classes.ts';
import { typeFacts } from '../../catalog/type-facts.ts';
import { typeOfOid } from '../../types/sql-type.ts';
import type { SqlArray, Value } from '../../types/value.ts';
import type { SessionServices } from '../context.ts';
import { defineScalar, defineSet, type FunctionDefinition } from '../definition.ts';
import { defineSessionFunction } from './define.ts';

/** By function, this is the column of `information_schema.columns` that it computes. */
const TYPE_FACTS = {
  _pg_char_max_length: 'character_maximum_length',
  _pg_char_octet_length: 'character_octet_length',
  _pg_numeric_precision: 'numeric_precision',
  _pg_numeric_precision_radix: 'numeric_precision_radix',
  _pg_numeric_scale: 'numeric_scale',
  _pg_datetime_precision: 'datetime_precision',
  _pg_interval_type: 'interval_type',
};

const ofTypes: FunctionDefinition[] = [
  ...Object.entries(TYPE_FACTS).map(([name, fact]) =>
    defineScalar({
      name,
      schema: 'information_schema',
      args: ['oid', 'int4'],
      returns: fact === 'interval_type' ? 'text' : 'int4',
      doc: `The ${fact} of a type with a modifier.`,
      body(oid: number, typmod: number) {
        const type = typeOfOid(oid);
        return (type && typeFacts({ ...type, typmod })[fact]) ?? null;
      },
    }),
  ),
  ...(
    [
      ['_pg_truetypid', 'atttypid', 'oid'],
      ['_pg_truetypmod', 'atttypmod', 'int4'],
    ] as const
  ).map(([name, field, returns]) =>
    defineScalar({
      name,
      schema: 'information_schema',
      args: ['record', 'record'],
      returns,
      doc: `The ${field} of a row of pg_attribute, given also its row of pg_type.`,
      bind({ argTypes: [{ fields = [] }] }) {
        const position = fields.findIndex((each) => each.name === field);
        return (attribute: readonly Value[]) => attribute[position] ?? null;
      },
    }),
  ),
  defineSessionFunction(
    {
      name: 'oidvectortypes',
      args: ['oidvector'],
      returns: 'text',
      doc: 'The names of the types, with commas between them.',
    },
    (session) => (oids: SqlArray) =>
      oids.items.map((oid) => spellType(session, oid as number, null) ?? '???').join(', '),
  ),
];

/** These are the bits of UPDATE, INSERT and DELETE. */
const ALL_CHANGES = 28;

function isTable({ catalog }: SessionServices, oid: number): boolean {
  return catalog.getAs('table', oid) !== undefined;
}

const ofRelations: FunctionDefinition[] = [
  defineSet({
    name: 'pg_partition_ancestors',
    args: ['regclass'],
    returns: 'regclass',
    columns: [{ name: 'relid', type: 'regclass' }],
    doc: 'No rows: no table is a partition.',
    body: () => [],
  }),
  defineSessionFunction(
    {
      name: 'pg_relation_filenode',
      args: ['regclass'],
      returns: 'oid',
      doc: "The number that names a relation's stored data.",
    },
    ({ catalog }) =>
      (oid: number) => {
        const relation = catalog.relationByOid(oid);
        return relation && 'filenode' in relation ? relation.filenode : (catalog.indexByOid(oid)?.index.oid ?? null);
      },
  ),
  defineSessionFunction(
    {
      name: 'pg_relation_is_updatable',
      args: ['regclass', 'bool'],
      returns: 'int4',
      doc: 'A bit for each kind of change that a relation takes.',
    },
    (session) => (oid: number) => (isTable(session, oid) ? ALL_CHANGES : 0),
  ),
  defineSessionFunction(
    {
      name: 'pg_column_is_updatable',
      args: ['regclass', 'int2', 'bool'],
      returns: 'bool',
      doc: 'Whether a column can be changed.',
    },
    (session) => (oid: number, column: number) => column > 0 && isTable(session, oid),
  ),
];

/** By property, these are the index methods that have it. */
const METHOD_PROPERTIES = new Map([
  ['can_order', 'btree'],
  ['can_unique', 'btree'],
  ['can_multi_col', 'btree gist gin brin'],
  ['can_exclude', 'btree hash gist spgist'],
  ['can_include', 'btree gist spgist'],
]);
const INDEX_PROPERTIES = new Map([
  ['clusterable', 'btree gist'],
  ['index_scan', 'btree hash gist spgist'],
  ['bitmap_scan', 'btree hash gist spgist gin brin'],
  ['backward_scan', 'btree hash'],
]);
const COLUMN_PROPERTIES = new Map([
  ['orderable', 'btree'],
  ['distance_orderable', ''],
  ['returnable', 'btree spgist'],
  ['search_array', 'btree'],
  ['search_nulls', 'btree gist spgist brin'],
]);

function hasProperty(properties: ReadonlyMap<string, string>, property: string, method = 'btree'): boolean | null {
  return properties.get(property.toLowerCase())?.split(' ').includes(method) ?? null;
}

function columnProperty(index: Index, position: number, property: string): boolean | null {
  const { included = [], method } = index;
  const keys = declaredKeysOf(index);
  const name = property.toLowerCase();
  if (position < 1 || position > keys.length + included.length) return null;
  if (position > keys.length) return name === 'returnable' ? true : name.endsWith('orderable') ? false : null;
  const { descending, nullsFirst } = keys[position - 1];
  const order = new Map(
    Object.entries({ asc: !descending, desc: descending, nulls_first: nullsFirst, nulls_last: !nullsFirst }),
  );
  return order.has(name) ? !method && order.get(name)! : hasProperty(COLUMN_PROPERTIES, name, method);
}

const ofIndexes: FunctionDefinition[] = [
  defineScalar({
    name: 'pg_indexam_has_property',
    args: ['oid', 'text'],
    returns: 'bool',
    doc: 'Whether an index method has a property, such as can_order.',
    body(oid: number, property: string) {
      const method = Object.keys(INDEX_METHODS).find((name) => INDEX_METHODS[name] === oid);
      return method ? hasProperty(METHOD_PROPERTIES, property, method) : null;
    },
  }),
  defineSessionFunction(
    {
      name: 'pg_index_has_property',
      args: ['regclass', 'text'],
      returns: 'bool',
      doc: 'Whether an index has a property, such as index_scan.',
    },
    ({ catalog }) =>
      (oid: number, property: string) => {
        const found = catalog.indexByOid(oid);
        return found ? hasProperty(INDEX_PROPERTIES, property, found.index.method) : null;
      },
  ),
  defineSessionFunction(
    {
      name: 'pg_index_column_has_property',
      args: ['regclass', 'int4', 'text'],
      returns: 'bool',
      doc: "Whether an index's column has a property, such as desc.",
    },
    ({ catalog }) =>
      (oid: number, position: number, property: string) => {
        const found = catalog.indexByOid(oid);
        return found ? columnProperty(found.index, position, property) : null;
      },
  ),
  defineScalar({
    name: 'pg_opclass_is_visible',
    args: ['oid'],
    returns: 'bool',
    doc: 'True: every operator class is in pg_catalog.',
    body: () => true,
  }),
];

export const propertyFunctions: readonly FunctionDefinition[] = [...ofTypes, ...ofRelations, ...ofIndexes];
