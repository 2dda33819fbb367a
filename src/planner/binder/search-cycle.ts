/** SEARCH and CYCLE: further columns of a recursive CTE, each computed from a row and the row that it came from. */
import type { CommonTableExpr, Node, RangeVar, SelectStmt } from '@pgsql/types';
import { SqlError } from '../../types/errors.ts';
import { T } from '../../types/sql-type.ts';
import { constant, project } from '../build.ts';
import { columnRef } from '../columns.ts';
import type { Expr } from '../expr.ts';
import { fieldOf, passThrough, rowOf } from './build.ts';
import { arrayTypeOf, coerce, commonType } from './coerce.ts';
import { bindExpr } from './expression.ts';
import { stringsOf, unwrap } from './nodes.ts';
import { applyOperator } from './operators.ts';
import type { BoundQuery, Output, Scope } from './scope.ts';

const recordOfAll = (exprs: readonly Expr[]): Expr => rowOf(exprs.map((expr, at) => ({ name: `f${at + 1}`, expr })));

function addedNames({ search_clause: search, cycle_clause: cycle }: CommonTableExpr): string[] {
  return [search?.search_seq_column, cycle?.cycle_mark_column, cycle?.cycle_path_column].flatMap((name) => name ?? []);
}

function keysOf(list: readonly Node[] | undefined, outputs: readonly Output[], clause: string): Expr[] {
  return stringsOf(list).map((name, at, names) => {
    if (names.indexOf(name) < at) throw new SqlError('42701', `${clause} column "${name}" specified more than once`);
    const output = outputs.find((candidate) => candidate.name === name);
    if (!output) throw new SqlError('42601', `${clause} column "${name}" not in WITH query column list`);
    return columnRef(output.column);
  });
}

function longerPath(path: Expr | undefined, row: Expr, { binding }: Scope): Expr {
  const last: Expr = { kind: 'array', type: arrayTypeOf(row.type), args: [row] };
  return path ? { ...applyOperator({ symbol: '||' }, [path, last], binding), type: last.type } : last;
}

function searchOrder(
  { search_clause: search }: CommonTableExpr,
  outputs: readonly Output[],
  former: Expr | undefined,
  scope: Scope,
): Expr[] {
  if (!search) return [];
  const keys = keysOf(search.search_col_list, outputs, 'search');
  if (!search.search_breadth_first) return [longerPath(former, recordOfAll(keys), scope)];
  const depth = former && applyOperator({ symbol: '+' }, [fieldOf(former, 0), constant(1n, T.int8)], scope.binding);
  return [recordOfAll([depth ?? constant(0n, T.int8), ...keys])];
}

function cycleMarks(
  { cycle_clause: cycle }: CommonTableExpr,
  outputs: readonly Output[],
  path: Expr | undefined,
  scope: Scope,
): Expr[] {
  if (!cycle) return [];
  const row = recordOfAll(keysOf(cycle.cycle_col_list, outputs, 'cycle'));
  const marks = [cycle.cycle_mark_value!, cycle.cycle_mark_default!].map((node) => bindExpr(node, scope));
  const type = commonType(marks, 'CYCLE', scope.binding);
  const [seen, unseen] = marks.map((mark) => coerce(mark, type, scope.binding));
  const isSeen: Expr | undefined = path && {
    kind: 'quantified',
    type: T.bool,
    operator: '=',
    all: false,
    args: [row, path],
  };
  return [isSeen ? { kind: 'case', type, args: [isSeen, seen, unseen] } : unseen, longerPath(path, row, scope)];
}

/** The first `width` outputs are the CTE's own, by its names. Any others hold the added columns of the former row. */
export function withAddedColumns(node: CommonTableExpr, query: BoundQuery, width: number, scope: Scope): BoundQuery {
  const names = addedNames(node);
  if (names.length === 0) return query;
  const own = query.outputs.slice(0, width);
  const taken = names.find((name, at) => names.indexOf(name) < at || own.some((output) => output.name === name));
  if (taken) throw new SqlError('42601', `column name "${taken}" already used in WITH query column list`);
  const former = query.outputs.slice(width).map(({ column }) => columnRef(column));
  const exprs = [...searchOrder(node, own, former.at(0), scope), ...cycleMarks(node, own, former.at(-1), scope)];
  const added = exprs.map((expr, at) => ({ column: scope.binding.column(names[at], expr.type), expr }));
  return {
    plan: project(query.plan, [...passThrough(own.map(({ column }) => column)), ...added]),
    outputs: [...own, ...added.map(({ column }) => ({ name: column.name, column }))],
  };
}

function rangesIn(node: Node): RangeVar[] {
  if ('JoinExpr' in node) return [node.JoinExpr.larg!, node.JoinExpr.rarg!].flatMap(rangesIn);
  return 'RangeVar' in node ? [node.RangeVar] : [];
}

/** The recursive term, changed so that it also yields the former row's added columns, and stops at a cycle. */
export function carryingAddedColumns(node: CommonTableExpr, step: SelectStmt): SelectStmt {
  const { ctename, cycle_clause: cycle } = node;
  const names = addedNames(node);
  if (names.length === 0) return step;
  if (unwrap(node.ctequery, 'SelectStmt').larg!.larg)
    throw new SqlError('0A000', 'with a SEARCH or CYCLE clause, the left side of the UNION must be a SELECT');
  const self = step.fromClause?.flatMap(rangesIn).find(({ schemaname, relname }) => !schemaname && relname === ctename);
  if (!self) {
    const message = `with a SEARCH or CYCLE clause, the recursive reference to WITH query "${ctename}" must be at the top level of its right-hand SELECT`;
    throw new SqlError('0A000', message);
  }
  const words = (...parts: string[]): Node[] => parts.map((sval) => ({ String: { sval } }));
  const former = (name: string): Node => ({ ColumnRef: { fields: words(self.alias?.aliasname ?? ctename!, name) } });
  const targetList = [...(step.targetList ?? []), ...names.map((name) => ({ ResTarget: { val: former(name) } }))];
  if (!cycle) return { ...step, targetList };
  const goesOn: Node = {
    A_Expr: {
      kind: 'AEXPR_OP',
      name: words('<>'),
      lexpr: former(cycle.cycle_mark_column!),
      rexpr: cycle.cycle_mark_value,
    },
  };
  const args = step.whereClause ? [goesOn, step.whereClause] : undefined;
  return { ...step, targetList, whereClause: args ? { BoolExpr: { boolop: 'AND_EXPR', args } } : goesOn };
}
