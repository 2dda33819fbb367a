/** Tells a query's shape from the literals in it, without parsing. */
import type { A_Const, A_Expr, Node } from '@pgsql/types';
import { T, type SqlType } from '../../types/sql-type.ts';
import { insertedValues } from '../../planner/binder/nodes.ts';

export interface Literal {
  readonly text: string;
  /** This counts characters. */
  readonly offset: number;
  /** This is undefined for a string, whose type its place decides. */
  readonly type: SqlType | undefined;
}

/**
 * This only guesses where literals are: `liftLiterals` trusts one if the parser saw the same thing there. A minus sign
 * belongs to a number only where it cannot be the end of an operator or of a comment's opening.
 */
const LITERAL = /'(?:[^']|'')*'|(?:(?<=[\s(,])-|(?<![\w$.]))\d{1,18}(\.\d{1,30})?(?![\w.])/g;
const COMPARISONS = new Set(['=', '<>', '<', '<=', '>', '>=', 'BETWEEN', 'NOT BETWEEN']);

function integerType(value: number): SqlType {
  return value >= -(2 ** 31) && value < 2 ** 31 ? T.int4 : T.int8;
}

/** `shape` is the same for texts that differ only in the values of their literals. */
export function splitLiterals(sql: string): { shape: string; literals: Literal[] } {
  const literals: Literal[] = [];
  const shape = sql.replace(LITERAL, (token: string, fraction: string | undefined, offset: number) => {
    const type = token[0] === "'" ? undefined : fraction ? T.numeric : integerType(Number(token));
    literals.push({ text: type ? token : token.slice(1, -1).replaceAll("''", "'"), offset, type });
    // No statement holds a NUL.
    return `\0${type?.name ?? ''}\0`;
  });
  return { shape, literals };
}

function spelling({ sval, ival, fval }: A_Const): string | undefined {
  return sval ? (sval.sval ?? '') : ival ? String(ival.ival ?? 0) : fval?.fval;
}

/**
 * Rewrites the tree so that literals are parameters where a parameter means just what the literal did: those that a
 * WHERE clause compares a column with, and those in the values that INSERT and UPDATE assign. Returns their positions
 * in `literals`, in the parameters' order.
 */
export function liftLiterals(tree: Node, sql: string, literals: readonly Literal[]): number[] {
  const byLocation = new Map(
    literals.map(({ offset }, position) => [Buffer.byteLength(sql.slice(0, offset)), position]),
  );
  const lifted: number[] = [];

  function lift(node: Node): Node {
    if ('List' in node) return { List: { items: node.List.items!.map(lift) } };
    // A cast binds more tightly than a minus sign, so a number under one stays in place.
    if ('TypeCast' in node && !node.TypeCast.typeName!.typmods && !isNumber(node.TypeCast.arg!))
      return { TypeCast: { ...node.TypeCast, arg: lift(node.TypeCast.arg!) } };
    const position = 'A_Const' in node ? byLocation.get(node.A_Const.location!) : undefined;
    if (position === undefined || spelling((node as { A_Const: A_Const }).A_Const) !== literals[position].text)
      return node;
    return { ParamRef: { number: lifted.push(position) } };
  }

  function liftCondition(node: Node): void {
    if ('BoolExpr' in node) node.BoolExpr.args!.forEach(liftCondition);
    else if ('A_Expr' in node && comparesColumn(node.A_Expr)) node.A_Expr.rexpr = lift(node.A_Expr.rexpr!);
  }

  function liftAssigned(node: Node): Node {
    if ('List' in node) return { List: { items: node.List.items!.map(liftAssigned) } };
    if ('ResTarget' in node) return { ResTarget: { ...node.ResTarget, val: liftAssigned(node.ResTarget.val!) } };
    if (!('A_Expr' in node) || node.A_Expr.kind !== 'AEXPR_OP') return lift(node);
    const [lexpr, rexpr] = [node.A_Expr.lexpr, node.A_Expr.rexpr].map((side) => side && liftAssigned(side));
    return { A_Expr: { ...node.A_Expr, lexpr, rexpr } };
  }

  function liftAssignments(node: Node): void {
    const insert = 'InsertStmt' in node ? node.InsertStmt : undefined;
    const update = 'UpdateStmt' in node ? node.UpdateStmt : insert?.onConflictClause;
    if (update?.targetList) update.targetList = update.targetList.map(liftAssigned);
    const rows = insert && insertedValues(insert);
    if (rows) rows.valuesLists = rows.valuesLists!.map(liftAssigned);
  }

  function visit(part: object): void {
    // The condition of ON CONFLICT's target names an index, and is no comparison to be made.
    if ('indexElems' in part) return;
    if ('whereClause' in part) liftCondition(part.whereClause as Node);
    for (const child of Object.values(part)) if (typeof child === 'object' && child) visit(child);
  }

  visit(tree);
  liftAssignments(tree);
  return lifted;
}

function isNumber(node: Node): boolean {
  return 'A_Const' in node && !node.A_Const.sval;
}

function comparesColumn({ name = [], lexpr }: A_Expr): boolean {
  const [operator] = name;
  return (
    lexpr !== undefined &&
    'ColumnRef' in lexpr &&
    name.length === 1 &&
    'String' in operator &&
    COMPARISONS.has(operator.String.sval!)
  );
}
