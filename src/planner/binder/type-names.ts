/** Resolves the name of a type, with its modifiers. */
import type { Node, TypeName } from '@pgsql/types';
import { SqlError, unsupported } from '../../types/errors.ts';
import { withModifiers } from '../../types/modifiers.ts';
import { arrayOf, BASE_TYPES, T, type BaseTypeName, type SqlType } from '../../types/sql-type.ts';
import { namesOf } from './nodes.ts';

/** PostgreSQL has these and we do not. */
const MISSING_TYPES = new Set(
  `bit varbit money timetz xml inet cidr macaddr macaddr8 point line lseg box path polygon circle tsvector tsquery
   jsonpath tid cid xid8 pg_lsn pg_snapshot txid_snapshot refcursor cstring regconfig regdictionary regcollation
   int4range int8range numrange tsrange tstzrange daterange int4multirange int8multirange nummultirange tsmultirange
   tstzmultirange datemultirange any anyelement anyarray anynonarray anyenum anyrange trigger internal`.split(/\s+/),
);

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
    [text] = namesOf(node.ColumnRef.fields);
  }
  if (text === undefined) throw new SqlError('42601', 'type modifiers must be simple constants or identifiers');
  if (!/^\s*[+-]?\d+\s*$/.test(text)) throw new SqlError('22P02', `invalid input syntax for type integer: "${text}"`);
  return Number(text);
}

export function resolveTypeName({ names, typmods = [], arrayBounds, setof, pct_type, location }: TypeName): SqlType {
  if (setof || pct_type) throw unsupported(setof ? 'SETOF' : '%TYPE', location);
  const parts = namesOf(names);
  const name = parts.at(-1)!;
  const schema = parts.at(-2) ?? 'pg_catalog';
  const named = findType(name, schema);
  const type = arrayBounds ? arrayType(named) : named;
  if (!type) {
    if (schema === 'pg_catalog' && MISSING_TYPES.has(name.replace(/^_/, '')))
      throw unsupported(`type ${name}`, location);
    throw new SqlError('42704', `type "${parts.join('.')}${arrayBounds ? '[]' : ''}" does not exist`, { location });
  }
  try {
    return withModifiers(type, typmods.map(modifierValue));
  } catch (error) {
    throw error instanceof SqlError ? error.with({ location }) : error;
  }
}
