/** information_schema, but for its columns. It shows a role only what it owns or has a privilege on. */
import { columnById } from '../../catalog/columns.ts';
import { displaySql } from '../../catalog/definitions.ts';
import { referencesFrom, type Reference } from '../../catalog/foreign-keys.ts';
import { isTemporary } from '../../catalog/lookup.ts';
import { COLLATIONS } from '../../catalog/names.ts';
import { PG_CATALOG_SCHEMA, type Index, type Privilege, type Relation, type Table } from '../../catalog/objects.ts';
import { hasAnyPrivilege, hasPrivilege, hasPrivilegesOf, PRIVILEGES_OF } from '../../catalog/privileges.ts';
import { typeFacts } from '../../catalog/type-facts.ts';
import { bindOver } from '../../ddl/expressions.ts';
import { isIdentitySequence } from '../../ddl/sequences.ts';
import { triggeredView } from '../../planner/binder/triggers.ts';
import type { StatementContext } from '../../statements/context.ts';
import { attributesOf } from '../attributes.ts';
import { isOperator, ROUTINES, spellTypeWord } from '../routines.ts';
import { viewDefinition } from '../view-definition.ts';
import { nameOf, presentedKind, relationsOf, schemasOf, type Producers, type Row } from './shared.ts';
import { standardParameterRows, standardRoutineRows } from './user-routines.ts';

interface Constraint {
  readonly name: string;
  readonly type: 'CHECK' | 'PRIMARY KEY' | 'UNIQUE' | 'FOREIGN KEY';
  readonly reference?: Reference;
  readonly columns: () => string[];
  readonly clause?: string;
  readonly nullsNotDistinct?: boolean;
}

export function yesNo(flag: boolean | undefined): string {
  return flag ? 'YES' : 'NO';
}

/** The three columns that name an object: `${prefix}_catalog`, `${prefix}_schema` and `${prefix}_name`. */
export function named(
  context: StatementContext,
  prefix: string,
  { parent, name }: { parent: number; name: string },
): Row {
  return {
    [`${prefix}_catalog`]: nameOf(context, context.session.database),
    [`${prefix}_schema`]: nameOf(context, parent),
    [`${prefix}_name`]: name,
  };
}

export function visibleRelations<Kind extends Relation['kind']>(
  context: StatementContext,
  ...kinds: Kind[]
): Extract<Relation, { kind: Kind }>[] {
  const { session } = context;
  return relationsOf(context, ...kinds).filter(
    (relation) =>
      (!isTemporary(context.session.catalog, relation.oid) || session.searchPath.includes(relation.parent)) &&
      (hasPrivilegesOf(session, relation.owner) || hasAnyPrivilege(session, relation)),
  );
}

/** NOT NULL counts as a check here, under a made-up name. */
function constraintsOf(context: StatementContext, table: Table): Constraint[] {
  const columnName = (wanted: number): string => columnById(table.columns, wanted).name;
  return [
    ...table.checks.map(({ name, sql }): Constraint => ({
      name,
      type: 'CHECK',
      clause: `(${displaySql(context.session, sql)})`,
      columns: () => bindOver(context, sql, table).columns.map((column) => column.name),
    })),
    ...table.indexes.flatMap(({ name, keys, constraint, nullsNotDistinct }): Constraint[] => {
      const type = constraint?.kind === 'primary' ? 'PRIMARY KEY' : 'UNIQUE';
      return constraint
        ? [{ name, type, nullsNotDistinct, columns: () => keys.map(({ column }) => columnName(column)) }]
        : [];
    }),
    ...referencesFrom(context.session.catalog, table).map((reference): Constraint => {
      const { name, columns } = reference.key;
      return { name, type: 'FOREIGN KEY', reference, columns: () => columns.map(columnName) };
    }),
    ...table.columns
      .filter(({ notNull }) => notNull)
      .map(({ id, name }): Constraint => {
        return {
          name: `${table.parent}_${table.oid}_${id}_not_null`,
          type: 'CHECK',
          clause: `${name} IS NOT NULL`,
          columns: () => [],
        };
      }),
  ];
}

/** A table's constraints are shown to its owner, and to those who hold one of `privileges`. */
function perConstraint(
  privileges: readonly Privilege[],
  rowsOf: (constraint: Constraint, context: StatementContext) => Row[],
): (context: StatementContext) => Row[] {
  const isShown = ({ session }: StatementContext, table: Table): boolean =>
    hasPrivilegesOf(session, table.owner) || privileges.some((privilege) => hasPrivilege(session, table, privilege));
  return (context) =>
    visibleRelations(context, 'table')
      .filter((table) => isShown(context, table))
      .flatMap((table) =>
        constraintsOf(context, table).flatMap((constraint) => {
          const names = {
            ...named(context, 'table', table),
            ...named(context, 'constraint', { ...constraint, parent: table.parent }),
          };
          return rowsOf(constraint, context).map((row) => ({ ...names, ...row }));
        }),
      );
}

const ALL_BUT_SELECT = PRIVILEGES_OF.table.filter((privilege) => privilege !== 'SELECT');

function referencedIndex({ key, parent }: Reference): Index {
  return parent.indexes.find(({ oid }) => oid === key.index)!;
}

function referentialRow(context: StatementContext, reference: Reference): Row {
  const { key, parent } = reference;
  const { name, constraint } = referencedIndex(reference);
  return {
    ...(constraint && named(context, 'unique_constraint', { name, parent: parent.parent })),
    match_option: key.matchFull ? 'FULL' : 'NONE',
    update_rule: key.onUpdate,
    delete_rule: key.onDelete,
  };
}

/** A foreign key uses the table that it refers to, and is shown to that table's owner. */
function foreignKeyUsage(context: StatementContext, perColumn: boolean): Row[] {
  const { session } = context;
  return relationsOf(context, 'table')
    .flatMap((table) => referencesFrom(session.catalog, table))
    .filter(({ parent }) => hasPrivilegesOf(session, parent.owner))
    .flatMap(({ key, child, parent }) => {
      const names = {
        ...named(context, 'table', parent),
        ...named(context, 'constraint', { name: key.name, parent: child.parent }),
      };
      return perColumn
        ? key.parentColumns.map((id) => ({ ...names, column_name: columnById(parent.columns, id).name }))
        : [names];
    });
}

const ownColumnUsage = perConstraint([], ({ columns, reference }) =>
  reference ? [] : columns().map((name) => ({ column_name: name })),
);
const ownTableUsage = perConstraint([], ({ type, reference }) => (type === 'CHECK' || reference ? [] : [{}]));

function viewUsage(context: StatementContext, perColumn: boolean): Row[] {
  const { session } = context;
  const rows = relationsOf(context, 'view').flatMap((view) =>
    view.sources.flatMap(({ oid, columns }) => {
      const source = session.catalog.relationByOid(oid)!;
      if (!hasPrivilegesOf(session, source.owner)) return [];
      const names = { ...named(context, 'view', view), ...named(context, 'table', source) };
      const used = attributesOf(source).filter(({ number }) =>
        columns.some((column) => column.used && column.id === number),
      );
      return perColumn ? used.map(({ name }) => ({ ...names, column_name: name })) : [names];
    }),
  );
  return [...new Map(rows.map((row) => [JSON.stringify(row), row])).values()];
}

export function routineRows(context: StatementContext, rowsOf: (routine: (typeof ROUTINES)[number]) => Row[]): Row[] {
  return ROUTINES.filter((routine) => !isOperator(routine)).flatMap((routine) => {
    const { oid, name, schema: parent } = routine;
    const names = {
      ...named(context, 'specific', { parent, name: `${name}_${oid}` }),
      ...named(context, 'routine', { parent, name }),
    };
    return rowsOf(routine).map((row) => ({ ...names, ...row }));
  });
}

export const INFORMATION_ROWS: Producers = {
  information_schema_catalog_name: (context) => [{ catalog_name: nameOf(context, context.session.database) }],
  character_sets: (context) => [
    {
      character_set_name: 'UTF8',
      character_repertoire: 'UCS',
      form_of_use: 'UTF8',
      ...named(context, 'default_collate', { parent: PG_CATALOG_SCHEMA, name: 'ucs_basic' }),
    },
  ],
  collations: (context) =>
    Object.keys(COLLATIONS).map((name) => ({
      ...named(context, 'collation', { parent: PG_CATALOG_SCHEMA, name }),
      pad_attribute: 'NO PAD',
    })),
  collation_character_set_applicability: (context) =>
    Object.keys(COLLATIONS).map((name) => ({
      ...named(context, 'collation', { parent: PG_CATALOG_SCHEMA, name }),
      character_set_name: 'UTF8',
    })),
  schemata: (context) =>
    schemasOf(context)
      .filter((schema) => hasPrivilegesOf(context.session, schema.owner) || hasAnyPrivilege(context.session, schema))
      .map(({ name, owner }) => ({
        catalog_name: nameOf(context, context.session.database),
        schema_name: name,
        schema_owner: nameOf(context, owner),
      })),
  tables: (context) =>
    visibleRelations(context, 'system', 'table', 'view').map((relation) => ({
      ...named(context, 'table', relation),
      table_type: isTemporary(context.session.catalog, relation.oid)
        ? 'LOCAL TEMPORARY'
        : presentedKind(relation) === 'view'
          ? 'VIEW'
          : 'BASE TABLE',
      is_insertable_into: yesNo(relation.kind === 'table'),
      is_typed: 'NO',
    })),
  views: (context) =>
    visibleRelations(context, 'system', 'view')
      .filter((view) => presentedKind(view) === 'view')
      .map((view) => ({
        ...named(context, 'table', view),
        view_definition: () =>
          view.kind === 'view' && hasPrivilegesOf(context.session, view.owner)
            ? viewDefinition(context.session, view)
            : null,
        check_option: 'NONE',
        is_updatable: 'NO',
        is_insertable_into: 'NO',
        is_trigger_updatable: yesNo(view.kind === 'view' && !!triggeredView(view, 'update')),
        is_trigger_deletable: yesNo(view.kind === 'view' && !!triggeredView(view, 'delete')),
        is_trigger_insertable_into: yesNo(view.kind === 'view' && !!triggeredView(view, 'insert')),
      })),
  view_table_usage: (context) => viewUsage(context, false),
  view_column_usage: (context) => viewUsage(context, true),
  sequences: (context) =>
    visibleRelations(context, 'sequence')
      .filter((sequence) => !isIdentitySequence(context, sequence))
      .map((sequence) => ({
        ...named(context, 'sequence', sequence),
        ...typeFacts(sequence.type),
        start_value: sequence.start,
        minimum_value: sequence.min,
        maximum_value: sequence.max,
        increment: sequence.increment,
        cycle_option: yesNo(sequence.cycle),
      })),
  table_constraints: perConstraint(ALL_BUT_SELECT, ({ type, nullsNotDistinct, reference }) => [
    {
      constraint_type: type,
      is_deferrable: yesNo(reference?.key.deferrable),
      initially_deferred: yesNo(reference?.key.initiallyDeferred),
      enforced: 'YES',
      nulls_distinct: type === 'UNIQUE' ? yesNo(!nullsNotDistinct) : null,
    },
  ]),
  check_constraints: perConstraint([], ({ clause }) => (clause ? [{ check_clause: clause }] : [])),
  key_column_usage: perConstraint(['SELECT', 'INSERT', 'UPDATE', 'REFERENCES'], ({ type, columns, reference }) =>
    (type === 'CHECK' ? [] : columns()).map((name, position) => ({
      column_name: name,
      ordinal_position: position + 1,
      position_in_unique_constraint:
        reference &&
        referencedIndex(reference).keys.findIndex(({ column }) => column === reference.key.parentColumns[position]) + 1,
    })),
  ),
  referential_constraints: perConstraint(ALL_BUT_SELECT, ({ reference }, context) =>
    reference ? [referentialRow(context, reference)] : [],
  ),
  constraint_column_usage: (context) => [...ownColumnUsage(context), ...foreignKeyUsage(context, true)],
  constraint_table_usage: (context) => [...ownTableUsage(context), ...foreignKeyUsage(context, false)],
  routines: (context) =>
    standardRoutineRows(context).concat(
      routineRows(context, ({ kind, returns, volatility = 'immutable', strict }) => [
        {
          routine_type: kind === 'scalar' || kind === 'set' ? 'FUNCTION' : null,
          data_type: spellTypeWord(returns),
          routine_body: 'EXTERNAL',
          external_language: 'INTERNAL',
          is_deterministic: yesNo(volatility === 'immutable'),
          is_null_call: yesNo(strict !== false),
          security_type: 'INVOKER',
        },
      ]),
    ),
  parameters: (context) =>
    standardParameterRows(context).concat(
      routineRows(context, ({ args, argNames }) =>
        args.map((type, i) => ({
          ordinal_position: i + 1,
          parameter_mode: 'IN',
          parameter_name: argNames?.[i],
          data_type: spellTypeWord(type),
        })),
      ),
    ),
};
