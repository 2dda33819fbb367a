/** pg_type, pg_cast and pg_collation. */
import { COLLATIONS, PSEUDO_TYPES } from '../../catalog/names.ts';
import { BOOTSTRAP_ROLE, PG_CATALOG_SCHEMA } from '../../catalog/objects.ts';
import { castContext } from '../../functions/casts.ts';
import { isPreferred } from '../../planner/binder/type-rules.ts';
import { arrayOf, BASE_TYPES, oidOf, T, type BaseTypeName, type SqlType } from '../../types/sql-type.ts';
import { conversionName, routinesNamed } from '../routines.ts';
import { relationsOf, type Producers, type Row } from './shared.ts';

const ALIGNMENTS: Readonly<Record<number, string>> = { 1: 'c', 2: 's', 8: 'd', 64: 'c', [-2]: 'c' };
const FIRST_CAST_OID = 10_000;

const BUILT_IN = {
  typnamespace: PG_CATALOG_SCHEMA,
  typowner: BOOTSTRAP_ROLE,
  typisdefined: true,
  typdelim: ',',
  typtypmod: -1,
};

export function collationOf(type: SqlType, given?: string): number {
  if (given !== undefined) return COLLATIONS[given];
  const { name } = type.name === 'array' ? type.element! : type;
  if (name === 'name') return COLLATIONS.C;
  return ['text', 'varchar', 'bpchar', 'pg_node_tree'].includes(name) ? COLLATIONS.default : 0;
}

/** How PostgreSQL would store a value, which pg_type and pg_attribute both report. */
export function physicalForm(type: SqlType): { length: number; byValue: boolean; align: string; storage: string } {
  const isArray = type.name === 'array';
  const { name } = isArray ? type.element! : type;
  const own = BASE_TYPES[name as BaseTypeName].length;
  const length = isArray ? -1 : own;
  const align = name === 'uuid' ? 'c' : name === 'interval' || name === 'record' ? 'd' : (ALIGNMENTS[own] ?? 'i');
  const isPlain = length !== -1 || type.name.endsWith('vector');
  return {
    length,
    byValue: length > 0 && length <= 8,
    align: isArray && align !== 'd' ? 'i' : align,
    storage: isPlain ? 'p' : type.name === 'numeric' ? 'm' : 'x',
  };
}

function formColumns(type: SqlType): Row {
  const { length, byValue, align, storage } = physicalForm(type);
  const [typinput, typoutput, typreceive, typsend] = (['in', 'out', 'recv', 'send'] as const).map(
    (direction) => routinesNamed(conversionName(type.name, direction))[0].oid,
  );
  const conversions = { typinput, typoutput, typreceive, typsend };
  return { ...BUILT_IN, ...conversions, typlen: length, typbyval: byValue, typalign: align, typstorage: storage };
}

function typeRows(name: BaseTypeName): Row[] {
  const { oid, arrayOid, category } = BASE_TYPES[name];
  const type = T[name];
  const shared = { typtype: 'PX'.includes(category) ? 'p' : 'b', typcollation: collationOf(type) };
  const base = {
    ...formColumns(type),
    ...shared,
    oid,
    typname: name,
    typcategory: category,
    typispreferred: isPreferred(type),
    typelem: name === 'name' ? oidOf(T.char) : type.element && oidOf(type.element),
    typarray: arrayOid,
  };
  const array = { oid: arrayOid, typname: `_${name}`, typcategory: category === 'P' ? 'P' : 'A', typelem: oid };
  return arrayOid ? [base, { ...formColumns(arrayOf(type)), ...shared, ...array }] : [base];
}

const NAMES = Object.keys(BASE_TYPES) as BaseTypeName[];

const BUILT_IN_TYPES: readonly Row[] = [
  ...NAMES.flatMap(typeRows),
  ...Object.entries(PSEUDO_TYPES).map(([typname, oid]) => {
    const form = { typlen: typname.endsWith('array') ? -1 : 4, typalign: 'i', typstorage: 'p' };
    return { ...BUILT_IN, ...form, oid, typname, typtype: 'p', typcategory: 'P' };
  }),
];

const ROW_TYPE = { ...formColumns(T.record), typtype: 'c', typcategory: 'C' };

export const TYPE_ROWS: Producers = {
  pg_type: (context) => [
    ...BUILT_IN_TYPES,
    ...relationsOf(context, 'system', 'table', 'view').map(({ oid, name, parent, owner }) => ({
      ...ROW_TYPE,
      oid,
      typname: name,
      typnamespace: parent,
      typowner: owner,
      typrelid: oid,
    })),
  ],
  // Casts through text forms are not listed, as in PostgreSQL; they are the explicit ones from the string types.
  pg_cast: () =>
    NAMES.flatMap((from) => NAMES.map((to) => ({ from, to, context: castContext(T[from], T[to]) })))
      .filter(({ from, to, context }) => {
        const categories = [BASE_TYPES[from].category, BASE_TYPES[to].category];
        return (
          from !== to && context && !categories.includes('X') && (context === 'implicit' || !categories.includes('S'))
        );
      })
      .map(({ from, to, context }, position) => ({
        oid: FIRST_CAST_OID + position,
        castsource: oidOf(T[from]),
        casttarget: oidOf(T[to]),
        castcontext: context![0],
        castmethod: 'f',
      })),
  pg_collation: () =>
    Object.entries(COLLATIONS).map(([collname, oid]) => {
      const locale = collname === 'default' ? null : collname === 'POSIX' ? collname : 'C';
      return {
        oid,
        collname,
        collnamespace: PG_CATALOG_SCHEMA,
        collowner: BOOTSTRAP_ROLE,
        collprovider: locale ? 'c' : 'd',
        collisdeterministic: true,
        collencoding: -1,
        collcollate: locale,
        collctype: locale,
      };
    }),
};
