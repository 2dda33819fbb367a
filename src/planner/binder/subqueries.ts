/** Subqueries in expressions. */
import type { Node, SubLink } from '@pgsql/types';
import { SqlError } from '../../types/errors.ts';
import { T, type SqlType } from '../../types/sql-type.ts';
import { not, project } from '../build.ts';
import { columnRef } from '../columns.ts';
import type { Expr, Subquery } from '../expr.ts';
import type { Plan } from '../plan.ts';
import { columnsUsed, isVolatile } from '../traverse.ts';
import { arrayTypeOf } from './coerce.ts';
import { evaluateOnce } from './deferred.ts';
import { spelling } from './nodes.ts';
import type { OperatorName } from './operators.ts';
import { bindOperands, compareRows, operatorName } from './predicates.ts';
import type { BoundQuery, Clause, Scope } from './scope.ts';
import { bindQuery } from './statement.ts';

const FORBIDDEN: Partial<Record<Clause, string>> = {
  'trigger WHEN conditions': 'trigger WHEN condition',
  'CALL arguments': 'CALL argument',
  'check constraints': 'check constraint',
  'DEFAULT expressions': 'DEFAULT expression',
  'transform expressions': 'transform expression',
  'index predicates': 'index predicate',
  'column generation expressions': 'column generation expression',
};

export function bindSubselect({ subselect, location }: SubLink, scope: Scope): BoundQuery {
  const place = FORBIDDEN[scope.clause];
  if (place) throw new SqlError('0A000', `cannot use subquery in ${place}`, { location });
  return bindQuery(subselect!, scope);
}

function identified(subquery: Subquery, text: object, { textIds, binding }: Scope): Subquery {
  const key = `${spelling(text)} ${[...columnsUsed(subquery)].join()}`;
  if (!textIds.has(key)) textIds.set(key, binding.newId());
  return { ...subquery, textId: textIds.get(key) };
}

/** The subquery's value of `expr`, which reads the subquery's columns. */
export function scalarOver(plan: Plan, expr: Expr, { binding }: Scope): Subquery {
  const column = binding.column('value', expr.type);
  return { kind: 'subquery', mode: 'scalar', type: expr.type, args: [], plan: project(plan, [{ column, expr }]) };
}

function testRow(name: OperatorName, left: Node, { outputs }: BoundQuery, scope: Scope): Expr {
  // The test runs for each of the subquery's rows, but its operands only once.
  const operands = bindOperands(left, scope).map((expr) => (isVolatile(expr) ? evaluateOnce(expr, scope) : expr));
  if (operands.length !== outputs.length) {
    const message = `subquery has too ${operands.length < outputs.length ? 'many' : 'few'} columns`;
    throw new SqlError('42601', message, { location: name.location });
  }
  return compareRows(
    name,
    operands,
    outputs.map(({ column }) => columnRef(column)),
    scope,
  );
}

/** `(a, b) < (SELECT ...)` */
export function bindRowSubquery(name: OperatorName, left: Node, node: SubLink, scope: Scope): Expr {
  const query = bindSubselect(node, scope);
  return identified(scalarOver(query.plan, testRow(name, left, query, scope), scope), [name, left, node], scope);
}

export function bindSubLink(node: SubLink, scope: Scope): Expr {
  const { subLinkType: type, location } = node;
  const query = bindSubselect(node, scope);
  const { plan, outputs } = query;
  const subquery = (mode: Subquery['mode'], result: SqlType, args: Expr[] = []): Expr =>
    identified({ kind: 'subquery', mode, type: result, args, plan }, node, scope);
  if (type === 'EXISTS_SUBLINK') return subquery('exists', T.bool);
  if (type === 'ANY_SUBLINK' || type === 'ALL_SUBLINK') {
    const test = testRow(operatorName(node.operName, location), node.testexpr!, query, scope);
    return type === 'ANY_SUBLINK' ? subquery('any', T.bool, [test]) : not(subquery('any', T.bool, [not(test)]));
  }
  if (outputs.length !== 1) throw new SqlError('42601', 'subquery must return only one column', { location });
  const item = outputs[0].column.type;
  if (type !== 'EXPR_SUBLINK') return subquery('array', item.name === 'array' ? item : arrayTypeOf(item));
  scope.binding.subqueryNames.set(node, outputs[0].name);
  return subquery('scalar', item);
}
