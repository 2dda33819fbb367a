/** information_schema's views of columns. */
import { displaySql, relationsIn } from '../../catalog/definitions.ts';
import { PG_CATALOG_SCHEMA } from '../../catalog/objects.ts';
import type { StatementContext } from '../../statements/context.ts';
import { attributesOf, type Attribute } from '../attributes.ts';
import { named, privilegeRows, visibleRelations, yesNo } from './information-schema.ts';
import { nameOf, type Producers, type Row } from './shared.ts';
import { typeFacts } from './type-facts.ts';

const COLUMN_PRIVILEGES: readonly unknown[] = ['SELECT', 'INSERT', 'UPDATE', 'REFERENCES'];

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

export const INFORMATION_COLUMN_ROWS: Producers = {
  columns: (context) =>
    visibleRelations(context, 'system', 'table', 'view').flatMap((relation) => {
      const shared = {
        ...named(context, 'table', relation),
        udt_catalog: nameOf(context, context.session.database),
        udt_schema: 'pg_catalog',
        is_self_referencing: 'NO',
        is_generated: 'NEVER',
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
      }));
    }),
  column_privileges: (context) =>
    visibleRelations(context, 'system', 'table', 'view').flatMap((relation) =>
      privilegeRows(context, relation)
        .filter((row) => COLUMN_PRIVILEGES.includes(row.privilege_type))
        .flatMap((row) => attributesOf(relation).map(({ name }) => ({ ...row, column_name: name }))),
    ),
};
