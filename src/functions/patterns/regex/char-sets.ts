/** Sets of code points. Classes and case cover ASCII only, as in the C locale. */

type Range = readonly [first: number, last: number];

/** The ranges may overlap and are in no order. */
export type CharSet = readonly Range[];

const LAST_CODE_POINT = 0x10ffff;

export const EVERYTHING: CharSet = [[0, LAST_CODE_POINT]];
export const NEWLINE: CharSet = [[10, 10]];

/** Each pair of characters is a range. */
function ranges(pairs: string): CharSet {
  return Array.from({ length: pairs.length / 2 }, (_, i) => [pairs.charCodeAt(2 * i), pairs.charCodeAt(2 * i + 1)]);
}

export const CLASSES: ReadonlyMap<string, CharSet> = new Map(
  Object.entries({
    alnum: '09AZaz',
    alpha: 'AZaz',
    ascii: '\0\x7f',
    blank: '\t\t  ',
    cntrl: '\0\x1f\x7f\x9f',
    digit: '09',
    graph: '!~',
    lower: 'az',
    print: ' ~',
    punct: '!/:@[`{~',
    space: '\t\r  ',
    upper: 'AZ',
    word: '09AZaz__',
    xdigit: '09AFaf',
  }).map(([name, pairs]) => [name, ranges(pairs)]),
);

export function complement(set: CharSet): CharSet {
  const gaps: Range[] = [];
  let next = 0;
  for (const [first, last] of set.toSorted((a, b) => a[0] - b[0])) {
    if (first > next) gaps.push([next, first - 1]);
    next = Math.max(next, last + 1);
  }
  return next > LAST_CODE_POINT ? gaps : [...gaps, [next, LAST_CODE_POINT]];
}

export function withBothCases(set: CharSet): CharSet {
  const shifted = ([low, high]: Range, by: number): Range[] =>
    set
      .map(([first, last]): Range => [Math.max(first, low) + by, Math.min(last, high) + by])
      .filter(([first, last]) => first <= last);
  return [...set, ...shifted([65, 90], 32), ...shifted([97, 122], -32)];
}

export function hasChar(set: CharSet, code: number): boolean {
  return set.some(([first, last]) => code >= first && code <= last);
}
