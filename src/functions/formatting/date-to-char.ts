/** `to_char` for timestamps and intervals. A template becomes a list of writers, once. */
import {
  DAY_NAMES,
  dayNumber,
  dayOfWeek,
  daysOf,
  isoWeekOf,
  isoWeekStart,
  isoYearOf,
  JULIAN_EPOCH,
  MONTH_NAMES,
  ordinalOf,
  pad,
  secondOfDay,
  type Fields,
} from '../../types/datetime/calendar.ts';
import { SqlError } from '../../types/errors.ts';
import { parseDateTemplate, ROMAN_MONTHS, type DateKeyword } from './date-template.ts';
import { ordinalSuffix } from './template.ts';

/** `offset` is in seconds east; `zoneName` is called only if the template shows it. */
export type DateWriter = (fields: Fields, offset: number, zoneName?: () => string) => string;

type Reader = (fields: Fields) => number;

/** A minus sign counts toward the width only for the keywords that say so. */
interface NumberField {
  readonly read: Reader;
  readonly width: number;
  readonly signInWidth?: boolean;
}

/** An interval has no calendar, so its months count as 30 days; its year has no era. */
function numberFields(isInterval: boolean): Record<string, NumberField> {
  const shown = (year: number): number => (isInterval || year > 0 ? year : 1 - year);
  const days: Reader = (fields) =>
    daysOf(fields.year + Math.floor((fields.month - 1) / 12), ((fields.month + 11) % 12) + 1, fields.day);
  const dayOfYear: Reader = (fields) =>
    isInterval ? (fields.year * 12 + fields.month) * 30 + fields.day : dayNumber(fields) - daysOf(fields.year, 1, 0);
  const years = (letter: string, read: Reader): [string, NumberField][] =>
    [1, 2, 3, 4].map((width) => [
      letter.padEnd(width, 'Y'),
      { width, read: (fields) => shown(read(fields)) % (width < 4 ? 10 ** width : Infinity) },
    ]);
  const fraction = (width: number): NumberField => ({
    width,
    signInWidth: true,
    read: ({ micro }) => Math.trunc(micro / 10 ** (6 - width)),
  });
  const hour12: NumberField = { width: 2, read: ({ hour }) => hour % 12 || 12 };
  return {
    ...Object.fromEntries([...years('Y', ({ year }) => year), ...years('I', (fields) => isoYearOf(days(fields)))]),
    ...Object.fromEntries([1, 2, 3, 4, 5, 6].map((width) => [`FF${width}`, fraction(width)])),
    MS: fraction(3),
    US: fraction(6),
    HH: hour12,
    HH12: hour12,
    HH24: { width: 2, read: ({ hour }) => hour },
    MI: { width: 2, read: ({ minute }) => minute },
    SS: { width: 2, read: ({ second }) => second },
    SSSS: { width: 0, read: secondOfDay },
    SSSSS: { width: 0, read: secondOfDay },
    MM: { width: 2, read: ({ month }) => month },
    DD: { width: 2, signInWidth: true, read: ({ day }) => day },
    DDD: { width: 3, signInWidth: true, read: dayOfYear },
    IDDD: { width: 3, read: (fields) => days(fields) - isoWeekStart(isoYearOf(days(fields)), 1) + 1 },
    D: { width: 0, read: (fields) => dayOfWeek(days(fields)) + 1 },
    ID: { width: 0, read: (fields) => dayOfWeek(days(fields)) || 7 },
    W: { width: 0, read: ({ day }) => Math.trunc((day - 1) / 7) + 1 },
    WW: { width: 2, signInWidth: true, read: (fields) => Math.trunc((dayOfYear(fields) - 1) / 7) + 1 },
    IW: { width: 2, read: (fields) => isoWeekOf(days(fields)) },
    Q: { width: 0, read: ({ month }) => Math.trunc((month - 1) / 3) + 1 },
    CC: { width: 2, read: ({ year }) => (isInterval ? Math.trunc(year / 100) : ordinalOf(year, 100)) },
    J: { width: 0, read: (fields) => days(fields) + JULIAN_EPOCH },
    'Y,YYY': { width: 4, read: ({ year }) => shown(year) },
  };
}

const TIMESTAMP_NUMBERS = numberFields(false);
const INTERVAL_NUMBERS = numberFields(true);
const NEEDS_CALENDAR = /^(?:A\.?D\.?|B\.?C\.?|DAY|DY|I?D|MONTH|MON|OF|TZ[HM]?)$/;

function numberWriter({ read, width, signInWidth }: NumberField, { name, fill, ordinal }: DateKeyword): DateWriter {
  const least = fill && !/^(?:FF|MS|US|Y,)/.test(name) ? 0 : width;
  return (fields) => {
    if (name === 'Q' && fields.month === 0) return '';
    const value = read(fields);
    let digits = value < 0 ? `-${pad(-value, signInWidth ? least - 1 : least)}` : pad(value, least);
    if (name === 'Y,YYY') digits = `${digits.slice(0, -3)},${digits.slice(-3)}`;
    return ordinal ? digits + ordinalSuffix(digits, ordinal) : digits;
  };
}

function inCaseOf({ name, spelling }: DateKeyword, word: string): string {
  return spelling === name ? word.toUpperCase() : spelling[0] === name[0] ? word : word.toLowerCase();
}

function wordWriter(keyword: DateKeyword, words: readonly string[], width: number, index: Reader): DateWriter {
  const written = words.map((word) => inCaseOf(keyword, word).padEnd(keyword.fill ? 0 : width));
  return (fields) => written[index(fields)] ?? '';
}

function nameWriter(keyword: DateKeyword, names: readonly string[], index: Reader): DateWriter {
  if (keyword.name === 'MON' || keyword.name === 'DY')
    return wordWriter(
      keyword,
      names.map((name) => name.slice(0, 3)),
      0,
      index,
    );
  return wordWriter(keyword, names, keyword.translated ? 0 : 9, index);
}

/** An interval's negative months count back from December. */
function romanMonthIndex({ year, month }: Fields): number {
  if (month !== 0) return month > 0 ? month - 1 : month + 12;
  return year === 0 ? -1 : year > 0 ? 11 : 0;
}

function offsetHours(offset: number, width: number): string {
  return (offset < 0 ? '-' : '+') + pad(Math.floor(Math.abs(offset) / 3600), width);
}

function offsetMinutes(offset: number): string {
  return pad(Math.floor(Math.abs(offset) / 60) % 60);
}

function textWriter(keyword: DateKeyword): DateWriter {
  const dotted = (words: string[]): string[] =>
    keyword.name.includes('.') ? words.map((word) => word.replace(/./g, '$&.')) : words;
  switch (keyword.name.replaceAll('.', '')) {
    case 'AM':
    case 'PM':
      return wordWriter(keyword, dotted(['AM', 'PM']), 0, ({ hour }) => Number(hour % 24 >= 12));
    case 'AD':
    case 'BC':
      return wordWriter(keyword, dotted(['AD', 'BC']), 0, ({ year }) => Number(year <= 0));
    case 'MONTH':
    case 'MON':
      return nameWriter(keyword, MONTH_NAMES, ({ month }) => month - 1);
    case 'DAY':
    case 'DY':
      return nameWriter(keyword, DAY_NAMES, (fields) => dayOfWeek(dayNumber(fields)));
    case 'RM':
      return wordWriter(keyword, ROMAN_MONTHS, 4, romanMonthIndex);
    case 'TZ':
      return (_fields, _offset, zoneName) =>
        (keyword.spelling === 'tz' ? zoneName?.().toLowerCase() : zoneName?.()) ?? '';
    case 'TZH':
      return (_, offset) => offsetHours(offset, 2);
    case 'TZM':
      return (_, offset) => offsetMinutes(offset);
    case 'OF':
      return (_, offset) =>
        offsetHours(offset, keyword.fill ? 0 : 2) + (offset % 3600 ? `:${offsetMinutes(offset)}` : '');
    default:
      return () => '';
  }
}

export function compileDateWriter(template: string, isInterval: boolean): DateWriter {
  const numbers = isInterval ? INTERVAL_NUMBERS : TIMESTAMP_NUMBERS;
  const parts = parseDateTemplate(template).map((item) => {
    if ('char' in item) return item.char;
    if (isInterval && NEEDS_CALENDAR.test(item.name)) {
      const hint = 'Intervals are not tied to specific calendar dates.';
      throw new SqlError('22007', 'invalid format specification for an interval value', { hint });
    }
    return item.name in numbers ? numberWriter(numbers[item.name], item) : textWriter(item);
  });
  return (fields, offset, zoneName) => {
    let text = '';
    for (const part of parts) text += typeof part === 'string' ? part : part(fields, offset, zoneName);
    return text;
  };
}
