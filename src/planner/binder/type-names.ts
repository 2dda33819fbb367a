/** Resolves the name of a type, with its modifiers. */
import type { Node, TypeName } from '@pgsql/types';
import { findRelationOrIndex, qualifiedName, type NameContext } from '../../catalog/lookup.ts';
import type { Table, View } from '../../catalog/objects.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import { withModifiers } from '../../types/modifiers.ts';
import { arrayOf, BASE_TYPES, T, type BaseTypeName, type SqlType } from '../../types/sql-type.ts';
import { isMissingType } from './missing.ts';
import { stringsOf } from './nodes.ts';

/** The domains of information_schema stand for their base types. */
const STANDARD_DOMAINS = new Map([
  ['sql_identifier', T.name],
  ['character_data', T.varchar],
  ['yes_or_no', T.varchar],
  ['cardinal_number', T.int4],
  ['time_stamp', T.timestamptz],
]);

function baseType(name: string): SqlType | undefined {
  return Object.hasOwn(BASE_TYPES, name) ? T[name as BaseTypeName] : undefined;
}

function arrayType(element: SqlType | undefined): SqlType | undefined {
  return element && element.name !== 'array' && BASE_TYPES[element.name].arrayOid ? arrayOf(element) : undefined;
}

/** By pg_type.typname, which for an array is its element's after an underscore. */
export function findType(name: string, schema = 'pg_catalog'): SqlType | undefined {
  if (schema === 'information_schema') return STANDARD_DOMAINS.get(name);
  if (schema !== 'pg_catalog') return undefined;
  return name.startsWith('_') ? arrayType(baseType(name.slice(1))) : baseType(name);
}

function modifierValue(node: Node): number {
  let text: string | undefined;
  if ('A_Const' in node) {
    const { ival, fval, sval } = node.A_Const;
    if (ival) return ival.ival ?? 0;
    text = fval?.fval ?? sval?.sval;
  } else if ('ColumnRef' in node && node.ColumnRef.fields!.length === 1) {
    [text] = stringsOf(node.ColumnRef.fields);
  }
  if (text === undefined) throw new SqlError('42601', 'type modifiers must be simple constants or identifiers');
  if (!/^\s*[+-]?\d+\s*$/.test(text)) throw new SqlError('22P02', `invalid input syntax for type integer: "${text}"`);
  return Number(text);
}

/** The table or view whose row type is meant, if any. */
export function relationAsType({ names }: TypeName, context: NameContext): Table | View | undefined {
  const name = qualifiedName(stringsOf(names));
  const found = findType(name.name, name.schema) ? undefined : findRelationOrIndex(context, name);
  return found && !('index' in found) && (found.kind === 'table' || found.kind === 'view') ? found : undefined;
}

export function resolveTypeName(node: TypeName, context: NameContext): SqlType {
  const { names, typmods = [], arrayBounds, setof, pct_type, location } = node;
  if (setof || pct_type) throw unsupported(setof ? 'SETOF' : '%TYPE', location);
  const parts = stringsOf(names);
  const name = parts.at(-1)!;
  const schema = parts.at(-2) ?? 'pg_catalog';
  const named = findType(name, schema);
  const type = arrayBounds ? arrayType(named) : named;
  if (!type) {
    if (schema === 'pg_catalog' && isMissingType(name)) throw unsupported(`type ${name}`, location);
    if (relationAsType(node, context)) throw unsupported(`this use of the row type of "${name}"`, location);
    throw new SqlError('42704', `type "${parts.join('.')}${arrayBounds ? '[]' : ''}" does not exist`, { location });
  }
  try {
    return withModifiers(type, typmods.map(modifierValue));
  } catch (error) {
    throw error instanceof SqlError ? error.with({ location }) : error;
  }
}
