import { formatDecimal, parseDecimal } from '../../../types/decimal.ts';
import { SqlError } from '../../../types/errors.ts';
import { STRING_PATTERN } from '../../../types/json/scan.ts';

/** The text of a string, word or variable has its escapes resolved; that of a number is canonical. */
export interface Token {
  readonly kind: 'string' | 'number' | 'variable' | 'word' | 'symbol' | 'end';
  readonly text: string;
}

const WORD = String.raw`(?:[^?%$.[\]{}()|&!=<>@#,*:\-+/\\"\s]|\\.)+`;
const NUMBER = String.raw`(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?`;
const TOKEN = new RegExp(
  String.raw`\s+|/\*.*?\*/|(\$?)(${STRING_PATTERN})|(${NUMBER})(${WORD})?|(\$?)(${WORD})|(\*\*|&&|\|\||[=!<>]=|<>|.)`,
  'gs',
);
const ESCAPE = /\\(?:u\{([\da-fA-F]{1,5}|10[\da-fA-F]{4})\}|u([\da-fA-F]{4})|x([\da-fA-F]{2})|(.))/gs;
const CONTROLS: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

export function pathSyntaxError({ kind, text }: Token): SqlError {
  return new SqlError('42601', `syntax error at ${kind === 'end' ? 'end' : `or near "${text}"`} of jsonpath input`);
}

function unescape(text: string): string {
  return text.replace(ESCAPE, (escape, braced?: string, four?: string, two?: string, char?: string) => {
    if (char === 'u' || char === 'x') throw pathSyntaxError({ kind: 'string', text: escape });
    return char ? (CONTROLS[char] ?? char) : String.fromCodePoint(parseInt((braced ?? four ?? two)!, 16));
  });
}

export function tokenize(path: string): Token[] {
  const tokens: Token[] = [];
  for (const [text, stringSigil, string, number, junk, wordSigil, word, symbol] of path.matchAll(TOKEN)) {
    if (junk || symbol === '"') throw pathSyntaxError({ kind: 'symbol', text });
    if (string) tokens.push({ kind: stringSigil ? 'variable' : 'string', text: unescape(string.slice(1, -1)) });
    else if (number) tokens.push({ kind: 'number', text: formatDecimal(parseDecimal(number)) });
    else if (word) tokens.push({ kind: wordSigil ? 'variable' : 'word', text: unescape(word) });
    else if (symbol) tokens.push({ kind: 'symbol', text });
  }
  tokens.push({ kind: 'end', text: '' });
  return tokens;
}
