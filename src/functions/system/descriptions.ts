/** Functions that spell, find and describe the objects in the catalog. */
import { constraintsOfTable } from '../../catalog/constraints.ts';
import {
  checkDefinition,
  indexColumnDefinition,
  indexDefinition,
  keyConstraintDefinition,
  displaySql,
} from '../../catalog/definitions.ts';
import { foreignKeyDefinition, referenceByOid } from '../../catalog/foreign-keys.ts';
import { isTemporary } from '../../catalog/lookup.ts';
import { COLLATIONS, isVisible, schemaMember, spellType, isInOtherDatabase } from '../../catalog/names.ts';
import type { CatalogObject } from '../../catalog/objects.ts';
import { prettySql } from '../../catalog/pretty-sql.ts';
import { isRoutineVisible } from '../../catalog/routines.ts';
import { triggerDefinition, triggersByOid } from '../../catalog/triggers.ts';
import { SqlError } from '../../types/errors.ts';
import { typeOfOid } from '../../types/sql-type.ts';
import type { SessionServices } from '../context.ts';
import { defineScalar, type FunctionDefinition } from '../definition.ts';
import { defineSessionFunction } from './define.ts';

const CATALOG_OF: Readonly<Record<CatalogObject['kind'], string>> = {
  role: 'pg_authid',
  database: 'pg_database',
  schema: 'pg_namespace',
  subscription: 'pg_subscription',
  job: 'jobs',
  extension: 'pg_extension',
  routine: 'pg_proc',
  table: 'pg_class',
  view: 'pg_class',
  sequence: 'pg_class',
  system: 'pg_class',
};

/** The errors that mean that a name stands for nothing. */
const NOT_FOUND = ['42P01', '42704', '42883', '3F000', '42725'];

function commentOn({ catalog, server }: SessionServices, oid: number, catalogName?: string): string | null {
  const table = catalog.tableOfPart(oid);
  const object = catalog.get(oid);
  const candidates: Record<string, string | undefined> = {
    pg_trigger: triggersByOid(catalog).get(oid)?.trigger.comment,
    pg_proc: server.routineSignature(oid)?.comment,
    pg_class: catalog.indexByOid(oid)?.index.comment,
    pg_constraint: table && constraintsOfTable(table).find((part) => part.oid === oid)?.comment,
    ...(object && { [CATALOG_OF[object.kind]]: object.comment }),
  };
  return Object.entries(candidates).find(([name, comment]) => comment && name === (catalogName ?? name))?.[1] ?? null;
}

function constraintDefinition(session: SessionServices, oid: number, pretty: boolean): string | null {
  const table = session.catalog.tableOfPart(oid);
  const check = table?.checks.find((candidate) => candidate.oid === oid);
  const index = table?.indexes.find(({ constraint }) => constraint?.oid === oid);
  const reference = referenceByOid(session.catalog, oid);
  if (reference) return foreignKeyDefinition(session, reference);
  if (check) return checkDefinition(session, check, pretty);
  return index ? keyConstraintDefinition({ table: table!, index }) : null;
}

function viewDefinition({ catalog, server }: SessionServices, oid: number): string | null {
  const view = catalog.getAs('view', oid);
  return view ? server.viewDefinition(view) : null;
}

const VIEW = { name: 'pg_get_viewdef', returns: 'text', doc: "A view's query." } as const;

const definitions: FunctionDefinition[] = [
  defineSessionFunction(
    {
      name: 'format_type',
      args: ['oid', 'int4'],
      returns: 'text',
      strict: false,
      doc: 'The SQL name of a type, with a modifier.',
    },
    (session) => (oid: number | null, typmod: number | null) =>
      oid === null ? null : oid === 0 ? '-' : (spellType(session, oid, typmod) ?? '???'),
  ),
  defineScalar({
    name: 'pg_get_expr',
    args: ['pg_node_tree', 'oid', 'bool'],
    defaults: ['false'],
    returns: 'text',
    doc: 'The SQL of an expression in the catalog, which holds it as SQL already.',
    body: (sql: string, _: number, pretty: boolean) => (pretty ? prettySql(sql) : sql),
  }),
  defineSessionFunction(
    {
      name: 'pg_get_indexdef',
      args: ['oid', 'int4', 'bool'],
      defaults: ['0', 'false'],
      returns: 'text',
      doc: 'The statement that creates an index or, given a position, one of its columns.',
    },
    (session) => (oid: number, position: number, pretty: boolean) => {
      const found = session.catalog.indexByOid(oid);
      if (!found) return null;
      return displaySql(
        session,
        position === 0 ? indexDefinition(session, found, pretty) : indexColumnDefinition(found, position, pretty),
      );
    },
  ),
  defineSessionFunction(
    {
      name: 'pg_get_constraintdef',
      args: ['oid', 'bool'],
      defaults: ['false'],
      returns: 'text',
      doc: 'The SQL of a constraint.',
    },
    (session) => (oid: number, pretty: boolean) => constraintDefinition(session, oid, pretty),
  ),
  defineSessionFunction(
    {
      name: 'pg_get_triggerdef',
      args: ['oid', 'bool'],
      defaults: ['false'],
      returns: 'text',
      doc: 'The statement that creates a trigger.',
    },
    (session) => (oid: number, pretty: boolean) => {
      const found = triggersByOid(session.catalog).get(oid);
      return found && !isInOtherDatabase(session.catalog, session.database, found.relation.oid)
        ? triggerDefinition(session, found, pretty)
        : null;
    },
  ),
  defineSessionFunction(
    { name: 'pg_trigger_depth', args: [], returns: 'int4', doc: 'How many triggers the caller is inside.' },
    (session) => () => session.triggerDepth,
  ),
  defineSessionFunction(
    { ...VIEW, args: ['oid', 'bool'], defaults: ['false'] },
    (session) => (oid: number) => viewDefinition(session, oid),
  ),
  defineSessionFunction({ ...VIEW, args: ['oid', 'int4'] }, (session) => (oid: number) => viewDefinition(session, oid)),
  defineSessionFunction(
    { ...VIEW, args: ['text', 'bool'], defaults: ['false'] },
    (session, { objects }) =>
      (name: string) =>
        viewDefinition(session, objects!.oidOf('regclass', name)),
  ),
  ...(
    [
      ['pg_get_function_arguments', 'arguments', "A function's arguments, with their defaults."],
      ['pg_get_function_identity_arguments', 'identityArguments', "A function's arguments."],
      ['pg_get_functiondef', 'definition', "The statement that creates a user's function or procedure."],
      ['pg_get_function_sqlbody', 'body', "A function's RETURN or BEGIN ATOMIC body."],
      ['pg_get_function_result', 'result', 'What a function returns.'],
    ] as const
  ).map(([name, part, doc]) =>
    defineSessionFunction(
      { name, args: ['oid'], returns: 'text', doc },
      (session) => (oid: number) => session.server.routineSignature(oid)?.[part] ?? null,
    ),
  ),
  defineSessionFunction(
    { name: 'pg_get_userbyid', args: ['oid'], returns: 'name', doc: 'The name of a role.' },
    (session) => (oid: number) => session.catalog.getAs('role', oid)?.name ?? `unknown (OID=${oid})`,
  ),
];

const OBJECT_COMMENT = { name: 'obj_description', returns: 'text', doc: 'The comment on an object.' } as const;

const comments: FunctionDefinition[] = [
  defineSessionFunction({ ...OBJECT_COMMENT, args: ['oid'] }, (session) => (oid: number) => commentOn(session, oid)),
  ...['obj_description', 'shobj_description'].map((name) =>
    defineSessionFunction(
      { ...OBJECT_COMMENT, name, args: ['oid', 'name'] },
      (session) => (oid: number, catalogName: string) => commentOn(session, oid, catalogName),
    ),
  ),
  defineSessionFunction(
    { name: 'col_description', args: ['oid', 'int4'], returns: 'text', doc: 'The comment on a column.' },
    (session) => (oid: number, number: number) => {
      const relation = session.catalog.relationByOid(oid);
      if (number === 0 || !relation || relation.kind === 'sequence') return relation?.comment ?? null;
      const column =
        relation.kind === 'table' ? relation.columns.find(({ id }) => id === number) : relation.columns[number - 1];
      return column?.comment ?? null;
    },
  ),
];

function memberVisible(session: SessionServices, oid: number): boolean | null {
  const member = schemaMember(session.catalog, oid);
  return member ? isVisible(session, member) : null;
}

const VISIBLE = {
  args: ['oid'],
  returns: 'bool',
  doc: 'Whether the search path finds an object by its bare name.',
} as const;

const lookups: FunctionDefinition[] = [
  defineSessionFunction(
    { ...VISIBLE, name: 'pg_table_is_visible' },
    (session) => (oid: number) => memberVisible(session, oid),
  ),
  defineSessionFunction(
    { ...VISIBLE, name: 'pg_type_is_visible' },
    (session) => (oid: number) =>
      typeOfOid(oid) ? true : (memberVisible(session, oid) ?? (spellType(session, oid, null) ? true : null)),
  ),
  ...['pg_function_is_visible', 'pg_operator_is_visible'].map((name) =>
    defineSessionFunction({ ...VISIBLE, name }, (session) => (oid: number) => {
      const own = session.catalog.getAs('routine', oid);
      if (own) return isRoutineVisible(session, own);
      const routine = session.server.routineSignature(oid);
      return routine ? session.searchPath.includes(routine.schema) : null;
    }),
  ),
  defineScalar({
    ...VISIBLE,
    name: 'pg_collation_is_visible',
    body: (oid: number) => Object.values(COLLATIONS).includes(oid) || null,
  }),
  ...(
    ['regclass', 'regtype', 'regproc', 'regprocedure', 'regoper', 'regoperator', 'regnamespace', 'regrole'] as const
  ).map((type) =>
    defineSessionFunction(
      {
        name: `to_${type}`,
        args: ['text'],
        returns: type,
        doc: `A name as ${type}, or NULL when nothing has that name.`,
      },
      (_, { objects }) =>
        (name: string) => {
          try {
            return objects!.oidOf(type, name);
          } catch (error) {
            if (error instanceof SqlError && NOT_FOUND.includes(error.code)) return null;
            throw error;
          }
        },
    ),
  ),
  defineSessionFunction(
    {
      name: 'pg_relation_is_publishable',
      args: ['regclass'],
      returns: 'bool',
      doc: 'Whether a relation is a lasting table.',
    },
    ({ catalog }) =>
      (oid: number) => {
        const table = catalog.getAs('table', oid);
        if (!table) return schemaMember(catalog, oid) ? false : null;
        return !table.unlogged && !isTemporary(catalog, oid);
      },
  ),
];

/** Clients call these on the rows of catalogs that are always empty here. */
const absentDefinitions: FunctionDefinition[] = [
  ['pg_get_ruledef', 'rules besides those of views'],
  ['pg_get_partkeydef', 'partitioned tables'],
  ['pg_get_partition_constraintdef', 'partitioned tables'],
  ['pg_get_statisticsobjdef', 'statistics objects'],
  ['pg_get_statisticsobjdef_columns', 'statistics objects'],
].map(([name, kind]) =>
  defineScalar({
    name,
    args: ['oid', 'bool'],
    defaults: ['false'],
    returns: 'text',
    doc: `NULL: there are no ${kind}.`,
    body: () => null,
  }),
);

const absentLookups = [
  'opfamily',
  'conversion',
  'statistics_obj',
  'ts_config',
  'ts_dict',
  'ts_parser',
  'ts_template',
].map((kind) =>
  defineScalar({
    ...VISIBLE,
    name: `pg_${kind}_is_visible`,
    doc: 'NULL: there are no objects of the kind.',
    body: () => null,
  }),
);

export const descriptionFunctions: readonly FunctionDefinition[] = [
  ...definitions,
  ...comments,
  ...lookups,
  ...absentDefinitions,
  ...absentLookups,
];
