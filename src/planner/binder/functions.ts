/** Finds the function that a call means, and gives its arguments the declared types and order. */
import { checkDatabase, displayName, lookupSchema, type QualifiedName } from '../../catalog/lookup.ts';
import { keyOf, type FunctionDefinition, type TypeSpec } from '../../functions/definition.ts';
import { isTimescaleFunction, overloadsOf } from '../../functions/registry.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import { recentResults } from '../../types/memoized.ts';
import { recordOf, T, typeName, type SqlType } from '../../types/sql-type.ts';
import { constant } from '../build.ts';
import type { Expr } from '../expr.ts';
import type { Binding } from './binding.ts';
import { coerce, resolveLiteral } from './coerce.ts';
import { isMissingFunction } from './missing.ts';
import { bestCandidates, inferGenerics, instantiate, matchesExactly, specOf, type Candidate } from './overloads.ts';
import type { Scope } from './scope.ts';

export interface Invocation {
  readonly name: QualifiedName;
  readonly args: readonly Expr[];
  /** The names of the last arguments. */
  readonly argNames: readonly string[];
}

export interface ResolvedCall {
  readonly definition: FunctionDefinition;
  readonly fn: string;
  readonly args: readonly Expr[];
  readonly type: SqlType;
  /** This is the name of the one output parameter of a user's function. */
  readonly resultName?: string;
}

interface Overload extends Candidate {
  readonly definition: FunctionDefinition;
  readonly fn: string;
  /** Each argument's place among the parameters. */
  readonly positions: readonly number[];
}

const MAX_ARGUMENTS = 100;

/** A choice depends only on the registry, which never changes, and on what its key spells out. */
const choiceFor = recentResults<Overload[]>(10_000);

function parameterAt({ args }: FunctionDefinition, position: number): TypeSpec {
  return args[Math.min(position, args.length - 1)];
}

function overloadFor(definition: FunctionDefinition, { args, argNames }: Invocation): Overload | undefined {
  if (definition.takesSummary && args[0]?.type.name === 'unknown') return undefined;
  const unnamed = args.length - argNames.length;
  if (args.length > definition.args.length && !definition.variadic) return undefined;
  const positions = args.map((_, index) =>
    index < unnamed ? index : (definition.argNames?.indexOf(argNames[index - unnamed]) ?? -1),
  );
  if (positions.slice(unnamed).some((position) => position < unnamed)) return undefined;
  const required = definition.args.length - (definition.defaults?.length ?? 0);
  if (positions.filter((position) => position < required).length < required) return undefined;
  const params = positions.map((position) => parameterAt(definition, position));
  return { definition, fn: keyOf(definition), positions, params };
}

function choose(definitions: readonly FunctionDefinition[], call: Invocation): Overload[] {
  const all = definitions.flatMap((definition) => overloadFor(definition, call) ?? []);
  const fixed = new Set(all.filter(({ definition }) => !definition.variadic).map(({ params }) => params.join()));
  const overloads = all.filter(({ definition, params }) => !definition.variadic || !fixed.has(params.join()));
  const inputs = call.args.map((arg) => arg.type);
  const exact = overloads.filter((overload) => matchesExactly(overload, inputs));
  return exact.length > 0 ? exact : bestCandidates(overloads, inputs);
}

function visibleDefinitions(name: QualifiedName, { binding, view }: Scope): readonly FunctionDefinition[] {
  const { catalog, database, searchPath } = binding.context;
  checkDatabase(binding.context, name);
  // TimescaleDB's dumps and manual call its functions in these schemas.
  if (isTimescaleFunction(name.name) && ['public', 'toolkit_experimental'].includes(name.schema ?? ''))
    return overloadsOf(name.name).filter(({ schema }) => schema === undefined);
  if (name.schema !== undefined) lookupSchema(binding.context, name.schema, name.location);
  return overloadsOf(name.name).filter(({ schema = 'pg_catalog' }) => {
    if (name.schema !== undefined) return schema === name.schema;
    // A view's functions were visible when it was made, whatever the path is now.
    return schema === 'pg_catalog' || view || searchPath.includes(catalog.schema(database, schema)?.oid ?? 0);
  });
}

export function findOverloads(call: Invocation, scope: Scope): readonly Overload[] {
  if (call.args.length > MAX_ARGUMENTS) {
    const { location } = call.name;
    throw new SqlError('54023', `cannot pass more than ${MAX_ARGUMENTS} arguments to a function`, { location });
  }
  const definitions = visibleDefinitions(call.name, scope);
  if (definitions.length === 0) return [];
  const types = call.args.map((arg) => specOf(arg.type));
  const key = `${call.name.name} ${call.name.schema} ${definitions.length} ${types.join()} ${JSON.stringify(call.argNames)}`;
  return choiceFor(key, () => choose(definitions, call));
}

export function callText({ name, args, argNames }: Invocation): string {
  const unnamed = args.length - argNames.length;
  const types = args.map(
    ({ type }, index) => (index < unnamed ? '' : `${argNames[index - unnamed]} => `) + typeName(type),
  );
  return `${displayName(name)}(${types.join(', ')})`;
}

export function resolutionError(invocation: Invocation, ambiguous: boolean, noun = 'function'): SqlError {
  const { name } = invocation;
  const call = callText(invocation);
  const { location } = name;
  if (ambiguous) {
    const hint = `Could not choose a best candidate ${noun}. You might need to add explicit type casts.`;
    return new SqlError('42725', `${noun} ${call} is not unique`, { hint, location });
  }
  if (overloadsOf(name.name).length === 0 && isMissingFunction(name.name))
    return unsupported(`function ${name.name}`, location);
  const hint = `No ${noun} matches the given name and argument types. You might need to add explicit type casts.`;
  return new SqlError('42883', `${noun} ${call} does not exist`, { hint, location });
}

export function applyOverload(call: Invocation, found: readonly Overload[], binding: Binding): ResolvedCall {
  if (found.length !== 1) throw resolutionError(call, found.length > 1);
  const [{ definition, fn, params, positions }] = found;
  const generics = inferGenerics(
    call.args.map((arg) => arg.type),
    params,
  )!;
  const defaults = definition.defaults ?? [];
  const args: Expr[] = [];
  for (const [index, text] of defaults.entries()) {
    args[definition.args.length - defaults.length + index] = constant(text, T.unknown);
  }
  for (const [index, position] of positions.entries()) args[position] = call.args[index];
  const columns = definition.kind === 'set' ? (definition.columns ?? []) : [];
  return {
    definition,
    fn,
    args: args.map((arg, position) => {
      const spec = parameterAt(definition, position);
      if (spec !== 'any') return coerce(arg, instantiate(spec, generics), binding);
      // The direct arguments of a hypothetical-set aggregate take their types from its sort keys.
      return definition.kind === 'aggregate' && definition.variadic ? arg : resolveLiteral(arg, binding);
    }),
    type:
      columns.length > 1
        ? recordOf(columns.map(({ name, type }) => ({ name, type: instantiate(type, generics) })))
        : instantiate(definition.returns, generics),
  };
}

/** A call of a scalar function in pg_catalog that stands for some piece of syntax. */
export function callBuiltIn(name: string, args: readonly Expr[], scope: Scope, location?: number): Expr {
  const call = { name: { name, location }, args, argNames: [] };
  const { fn, args: coerced, type } = applyOverload(call, findOverloads(call, scope), scope.binding);
  return { kind: 'call', type, fn, args: coerced };
}
