/** Binds calls of users' functions and procedures. They compete with the built-in ones by the same rules. */
import type { FuncCall } from '@pgsql/types';
import { findSchema, type QualifiedName } from '../../catalog/lookup.ts';
import { qualifiedName } from '../../catalog/names.ts';
import { PG_CATALOG_SCHEMA, type Routine, type RoutineParameter, type RoutineType } from '../../catalog/objects.ts';
import {
  calledParameters,
  concreteTypeOf,
  isOutput,
  returnsTrigger,
  routinesOnPath,
  routineNoun,
  storedCallName,
  storedRoutine,
} from '../../catalog/routines.ts';
import { castContext } from '../../functions/casts.ts';
import type { TypeSpec } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import { routineKey } from '../../functions/routine-keys.ts';
import { SqlError } from '../../types/errors.ts';
import { recordOf, type SqlType } from '../../types/sql-type.ts';
import type { Catalog } from '../../catalog/catalog.ts';
import type { Expr } from '../expr.ts';
import { isVolatile, someExpr } from '../traverse.ts';
import { oneRow } from './build.ts';
import { arrayTypeOf, coerce } from './coerce.ts';
import { bindExpr } from './expression.ts';
import { findOverloads, resolutionError, type Invocation, type ResolvedCall, callText } from './functions.ts';
import { inlineCall } from './inline.ts';
import { bestCandidates, inferGenerics, instantiate, matchesExactly, specOf, type Candidate } from './overloads.ts';
import { Scope, type Clause } from './scope.ts';
import { scalarOver } from './subqueries.ts';
import { parseExpression } from './table-expressions.ts';

/** The text of these is stored in a table, and calls routines by OID. */
const STORED_CLAUSES: readonly Clause[] = [
  'check constraints',
  'column generation expressions',
  'DEFAULT expressions',
  'transform expressions',
  'trigger WHEN conditions',
];

interface RoutineCandidate extends Candidate {
  readonly routine: Routine;
  /** This has each argument's place among the parameters. */
  readonly positions: readonly number[];
  /** The last arguments are the items of a variadic parameter. */
  readonly gathers: boolean;
}

export interface RoutineCall {
  readonly routine: Routine;
  /** There is one for each of `calledParameters`. */
  readonly args: readonly Expr[];
  readonly type: SqlType;
}

/** The types that the parameters and the result of one call have. */
export interface CallTypes {
  readonly parameters: readonly SqlType[];
  readonly result: SqlType;
}

/** Returns the routines that the name may mean. In a view's text, that is the one that it meant at first. */
export function routinesCalled(name: QualifiedName, { binding, view, clause }: Scope): readonly Routine[] {
  const { catalog } = binding.context;
  if (view) {
    const pinned = view.routines?.find(({ location }) => location === name.location);
    return pinned ? [catalog.getAs('routine', pinned.oid)!] : [];
  }
  const stored = STORED_CLAUSES.includes(clause) && storedRoutine(catalog, name.name);
  if (stored) return [stored];
  if (name.schema === undefined) return routinesOnPath(binding.context, name.name);
  const schema = findSchema(binding.context, name.schema);
  return catalog.routinesNamed(name.name).filter(({ parent }) => parent === schema?.oid);
}

function specFor(type: RoutineType): TypeSpec {
  return 'type' in type ? specOf(type.type) : 'row' in type || type.pseudo === 'trigger' ? 'record' : type.pseudo;
}

function itemSpec(array: TypeSpec): TypeSpec {
  return array === 'anyarray' ? 'anyelement' : (array.replace(/(\[\]|array)$/, '') as TypeSpec);
}

function candidateFor(routine: Routine, call: Invocation, isSpread: boolean, catalog: Catalog): RoutineCandidate[] {
  const { args, argNames } = call;
  const parameters = calledParameters(routine);
  const last = parameters.length - 1;
  const isVariadic = parameters.at(-1)?.mode === 'variadic';
  const gathers = isVariadic && !isSpread && argNames.length === 0 && args.length > last;
  if (args.length > parameters.length && !gathers) return [];
  const unnamed = args.length - argNames.length;
  const positions = args.map((_, at) =>
    at < unnamed ? Math.min(at, last) : parameters.findIndex(({ name }) => name === argNames[at - unnamed]),
  );
  if (positions.slice(unnamed).some((position) => position < unnamed)) return [];
  if (isVariadic && !isSpread && !gathers && positions.includes(last)) return [];
  if (parameters.some((parameter, at) => parameter.default === undefined && !positions.includes(at))) return [];
  const fitsRow = ({ type }: RoutineParameter, arg: Expr): boolean =>
    !('row' in type && arg.type.fields) ||
    (castContext(arg.type, concreteTypeOf(type, catalog)) ?? 'explicit') !== 'explicit';
  if (!positions.every((position, at) => fitsRow(parameters[position], args[at]))) return [];
  const params = positions.map((position) => {
    const spec = specFor(parameters[position].type);
    return gathers && position === last ? itemSpec(spec) : spec;
  });
  return [{ routine, positions, gathers, params }];
}

/** Of two that take the same types, the one in the earlier schema hides the other, and a fixed one a variadic one. */
function isHidden(candidate: RoutineCandidate, at: number, all: readonly RoutineCandidate[]): boolean {
  return all.some((other, otherAt) => {
    if (other.params.join() !== candidate.params.join()) return false;
    return other.routine.parent === candidate.routine.parent ? candidate.gathers && !other.gathers : otherAt < at;
  });
}

/** Undefined means that a built-in function fits better, or that nothing fits. */
function chooseRoutine(
  routines: readonly Routine[],
  call: Invocation,
  isSpread: boolean,
  scope: Scope,
): RoutineCandidate | undefined {
  const { catalog, searchPath } = scope.binding.context;
  const fitting = routines.flatMap((routine) => candidateFor(routine, call, isSpread, catalog));
  const isCertain = scope.view !== undefined || call.name.schema !== undefined;
  const builtIn: readonly Candidate[] = isCertain ? [] : findOverloads(call, scope);
  const isAfterBuiltIn = ({ routine, params }: RoutineCandidate): boolean =>
    searchPath.indexOf(routine.parent) > searchPath.indexOf(PG_CATALOG_SCHEMA) &&
    builtIn.some((other) => other.params.join() === params.join());
  const own = fitting.filter((each, at) => !isHidden(each, at, fitting) && !isAfterBuiltIn(each));
  const all = [...own, ...builtIn.filter(({ params }) => !own.some((each) => each.params.join() === params.join()))];
  const inputs = call.args.map(({ type }) => type);
  const exact = all.filter((candidate) => matchesExactly(candidate, inputs));
  const best = exact.length > 0 ? exact : bestCandidates(all, inputs);
  const chosen = own.find((candidate) => best.includes(candidate));
  if (chosen && best.length > 1) throw resolutionError(call, true, routineNoun(chosen.routine));
  return chosen;
}

/** Works out the polymorphic types from those of the arguments, which `specs` are declared for. */
export function callTypesOf(
  routine: Routine,
  argTypes: readonly SqlType[],
  catalog: Catalog,
  specs = calledParameters(routine).map(({ type }) => specFor(type)),
): CallTypes {
  const generics = inferGenerics(argTypes, specs);
  if (!generics) throw new SqlError('42804', 'arguments declared "anyelement" are not all alike');
  const resolve = (type: RoutineType): SqlType =>
    'pseudo' in type ? instantiate(specFor(type), generics) : concreteTypeOf(type, catalog);
  const parameters = routine.parameters.map(({ type }) => resolve(type));
  const outputs = routine.parameters
    .flatMap((parameter, at) => (isOutput(parameter) ? { name: parameter.name, type: parameters[at] } : []))
    .map(({ name, type }, at) => ({ name: name ?? `column${at + 1}`, type }));
  const isRow = outputs.length > (routine.isProcedure ? 0 : 1);
  return { parameters, result: isRow ? recordOf(outputs) : resolve(routine.returns) };
}

function argumentsOf(
  { routine, positions, params, gathers }: RoutineCandidate,
  call: Invocation,
  scope: Scope,
): RoutineCall {
  const { binding } = scope;
  const called = calledParameters(routine);
  const omitted = [...called.keys()].filter((position) => !positions.includes(position));
  const defaults = omitted.map((position) => {
    const own = new Scope(binding);
    return binding.inStoredText(() =>
      own.within('DEFAULT expressions', () => bindExpr(parseExpression(called[position].default!), own)),
    );
  });
  const [given, places] = [call.args.concat(defaults), positions.concat(omitted)];
  const specs = [...params, ...omitted.map((position) => specFor(called[position].type))];
  const types = callTypesOf(
    routine,
    given.map(({ type }) => type),
    binding.context.catalog,
    specs,
  );
  const args = called.map((parameter, position): Expr => {
    const type = types.parameters[routine.parameters.indexOf(parameter)];
    const items = given.filter((_, at) => places[at] === position);
    if (gathers && parameter.mode === 'variadic')
      return {
        kind: 'array',
        type: arrayTypeOf(type.element!),
        args: items.map((item) => coerce(item, type.element!, binding)),
      };
    const arg = coerce(items[0], type, binding);
    return 'row' in parameter.type && arg.type.fields ? { kind: 'cast', type, explicit: false, args: [arg] } : arg;
  });
  return { routine, args, type: types.result };
}

/** Finds the routine that a call means, if it is a user's, and notes that the statement uses it. */
export function resolveRoutine(
  node: FuncCall,
  routines: readonly Routine[],
  call: Invocation,
  scope: Scope,
): RoutineCall | undefined {
  // A stored call has its variadic arguments in an array already.
  const isSpread = node.func_variadic ?? call.name.name === storedCallName(routines.at(0)?.oid ?? 0);
  const chosen = chooseRoutine(routines, call, isSpread, scope);
  if (!chosen) return undefined;
  const { binding } = scope;
  const { oid, parent } = chosen.routine;
  binding.require(oid, 'EXECUTE', binding.context.role);
  if (!scope.view && call.name.schema !== undefined) binding.require(parent, 'USAGE', scope.role);
  const bound = argumentsOf(chosen, call, scope);
  const { location = 0 } = node;
  const fields = 'row' in chosen.routine.returns ? bound.type.fields : undefined;
  if (!scope.view) binding.noteRoutine({ location, oid, fields: fields?.map(({ name }) => name) }, call.name.name);
  // Columns that a view knew cannot be dropped, so they are still the first of the row.
  const known = scope.view?.routines?.find((mention) => mention.location === location)?.fields;
  return known && fields
    ? { ...bound, type: recordOf(known.map((name, at) => ({ name, type: fields[at].type }))) }
    : bound;
}

export function wrongKind(call: Invocation, isProcedure: boolean): SqlError {
  return new SqlError('42809', `${callText(call)} is ${isProcedure ? 'a' : 'not a'} procedure`, {
    hint: isProcedure ? 'To call a procedure, use CALL.' : 'To call a function, use SELECT.',
    location: call.name.location,
  });
}

/** A condition's call that is the same for every row is made once, and can then bound a scan. */
function isSameForAllRows({ routine, args }: RoutineCall, { clause, variables }: Scope): boolean {
  const varies = (arg: Expr): boolean =>
    isVolatile(arg) ||
    someExpr(arg, ({ kind }) => kind === 'column' || kind === 'subquery' || (kind === 'parameter' && !!variables));
  return clause === 'WHERE' && routine.volatility !== 'volatile' && !routine.returnsSet && !args.some(varies);
}

/** Gives an expression where the function is inlined. */
export function bindFunctionCall(found: RoutineCall, call: Invocation, scope: Scope): ResolvedCall | Expr {
  const { routine, args, type } = found;
  if (routine.isProcedure) throw wrongKind(call, true);
  if (returnsTrigger(routine)) throw new SqlError('0A000', 'trigger functions can only be called as triggers');
  const outputs = routine.parameters.filter(isOutput);
  const resultName = outputs.length === 1 ? outputs[0].name : undefined;
  const inlined = scope.clause === 'functions in FROM' ? undefined : inlineCall(found, scope);
  if (inlined) return inlined;
  const fn = routineKey(routine, qualifiedName(scope.binding.context.catalog, routine));
  if (isSameForAllRows(found, scope)) return scalarOver(oneRow(), { kind: 'call', type, fn, args }, scope);
  return { definition: functionByKey(fn), fn, args, type, resultName };
}
