/** Drops the parentheses that PostgreSQL's pretty printing leaves out of fully parenthesised SQL. */

/** Text, and what stands in parentheses. */
type Piece = string | Piece[];

const TOKENS = /"[^"]*"|'[^']*'|[()]|[^"'()]+/g;

/** From the loosest binding to the tightest. */
const LEVELS = [/ OR /, / AND /, /^NOT /, / (ANY|ALL) $/, / [-+] /, / [*/%] /, / [-+*/<>=~!@#%^&|?]+ | IS |^- /];
const [OR, AND, NOT, QUANTIFIED, SUM, PRODUCT, OTHER] = LEVELS.keys();

function nest(sql: string): Piece[] {
  const open: Piece[][] = [[]];
  for (const [token] of sql.matchAll(TOKENS)) {
    if (token === '(') open.push([]);
    else if (token === ')' && open.length > 1) open.at(-2)!.push(open.pop()!);
    else open.at(-1)!.push(token);
  }
  return open.flat();
}

/** -1 for a term without an operator. */
function levelOf(pieces: readonly Piece[]): number {
  const [only] = pieces;
  if (pieces.length === 1 && typeof only !== 'string') return levelOf(only);
  const bare = pieces.filter((piece) => typeof piece === 'string' && !/^["']/.test(piece)) as string[];
  return LEVELS.findIndex((pattern) => bare.some((text) => pattern.test(text)));
}

function needsParentheses(inner: number, outer: number, isFirst: boolean, isCast: boolean): boolean {
  if (inner < 0) return false;
  if (isCast) return true;
  if (outer < 0) return false;
  if (outer <= NOT) return inner === QUANTIFIED || (inner === OR && outer !== OR) || (inner === AND && outer === NOT);
  const isArithmetic = (level: number): boolean => level === SUM || level === PRODUCT;
  return (
    outer === OTHER || !isArithmetic(inner) || !isArithmetic(outer) || inner < outer || (inner === outer && !isFirst)
  );
}

function print(pieces: readonly Piece[]): string {
  const [only] = pieces;
  if (pieces.length === 1 && typeof only !== 'string') return print(only);
  const outer = levelOf(pieces);
  const printed = pieces.map((piece, position) => {
    if (typeof piece === 'string') return piece;
    const [before = '', after = ''] = [pieces[position - 1], pieces[position + 1]].map((next) =>
      typeof next === 'string' ? next : '',
    );
    const isSyntax = /([\w"]|ANY |ALL )$/.test(before) || /^[.[]/.test(after);
    const isKept = isSyntax || needsParentheses(levelOf(piece), outer, position === 0, after.startsWith('::'));
    return isKept ? `(${print(piece)})` : print(piece);
  });
  return printed.join('');
}

export function prettySql(sql: string): string {
  return print(nest(sql));
}
