import { SqlError } from '../../types/errors.ts';
import { splitTemplate, type Literal } from './template.ts';

export interface NumberTemplate {
  /** Keywords are in upper case, but for `rn` and `th`. `D` and `G` are written as the C locale's `.` and `,`. */
  readonly items: readonly (string | Literal)[];
  readonly has: (keyword: string) => boolean;
  readonly integerDigits: number;
  readonly decimals: number;
  /** The digits after `V`, which multiply the value by a power of ten. */
  readonly shift: number;
  /** The index of the first `0` among the integer digits. */
  readonly firstZero: number;
  /** How many digits there are up to the last `0`. */
  readonly zerosEnd: number;
  /** Where `S` puts the sign. */
  readonly anchoredSign?: 'before' | 'after';
}

const NAMES = 'EEEE|FM|MI|PL|PR|RN|SG|SP|TH|[BCDGLSV]';
const KEYWORD = new RegExp(`[09.,]|${NAMES}|${NAMES.toLowerCase()}`, 'y');
const SYNONYMS: Partial<Record<string, string>> = { D: '.', G: ',' };

/** For each keyword, the earlier ones that it cannot follow. */
const CONFLICTS: Partial<Record<string, readonly (readonly [earlier: string, message: string])[]>> = {
  9: [['PR', '"9" must be ahead of "PR"']],
  0: [['PR', '"0" must be ahead of "PR"']],
  '.': [
    ['.', 'multiple decimal points'],
    ['V', 'cannot use "V" and decimal point together'],
  ],
  V: [['.', 'cannot use "V" and decimal point together']],
  S: [
    ['S', 'cannot use "S" twice'],
    ['PL MI SG PR', 'cannot use "S" and "PL"/"MI"/"SG"/"PR" together'],
  ],
  MI: [['S', 'cannot use "S" and "MI" together']],
  PL: [['S', 'cannot use "S" and "PL" together']],
  SG: [['S', 'cannot use "S" and "SG" together']],
  PR: [['S PL MI SG', 'cannot use "PR" and "S"/"PL"/"MI"/"SG" together']],
  EEEE: [['FM S PR MI PL SG RN V', '"EEEE" is incompatible with other formats']],
};

export function parseNumberTemplate(template: string): NumberTemplate {
  const seen = new Set<string>();
  const counts = { integerDigits: 0, decimals: 0, shift: 0, firstZero: Infinity, zerosEnd: 0 };
  let digitsBeforeSign = -1;
  const items = splitTemplate(template, KEYWORD).map((item) => {
    if ('char' in item) return item;
    const keyword = SYNONYMS[item[0].toUpperCase()] ?? item[0].toUpperCase();
    if (seen.has('EEEE'))
      throw new SqlError(
        '42601',
        keyword === 'EEEE' ? 'cannot use "EEEE" twice' : '"EEEE" must be the last pattern used',
      );
    for (const [earlier, message] of CONFLICTS[keyword] ?? [])
      if (earlier.split(' ').some((other) => seen.has(other))) throw new SqlError('42601', message);
    if (keyword === '0' && !seen.has('.')) counts.firstZero = Math.min(counts.firstZero, counts.integerDigits);
    if (keyword === '9' && seen.has('V')) counts.shift++;
    else if (keyword === '9' || keyword === '0') counts[seen.has('.') ? 'decimals' : 'integerDigits']++;
    if (keyword === '0') counts.zerosEnd = counts.integerDigits + counts.decimals;
    if (keyword === 'S') digitsBeforeSign = seen.has('.') ? Infinity : counts.integerDigits;
    seen.add(keyword);
    return item[0] === 'rn' || item[0] === 'th' ? item[0] : keyword;
  });
  const anchoredSign =
    digitsBeforeSign < 0 ? undefined : digitsBeforeSign < counts.integerDigits + counts.shift ? 'before' : 'after';
  return { items, has: (keyword) => seen.has(keyword), ...counts, anchoredSign };
}
