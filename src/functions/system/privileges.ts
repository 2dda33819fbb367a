/** has_table_privilege and its kin, and the functions over aclitem. */
import { spellType } from '../../catalog/names.ts';
import { aclArray, aclItem, PRIVILEGE_LETTERS } from '../../catalog/acl.ts';
import { PUBLIC_ROLE, type Privilege } from '../../catalog/objects.ts';
import {
  defaultGrants,
  hasPrivilege,
  hasPrivilegesOf,
  isAdminOf,
  isMemberOf,
  mayGrant,
  PRIVILEGES_OF,
  type Securable,
  type Viewpoint,
} from '../../catalog/privileges.ts';
import { SqlError } from '../../types/errors.ts';
import { sqlArray, type SqlArray, type Value } from '../../types/value.ts';
import type { FunctionContext, SessionServices } from '../context.ts';
import { defineSet, type FunctionDefinition, type TypeSpec } from '../definition.ts';
import { defineSessionFunction } from './define.ts';

/** A name, or an OID. */
type Reference = string | number;
type Inquiry = (viewpoint: Viewpoint, context: FunctionContext, ...args: never[]) => Value;

const COLUMN_PRIVILEGES: readonly Privilege[] = ['SELECT', 'INSERT', 'UPDATE', 'REFERENCES'];

function roleOid(session: SessionServices, role: Reference): number {
  if (typeof role === 'number') return role;
  const oid = role === 'public' ? PUBLIC_ROLE : session.catalog.role(role)?.oid;
  if (oid === undefined) throw new SqlError('42704', `role "${role}" does not exist`);
  return oid;
}

/** Declares `name([role,] ...target, privileges)` for each way to give the role and the target. */
function inquiries(name: string, doc: string, targets: TypeSpec[][], inquire: Inquiry): FunctionDefinition[] {
  return targets.flatMap((target) =>
    ([[], ['name'], ['oid']] as const).map((role) =>
      defineSessionFunction(
        { name, args: [...role, ...target, 'text'], returns: 'bool', doc },
        (session, context) =>
          (...args: never[]) => {
            const currentRole = role.length > 0 ? roleOid(session, args[0]) : session.currentRole;
            const { catalog, database } = session;
            return inquire({ catalog, database, currentRole }, context, ...args.slice(role.length));
          },
      ),
    ),
  );
}

/** Whether any in a list such as 'select, update with grant option' passes. All are parsed before one is tested. */
function anyListed<Name extends string>(
  list: string,
  known: readonly Name[],
  passes: (name: Name, withOption: boolean) => boolean,
): boolean {
  const wanted = list.split(',').map((item) => {
    const [, word, option] = /^(.*?)( WITH (?:GRANT|ADMIN) OPTION)?$/s.exec(item.trim().toUpperCase())!;
    const name = (word === 'TEMP' ? 'TEMPORARY' : word) as Name;
    if (!known.includes(name)) throw new SqlError('22023', `unrecognized privilege type: "${item.trim()}"`);
    return [name, option !== undefined] as const;
  });
  return wanted.some(([name, withOption]) => passes(name, withOption));
}

function holds(viewpoint: Viewpoint, object: Securable | undefined, list: string, known?: readonly Privilege[]): Value {
  if (!object) return null;
  return anyListed(list, known ?? PRIVILEGES_OF[object.kind], (privilege, withOption) =>
    (withOption ? mayGrant : hasPrivilege)(viewpoint, object, privilege),
  );
}

/** An index answers as its table does. */
function relationOf({ catalog }: Viewpoint, { objects }: FunctionContext, reference: Reference): Securable | undefined {
  const oid = typeof reference === 'number' ? reference : objects!.oidOf('regclass', reference);
  return catalog.relationByOid(oid) ?? catalog.indexByOid(oid)?.table;
}

function hasColumn(relation: Securable, column: Reference): boolean {
  const columns = 'columns' in relation ? relation.columns : [];
  if (typeof column === 'number') return columns.some((each, index) => ('id' in each ? each.id : index + 1) === column);
  if (columns.some(({ name }) => name === column)) return true;
  throw new SqlError('42703', `column "${column}" of relation "${relation.name}" does not exist`);
}

function existing<Found>(found: Found | undefined, code: string, what: string): Found {
  if (found === undefined) throw new SqlError(code, `${what} does not exist`);
  return found;
}

const NAME_OR_OID: TypeSpec[][] = [['text'], ['oid']];

const inquiryFunctions = [
  ...inquiries(
    'has_table_privilege',
    'Whether a role holds any of the listed privileges on a table or view.',
    NAME_OR_OID,
    (viewpoint, context, table: Reference, list: string) =>
      holds(viewpoint, relationOf(viewpoint, context, table), list, PRIVILEGES_OF.table),
  ),
  ...inquiries(
    'has_any_column_privilege',
    'Whether a role holds any of the listed privileges on some column of a table.',
    NAME_OR_OID,
    (viewpoint, context, table: Reference, list: string) =>
      holds(viewpoint, relationOf(viewpoint, context, table), list, COLUMN_PRIVILEGES),
  ),
  ...inquiries(
    'has_column_privilege',
    'Whether a role holds any of the listed privileges on a column.',
    NAME_OR_OID.flatMap((table): TypeSpec[][] => [
      [...table, 'text'],
      [...table, 'int2'],
    ]),
    (viewpoint, context, table: Reference, column: Reference, list: string) => {
      const relation = relationOf(viewpoint, context, table);
      return relation && hasColumn(relation, column) ? holds(viewpoint, relation, list, COLUMN_PRIVILEGES) : null;
    },
  ),
  ...inquiries(
    'has_sequence_privilege',
    'Whether a role holds any of the listed privileges on a sequence.',
    NAME_OR_OID,
    (viewpoint, context, reference: Reference, list: string) => {
      const sequence = relationOf(viewpoint, context, reference);
      if (sequence && sequence.kind !== 'sequence') throw new SqlError('42809', `"${sequence.name}" is not a sequence`);
      return holds(viewpoint, sequence, list);
    },
  ),
  ...inquiries(
    'has_schema_privilege',
    'Whether a role holds any of the listed privileges on a schema.',
    NAME_OR_OID,
    (viewpoint, _, schema: Reference, list: string) => {
      const { catalog, database } = viewpoint;
      if (typeof schema === 'number') return holds(viewpoint, catalog.getAs('schema', schema), list);
      return holds(viewpoint, existing(catalog.schema(database, schema), '3F000', `schema "${schema}"`), list);
    },
  ),
  ...inquiries(
    'has_database_privilege',
    'Whether a role holds any of the listed privileges on a database.',
    NAME_OR_OID,
    (viewpoint, _, database: Reference, list: string) => {
      const { catalog } = viewpoint;
      if (typeof database === 'number') return holds(viewpoint, catalog.getAs('database', database), list);
      return holds(viewpoint, existing(catalog.database(database), '3D000', `database "${database}"`), list);
    },
  ),
  ...inquiries(
    'has_function_privilege',
    'Whether a role may execute a function.',
    NAME_OR_OID,
    (viewpoint, { session, objects }, routine: Reference, list: string) => {
      const oid = typeof routine === 'number' ? routine : objects!.oidOf('regprocedure', routine);
      const own = viewpoint.catalog.getAs('routine', oid);
      if (own) return holds(viewpoint, own, list);
      return session!.server.routineSignature(oid) ? anyListed(list, ['EXECUTE'], (_, option) => !option) : null;
    },
  ),
  ...inquiries(
    'has_type_privilege',
    'Whether a role may use a type, as every role may.',
    NAME_OR_OID,
    (_, { session, objects }, type: Reference, list: string) => {
      const oid = typeof type === 'number' ? type : objects!.oidOf('regtype', type);
      return spellType(session!, oid, null) ? anyListed(list, ['USAGE'], (_, option) => !option) : null;
    },
  ),
  ...inquiries(
    'pg_has_role',
    'Whether a role may become another (MEMBER), or holds its privileges (USAGE).',
    [['name'], ['oid']],
    (viewpoint, { session }, role: Reference, list: string) =>
      anyListed(list, ['MEMBER', 'USAGE'], (name, withOption) => {
        const test = withOption ? isAdminOf : name === 'MEMBER' ? isMemberOf : hasPrivilegesOf;
        return test(viewpoint, roleOid(session!, role));
      }),
  ),
];

const KINDS_BY_LETTER: Readonly<Record<string, Securable['kind']>> = {
  r: 'table',
  s: 'sequence',
  n: 'schema',
  d: 'database',
  f: 'routine',
};

/** For kinds of object that only dumps ask about: what everyone, and what the owner, holds. */
const OTHER_DEFAULTS: Readonly<Record<string, readonly [everyone: string, owner: string]>> = {
  c: ['', ''],
  l: ['U', 'U'],
  T: ['U', 'U'],
  L: ['', 'rw'],
  p: ['', 'sA'],
  t: ['', 'C'],
  F: ['', 'U'],
  S: ['', 'U'],
};

function defaultAcl({ catalog }: SessionServices, letter: string, owner: number): SqlArray | null {
  if (letter in KINDS_BY_LETTER) return aclArray(catalog, defaultGrants(KINDS_BY_LETTER[letter], owner));
  if (!(letter in OTHER_DEFAULTS)) throw new SqlError('22023', `unrecognized object type abbreviation: ${letter}`);
  const grantees = [PUBLIC_ROLE, owner];
  return sqlArray(
    OTHER_DEFAULTS[letter].flatMap((held, i) => (held ? aclItem(catalog, grantees[i], held, owner) : [])),
  );
}

function* explode(session: SessionServices, acl: SqlArray): Iterable<Value> {
  const oidOf = (name: string): number =>
    roleOid(session, name.replace(/^"|"$/g, '').replaceAll('""', '"') || PUBLIC_ROLE);
  for (const item of acl.items as string[]) {
    const parts = /^((?:"[^"]*")+|\w*)=([a-zA-Z*]*)\/(.+)$/s.exec(item);
    if (!parts) throw new SqlError('22P02', `invalid input syntax for type aclitem: "${item}"`);
    const [, grantee, letters, grantor] = parts;
    for (const [privilege, letter] of Object.entries(PRIVILEGE_LETTERS))
      if (letters.includes(letter)) yield [oidOf(grantor), oidOf(grantee), privilege, letters.includes(`${letter}*`)];
  }
}

export const privilegeFunctions: readonly FunctionDefinition[] = [
  ...inquiryFunctions,
  defineSessionFunction(
    {
      name: 'acldefault',
      args: ['char', 'oid'],
      returns: 'aclitem[]',
      doc: 'The privileges that an object of a kind has before any GRANT.',
    },
    (session) => (letter: string, owner: number) => defaultAcl(session, letter, owner),
  ),
  defineSet({
    name: 'aclexplode',
    args: ['aclitem[]'],
    returns: 'record',
    columns: [
      { name: 'grantor', type: 'oid' },
      { name: 'grantee', type: 'oid' },
      { name: 'privilege_type', type: 'text' },
      { name: 'is_grantable', type: 'bool' },
    ],
    volatility: 'stable',
    needsSession: true,
    doc: 'A row for each privilege in a list of grants.',
    bind:
      ({ context }) =>
      (acl: SqlArray) =>
        explode(context.session!, acl),
  }),
];
