import { SqlError } from '../../types/errors.ts';
import { TextBuilder } from '../strings/characters.ts';
import { checkEscape } from './like.ts';

const TRANSLATIONS: Partial<Record<string, string>> = {
  '%': '.*',
  _: '.',
  '(': '(?:',
  '\\': '\\\\',
  '.': '\\.',
  '^': '\\^',
  $: '\\$',
};
/** The two escaped double quotes mark the part that SUBSTRING returns; what precedes it matches as little as it can. */
const SEPARATORS = ['){1,1}?(', '){1,1}(?:'];

/** Translates a SIMILAR TO pattern into a regular expression. */
export function similarToRegex(pattern: string, escape = '\\'): string {
  checkEscape(escape);
  const result = new TextBuilder();
  let separators = 0;
  let escaped = false;
  let bracketDepth = 0;
  /** What the open bracket expression holds so far; a `]` that comes first is a member of it. */
  let bracketStart = '';
  for (const char of pattern) {
    if (escaped) {
      escaped = false;
      if (bracketDepth > 0) bracketStart = '\\';
      const isSeparator = char === '"' && bracketDepth === 0;
      if (isSeparator && separators === 2)
        throw new SqlError(
          '2200C',
          'SQL regular expression may not contain more than two escape-double-quote separators',
        );
      result.add(isSeparator ? SEPARATORS[separators++] : `\\${char}`);
    } else if (char === escape) escaped = true;
    else if (bracketDepth > 0) {
      result.add(char === '\\' ? '\\\\' : char);
      if (char === '[') bracketDepth++;
      if (char === ']' && bracketStart !== '' && bracketStart !== '^') bracketDepth--;
      bracketStart = (bracketStart + char).slice(0, 2);
    } else {
      if (char === '[') [bracketDepth, bracketStart] = [1, ''];
      result.add(TRANSLATIONS[char] ?? char);
    }
  }
  return `^(?:${result})$`;
}
