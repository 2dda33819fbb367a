/** The select list and RETURNING: their expressions, and the names that PostgreSQL gives them. */
import type { Node } from '@pgsql/types';
import { SqlError } from '../../types/errors.ts';
import type { Expr } from '../expr.ts';
import { expandRecord, MAX_ENTRIES } from './containers.ts';
import { bindExpr, keywordOf } from './expression.ts';
import { resolveColumn } from './names.ts';
import { stringsOf, unwrapAll } from './nodes.ts';
import type { Origin, Scope } from './scope.ts';

export interface Target {
  /** Absent for an expression that only ORDER BY or DISTINCT ON needs. */
  readonly name?: string;
  expr: Expr;
  readonly origin?: Origin;
}

export const UNNAMED = '?column?';

function lastName(nodes: readonly Node[] | undefined): string | undefined {
  const node = nodes?.findLast((other) => 'String' in other);
  return node && stringsOf([node])[0];
}

/** A name that a surrounding cast or CASE keeps. */
function strongName(node: Node | undefined, scope?: Scope): string | undefined {
  if (!node) return undefined;
  if ('ColumnRef' in node) return lastName(node.ColumnRef.fields);
  if ('FuncCall' in node) return lastName(node.FuncCall.funcname);
  if ('A_Indirection' in node)
    return lastName(node.A_Indirection.indirection) ?? strongName(node.A_Indirection.arg, scope);
  if ('TypeCast' in node) return strongName(node.TypeCast.arg, scope);
  if ('CollateClause' in node) return strongName(node.CollateClause.arg, scope);
  if ('CaseExpr' in node) return strongName(node.CaseExpr.defresult, scope);
  if ('A_Expr' in node) return node.A_Expr.kind === 'AEXPR_NULLIF' ? 'nullif' : undefined;
  if ('A_ArrayExpr' in node) return 'array';
  if ('RowExpr' in node) return 'row';
  if ('CoalesceExpr' in node) return 'coalesce';
  if ('GroupingFunc' in node) return 'grouping';
  if ('MinMaxExpr' in node) return node.MinMaxExpr.op === 'IS_LEAST' ? 'least' : 'greatest';
  if ('SQLValueFunction' in node) return keywordOf(node.SQLValueFunction);
  if (!('SubLink' in node)) return undefined;
  const { subLinkType: type } = node.SubLink;
  if (type === 'EXPR_SUBLINK') return scope?.binding.subqueryNames.get(node.SubLink);
  return type === 'EXISTS_SUBLINK' ? 'exists' : type === 'ARRAY_SUBLINK' ? 'array' : undefined;
}

/** A subquery has a name only if it has been bound in `scope`. */
export function nameOf(node: Node, scope?: Scope): string {
  const name = strongName(node, scope);
  if (name !== undefined) return name;
  if ('TypeCast' in node) return lastName(node.TypeCast.typeName!.names)!;
  if ('CollateClause' in node) return nameOf(node.CollateClause.arg!, scope);
  if ('A_Indirection' in node) return nameOf(node.A_Indirection.arg!, scope);
  return 'CaseExpr' in node ? 'case' : UNNAMED;
}

function bindTarget(node: Node, alias: string | undefined, scope: Scope): Target {
  if ('ColumnRef' in node) {
    const { name, expr, origin } = resolveColumn(node.ColumnRef, scope);
    scope.binding.nodes.set(expr, node);
    return { name: alias ?? name, expr, origin };
  }
  const expr = bindExpr(node, scope);
  return { name: alias ?? nameOf(node, scope), expr };
}

export function bindTargets(nodes: readonly Node[] | undefined, scope: Scope): Target[] {
  const targets = unwrapAll(nodes, 'ResTarget').flatMap(
    ({ name, val }): Target | Target[] => expandRecord(val!, scope) ?? bindTarget(val!, name, scope),
  );
  if (targets.length > MAX_ENTRIES) throw new SqlError('54011', `target lists can have at most ${MAX_ENTRIES} entries`);
  return targets;
}
