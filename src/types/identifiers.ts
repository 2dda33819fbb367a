/** Quoting and splitting of SQL names and literals. */
import { SqlError } from './errors.ts';
import { KEYWORDS } from './keywords.ts';

/** Case folding in the C locale touches only ASCII letters. */
export function lowerAscii(text: string): string {
  return /[\u0080-\uffff]/.test(text) ? text.replace(/[A-Z]+/g, (run) => run.toLowerCase()) : text.toLowerCase();
}

export function upperAscii(text: string): string {
  return /[\u0080-\uffff]/.test(text) ? text.replace(/[a-z]+/g, (run) => run.toUpperCase()) : text.toUpperCase();
}

/** Quotes only where the name would otherwise be read differently. */
export function quoteIdent(name: string): string {
  const isPlain = /^[a-z_][a-z\d_]*$/.test(name) && (KEYWORDS.get(name) ?? 'U') === 'U';
  return isPlain ? name : `"${name.replaceAll('"', '""')}"`;
}

export function quoteLiteral(text: string): string {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  return text.includes('\\') ? `E${quoted.replaceAll('\\', '\\\\')}` : quoted;
}

const SPACES = /[ \t\n\r\f]*/y;
const BARE_NAME = /[A-Za-z_\u0080-\uffff][\w$\u0080-\uffff]*/y;

function matchAt(pattern: RegExp, text: string, position: number): string {
  pattern.lastIndex = position;
  return pattern.exec(text)?.[0] ?? '';
}

/** Splits a qualified name and folds its unquoted parts. Unless `strict`, whatever follows the name is ignored. */
export function parseIdent(text: string, strict = true): string[] {
  const invalid = (detail?: string): SqlError =>
    new SqlError('22023', `string is not a valid identifier: "${text}"`, { detail });
  const parts: string[] = [];
  let at = 0;
  do {
    at += matchAt(SPACES, text, at).length;
    if (text[at] === '"') {
      let end = text.indexOf('"', at + 1);
      while (end >= 0 && text[end + 1] === '"') end = text.indexOf('"', end + 2);
      if (end < 0) throw invalid('String has unclosed double quotes.');
      if (end === at + 1) throw invalid('Quoted identifier must not be empty.');
      parts.push(text.slice(at + 1, end).replaceAll('""', '"'));
      at = end + 1;
    } else {
      const name = matchAt(BARE_NAME, text, at);
      if (!name && text[at] === '.') throw invalid('No valid identifier before ".".');
      if (!name) throw invalid(parts.length > 0 ? 'No valid identifier after ".".' : undefined);
      parts.push(lowerAscii(name));
      at += name.length;
    }
    at += matchAt(SPACES, text, at).length;
  } while (text[at++] === '.');
  if (strict && at <= text.length) throw invalid();
  return parts;
}

/** Splits a comma-separated list of identifiers; undefined when it is not one. */
export function splitNames(list: string): string[] | undefined {
  const item = /\s*(?:"((?:[^"]|"")*)"|([^\s,"][^\s,]*))\s*(?:,(?!$)|$)/y;
  const trimmed = list.trim();
  const names: string[] = [];
  while (item.lastIndex < trimmed.length) {
    const match = item.exec(trimmed);
    if (!match) return undefined;
    names.push(match[1]?.replaceAll('""', '"') ?? lowerAscii(match[2]));
  }
  return names;
}
