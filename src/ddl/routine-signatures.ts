/** Reads and checks the parameters and the result type of CREATE FUNCTION and CREATE PROCEDURE. */
import type { CreateFunctionStmt, FunctionParameter } from '@pgsql/types';
import type { Routine, RoutineParameter, RoutineType } from '../catalog/objects.ts';
import {
  isInput,
  isOutput,
  isPolymorphic,
  routineIdentity,
  routineNoun,
  routineTypeOid,
  spellRoutineType,
} from '../catalog/routines.ts';
import { bindTableExpression } from '../planner/binder/index.ts';
import { unwrapAll } from '../planner/binder/nodes.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError } from '../types/errors.ts';
import { T } from '../types/sql-type.ts';
import { storedSql } from './expressions.ts';
import { routineTypeNamed } from './routine-names.ts';

const MAX_PARAMETERS = 100;

export type Signature = Pick<Routine, 'parameters' | 'returns' | 'returnsSet'>;

export function invalidDefinition(message: string, hint?: string): SqlError {
  return new SqlError('42P13', message, { hint });
}

function readParameter(context: StatementContext, node: FunctionParameter): RoutineParameter {
  const word = node.mode!.slice('FUNC_PARAM_'.length).toLowerCase();
  const mode = (word === 'default' ? 'in' : word) as RoutineParameter['mode'];
  if (node.argType!.setof) throw invalidDefinition('functions cannot accept set arguments');
  const type = routineTypeNamed(context, node.argType!);
  const parameter = { name: node.name, mode, type };
  const isArray =
    'type' in type ? type.type.name === 'array' : 'pseudo' in type && /^any(compatible)?array$/.test(type.pseudo);
  if (mode === 'variadic' && !isArray) throw invalidDefinition('VARIADIC parameter must be an array');
  if (!node.defexpr) return parameter;
  if (!isInput(parameter)) throw invalidDefinition('only input parameters can have default values');
  const options = { kind: 'default', type: 'type' in type ? type.type : 'row' in type ? T.record : undefined } as const;
  const { expr } = bindTableExpression(node.defexpr, undefined, context.bindContext, options);
  const isUntyped = !('type' in type) && expr.kind === 'constant' && expr.value === null;
  return { ...parameter, default: isUntyped ? 'NULL' : storedSql(context, expr) };
}

function checkOrder(parameters: readonly RoutineParameter[], isProcedure: boolean): void {
  if (parameters.filter(isInput).length > MAX_PARAMETERS)
    throw new SqlError('54023', `functions cannot have more than ${MAX_PARAMETERS} arguments`);
  for (const [at, parameter] of parameters.entries()) {
    const earlier = parameters.slice(0, at);
    const clashes = (other: RoutineParameter): boolean =>
      other.name === parameter.name &&
      ((isInput(other) && isInput(parameter)) || (isOutput(other) && isOutput(parameter)));
    if (parameter.name !== undefined && earlier.some(clashes))
      throw invalidDefinition(`parameter name "${parameter.name}" used more than once`);
    if (!isInput(parameter) && !isProcedure) continue;
    if (earlier.some(({ mode }) => mode === 'variadic'))
      throw invalidDefinition(`VARIADIC parameter must be the last ${isInput(parameter) ? 'input ' : ''}parameter`);
    if (parameter.default !== undefined || earlier.every((other) => other.default === undefined)) continue;
    throw invalidDefinition(
      isInput(parameter)
        ? 'input parameters after one with a default value must also have defaults'
        : 'procedure OUT parameters cannot appear after one with a default value',
    );
  }
}

function familyOf(type: RoutineType): string | undefined {
  if (!('pseudo' in type) || !isPolymorphic(type)) return undefined;
  return type.pseudo.startsWith('anycompatible') ? 'compatible' : 'element';
}

export function readSignature(context: StatementContext, statement: CreateFunctionStmt): Signature {
  const { returnType, is_procedure: isProcedure = false } = statement;
  const parameters = unwrapAll(statement.parameters, 'FunctionParameter').map((node) => readParameter(context, node));
  checkOrder(parameters, isProcedure);
  const outputs = parameters.filter(isOutput).map(({ type }) => type);
  const implied: RoutineType | undefined =
    outputs.length > (isProcedure ? 0 : 1) ? { type: T.record } : isProcedure ? { type: T.void } : outputs.at(0);
  const returns = returnType ? routineTypeNamed(context, returnType) : implied;
  if (!returns) throw invalidDefinition('function result type must be specified');
  if (implied && routineTypeOid(implied) !== routineTypeOid(returns))
    throw invalidDefinition(
      `function result type must be ${spellRoutineType(context.session, implied)} because of OUT parameters`,
    );
  const families = [undefined, ...parameters.filter(isInput).map(({ type }) => familyOf(type))];
  if ([returns, ...outputs].some((type) => !families.includes(familyOf(type))))
    throw invalidDefinition('cannot determine result data type');
  return { parameters, returns, returnsSet: returnType?.setof ?? false };
}

function resultOf({ returns, returnsSet, parameters }: Routine): string {
  const outputs = parameters.filter(isOutput).map(({ name, type }) => [name, routineTypeOid(type)]);
  return JSON.stringify([routineTypeOid(returns), returnsSet, outputs.length > 1 ? outputs : []]);
}

/** A replacement must leave every call of the old routine valid. */
export function checkReplacement({ session }: StatementContext, old: Routine, next: Routine): void {
  if (old.isProcedure !== next.isProcedure)
    throw new SqlError('42809', 'cannot change routine kind', { detail: `"${old.name}" is a ${routineNoun(old)}.` });
  const hint = `Use DROP ${routineNoun(old).toUpperCase()} ${routineIdentity(session, old)} first.`;
  if (resultOf(old) !== resultOf(next)) throw invalidDefinition('cannot change return type of existing function', hint);
  const inputs = next.parameters.filter(isInput);
  for (const [at, before] of old.parameters.filter(isInput).entries()) {
    if (before.name !== undefined && before.name !== inputs[at].name)
      throw invalidDefinition(`cannot change name of input parameter "${before.name}"`, hint);
    if (before.default !== undefined && inputs[at].default === undefined)
      throw invalidDefinition('cannot remove parameter defaults from existing function', hint);
  }
}
