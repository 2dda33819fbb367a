/** The catalogs of relations and of their columns, indexes and constraints. */
import { aclArray } from '../../catalog/acl.ts';
import type { TableIndex } from '../../catalog/catalog.ts';
import { declaredKeysOf } from '../../catalog/columns.ts';
import { displaySql } from '../../catalog/definitions.ts';
import { ACTION_LETTERS, hasReferences } from '../../catalog/foreign-keys.ts';
import { isTemporary } from '../../catalog/lookup.ts';
import type { Relation, Table } from '../../catalog/objects.ts';
import { INDEX_METHODS } from '../../catalog/operator-classes.ts';
import { portableOptions } from '../../catalog/point-keys.ts';
import { hasPrivilege } from '../../catalog/privileges.ts';
import { isRollup } from '../../catalog/rollups.ts';
import { bindOver } from '../../ddl/expressions.ts';
import { VARVE_OPTIONS } from '../../ddl/layout.ts';
import { OPTIONS_POLICY, optionsPolicyCondition } from '../../ddl/options-policy.ts';
import { shownRollupOptions } from '../../ddl/rollup-options.ts';
import { columnsUsed } from '../../planner/traverse.ts';
import type { StatementContext } from '../../statements/context.ts';
import { modifierOf } from '../../types/modifiers.ts';
import { oidOf } from '../../types/sql-type.ts';
import { sqlArray } from '../../types/value.ts';
import { attributesOf, type Attribute } from '../attributes.ts';
import { viewDefinition } from '../view-definition.ts';
import { HEAP, indexAttributes } from './indexes.ts';
import { indexesOf, nameOf, presentedKind, relationsOf, settingsArray, type Producers, type Row } from './shared.ts';
import { tableUsage } from './storage.ts';
import { collationOf, physicalForm } from './types.ts';

const PAGE_BYTES = 8192;
const KIND_LETTERS = { table: 'r', view: 'v', sequence: 'S' };

function placement(context: StatementContext, relation: Relation): Row {
  const owner = relation.kind === 'sequence' && relation.ownedBy && context.session.catalog.get(relation.ownedBy.table);
  const isUnlogged = [relation, owner || relation].some((object) => 'unlogged' in object && object.unlogged);
  const relpersistence = isTemporary(context.session.catalog, relation.oid) ? 't' : isUnlogged ? 'u' : 'p';
  return { relnamespace: relation.parent, relowner: relation.owner, relpersistence, relispopulated: true };
}

/** Varve's own options are left to `varve.tables` and `pg_policy`, so that a dump restores into PostgreSQL. */
function tableFacts(context: StatementContext, table: Table): Row {
  return {
    relfilenode: table.filenode,
    relpages: () => Math.ceil(tableUsage(context, table).bytes / PAGE_BYTES),
    reltuples: () => Math.fround(tableUsage(context, table).liveRows),
    relnatts: table.nextColumnId - 1,
    relhasindex: table.indexes.length > 0,
    relchecks: table.checks.length,
    relhastriggers: () => !!table.triggers || hasReferences(context.session.catalog, table),
    reloptions: settingsArray(
      Object.entries(table.options).filter(([name]) => !VARVE_OPTIONS.includes(name) && !name.includes('.')),
    ),
  };
}

function classRow(context: StatementContext, relation: Relation): Row {
  const kind = presentedKind(relation);
  return {
    ...placement(context, relation),
    oid: relation.oid,
    relname: relation.name,
    reltype: kind === 'sequence' ? 0 : relation.oid,
    relam: kind === 'table' ? HEAP : 0,
    relkind: isRollup(relation) ? 'm' : KIND_LETTERS[kind],
    reltuples: kind === 'sequence' ? 1 : -1,
    relnatts: () => attributesOf(relation).length,
    relhastriggers: relation.kind === 'view' && !!relation.triggers,
    relhasrules: relation.kind === 'view',
    relreplident: relation.kind === 'table' || isRollup(relation) ? 'd' : 'n',
    relacl: () => aclArray(context.session.catalog, relation.grants),
    ...(relation.kind === 'table' && tableFacts(context, relation)),
    ...(relation.kind === 'view' && { reloptions: settingsArray(Object.entries(relation.options ?? {})) }),
    ...(isRollup(relation) && {
      reloptions: settingsArray(shownRollupOptions(relation)),
      relhasindex: !!relation.rollup.indexes?.length,
    }),
  };
}

function indexClassRow(context: StatementContext, { table, index }: TableIndex): Row {
  return {
    ...placement(context, table),
    oid: index.oid,
    relname: index.name,
    relam: INDEX_METHODS[index.method ?? 'btree'],
    relfilenode: index.oid,
    relkind: 'i',
    relnatts: declaredKeysOf(index).length + (index.included?.length ?? 0),
    relreplident: 'n',
    reloptions: settingsArray(portableOptions(index)),
  };
}

function attributeRow(attrelid: number, { number, name, type, notNull, identity, ...column }: Attribute): Row {
  const { length, byValue, align, storage } = physicalForm(type);
  return {
    attrelid,
    attname: name,
    atttypid: oidOf(type),
    attstattarget: -1,
    attlen: length,
    attnum: number,
    attndims: type.name === 'array' ? 1 : 0,
    attcacheoff: -1,
    atttypmod: modifierOf(type),
    attbyval: byValue,
    attalign: align,
    attstorage: storage,
    attnotnull: notNull,
    atthasdef: (column.default ?? column.generation) !== undefined && !identity,
    attgenerated: column.generation && 's',
    attidentity: identity === 'byDefault' ? 'd' : identity?.[0],
    attislocal: true,
    attcollation: collationOf(type, column.collation),
  };
}

/** A table's numbers have no gaps: a dropped column keeps its row. */
function attributeRows(relation: Relation): Row[] {
  const rows = new Map(
    attributesOf(relation).map((attribute) => [attribute.number, attributeRow(relation.oid, attribute)]),
  );
  const dropped = {
    attrelid: relation.oid,
    attisdropped: true,
    attislocal: true,
    atttypmod: -1,
    attalign: 'i',
    attstorage: 'p',
  };
  return Array.from({ length: relation.kind === 'table' ? relation.nextColumnId - 1 : rows.size }, (_, position) => {
    const attnum = position + 1;
    return rows.get(attnum) ?? { ...dropped, attnum, attname: `........pg.dropped.${attnum}........` };
  });
}

function constraintRows(context: StatementContext, table: Table): Row[] {
  const shared = {
    connamespace: table.parent,
    conrelid: table.oid,
    conislocal: true,
    confupdtype: ' ',
    confdeltype: ' ',
    confmatchtype: ' ',
  };
  const checks = table.checks.map(({ oid, name, sql, notValid, noInherit }) => ({
    ...shared,
    oid,
    conname: name,
    contype: 'c',
    convalidated: !notValid,
    connoinherit: noInherit,
    conkey: () => sqlArray([...columnsUsed(bindOver(context, sql, table).expr)]),
    conbin: displaySql(context.session, sql),
  }));
  const keys = table.indexes.flatMap(({ oid, name, keys: columns, constraint }) => {
    if (!constraint) return [];
    const conkey = sqlArray(columns.map(({ column }) => column));
    return {
      ...shared,
      oid: constraint.oid,
      conname: name,
      contype: constraint.kind[0],
      convalidated: true,
      conindid: oid,
      connoinherit: true,
      conkey,
    };
  });
  const foreignKeys = (table.foreignKeys ?? []).map((key) => ({
    ...shared,
    oid: key.oid,
    conname: key.name,
    contype: 'f',
    condeferrable: key.deferrable,
    condeferred: key.initiallyDeferred,
    convalidated: !key.notValid,
    conindid: key.index,
    confrelid: key.parent,
    confupdtype: ACTION_LETTERS[key.onUpdate],
    confdeltype: ACTION_LETTERS[key.onDelete],
    confmatchtype: key.matchFull ? 'f' : 's',
    connoinherit: true,
    conkey: sqlArray(key.columns),
    confkey: sqlArray(key.parentColumns),
    confdelsetcols: key.resetColumns && sqlArray(key.resetColumns),
  }));
  const triggers = (table.triggers ?? []).flatMap(({ name, constraint }) => {
    if (!constraint) return [];
    const { oid, deferrable: condeferrable, initiallyDeferred: condeferred } = constraint;
    return {
      ...shared,
      oid,
      conname: name,
      contype: 't',
      condeferrable,
      condeferred,
      convalidated: true,
      connoinherit: true,
    };
  });
  return [...checks, ...keys, ...foreignKeys, ...triggers];
}

function presentedAs(context: StatementContext, kind: 'table' | 'view'): Relation[] {
  return relationsOf(context).filter((relation) => presentedKind(relation) === kind && !isRollup(relation));
}

export const RELATION_ROWS: Producers = {
  pg_class: (context) => [
    ...relationsOf(context).map((relation) => classRow(context, relation)),
    ...indexesOf(context).map((found) => indexClassRow(context, found)),
  ],
  pg_attribute: (context) => [
    ...relationsOf(context).flatMap(attributeRows),
    ...indexesOf(context).flatMap((found) =>
      indexAttributes(context, found).map((column) => attributeRow(found.index.oid, column)),
    ),
  ],
  pg_attrdef: (context) =>
    relationsOf(context, 'table').flatMap(({ oid, columns }) =>
      columns
        .filter((column) => (column.default ?? column.generation) !== undefined && !column.identity && !column.hidden)
        .map((column) => ({
          oid: column.defaultOid,
          adrelid: oid,
          adnum: column.id,
          adbin: displaySql(context.session, column.default ?? column.generation!),
        })),
    ),

  pg_constraint: (context) => relationsOf(context, 'table').flatMap((table) => constraintRows(context, table)),
  pg_policy: (context) =>
    relationsOf(context, 'table').flatMap((table) => {
      const polqual = optionsPolicyCondition(table, context.session.catalog);
      const { oid } = table;
      return polqual
        ? { oid, polname: OPTIONS_POLICY, polrelid: oid, polcmd: '*', polroles: sqlArray([0]), polqual }
        : [];
    }),
  // A view's rule has the view's OID.
  pg_rewrite: (context) =>
    relationsOf(context, 'view').map(({ oid, sql }) => {
      return {
        oid,
        rulename: '_RETURN',
        ev_class: oid,
        ev_type: '1',
        ev_enabled: 'O',
        is_instead: true,
        ev_qual: '<>',
        ev_action: sql,
      };
    }),
  pg_sequence: (context) =>
    relationsOf(context, 'sequence').map(({ oid, type, start, increment, max, min, cache, cycle }) => {
      const [seqstart, seqincrement, seqmax, seqmin, seqcache] = [start, increment, max, min, cache].map(BigInt);
      return {
        seqrelid: oid,
        seqtypid: oidOf(type),
        seqstart,
        seqincrement,
        seqmax,
        seqmin,
        seqcache,
        seqcycle: cycle,
      };
    }),
  pg_tables: (context) =>
    presentedAs(context, 'table').map((table) => ({
      schemaname: nameOf(context, table.parent),
      tablename: table.name,
      tableowner: nameOf(context, table.owner),
      hasindexes: table.kind === 'table' && table.indexes.length > 0,
      hasrules: false,
      hastriggers: () => table.kind === 'table' && (!!table.triggers || hasReferences(context.session.catalog, table)),
      rowsecurity: false,
    })),
  pg_views: (context) =>
    presentedAs(context, 'view').map((view) => ({
      schemaname: nameOf(context, view.parent),
      viewname: view.name,
      viewowner: nameOf(context, view.owner),
      definition: () => (view.kind === 'view' ? viewDefinition(context.session, view) : null),
    })),
  pg_matviews: (context) =>
    relationsOf(context, 'view')
      .filter(isRollup)
      .map((view) => ({
        schemaname: nameOf(context, view.parent),
        matviewname: view.name,
        matviewowner: nameOf(context, view.owner),
        hasindexes: !!view.rollup.indexes?.length,
        ispopulated: true,
        definition: () => viewDefinition(context.session, view),
      })),
  pg_sequences: (context) =>
    relationsOf(context, 'sequence').map((sequence) => {
      const { last, called } = context.store.sequenceState(sequence);
      const mayRead = (['SELECT', 'USAGE'] as const).some((privilege) =>
        hasPrivilege(context.session, sequence, privilege),
      );
      return {
        schemaname: nameOf(context, sequence.parent),
        sequencename: sequence.name,
        sequenceowner: nameOf(context, sequence.owner),
        data_type: oidOf(sequence.type),
        start_value: BigInt(sequence.start),
        min_value: BigInt(sequence.min),
        max_value: BigInt(sequence.max),
        increment_by: BigInt(sequence.increment),
        cycle: sequence.cycle,
        cache_size: BigInt(sequence.cache),
        last_value: called && mayRead ? last : null,
      };
    }),
};
