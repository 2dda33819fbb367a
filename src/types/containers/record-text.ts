/** The text form of records: `(1,,"a b")`, where an empty field is NULL. */
import { SqlError } from '../errors.ts';
import type { Value } from '../value.ts';

export function parseRecord(text: string, parsers: readonly ((text: string) => Value)[]): Value[] {
  const malformed = (detail: string): SqlError =>
    new SqlError('22P02', `malformed record literal: "${text}"`, { detail });
  let at = text.search(/[^ \t-\r]/);

  function field(): string | null {
    const start = at;
    let content = '';
    for (let quoted = false; quoted || (text[at] !== ',' && text[at] !== ')');) {
      if (at >= text.length) throw malformed('Unexpected end of input.');
      const char = text[at++];
      if (char === '\\' || (char === '"' && quoted && text[at] === '"')) content += text[at++];
      else if (char === '"') quoted = !quoted;
      else content += char;
    }
    return at === start ? null : content;
  }

  if (text[at++] !== '(') throw malformed('Missing left parenthesis.');
  const values = parsers.map((parse, index) => {
    if (index > 0 && text[at++] !== ',') throw malformed('Too few columns.');
    const content = field();
    return content === null ? null : parse(content);
  });
  if (text[at++] !== ')') throw malformed('Too many columns.');
  if (/[^ \t-\r]/.test(text.slice(at))) throw malformed('Junk after right parenthesis.');
  return values;
}

function quoteField(text: string): string {
  return /^$|[(),"\\ \t-\r]/.test(text) ? `"${text.replace(/["\\]/g, '$&$&')}"` : text;
}

export function formatRecord(values: readonly Value[], formatters: readonly ((value: Value) => string)[]): string {
  return `(${values.map((value, index) => (value === null ? '' : quoteField(formatters[index](value)))).join(',')})`;
}
