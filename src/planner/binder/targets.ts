/** The select list and RETURNING: their expressions, and the names that PostgreSQL gives them. */
import type { Node, SelectStmt } from '@pgsql/types';
import { SqlError } from '../../types/errors.ts';
import { outputColumns } from '../columns.ts';
import type { Expr } from '../expr.ts';
import { expandRecord, MAX_ENTRIES } from './containers.ts';
import { bindExpr, keywordOf } from './expression.ts';
import { resolveColumn } from './names.ts';
import { namesOf, unwrap } from './nodes.ts';
import type { Origin, Scope } from './scope.ts';

export interface Target {
  /** Absent for an expression that only ORDER BY or DISTINCT ON needs. */
  readonly name?: string;
  expr: Expr;
  readonly origin?: Origin;
  readonly node?: Node;
}

const UNNAMED = '?column?';

function lastName(nodes: readonly Node[] | undefined): string | undefined {
  const node = nodes?.findLast((other) => 'String' in other);
  return node && namesOf([node])[0];
}

function firstOutputName(select: SelectStmt): string | undefined {
  if (select.larg) return firstOutputName(select.larg);
  if (select.valuesLists) return 'column1';
  const [target] = unwrap(select.targetList, 'ResTarget');
  return target && (target.name ?? nameOf(target.val!));
}

/** A name that a surrounding cast or CASE keeps. */
function strongName(node: Node | undefined): string | undefined {
  if (!node) return undefined;
  if ('ColumnRef' in node) return lastName(node.ColumnRef.fields);
  if ('FuncCall' in node) return lastName(node.FuncCall.funcname);
  if ('A_Indirection' in node) return lastName(node.A_Indirection.indirection) ?? strongName(node.A_Indirection.arg);
  if ('TypeCast' in node) return strongName(node.TypeCast.arg);
  if ('CollateClause' in node) return strongName(node.CollateClause.arg);
  if ('CaseExpr' in node) return strongName(node.CaseExpr.defresult);
  if ('A_Expr' in node) return node.A_Expr.kind === 'AEXPR_NULLIF' ? 'nullif' : undefined;
  if ('A_ArrayExpr' in node) return 'array';
  if ('RowExpr' in node) return 'row';
  if ('CoalesceExpr' in node) return 'coalesce';
  if ('GroupingFunc' in node) return 'grouping';
  if ('MinMaxExpr' in node) return node.MinMaxExpr.op === 'IS_LEAST' ? 'least' : 'greatest';
  if ('SQLValueFunction' in node) return keywordOf(node.SQLValueFunction);
  if (!('SubLink' in node)) return undefined;
  const { subLinkType: type, subselect } = node.SubLink;
  if (type === 'EXPR_SUBLINK') return firstOutputName(unwrap([subselect!], 'SelectStmt')[0]);
  return type === 'EXISTS_SUBLINK' ? 'exists' : type === 'ARRAY_SUBLINK' ? 'array' : undefined;
}

export function nameOf(node: Node): string {
  const name = strongName(node);
  if (name !== undefined) return name;
  if ('TypeCast' in node) return lastName(node.TypeCast.typeName!.names)!;
  if ('CollateClause' in node) return nameOf(node.CollateClause.arg!);
  if ('A_Indirection' in node) return nameOf(node.A_Indirection.arg!);
  return 'CaseExpr' in node ? 'case' : UNNAMED;
}

function bindTarget(node: Node, alias: string | undefined, scope: Scope): Target {
  if ('ColumnRef' in node) {
    const { name, expr, origin } = resolveColumn(node.ColumnRef, scope);
    scope.binding.nodes.set(expr, node);
    return { name: alias ?? name, expr, origin };
  }
  const expr = bindExpr(node, scope);
  // Only the bound subquery knows the name behind a star.
  const isScalarSubquery = 'SubLink' in node && expr.kind === 'subquery' && expr.mode === 'scalar';
  const name = alias ?? (isScalarSubquery ? outputColumns(expr.plan)[0].name : nameOf(node));
  return { name, expr, node };
}

export function bindTargets(nodes: readonly Node[] | undefined, scope: Scope): Target[] {
  const targets = unwrap(nodes, 'ResTarget').flatMap(
    ({ name, val }): Target | Target[] => expandRecord(val!, scope) ?? bindTarget(val!, name, scope),
  );
  if (targets.length > MAX_ENTRIES) throw new SqlError('54011', `target lists can have at most ${MAX_ENTRIES} entries`);
  return targets;
}
