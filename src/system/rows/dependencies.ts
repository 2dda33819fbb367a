/** The catalogs that refer to objects of any kind: dependencies, comments and initial privileges. */
import { aclArray } from '../../catalog/acl.ts';
import { declaredKeysOf } from '../../catalog/columns.ts';
import { constraintsOfTable } from '../../catalog/constraints.ts';
import { relationsIn } from '../../catalog/definitions.ts';
import {
  FIRST_USER_OID,
  TIMESCALE_SCHEMA,
  VARVE_EXTENSION,
  VARVE_SCHEMA,
  type Relation,
  type Table,
  type Routine,
} from '../../catalog/objects.ts';
import { objectsUsedBy } from '../../catalog/routines.ts';
import { isIdentitySequence } from '../../ddl/sequences.ts';
import { keysGroupedBy } from '../../planner/binder/index.ts';
import type { StatementContext } from '../../statements/context.ts';
import { attributesOf } from '../attributes.ts';
import { CATALOG_TABLES } from '../columns/catalog-tables.ts';
import { isOperator, ROUTINES } from '../routines.ts';
import { databasesOf, extensionsOf, rolesOf } from './server.ts';
import { indexesOf, relationsOf, schemasOf, type Producers, type Row } from './shared.ts';
import { triggersOf } from './triggers.ts';
import { LANGUAGES, routinesOf } from './user-routines.ts';

type CatalogName = keyof typeof CATALOG_TABLES;
type Address = readonly [catalog: CatalogName, oid: number, column?: number];

/** Normal, automatic, internal, or membership of an extension. */
function depends(
  [catalog, objid]: Address,
  deptype: 'n' | 'a' | 'i' | 'e',
  [target, refobjid, refobjsubid]: Address,
): Row {
  return {
    classid: CATALOG_TABLES[catalog][0],
    objid,
    refclassid: CATALOG_TABLES[target][0],
    refobjid,
    refobjsubid,
    deptype,
  };
}

function addressOf({ session }: StatementContext, oid: number): Address {
  return [session.catalog.getAs('routine', oid) ? 'pg_proc' : 'pg_class', oid];
}

function* routineDependencies(context: StatementContext, routine: Routine): Iterable<Row> {
  const self: Address = ['pg_proc', routine.oid];
  yield depends(self, 'n', ['pg_namespace', routine.parent]);
  const inDefaults = routine.parameters.flatMap((parameter) => relationsIn(parameter.default ?? ''));
  for (const oid of [...objectsUsedBy(routine), ...inDefaults]) yield depends(self, 'n', addressOf(context, oid));
}

function* tableDependencies(
  context: StatementContext,
  { oid, columns, checks, indexes, foreignKeys = [] }: Table,
): Iterable<Row> {
  for (const key of foreignKeys) {
    const self: Address = ['pg_constraint', key.oid];
    for (const id of key.columns) yield depends(self, 'a', ['pg_class', oid, id]);
    for (const id of key.parentColumns) yield depends(self, 'n', ['pg_class', key.parent, id]);
    yield depends(self, 'n', ['pg_class', key.index]);
  }
  for (const column of columns) {
    if (column.defaultOid === undefined) continue;
    yield depends(['pg_attrdef', column.defaultOid], column.generation ? 'i' : 'a', ['pg_class', oid, column.id]);
    for (const used of relationsIn(column.default ?? ''))
      yield depends(['pg_attrdef', column.defaultOid], 'n', addressOf(context, used));
  }
  for (const check of checks)
    for (const used of relationsIn(check.sql))
      yield depends(['pg_constraint', check.oid], 'n', addressOf(context, used));
  for (const check of checks) yield depends(['pg_constraint', check.oid], 'a', ['pg_class', oid]);
  for (const index of indexes) {
    const holder: Address = index.constraint ? ['pg_constraint', index.constraint.oid] : ['pg_class', index.oid];
    if (index.constraint) yield depends(['pg_class', index.oid], 'i', holder);
    for (const { column } of declaredKeysOf(index)) yield depends(holder, 'a', ['pg_class', oid, column]);
  }
}

/** These belong to the varve extension, so that pg_dump leaves them out. */
const EXTENSION_SCHEMAS = [VARVE_SCHEMA, TIMESCALE_SCHEMA];

function* relationDependencies(context: StatementContext, relation: Relation): Iterable<Row> {
  const self: Address = ['pg_class', relation.oid];
  if (EXTENSION_SCHEMAS.includes(relation.parent)) yield depends(self, 'e', ['pg_extension', VARVE_EXTENSION]);
  if (relation.kind !== 'system') yield depends(self, 'n', ['pg_namespace', relation.parent]);
  if (relation.kind === 'table') yield* tableDependencies(context, relation);
  if (relation.kind === 'sequence' && relation.ownedBy) {
    const { table, column } = relation.ownedBy;
    yield depends(self, isIdentitySequence(context, relation) ? 'i' : 'a', ['pg_class', table, column]);
  }
  if (relation.kind !== 'view') return;
  yield depends(['pg_rewrite', relation.oid], 'i', self);
  for (const { oid } of relation.routines ?? []) yield depends(['pg_rewrite', relation.oid], 'n', ['pg_proc', oid]);
  for (const key of keysGroupedBy(relation, context.bindContext))
    yield depends(['pg_rewrite', relation.oid], 'n', ['pg_constraint', key]);
  for (const { oid, columns } of relation.sources) {
    const used = columns.filter((column) => column.used).map(({ id }) => id);
    for (const id of used.length > 0 ? used : [0])
      yield depends(['pg_rewrite', relation.oid], 'n', ['pg_class', oid, id]);
  }
}

function described(
  catalog: CatalogName,
  objects: readonly ({ oid: number; comment?: string; column?: number } | undefined)[],
): Row[] {
  return objects.flatMap((object) =>
    object?.comment
      ? {
          objoid: object.oid,
          classoid: CATALOG_TABLES[catalog][0],
          objsubid: object.column,
          description: object.comment,
        }
      : [],
  );
}

function descriptions(context: StatementContext): Row[] {
  const relations = relationsOf(context, 'table', 'view', 'sequence');
  const indexes = indexesOf(context).map(({ index }) => index);
  const columns = relations.flatMap((relation) =>
    attributesOf(relation).map(({ number, comment }) => ({ oid: relation.oid, column: number, comment })),
  );

  const routines = ROUTINES.filter((routine) => !isOperator(routine)).map(({ oid, doc }) => ({ oid, comment: doc }));
  return [
    ...described('pg_proc', [...routines, ...routinesOf(context)]),
    ...described(
      'pg_trigger',
      triggersOf(context).map(({ trigger }) => trigger),
    ),
    ...described('pg_namespace', schemasOf(context)),
    ...described('pg_extension', extensionsOf(context)),
    ...described('pg_class', [...relations, ...indexes, ...columns]),
    ...described('pg_constraint', relationsOf(context, 'table').flatMap(constraintsOfTable)),
  ];
}

/** Lists the roles that own an object or are named in its grants. As in PostgreSQL, the built-in ones are left out. */
function roleDependencies(context: StatementContext): Row[] {
  const held = [
    ...databasesOf(context).map((object) => ['pg_database', object] as const),
    ...routinesOf(context).map((object) => ['pg_proc', object] as const),
    ...schemasOf(context).map((object) => ['pg_namespace', object] as const),
    ...relationsOf(context, 'table', 'view', 'sequence').map((object) => ['pg_class', object] as const),
  ];
  return held.flatMap(([catalog, { oid, owner, grants = [] }]) =>
    [...new Set([owner, ...grants.flatMap(({ grantee, grantor }) => [grantee, grantor])])]
      .filter((role) => role >= FIRST_USER_OID)
      .map((role) => ({
        ...depends([catalog, oid], 'a', ['pg_authid', role]),
        dbid: catalog === 'pg_database' ? 0 : context.session.database,
        deptype: role === owner ? 'o' : 'a',
      })),
  );
}

export const DEPENDENCY_ROWS: Producers = {
  pg_shdepend: roleDependencies,
  pg_depend: (context) => [
    ...schemasOf(context)
      .filter(({ oid }) => EXTENSION_SCHEMAS.includes(oid))
      .map(({ oid }) => depends(['pg_namespace', oid], 'e', ['pg_extension', VARVE_EXTENSION])),
    ...extensionsOf(context).map(({ oid, schema }) => depends(['pg_extension', oid], 'n', ['pg_namespace', schema])),
    ...triggersOf(context).flatMap(({ relation, trigger: { oid, routine, when = '' } }) => [
      depends(['pg_trigger', oid], 'a', ['pg_class', relation.oid]),
      ...[routine, ...relationsIn(when)].map((used) => depends(['pg_trigger', oid], 'n', addressOf(context, used))),
    ]),
    ...routinesOf(context).flatMap((routine) => [...routineDependencies(context, routine)]),
    depends(['pg_language', LANGUAGES.plpgsql], 'e', [
      'pg_extension',
      context.session.catalog.extension(0, 'plpgsql')!.oid,
    ]),
    ...relationsOf(context).flatMap((relation) => [...relationDependencies(context, relation)]),
  ],
  pg_description: descriptions,
  pg_shdescription: (context) => [
    ...described('pg_database', databasesOf(context)),
    ...described('pg_authid', rolesOf(context)),
  ],
  // pg_dump writes out only the grants that differ from these.
  pg_init_privs: (context) =>
    [...schemasOf(context).filter(({ parent }) => parent === 0), ...relationsOf(context, 'system')].map(
      ({ kind, oid, grants }) => ({
        objoid: oid,
        classoid: CATALOG_TABLES[kind === 'schema' ? 'pg_namespace' : 'pg_class'][0],
        privtype: 'i',
        initprivs: aclArray(context.session.catalog, grants),
      }),
    ),
};
