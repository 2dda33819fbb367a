/** DO and CALL. Outside a transaction block, what they run may commit. */
import type { CallStmt, DoStmt } from '@pgsql/types';
import { BOOTSTRAP_ROLE, type Routine } from '../catalog/objects.ts';
import { isOutput } from '../catalog/routines.ts';
import { languageNamed } from '../ddl/routines.ts';
import { optionsByName, optionText } from '../ddl/syntax.ts';
import { bindProcedureCall, type BoundCall } from '../planner/binder/index.ts';
import { callTypesOf } from '../planner/binder/routines.ts';
import { checkAccess } from '../statements/access.ts';
import type { StatementContext } from '../statements/context.ts';
import type { Outcome } from '../statements/outcome.ts';
import { SqlError } from '../types/errors.ts';
import { T } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import { batchOf } from '../types/vector.ts';
import { invokerOf, siteFor } from './invoke.ts';
import { compileScalar } from './scalar.ts';

export async function runDo({ args }: DoStmt, context: StatementContext): Promise<string> {
  const options = optionsByName(args);
  const [source, language = 'plpgsql'] = ['as', 'language'].map(
    (name) => options.get(name) && optionText(options.get(name)!),
  );
  if (source === undefined) throw new SqlError('42601', 'no inline code specified');
  if (languageNamed(language) !== 'plpgsql')
    throw new SqlError('0A000', `language "${language}" does not support inline code execution`);
  const block: Routine = {
    kind: 'routine',
    oid: 0,
    name: 'inline_code_block',
    parent: 0,
    owner: BOOTSTRAP_ROLE,
    isProcedure: false,
    language: 'plpgsql',
    source,
    parameters: [],
    returns: { type: T.void },
    returnsSet: false,
    volatility: 'volatile',
    strict: false,
    settings: {},
  };
  context.fixIsolation();
  await invokerOf(block, siteFor(block, context, !context.inTransactionBlock), [], { parameters: [], result: T.void })(
    [],
  );
  return 'DO';
}

/** Gives undefined when the name is not that of a user's routine. */
export function boundCall(
  { funccall }: CallStmt,
  context: StatementContext,
  types = context.parameterTypes,
): BoundCall | undefined {
  return bindProcedureCall(funccall!, context.bindContext, types);
}

/** Returns the values of the procedure's output parameters. */
export async function callProcedure(call: BoundCall, context: StatementContext, mayCommit: boolean): Promise<Value[]> {
  const { routine, args, accesses } = call;
  checkAccess(accesses, context.session);
  context.fixIsolation();
  const values: Value[] = [];
  for (const [at, arg] of args.entries())
    values.push(
      routine.parameters[at].mode === 'out' ? null : await compileScalar(arg)(context.parameters, context.functions),
    );
  // The procedure may commit, and nothing of this transaction may be held then.
  context.release();
  const argTypes = args.map(({ type }) => type);
  const types = callTypesOf(routine, argTypes, context.session.catalog);
  const result = await invokerOf(routine, siteFor(routine, context, mayCommit), argTypes, types)(values);
  if (!routine.parameters.some(isOutput)) return [];
  if (result === null) throw new SqlError('22004', 'procedure returned null record');
  return result as Value[];
}

export async function runCall(call: BoundCall, context: StatementContext): Promise<Outcome> {
  const outputs = await callProcedure(call, context, !context.inTransactionBlock);
  const types = call.type.fields?.map(({ type }) => type);
  return { tag: 'CALL', rows: types && [batchOf([outputs], types)] };
}
