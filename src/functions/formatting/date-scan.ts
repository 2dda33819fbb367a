/** The first half of `to_date` and `to_timestamp`: picks the numbers out of a text by a template. */
import { DAY_NAMES, MONTH_NAMES } from '../../types/datetime/calendar.ts';
import { SqlError } from '../../types/errors.ts';
import { unitsAt } from '../strings/characters.ts';
import { ROMAN_MONTHS, type DateItem, type DateKeyword } from './date-template.ts';
import type { Literal } from './template.ts';

type Slot =
  | 'century'
  | 'year'
  | 'month'
  | 'day'
  | 'dayOfYear'
  | 'weekday'
  | 'week'
  | 'weekOfMonth'
  | 'julian'
  | 'beforeChrist'
  | 'hour'
  | 'minute'
  | 'second'
  | 'secondOfDay'
  | 'milli'
  | 'micro'
  | 'afternoon'
  | 'offsetHours'
  | 'offsetMinutes';

/** As in PostgreSQL, a field that reads as 0 counts as not given. `weekday` is 1 for Sunday. */
export interface Scanned extends Partial<Record<Slot, number>> {
  calendar?: 'gregorian' | 'iso';
  twelveHours?: boolean;
  yearDigits?: number;
  /** FF1 to FF6 round the result. */
  precision?: number;
  offsetSign?: number;
}

/** The slot that each plain number fills, and its width when another number follows straight on. */
const NUMBERS: Partial<Record<string, readonly [Slot, number]>> = {
  HH: ['hour', 2],
  HH12: ['hour', 2],
  HH24: ['hour', 2],
  MI: ['minute', 2],
  SS: ['second', 2],
  SSSS: ['secondOfDay', 4],
  SSSSS: ['secondOfDay', 5],
  MM: ['month', 2],
  DD: ['day', 2],
  DDD: ['dayOfYear', 3],
  IDDD: ['dayOfYear', 3],
  D: ['weekday', 1],
  WW: ['week', 2],
  IW: ['week', 2],
  W: ['weekOfMonth', 1],
  CC: ['century', 2],
  J: ['julian', 1],
  TZM: ['offsetMinutes', 2],
};

const ISO_KEYWORD = /^I/;
const GREGORIAN_KEYWORD = /^(?:D+|MM|MON|MONTH|RM|W+|Y.*)$/;
const WORD_KEYWORD = /^(?:[ABP]|DAY|DY|FX|MON|OF|RM|TZH?$)/;
const SPACE = /[\t-\r ]/;
const SEPARATOR = /[\t-\r -/:-@[-`{-~]/;
const INTEGER = /^[\t-\r ]*[-+]?\d+/;

/** The year nearest 2020 that ends in these digits. */
function completeYear(year: number): number {
  if (year < 70) return year + 2000;
  if (year < 100) return year + 1900;
  return year < 520 ? year + 2000 : year < 1000 ? year + 1000 : year;
}

function invalidValue(value: string, { spelling }: DateKeyword, detail: string): SqlError {
  return new SqlError('22007', `invalid value "${value}" for "${spelling}"`, { detail });
}

class Scanner {
  private readonly found: Scanned = {};
  private at = 0;
  /** FX: the text has to follow the template character by character. */
  private exact = false;
  /** Characters skipped beyond those that the template accounts for. */
  private surplus = 0;
  private next: DateItem | undefined;

  constructor(private readonly text: string) {}

  scan(items: readonly DateItem[]): Scanned {
    for (let index = 0; index < items.length && this.at < this.text.length; index++) {
      const item = items[index];
      this.next = items[index + 1];
      if (!this.exact && ('char' in item ? index === 0 : item.name !== 'FX')) this.surplus += this.skipSpaces();
      if ('char' in item) this.skipLiteral(item);
      else {
        this.noteCalendar(item);
        this.readKeyword(item);
        if (!this.exact) this.surplus = this.skipSpaces();
      }
    }
    return this.found;
  }

  private skipSpaces(): number {
    const start = this.at;
    while (SPACE.test(this.text.charAt(this.at))) this.at++;
    return this.at - start;
  }

  private skipLiteral({ char, quoted }: Literal): void {
    if (!this.exact && !quoted && SEPARATOR.test(char)) {
      if (SEPARATOR.test(this.text.charAt(this.at))) this.at++;
      else this.surplus--;
    } else if (!this.exact && this.surplus > 0) this.surplus--;
    else this.at += unitsAt(this.text, this.at);
  }

  private noteCalendar({ name }: DateKeyword): void {
    const calendar = ISO_KEYWORD.test(name) ? 'iso' : GREGORIAN_KEYWORD.test(name) ? 'gregorian' : undefined;
    if (calendar && (this.found.calendar ??= calendar) !== calendar) {
      const hint = 'Do not mix Gregorian and ISO week date conventions in a formatting template.';
      throw new SqlError('22007', 'invalid combination of date conventions', { hint });
    }
  }

  private store(slot: Slot, value: number, { spelling }: DateKeyword): void {
    if (this.found[slot] && this.found[slot] !== value) {
      const detail = 'This value contradicts a previous setting for the same field type.';
      throw new SqlError('22007', `conflicting values for "${spelling}" field in formatting string`, { detail });
    }
    this.found[slot] = value;
  }

  private readKeyword(keyword: DateKeyword): void {
    const { name } = keyword;
    const number = NUMBERS[name];
    if (name.startsWith('HH') && name !== 'HH24') this.found.twelveHours = true;
    if (name === 'TZM') this.found.offsetSign ??= 1;
    if (WORD_KEYWORD.test(name)) return this.readWord(keyword);
    const start = this.at;
    if (number) this.store(number[0], this.integer(keyword, number[1]), keyword);
    else if (name === 'Q') this.integer(keyword, 1);
    else if (name === 'ID') {
      const day = this.integer(keyword, 1);
      this.store('weekday', day >= 7 ? 1 : day + 1, keyword);
    } else if (/^(?:MS|US|FF)/.test(name)) {
      if (name[0] === 'F') this.found.precision = Number(name[2]);
      const width = name === 'MS' ? 3 : 6;
      const value = this.integer(keyword, name[0] === 'F' ? Number(name[2]) : width);
      this.store(name === 'MS' ? 'milli' : 'micro', value * 10 ** Math.max(width - (this.at - start), 0), keyword);
    } else this.readYear(keyword);
    if (keyword.ordinal) this.at += 2;
  }

  private readYear(keyword: DateKeyword): void {
    const start = this.at;
    const digits = (this.found.yearDigits = Math.min(keyword.name.length, 4));
    if (keyword.name === 'Y,YYY') {
      const match = /^([-+]?\d{1,6}),(\d{1,3})/.exec(this.text.slice(start));
      if (!match) throw new SqlError('22007', 'invalid input string for "Y,YYY"');
      this.at += match[0].length;
      return this.store('year', Number(match[1]) * 1000 + Number(match[2]), keyword);
    }
    const year = this.integer(keyword, digits);
    this.store('year', digits < 4 && this.at - start < 4 ? completeYear(year) : year, keyword);
  }

  private readWord(keyword: DateKeyword): void {
    const { name } = keyword;
    const choose = (slot: Slot, words: readonly string[], first: number): void =>
      this.store(slot, this.oneOf(words, keyword) + first, keyword);
    const spelt = (words: readonly string[]): string[] =>
      words.map((word) =>
        name.includes('.') ? word.replace(/./g, '$&.') : name.length <= 3 && name !== 'DAY' ? word.slice(0, 3) : word,
      );
    if (name === 'FX') this.exact = true;
    else if (name === 'RM') choose('month', ROMAN_MONTHS, 1);
    else if (name[0] === 'M') choose('month', spelt(MONTH_NAMES), 1);
    else if (name[0] === 'D') choose('weekday', spelt(DAY_NAMES), 1);
    else if (name === 'TZH') this.readOffsetHours(keyword);
    else if (name === 'TZ' || name === 'OF')
      throw new SqlError('0A000', `formatting field "${keyword.spelling}" is only supported in to_char`);
    else if (name.includes('M')) {
      this.found.twelveHours = true;
      choose('afternoon', spelt(['AM', 'PM']), 0);
    } else choose('beforeChrist', spelt(['AD', 'BC']), 0);
  }

  private readOffsetHours(keyword: DateKeyword): void {
    const hasSign = /[-+ ]/.test(this.text.charAt(this.at));
    // A minus may already have been skipped as a separator.
    const sign = hasSign ? this.text[this.at++] : this.surplus > 0 ? this.text[this.at - 1] : '+';
    this.found.offsetSign = sign === '-' ? -1 : 1;
    this.store('offsetHours', this.integer(keyword, 2), keyword);
  }

  /** The index of the longest of the words that the text goes on with. */
  private oneOf(words: readonly string[], keyword: DateKeyword): number {
    const ahead = this.text.slice(this.at, this.at + 9).toLowerCase();
    const [word] = words
      .filter((candidate) => ahead.startsWith(candidate.toLowerCase()))
      .sort((a, b) => b.length - a.length);
    if (!word) {
      const detail = 'The given value did not match any of the allowed values for this field.';
      throw invalidValue(this.text.slice(this.at).split(SPACE, 1)[0], keyword, detail);
    }
    this.at += word.length;
    return words.indexOf(word);
  }

  private integer(keyword: DateKeyword, width: number): number {
    const { next } = this;
    const numberFollows = next && ('char' in next ? /\d/.test(next.char) : !WORD_KEYWORD.test(next.name));
    const fixedWidth = numberFollows && !keyword.fill && !keyword.ordinal;
    this.skipSpaces();
    const field = this.text.slice(this.at, this.at + width);
    if (fixedWidth && field.length < width) {
      const detail = `Field requires ${width} characters, but only ${field.length} remain.`;
      throw new SqlError('22007', `source string too short for "${keyword.spelling}" formatting field`, { detail });
    }
    const digits = INTEGER.exec(fixedWidth ? field : this.text.slice(this.at))?.[0];
    if (!digits) throw invalidValue(field, keyword, 'Value must be an integer.');
    if (fixedWidth && digits.length < width)
      throw invalidValue(
        field,
        keyword,
        `Field requires ${width} characters, but only ${digits.length} could be parsed.`,
      );
    if (Math.abs(Number(digits)) > 0x7fffffff)
      throw new SqlError('22008', `value for "${keyword.spelling}" in source string is out of range`);
    this.at += digits.length;
    return Number(digits);
  }
}

export function scanDate(text: string, items: readonly DateItem[]): Scanned {
  return new Scanner(text).scan(items);
}
