/** Finds the routine that a statement names, and the types in its signature. */
import type { Node, ObjectType, ObjectWithArgs, TypeName } from '@pgsql/types';
import { displayName, findRelationOrIndex, findSchema, lookupSchema, qualifiedName } from '../catalog/lookup.ts';
import type { Routine, RoutineType } from '../catalog/objects.ts';
import { requireOwner, requirePrivilege } from '../catalog/privileges.ts';
import { inputOids, routinesOnPath, routineTypeOid, rowTypeOf, spellRoutineType } from '../catalog/routines.ts';
import { overloadsOf } from '../functions/registry.ts';
import { stringsOf, unwrap, unwrapAll } from '../planner/binder/nodes.ts';
import { relationAsType, resolveTypeName } from '../planner/binder/type-names.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { withoutModifier } from '../types/modifiers.ts';
import type { SqlType } from '../types/sql-type.ts';
import { findLocked } from './objects.ts';
import { objectWords } from './syntax.ts';

const PSEUDO_NAMES = [
  'anyelement',
  'anyarray',
  'anynonarray',
  'anycompatible',
  'anycompatiblearray',
  'trigger',
] as const;

/** These errors say that a name in a signature stands for nothing. */
const NOT_FOUND = ['42883', '42704', '3F000'];

export function isRoutineKind(type: ObjectType | undefined): boolean {
  return type === 'OBJECT_FUNCTION' || type === 'OBJECT_PROCEDURE' || type === 'OBJECT_ROUTINE';
}

export function isOfKind(routine: Routine, type: ObjectType): boolean {
  return type === 'OBJECT_ROUTINE' || routine.isProcedure === (type === 'OBJECT_PROCEDURE');
}

/** Resolves `relation%ROWTYPE`. */
export function relationRowType({ bindContext }: StatementContext, parts: readonly string[]): SqlType {
  const relation = findRelationOrIndex(bindContext, qualifiedName(parts));
  if (relation && !('index' in relation) && (relation.kind === 'table' || relation.kind === 'view'))
    return rowTypeOf(relation);
  throw new SqlError('42P01', `relation "${parts.join('.')}" does not exist`);
}

/** Resolves `relation.column%TYPE`. */
export function columnType(context: StatementContext, parts: readonly string[]): SqlType {
  if (parts.length < 2) throw new SqlError('42601', `improper %TYPE reference (too few dotted names): ${parts[0]}`);
  const column = relationRowType(context, parts.slice(0, -1)).fields!.find(({ name }) => name === parts.at(-1));
  if (!column) throw new SqlError('42703', `column "${parts.at(-1)}" of relation "${parts.at(-2)}" does not exist`);
  return column.type;
}

export function routineTypeNamed(context: StatementContext, node: TypeName): RoutineType {
  const parts = stringsOf(node.names);
  if (node.pct_type) return { type: withoutModifier(columnType(context, parts)) };
  const pseudo = PSEUDO_NAMES.find((name) => name === parts.at(-1) && (parts.at(-2) ?? 'pg_catalog') === 'pg_catalog');
  if (pseudo && !node.arrayBounds) return { pseudo };
  if (parts.at(-1) === 'event_trigger') throw unsupported('an event trigger');
  const relation = node.arrayBounds ? undefined : relationAsType(node, context.bindContext);
  if (relation) return { row: relation.oid };
  return { type: withoutModifier(resolveTypeName({ ...node, setof: undefined }, context.bindContext)) };
}

export function findRoutine(context: StatementContext, named: ObjectWithArgs, kind: ObjectType): Routine {
  const { session, bindContext } = context;
  const name = qualifiedName(stringsOf(named.objname));
  const noun = kind === 'OBJECT_PROCEDURE' ? 'procedure' : 'function';
  const schema = name.schema === undefined ? undefined : lookupSchema(bindContext, name.schema);
  if (schema) requirePrivilege(session, schema, 'USAGE');
  const all = schema
    ? session.catalog.routinesNamed(name.name).filter(({ parent }) => parent === schema.oid)
    : routinesOnPath(bindContext, name.name);
  const builtIns = (name.schema ?? 'pg_catalog') === 'pg_catalog' ? overloadsOf(name.name) : [];
  if (named.args_unspecified) {
    const found = all.filter((routine) => isOfKind(routine, kind));
    if (found.length === 0 && builtIns.length > 0) throw unsupported(`changing the built-in function ${name.name}`);
    if (found.length === 0) throw new SqlError('42883', `could not find a ${noun} named "${displayName(name)}"`);
    if (found.every((routine) => inputOids(routine).join() === inputOids(found[0]).join())) return found[0];
    const hint = `Specify the argument list to select the ${objectWords(kind).toLowerCase()} unambiguously.`;
    throw new SqlError('42725', `${objectWords(kind).toLowerCase()} name "${displayName(name)}" is not unique`, {
      hint,
    });
  }
  const types = unwrapAll(named.objargs, 'TypeName').map((node) => routineTypeNamed(context, node));
  const wanted = types.map(routineTypeOid).join();
  const signature = `${displayName(name)}(${types.map((type) => spellRoutineType(session, type)).join(', ')})`;
  // Where no mode is written, a procedure may also be named with all its parameters.
  const hasModes = unwrapAll(named.objfuncargs, 'FunctionParameter').some(({ mode }) => mode !== 'FUNC_PARAM_DEFAULT');
  const byInputs = all.find((each) => inputOids(each).join() === wanted);
  const byAll = all.find(
    (each) =>
      !hasModes &&
      each !== byInputs &&
      each.isProcedure &&
      each.parameters.map(({ type }) => routineTypeOid(type)).join() === wanted,
  );
  if (byInputs && byAll?.parent === byInputs.parent && kind !== 'OBJECT_FUNCTION')
    throw new SqlError('42725', `${objectWords(kind).toLowerCase()} name "${displayName(name)}" is not unique`);
  const routine = byInputs ?? byAll;
  if (routine && !isOfKind(routine, kind)) throw new SqlError('42809', `${signature} is not a ${noun}`);
  if (routine) return routine;
  const isBuiltIn = builtIns.some(
    ({ args }) => args.join() === types.map((type) => ('type' in type ? type.type.name : '')).join(),
  );
  if (isBuiltIn) throw unsupported(`changing the built-in function ${signature}`);
  throw new SqlError('42883', `${noun} ${signature} does not exist`);
}

/** Finds a routine that the current role owns, and locks it for a change. */
export function lockOwnRoutine(context: StatementContext, node: Node, kind: ObjectType): Promise<Routine> {
  return findLocked(context, () => {
    const routine = findRoutine(context, unwrap(node, 'ObjectWithArgs'), kind);
    requireOwner(context.session, routine);
    return routine;
  });
}

/** Gives undefined, with a notice, for one that is missing under IF EXISTS. */
export async function lockRoutineForDrop(
  context: StatementContext,
  node: Node,
  kind: ObjectType,
  missingOk?: boolean,
): Promise<Routine | undefined> {
  const named = unwrap(node, 'ObjectWithArgs');
  try {
    return await findLocked(context, () => {
      const routine = findRoutine(context, named, kind);
      const { session } = context;
      if (session.catalog.getAs('schema', routine.parent)!.owner !== session.currentRole)
        requireOwner(session, routine);
      return routine;
    });
  } catch (error) {
    if (!missingOk || !(error instanceof SqlError) || !NOT_FOUND.includes(error.code)) throw error;
    const name = qualifiedName(stringsOf(named.objname));
    const isNameOnly =
      named.args_unspecified && (name.schema === undefined || findSchema(context.bindContext, name.schema));
    const problem = isNameOnly
      ? `${objectWords(kind).toLowerCase()} ${displayName(name)}() does not exist`
      : error.message;
    context.notice({ message: `${problem}, skipping` });
    return undefined;
  }
}
