/** CREATE and ALTER of functions and procedures. */
import type { AlterFunctionStmt, CreateFunctionStmt, DefElem, Node, ObjectType } from '@pgsql/types';
import { lookupSchema, qualifiedName, isTemporary } from '../catalog/lookup.ts';
import type { Routine, Schema, CatalogObject } from '../catalog/objects.ts';
import { isSuperuser, requireOwner } from '../catalog/privileges.ts';
import { inputOids, objectsUsedBy, routineIdentity, routineNoun } from '../catalog/routines.ts';
import { stringsOf, unwrap, unwrapAll } from '../planner/binder/nodes.ts';
import { readStandardBody, validateRoutine } from '../procedures/validate.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { initialGrants } from './default-privileges.ts';
import { creationSchema, enterSchema, findLocked, lockName, put } from './objects.ts';
import { lockOwnRoutine } from './routine-names.ts';
import { checkReplacement, invalidDefinition, readSignature } from './routine-signatures.ts';
import { changedSettings } from './stored-settings.ts';
import { optionFlag, optionsByName, optionText, partsOf } from './syntax.ts';

const PROCEDURE_OPTIONS = ['as', 'language', 'security', 'set'];

function positive(option: DefElem): number {
  const value = Number(optionText(option));
  if (value <= 0) throw new SqlError('22023', `${option.defname!.toUpperCase()} must be positive`);
  return value;
}

function changeOf(context: StatementContext, routine: Routine, option: DefElem): Partial<Routine> {
  const { defname, location } = option;
  if (routine.isProcedure && !PROCEDURE_OPTIONS.includes(defname!))
    throw new SqlError('42P13', 'invalid attribute in procedure definition', { location });
  switch (defname) {
    case 'as':
    case 'language':
      return {};
    case 'volatility':
      return { volatility: optionText(option) as Routine['volatility'] };
    case 'strict':
      return { strict: optionFlag(option) };
    case 'security':
      return { securityDefiner: optionFlag(option) };
    case 'leakproof':
      if (optionFlag(option) && !isSuperuser(context.session))
        throw new SqlError('42501', 'only superuser can define a leakproof function');
      return { leakproof: optionFlag(option) };
    case 'cost':
      return { cost: positive(option) };
    case 'rows':
      if (!routine.returnsSet)
        throw new SqlError('22023', 'ROWS is not applicable when function does not return a set');
      return { rows: positive(option) };
    case 'parallel': {
      const parallel = (['safe', 'restricted', 'unsafe'] as const).find((word) => word === optionText(option));
      if (!parallel) throw new SqlError('42601', 'parameter "parallel" must be SAFE, RESTRICTED, or UNSAFE');
      return { parallel };
    }
    case 'set':
      return { settings: changedSettings(context, routine.settings, unwrap(option.arg, 'VariableSetStmt')) };
    default:
      throw unsupported(`${defname!.toUpperCase()} in a function's definition`, location);
  }
}

/** SET is the only option that may be repeated. */
function singleOptions(nodes: readonly Node[] = []): Map<string, DefElem> {
  return optionsByName(nodes.filter((node) => unwrap(node, 'DefElem').defname !== 'set'));
}

function withOptions(context: StatementContext, routine: Routine, nodes: readonly Node[] | undefined): Routine {
  singleOptions(nodes);
  return unwrapAll(nodes, 'DefElem').reduce(
    (before, option) => ({ ...before, ...changeOf(context, before, option) }),
    routine,
  );
}

export function languageNamed(name: string): Routine['language'] {
  if (name === 'sql' || name === 'plpgsql') return name;
  if (name === 'c' || name === 'internal') throw unsupported(`LANGUAGE ${name}`);
  throw new SqlError('42704', `language "${name}" does not exist`);
}

function readSource({ options, sql_body: body }: CreateFunctionStmt): Pick<Routine, 'language' | 'source'> {
  const named = singleOptions(options);
  const [as, given] = [named.get('as'), named.get('language')];
  if (!given && !body) throw invalidDefinition('no language specified');
  const language = given ? languageNamed(optionText(given)) : 'sql';
  if (!as && !body) throw invalidDefinition('no function body specified');
  if (as && body) throw invalidDefinition('duplicate function body specified');
  if (body && language !== 'sql') throw invalidDefinition('inline SQL function body only valid for language SQL');
  const [source = '', ...more] = as ? partsOf(as.arg!) : [];
  if (more.length > 0) throw invalidDefinition(`only one AS item needed for language "${language}"`);
  return { language, source };
}

/** Returns another routine that has the same name, schema and input types. */
function twinOf({ transaction }: StatementContext, routine: Routine): Routine | undefined {
  return transaction.catalog
    .routinesNamed(routine.name)
    .find((other) => other.parent === routine.parent && inputOids(other).join() === inputOids(routine).join());
}

function lockRoutineName(context: StatementContext, { parent, name }: Routine): Promise<void> {
  return lockName(context, parent, `${name}()`);
}

export async function createRoutine(statement: CreateFunctionStmt, context: StatementContext): Promise<void> {
  const { database, schema: schemaname, name } = qualifiedName(stringsOf(statement.funcname));
  const schema = await creationSchema(context, { catalogname: database, schemaname, relname: name });
  const owner = context.session.currentRole;
  const plain: Routine = {
    kind: 'routine',
    oid: context.store.allocateOid(),
    name,
    parent: schema.oid,
    owner,
    grants: initialGrants(context, 'routine', owner, schema.oid),
    isProcedure: statement.is_procedure ?? false,
    ...readSource(statement),
    ...readSignature(context, statement),
    volatility: 'volatile',
    strict: false,
    settings: {},
  };
  let routine = withOptions(context, plain, statement.options);
  await lockRoutineName(context, routine);
  const old = await findLocked(context, () => {
    const twin = twinOf(context, routine);
    if (twin && !statement.replace)
      throw new SqlError('42723', `function "${name}" already exists with same argument types`);
    if (twin) requireOwner(context.session, twin);
    return twin;
  });
  if (old) {
    checkReplacement(context, old, routine);
    routine = { ...routine, oid: old.oid, owner: old.owner, grants: old.grants, comment: old.comment };
  }
  if (statement.sql_body) routine = { ...routine, ...readStandardBody(routine, context) };
  for (const oid of objectsUsedBy(routine)) await keepObject(context, oid, routine);
  put(context, routine);
  validateRoutine(routine, context);
}

/** Keeps an object that something new depends on from being dropped until the transaction ends. */
export async function keepObject(context: StatementContext, oid: number, user: CatalogObject): Promise<void> {
  const { catalog } = context.transaction;
  // A temporary object goes with its connection, and takes nothing else along.
  if (isTemporary(catalog, oid) && !catalog.getAs('schema', user.parent)?.temporary)
    throw unsupported(`a dependency of "${user.name}", which is not temporary, on a temporary object`);
  await context.lock(oid, 'shared');
  if (!context.transaction.catalog.get(oid)) throw new SqlError('42704', `object ${oid} was concurrently dropped`);
}

export async function alterRoutine(
  { objtype, func, actions }: AlterFunctionStmt,
  context: StatementContext,
): Promise<void> {
  put(context, withOptions(context, await lockOwnRoutine(context, { ObjectWithArgs: func! }, objtype!), actions));
}

/** Carries out RENAME TO or SET SCHEMA. */
export async function moveRoutine(
  context: StatementContext,
  node: Node,
  kind: ObjectType,
  to: { readonly name?: string; readonly schema?: string },
): Promise<void> {
  const routine = await lockOwnRoutine(context, node, kind);
  const from = context.transaction.catalog.get(routine.parent) as Schema;
  const schema = to.schema === undefined ? from : lookupSchema(context.bindContext, to.schema);
  if (to.schema !== undefined && (schema.temporary ?? from.temporary))
    throw new SqlError('0A000', 'cannot move objects into or out of temporary schemas');
  const moved = { ...routine, name: to.name ?? routine.name, parent: schema.oid };
  if (!schema.temporary) await enterSchema(context, schema, moved.name);
  if (to.schema !== undefined && schema.oid === from.oid) return;
  await lockRoutineName(context, moved);
  const twin = twinOf(context, moved);
  if (twin) {
    const identity = routineIdentity({ catalog: context.transaction.catalog, searchPath: [schema.oid] }, twin);
    throw new SqlError('42723', `${routineNoun(twin)} ${identity} already exists in schema "${schema.name}"`);
  }
  put(context, moved);
}
