import { roman, splitTemplate, type Literal } from './template.ts';

export interface DateKeyword {
  /** In upper case. */
  readonly name: string;
  /** As written, which sets the case of a name. */
  readonly spelling: string;
  /** FM: no padding. */
  readonly fill: boolean;
  /** TM: in the C locale its only effect is that names are not padded. */
  readonly translated: boolean;
  readonly ordinal: string | undefined;
}

export type DateItem = DateKeyword | Literal;

export const ROMAN_MONTHS = Array.from({ length: 12 }, (_, index) => roman(index + 1));

/** A keyword comes before those that it begins with. */
const NAMES =
  'A.D. A.M. AD AM B.C. BC CC DAY DDD DD DY D FF1 FF2 FF3 FF4 FF5 FF6 FX HH24 HH12 HH IDDD ID IW IYYY IYY IY I J MI MM ' +
  'MONTH MON MS OF P.M. PM Q RM SSSSS SSSS SS TZH TZM TZ US WW W Y,YYY YYYY YYY YY Y';
const SPELLINGS = `Day Dy Month Mon ${NAMES} ${NAMES.toLowerCase()}`.replaceAll('.', '\\.').replaceAll(' ', '|');
const KEYWORD = new RegExp(`(FM|fm|TM|tm)?(${SPELLINGS})(?:(TH|th)|SP)?|FM|fm|TM|tm`, 'y');

/** The seconds for which what a template shows of a time stays the same. Undefined if it shows seconds or a zone's name. */
export function resolutionOf(template: string): number | undefined {
  const names = parseDateTemplate(template).flatMap((item) => ('char' in item ? [] : item.name));
  if (names.some((name) => /^(?:SS|FF|MS|US|TZ$)/.test(name))) return undefined;
  return names.includes('MI') ? 60 : names.some((name) => /^(?:HH|[AP]\.?M|TZ|OF)/.test(name)) ? 3600 : 86_400;
}

export function parseDateTemplate(template: string): DateItem[] {
  return splitTemplate(template, KEYWORD).flatMap((item): DateItem[] => {
    if ('char' in item) return [item];
    const [, prefix = '', spelling, ordinal] = item;
    if (!spelling) return [];
    return [
      { name: spelling.toUpperCase(), spelling, fill: /f/i.test(prefix), translated: /t/i.test(prefix), ordinal },
    ];
  });
}
