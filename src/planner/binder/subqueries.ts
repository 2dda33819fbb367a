/** Subqueries in expressions. */
import type { Node, SubLink } from '@pgsql/types';
import { SqlError } from '../../types/errors.ts';
import { T } from '../../types/sql-type.ts';
import { columnRef } from '../columns.ts';
import type { Expr } from '../expr.ts';
import type { Plan } from '../plan.ts';
import { isVolatile } from '../traverse.ts';
import { not, project } from './build.ts';
import { arrayTypeOf } from './coerce.ts';
import { evaluateOnce } from './deferred.ts';
import type { OperatorName } from './operators.ts';
import { bindOperands, compareRows, operatorName } from './predicates.ts';
import type { BoundQuery, Clause, Scope } from './scope.ts';
import { bindQuery } from './statement.ts';

const FORBIDDEN: Partial<Record<Clause, string>> = {
  'check constraints': 'check constraint',
  'DEFAULT expressions': 'DEFAULT expression',
  'transform expressions': 'transform expression',
  'index predicates': 'index predicate',
};

export function bindSubselect({ subselect, location }: SubLink, scope: Scope): BoundQuery {
  const place = FORBIDDEN[scope.clause];
  if (place) throw new SqlError('0A000', `cannot use subquery in ${place}`, { location });
  return bindQuery(subselect!, scope);
}

/** The subquery's value of `expr`, which reads the subquery's columns. */
export function scalarOver(plan: Plan, expr: Expr, { binding }: Scope): Expr {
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
  return scalarOver(query.plan, testRow(name, left, query, scope), scope);
}

export function bindSubLink(node: SubLink, scope: Scope): Expr {
  const { subLinkType: type, location } = node;
  const query = bindSubselect(node, scope);
  const { plan, outputs } = query;
  if (type === 'EXISTS_SUBLINK') return { kind: 'subquery', mode: 'exists', type: T.bool, args: [], plan };
  if (type === 'ANY_SUBLINK' || type === 'ALL_SUBLINK') {
    const test = testRow(operatorName(node.operName, location), node.testexpr!, query, scope);
    const any = (arg: Expr): Expr => ({ kind: 'subquery', mode: 'any', type: T.bool, args: [arg], plan });
    return type === 'ANY_SUBLINK' ? any(test) : not(any(not(test)));
  }
  if (outputs.length !== 1) throw new SqlError('42601', 'subquery must return only one column', { location });
  const item = outputs[0].column.type;
  if (type === 'EXPR_SUBLINK') return { kind: 'subquery', mode: 'scalar', type: item, args: [], plan };
  return { kind: 'subquery', mode: 'array', type: item.name === 'array' ? item : arrayTypeOf(item), args: [], plan };
}
