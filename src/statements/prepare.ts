/** PREPARE, EXECUTE and DEALLOCATE. */
import type { ExecuteStmt, Node, PrepareStmt } from '@pgsql/types';
import { bindTableExpression, resolveTypeName } from '../planner/binder/index.ts';
import { unwrapAll } from '../planner/binder/nodes.ts';
import { queryOf } from '../planner/build.ts';
import type { Expr } from '../planner/expr.ts';
import type { ParsedStatement } from '../planner/parse.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { typeName, type SqlType } from '../types/sql-type.ts';
import { rowsOf } from '../types/vector.ts';
import type { StatementContext } from './context.ts';
import { Prepared, type PreparedStatements } from './prepared.ts';
import { collectRows } from './rows.ts';
import { isQuery } from './kinds.ts';

export function prepare(node: PrepareStmt, statement: ParsedStatement, context: StatementContext): string {
  if (!isQuery(node.query!)) throw unsupported('PREPARE of anything but SELECT, VALUES, INSERT, UPDATE and DELETE');
  const declared = unwrapAll(node.argtypes, 'TypeName').map((argument) => {
    const type = resolveTypeName(argument, context.bindContext);
    return type.name === 'unknown' ? undefined : { ...type, typmod: -1 };
  });
  const prepared = new Prepared(context.source, { ...statement, node: node.query! }, context, declared);
  prepared.fromSql = true;
  context.preparedStatements.add(node.name!, prepared);
  return 'PREPARE';
}

function bindArgument(argument: Node, type: SqlType, index: number, context: StatementContext): Expr {
  try {
    return bindTableExpression(argument, undefined, context.bindContext, { kind: 'default', type }).expr;
  } catch (error) {
    // An argument obeys the rules of a column's default, but for how their breach is worded.
    if (!(error instanceof SqlError)) throw error;
    const given = /default expression is of type (.*)/.exec(error.message)?.[1];
    const message = given
      ? `parameter $${index + 1} of type ${given} cannot be coerced to the expected type ${typeName(type)}`
      : error.message.replace('DEFAULT expression', 'EXECUTE parameter');
    throw new SqlError(error.code, message, error.fields);
  }
}

/** Finds the statement to execute, and makes the values of the arguments the parameters of `context`. */
export async function applyArguments({ name, params = [] }: ExecuteStmt, context: StatementContext): Promise<Prepared> {
  const prepared = context.preparedStatements.get(name!);
  const types = prepared.parameterTypes ?? [];
  if (types.length === 0) return prepared;
  if (params.length !== types.length) {
    const detail = `Expected ${types.length} parameters but got ${params.length}.`;
    throw new SqlError('42601', `wrong number of parameters for prepared statement "${name}"`, { detail });
  }
  const row = params.map((argument, index) => bindArgument(argument, types[index], index, context));
  const columns = types.map((type, id) => ({ id, name: `$${id + 1}`, type }));
  const root = { kind: 'values', columns, rows: [row] } as const;
  context.parameters = [];
  const [batch] = await collectRows(context.run(queryOf(root, row.length)), context.memory);
  [context.parameters] = rowsOf(batch, types);
  context.parameterTypes = types;
  return prepared;
}

export function deallocate(name: string | undefined, statements: PreparedStatements): string {
  if (name === undefined) {
    for (const [known] of statements.named()) statements.close(known);
    return 'DEALLOCATE ALL';
  }
  statements.get(name);
  statements.close(name);
  return 'DEALLOCATE';
}
