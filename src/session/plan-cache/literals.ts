/** Tells a query's shape from the literals in it, without parsing. */
import type { A_Const, A_Expr, Node } from '@pgsql/types';
import { T, type SqlType } from '../../types/sql-type.ts';

export interface Literal {
  readonly text: string;
  /** In characters. */
  readonly offset: number;
  /** Undefined for a string, whose type its place decides. */
  readonly type: SqlType | undefined;
}

/** Only a guess at where literals are. `liftLiterals` trusts one only if the parser saw the same thing there. */
const LITERAL = /'(?:[^']|'')*'|(?<![\w$.])\d{1,18}(?![\w.])/g;
const COMPARISONS = new Set(['=', '<>', '<', '<=', '>', '>=', 'BETWEEN', 'NOT BETWEEN']);

/** `shape` is the same for texts that differ only in the values of their literals. */
export function splitLiterals(sql: string): { shape: string; literals: Literal[] } {
  const literals: Literal[] = [];
  const shape = sql.replace(LITERAL, (token: string, offset: number) => {
    const type = token[0] === "'" ? undefined : Number(token) < 2 ** 31 ? T.int4 : T.int8;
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
 * Rewrites the tree so that the literals which a WHERE clause compares a column with are parameters, where a
 * parameter means just what the literal did. Returns their positions in `literals`, in the parameters' order.
 */
export function liftLiterals(tree: Node, sql: string, literals: readonly Literal[]): number[] {
  const byLocation = new Map(
    literals.map(({ offset }, position) => [Buffer.byteLength(sql.slice(0, offset)), position]),
  );
  const lifted: number[] = [];

  function lift(node: Node): Node {
    if ('List' in node) return { List: { items: node.List.items!.map(lift) } };
    if ('TypeCast' in node && !node.TypeCast.typeName!.typmods)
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

  function visit(part: object): void {
    if ('whereClause' in part) liftCondition(part.whereClause as Node);
    for (const child of Object.values(part)) if (typeof child === 'object' && child) visit(child);
  }

  visit(tree);
  return lifted;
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
