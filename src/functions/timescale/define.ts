/** TimescaleDB's functions have many optional arguments, so their bodies take them by name. */
import { isInOtherDatabase } from '../../catalog/names.ts';
import type { RollupView, Table } from '../../catalog/objects.ts';
import { requireOwner } from '../../catalog/privileges.ts';
import { isRetainable } from '../../catalog/rollups.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import type { SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import type { FunctionContext, HypertableServices, SessionServices } from '../context.ts';
import { defineScalar, defineSet, type CallSite, type FunctionDefinition, type TypeSpec } from '../definition.ts';
import { ON_SESSION } from '../system/define.ts';

export type Parameter = readonly [name: string, type: TypeSpec, fallback?: string | null];
export type Fields = Readonly<Record<string, Value | undefined>>;

/** One call of such a function. */
export interface Call {
  readonly name: string;
  readonly given: Readonly<Record<string, Value>>;
  readonly types: Readonly<Record<string, SqlType>>;
  readonly context: FunctionContext;
  readonly session: SessionServices;
  readonly hypertables: HypertableServices;
}

interface Declaration {
  readonly name: string;
  readonly parameters: readonly Parameter[];
  readonly doc: string;
}

export function signatureOf(parameters: readonly Parameter[]): {
  args: TypeSpec[];
  argNames: string[];
  defaults: (string | null)[];
} {
  return {
    args: parameters.map(([, type]) => type),
    argNames: parameters.map(([name]) => name),
    defaults: parameters.flatMap(([, , fallback]) => (fallback === undefined ? [] : [fallback])),
  };
}

function callOf({ name, parameters }: Declaration, { context, argTypes }: CallSite, values: readonly Value[]): Call {
  const byName = <Item>(items: readonly Item[]): Record<string, Item> =>
    Object.fromEntries(parameters.map(([parameter], at) => [parameter, items[at]]));
  const session = context.session!;
  const { hypertables } = session.server;
  return { name, given: byName(values), types: byName(argTypes), context, session, hypertables };
}

export function defineValue(
  declaration: Declaration & { readonly returns: TypeSpec },
  body: (call: Call) => Value | void | Promise<Value | void>,
): FunctionDefinition {
  const { parameters, ...rest } = declaration;
  return defineScalar({
    ...rest,
    ...ON_SESSION,
    ...signatureOf(parameters),
    bind:
      (site) =>
      async (...values: Value[]) =>
        (await body(callOf(declaration, site, values))) ?? (declaration.returns === 'void' ? '' : null),
  });
}

/** With one type in place of `columns`, each row is its field `value`. A field that is left out is NULL. */
export function defineRows(
  declaration: Declaration & { readonly returns: TypeSpec | readonly Parameter[] },
  body: (call: Call) => Promise<readonly Fields[]>,
): FunctionDefinition {
  const { parameters, returns, ...rest } = declaration;
  const columns = typeof returns === 'string' ? undefined : returns.map(([name, type]) => ({ name, type }));
  const rowOf = (fields: Fields): Value => (columns ? columns.map(({ name }) => fields[name] ?? null) : fields.value!);
  return defineSet({
    ...rest,
    ...ON_SESSION,
    ...signatureOf(parameters),
    returns: typeof returns === 'string' ? returns : 'record',
    columns,
    bind:
      (site) =>
      async (...values: Value[]) =>
        (await body(callOf(declaration, site, values))).map(rowOf),
  });
}

export function relationOf({ name, session }: Call, oid: Value): Table | RollupView {
  if (oid === null) throw new SqlError('22023', 'relation cannot be NULL');
  const relation = session.catalog.get(oid as number);
  if (!isRetainable(relation) || isInOtherDatabase(session.catalog, session.database, relation.oid))
    throw new SqlError('42809', `${name}() takes only a table or a continuous aggregate`);
  return relation;
}

/** The relation that the call is to change. */
export function ownRelation(call: Call, oid: Value): Table | RollupView {
  call.session.server.requireWritable(`${call.name}()`);
  const relation = relationOf(call, oid);
  requireOwner(call.session, relation);
  return relation;
}

export function ownTable(call: Call, oid: Value): Table {
  const table = ownRelation(call, oid);
  if (table.kind !== 'table') throw new SqlError('42809', `${call.name}() takes only a table`);
  return table;
}

export function refuseGiven({ name, given }: Call, ...parameters: string[]): void {
  const refused = parameters.find((parameter) => (given[parameter] ?? null) !== null);
  if (refused) throw unsupported(`the argument ${refused} of ${name}`);
}

/** For IF EXISTS and IF NOT EXISTS. */
export function failUnless({ session }: Call, isSkipped: Value, code: string, message: string): void {
  if (isSkipped !== true) throw new SqlError(code, message);
  session.notice(`${message}, skipping`);
}
