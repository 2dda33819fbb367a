/** What date and number templates share: keywords among literal text, ordinal suffixes and Roman numerals. */
import { SqlError } from '../../types/errors.ts';

const MAX_TEMPLATE_LENGTH = 100_000;

export interface Literal {
  readonly char: string;
  readonly quoted: boolean;
}

/** `keyword` is a sticky pattern. In double quotes a backslash escapes anything; outside, only a double quote. */
export function splitTemplate(template: string, keyword: RegExp): (RegExpExecArray | Literal)[] {
  if (template.length > MAX_TEMPLATE_LENGTH)
    throw new SqlError('54000', `a format template can have at most ${MAX_TEMPLATE_LENGTH} characters`);
  const items: (RegExpExecArray | Literal)[] = [];
  let quoted = false;
  for (let at = 0; at < template.length;) {
    keyword.lastIndex = at;
    const match = quoted ? null : keyword.exec(template);
    if (match) {
      items.push(match);
      at += match[0].length;
    } else if (template[at] === '"') {
      quoted = !quoted;
      at++;
    } else {
      if (template[at] === '\\' && (quoted ? at + 1 < template.length : template[at + 1] === '"')) at++;
      const char = String.fromCodePoint(template.codePointAt(at)!);
      items.push({ char, quoted });
      at += char.length;
    }
  }
  return items;
}

/** `style` is `TH` or `th`. */
export function ordinalSuffix(digits: string, style: string): string {
  if (!/\d$/.test(digits)) throw new SqlError('22P02', `"${digits}" is not a number`);
  const suffix = (digits.at(-2) !== '1' && ['st', 'nd', 'rd'][Number(digits.at(-1)) - 1]) || 'th';
  return style === 'TH' ? suffix.toUpperCase() : suffix;
}

const NUMERALS = Object.entries({
  M: 1000,
  CM: 900,
  D: 500,
  CD: 400,
  C: 100,
  XC: 90,
  L: 50,
  XL: 40,
  X: 10,
  IX: 9,
  V: 5,
  IV: 4,
  I: 1,
});

export function roman(value: number): string {
  let text = '';
  for (const [numeral, worth] of NUMERALS) for (; value >= worth; value -= worth) text += numeral;
  return text;
}
