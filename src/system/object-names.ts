/** The text forms of the reg* types. */
import { findRelationOrIndex, displayName, lookupSchema, qualifiedName } from '../catalog/lookup.ts';
import { isInOtherDatabase, PSEUDO_TYPES, schemaMember, shortestName, spellType } from '../catalog/names.ts';
import { requirePrivilege } from '../catalog/privileges.ts';
import {
  inputOids,
  isRoutineVisible,
  routineIdentity,
  routinesOnPath,
  shortestRoutineName,
} from '../catalog/routines.ts';
import type { SessionServices } from '../functions/context.ts';
import { CHUNK_SCHEMA, chunkByName, chunkByOid, chunkName, chunkOid } from '../functions/timescale/chunk-names.ts';
import { resolveTypeName } from '../planner/binder/index.ts';
import { unwrap, unwrapAll } from '../planner/binder/nodes.ts';
import { relationAsType } from '../planner/binder/type-names.ts';
import { parse } from '../planner/parse.ts';
import { SqlError } from '../types/errors.ts';
import type { ObjectNames } from '../types/format-context.ts';
import { lowerAscii, parseIdent, quoteIdent } from '../types/identifiers.ts';
import { oidOf, type BaseTypeName } from '../types/sql-type.ts';
import { isOperator, routineByOid, routinesNamed, spellTypeWord, typeWordOid } from './routines.ts';

function nameParts(text: string, most = 3): string[] {
  // Unlike an identifier in SQL, an unquoted part here may hold any character but a dot, a quote or a space.
  const parts = text.match(/(?:"[^"]*")+|[^\s."]+/g) ?? [];
  const isValid = parts.length <= most && /^\s*_(\s*\.\s*_)*\s*$/.test(text.replace(/(?:"[^"]*")+|[^\s."]+/g, '_'));
  if (!isValid) throw new SqlError('42602', 'invalid name syntax');
  return parts.map((part) => (part.startsWith('"') ? parseIdent(part)[0] : lowerAscii(part)));
}

function relationOid(session: SessionServices, text: string): number {
  const name = qualifiedName(nameParts(text));
  const chunk = name.schema === CHUNK_SCHEMA ? chunkByName(name.name) : undefined;
  if (chunk && session.catalog.relationByOid(chunk.relation)) return chunkOid(chunk);
  if (name.schema !== undefined) requirePrivilege(session, lookupSchema(session, name.schema), 'USAGE');
  const found = findRelationOrIndex(session, name);
  if (!found) throw new SqlError('42P01', `relation "${displayName(name)}" does not exist`);
  return 'index' in found ? found.index.oid : found.oid;
}

function typeOid(session: SessionServices, text: string): number {
  const pseudo = Object.entries(PSEUDO_TYPES).find(([name]) => text.replace(/^pg_catalog\./, '') === quoteIdent(name));
  if (pseudo) return pseudo[1];

  try {
    const statements = parse(`DROP TYPE ${text}`);
    const types = unwrapAll(unwrap(statements[0].node, 'DropStmt').objects, 'TypeName');
    if (statements.length > 1 || types.length > 1) throw new SqlError('42601', `invalid type name "${text}"`);
    const relation = types[0].arrayBounds ? undefined : relationAsType(types[0], session);
    return relation?.oid ?? oidOf(resolveTypeName(types[0], session));
  } catch (error) {
    // A location would count from the start of the text parsed here.
    throw error instanceof SqlError ? new SqlError(error.code, error.message) : error;
  }
}

function routineOid(session: SessionServices, type: BaseTypeName, text: string): number {
  const [, name, list] = /^([^(]*)(?:\((.*)\)\s*)?$/s.exec(text) ?? [text, text];
  const noun = type.startsWith('regoper') ? 'operator' : 'function';
  const named = qualifiedName(nameParts(name));
  const schema = named.schema === undefined ? undefined : lookupSchema(session, named.schema);
  const own = schema
    ? session.catalog.routinesNamed(named.name).filter(({ parent }) => parent === schema.oid)
    : routinesOnPath(session, named.name).filter((routine) => isRoutineVisible(session, routine));
  let candidates = [
    ...(schema && own.length > 0 ? [] : routinesNamed(named.name))
      .filter((routine) => isOperator(routine) === (noun === 'operator'))
      .map(({ oid, args }) => ({ oid, types: args.map(typeWordOid) })),
    ...(noun === 'function' ? own : []).map((routine) => ({ oid: routine.oid, types: inputOids(routine) })),
  ];
  if (type === 'regprocedure' || type === 'regoperator') {
    if (list === undefined) throw new SqlError('22P02', 'expected a left parenthesis');
    const words = list.split(/,(?![\d\s]*\))/).map((word) => word.trim());
    const wanted = words.filter((word) => !/^(none)?$/i.test(word)).map((word) => typeOid(session, word));
    candidates = candidates.filter(({ types }) => types.join() === wanted.join());
  }
  if (candidates.length === 0) throw new SqlError('42883', `${noun} "${text}" does not exist`);
  if (candidates.length > 1) throw new SqlError('42725', `more than one ${noun} named "${text}"`);
  return candidates[0].oid;
}

function oidNamed(session: SessionServices, type: BaseTypeName, text: string): number {
  if (type === 'regclass') return relationOid(session, text);
  if (type === 'regtype') return typeOid(session, text);
  if (type !== 'regnamespace' && type !== 'regrole') return routineOid(session, type, text);
  const [name] = nameParts(text, 1);
  if (type === 'regnamespace') return lookupSchema(session, name).oid;
  const role = session.catalog.role(name);
  if (!role) throw new SqlError('42704', `role "${name}" does not exist`);
  return role.oid;
}

function spell(session: SessionServices, type: BaseTypeName, oid: number): string | undefined {
  if (isInOtherDatabase(session.catalog, session.database, oid)) return undefined;
  if (type === 'regtype') return spellType(session, oid, null);
  if (type === 'regclass') {
    const chunk = chunkByOid(oid);
    if (chunk) return `${CHUNK_SCHEMA}.${chunkName(chunk)}`;
    const member = schemaMember(session.catalog, oid);
    return member && shortestName(session, member);
  }
  if (type === 'regnamespace' || type === 'regrole') {
    const object = session.catalog.getAs(type === 'regrole' ? 'role' : 'schema', oid);
    return object && quoteIdent(object.name);
  }
  const own = session.catalog.getAs('routine', oid);
  if (own && type === 'regprocedure') return routineIdentity(session, own);
  if (own) {
    const isAlone =
      routinesNamed(own.name).length === 0 && routinesOnPath(session, own.name).every((other) => other === own);
    return isAlone
      ? shortestRoutineName(session, own)
      : shortestRoutineName({ catalog: session.catalog, searchPath: [] }, own);
  }
  const routine = routineByOid(oid);
  if (!routine) return undefined;
  const name = isOperator(routine) ? routine.name : quoteIdent(routine.name);
  if (type === 'regprocedure' || type === 'regoperator') return `${name}(${routine.args.map(spellTypeWord).join(',')})`;
  return routinesNamed(routine.name).length > 1 ? `${session.catalog.get(routine.schema)!.name}.${name}` : name;
}

export function objectNames(session: SessionServices): ObjectNames {
  return {
    nameOf: (type, oid) => spell(session, type, oid) ?? `${oid}`,
    oidOf: (type, text) => oidNamed(session, type, text),
  };
}
