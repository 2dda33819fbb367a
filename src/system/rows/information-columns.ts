/** information_schema's views of columns. */
import { displaySql, relationsIn } from '../../catalog/definitions.ts';
import { PG_CATALOG_SCHEMA, type Relation } from '../../catalog/objects.ts';
import { hasPrivilegesOf } from '../../catalog/privileges.ts';
import { typeFacts } from '../../catalog/type-facts.ts';
import { bindOver } from '../../ddl/expressions.ts';
import type { StatementContext } from '../../statements/context.ts';
import type { SqlType } from '../../types/sql-type.ts';
import { attributesOf, type Attribute } from '../attributes.ts';
import { named, visibleRelations, yesNo } from './information-schema.ts';
import { nameOf, type Producers, type Row } from './shared.ts';

function valueSource({ session }: StatementContext, { identity, default: sql }: Attribute): Row {
  if (!identity) return { column_default: sql && displaySql(session, sql), is_identity: 'NO', identity_cycle: 'NO' };
  const sequence = session.catalog.getAs('sequence', relationsIn(sql!)[0])!;
  return {
    is_identity: 'YES',
    identity_generation: identity === 'always' ? 'ALWAYS' : 'BY DEFAULT',
    identity_start: sequence.start,
    identity_increment: sequence.increment,
    identity_maximum: sequence.max,
    identity_minimum: sequence.min,
    identity_cycle: yesNo(sequence.cycle),
  };
}

function perColumn(context: StatementContext, rowsOf: (column: Attribute, relation: Relation) => Row[]): Row[] {
  return visibleRelations(context, 'system', 'table', 'view').flatMap((relation) => {
    const names = { ...named(context, 'table', relation), ...named(context, 'object', relation), object_type: 'TABLE' };
    return attributesOf(relation).flatMap((column) => rowsOf(column, relation).map((row) => ({ ...names, ...row })));
  });
}

function builtInType(context: StatementContext, type: SqlType): Row {
  return { udt_catalog: nameOf(context, context.session.database), udt_schema: 'pg_catalog', ...typeFacts(type) };
}

export const INFORMATION_COLUMN_ROWS: Producers = {
  element_types: (context) =>
    perColumn(context, ({ type: { element }, number, collation }) => {
      if (!element) return [];
      const { data_type, udt_catalog, udt_schema, udt_name } = builtInType(context, element);
      const collated = collation && named(context, 'collation', { parent: PG_CATALOG_SCHEMA, name: collation });
      const identifiers = { collection_type_identifier: `${number}`, dtd_identifier: `a${number}` };
      return [{ data_type, udt_catalog, udt_schema, udt_name, ...collated, ...identifiers }];
    }),
  column_column_usage: (context) =>
    perColumn(context, ({ name, generation }, table) => {
      if (!generation || table.kind !== 'table' || !hasPrivilegesOf(context.session, table.owner)) return [];
      const { columns } = bindOver(context, generation, table);
      return columns.map((column) => ({ column_name: column.name, dependent_column: name }));
    }),
  data_type_privileges: (context) => perColumn(context, ({ number }) => [{ dtd_identifier: `${number}` }]),
  column_udt_usage: (context) =>
    perColumn(context, ({ name, type }, { owner }) =>
      hasPrivilegesOf(context.session, owner) ? [{ ...builtInType(context, type), column_name: name }] : [],
    ),
  columns: (context) =>
    visibleRelations(context, 'system', 'table', 'view').flatMap((relation) => {
      const shared = {
        ...named(context, 'table', relation),
        udt_catalog: nameOf(context, context.session.database),
        udt_schema: 'pg_catalog',
        is_self_referencing: 'NO',

        is_updatable: yesNo(relation.kind === 'table'),
      };
      return attributesOf(relation).map((column) => ({
        ...shared,
        ...typeFacts(column.type),
        ...valueSource(context, column),
        ...(column.collation && named(context, 'collation', { parent: PG_CATALOG_SCHEMA, name: column.collation })),
        column_name: column.name,
        ordinal_position: column.number,
        dtd_identifier: `${column.number}`,
        is_nullable: yesNo(!column.notNull),
        is_generated: column.generation ? 'ALWAYS' : 'NEVER',
        generation_expression: column.generation,
      }));
    }),
};
