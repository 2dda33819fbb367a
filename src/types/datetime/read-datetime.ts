/** Works out what each token of a freely written date or time means, by PostgreSQL's rules. */
import type { FormatContext } from '../format-context.ts';
import { daysInMonth, daysOf, fieldsOf, fieldsOfDate, JULIAN_EPOCH, secondOfDay, type Fields } from './calendar.ts';
import {
  Misread,
  MONTH_WORDS,
  readClock,
  readDisplacement,
  readFraction,
  readMicros,
  tokenize,
  WEEKDAY_WORDS,
  type Token,
} from './tokens.ts';
import { fixedZone } from './zone-rules.ts';
import { findAbbreviation, findZone, localOf, offsetOfInstant, sessionZone, unknownZone, type Zone } from './zone.ts';

export interface DateTimeReading {
  readonly fields: Fields;
  readonly zone?: Zone;
  readonly special?: 'epoch' | 'infinity' | '-infinity';
}

/** One bit for each thing that a text may state only once. */
const [YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, DAY_OF_YEAR, ZONE, WEEKDAY, MERIDIEM, ERA, SUMMER, SPECIAL] = Array.from(
  { length: 13 },
  (_, bit) => 1 << bit,
);
const DATE = YEAR | MONTH | DAY;
const TIME = HOUR | MINUTE | SECOND;

const RELATIVE_DAYS = new Map([
  ['yesterday', -1],
  ['today', 0],
  ['tomorrow', 1],
]);
/** Words that say what the next number is. */
const LABELS = new Set(['y', 'm', 'd', 'h', 'mm', 's', 'j', 'jd', 'julian', 't']);

function splitNumber(text: string): { value: number; rest: string } {
  const digits = /^\d*/.exec(text)![0];
  if (Number(digits) > 0x7fffffff) throw new Misread('field');
  return { value: Number(digits), rest: text.slice(digits.length) };
}

function isPastMidnight(fields: Fields): boolean {
  return secondOfDay(fields) * 1e6 + fields.micro > 86_400e6;
}

class Reader {
  private readonly fields: Fields = { year: 0, month: 0, day: 0, hour: 0, minute: 0, second: 0, micro: 0 };
  private seen = 0;
  private zone: Zone | undefined;
  private special: DateTimeReading['special'];
  private label: string | undefined;
  private meridiem: string | undefined;
  private dayOfYear = 0;
  private namedMonth = false;
  private shortYear = false;
  private julian = false;
  private beforeChrist = false;

  constructor(
    private readonly tokens: readonly Token[],
    private readonly context: FormatContext,
    private readonly timeOnly: boolean,
  ) {}

  read(): DateTimeReading {
    this.tokens.forEach((token, index) => this.readToken(token, index));
    this.settleDate();
    this.settleTime();
    if (this.special) return { fields: this.fields, special: this.special };
    if (!this.has(this.timeOnly ? TIME : DATE)) throw new Misread('syntax');
    if (this.timeOnly && !this.has(DATE) && (this.seen & DATE || (this.zone && this.zone.fixedOffset === undefined)))
      throw new Misread('syntax');
    if (this.has(SUMMER)) {
      if (this.zone?.fixedOffset === undefined) throw new Misread('syntax');
      this.setOffset(this.zone.fixedOffset + 3600, 0);
    }
    return { fields: this.fields, zone: this.zone };
  }

  private has(parts: number): boolean {
    return (this.seen & parts) === parts;
  }

  private claim(parts: number): void {
    if (this.seen & parts) throw new Misread('syntax');
    this.seen |= parts;
  }

  private set(part: number, field: keyof Fields, value: number): void {
    this.claim(part);
    this.fields[field] = value;
  }

  private setDate({ year, month, day }: Fields): void {
    this.claim(DATE);
    Object.assign(this.fields, { year, month, day });
  }

  private setTime({ hour, minute, second, micro }: Omit<Fields, 'year' | 'month' | 'day'>): void {
    this.claim(TIME);
    Object.assign(this.fields, { hour, minute, second, micro });
  }

  private setOffset(offset: number, part = ZONE): void {
    this.claim(part);
    this.zone = fixedZone(offset, '');
  }

  private readToken({ kind, text }: Token, index: number): void {
    const last = this.tokens.at(-1)!;
    const mayBeDate = !this.timeOnly || (index === 0 && this.tokens.length > 1);
    switch (kind) {
      case 'date':
        if (!this.timeOnly) return this.readPunctuated(text);
        return mayBeDate && (last.kind === 'date' || this.tokens[1].kind === 'time')
          ? this.readDate(text)
          : this.readTimeOrZone(text);
      case 'time':
        if (this.label && this.label !== 't') throw new Misread('syntax');
        this.label = undefined;
        this.setTime(readClock(text));
        if (isPastMidnight(this.fields)) throw new Misread('field');
        return;
      case 'signed':
        return this.setOffset(readDisplacement(text));
      case 'number':
        if (this.label) return this.readLabelled(text);
        if (!this.timeOnly) return this.readBareNumber(text);
        return text.includes('.') && mayBeDate && last.kind === 'date'
          ? this.readDate(text)
          : this.readJoinedTime(text);
      case 'word':
        return this.readWord(text, this.tokens[index + 1]);
    }
  }

  private readPunctuated(text: string): void {
    if (this.label?.startsWith('j')) {
      const { value, rest } = splitNumber(text);
      this.readJulian(value, '');
      this.setOffset(readDisplacement(rest));
    } else if (this.label || this.has(MONTH | DAY)) {
      if (this.label && this.label !== 't') throw new Misread('syntax');
      this.readTimeOrZone(text);
    } else this.readDate(text);
    this.label = undefined;
  }

  /** `040506-08`, or a zone's name. */
  private readTimeOrZone(text: string): void {
    if (/^\d/.test(text) || this.label) {
      const sign = text.indexOf('-');
      if (sign < 0 || this.has(TIME)) throw new Misread('syntax');
      this.setOffset(readDisplacement(text.slice(sign)));
      return this.readJoined(text.slice(0, sign), this.timeOnly);
    }
    const zone = findZone(text);
    if (!zone) throw unknownZone(text);
    this.claim(ZONE);
    this.zone = zone;
  }

  private readDate(text: string): void {
    const parts = Array.from(text.matchAll(/(\d+|[a-z]+).?/g), (match) => match[1]);
    if (/[^a-z\d]{2}$/.test(text)) throw new Misread('syntax');
    const words = parts.filter((part) => part[0] >= 'a');
    for (const word of words) {
      const month = MONTH_WORDS.get(word);
      if (!month) throw new Misread('syntax');
      this.set(MONTH, 'month', month);
    }
    for (const part of parts) if (part[0] < 'a') this.readDatePart(part, words.length > 0);
    if ((this.seen & ~(DAY_OF_YEAR | ZONE)) !== DATE) throw new Misread('syntax');
  }

  private readJulian(day: number, fraction: string): void {
    this.setDate(fieldsOfDate(day - JULIAN_EPOCH));
    this.julian = true;
    if (fraction) this.setTime(fieldsOf(BigInt(Math.trunc(readFraction(fraction) * 86_400e6))));
  }

  private readLabelled(text: string): void {
    const label = this.label!;
    this.label = undefined;
    this.special = undefined;
    if (label === 't') return this.readJoined(text, true);
    const { value, rest } = splitNumber(text);
    if (label[0] === 'j') return this.readJulian(value, rest);
    if (label === 's') {
      this.fields.micro = readMicros(rest);
      return this.set(SECOND, 'second', value);
    }
    if (rest) throw new Misread('syntax');
    if (label === 'y') this.set(YEAR, 'year', value);
    else if (label === 'd') this.set(DAY, 'day', value);
    else if (label === 'h') this.set(HOUR, 'hour', value);
    else if (label === 'mm' || this.has(MONTH | HOUR)) this.set(MINUTE, 'minute', value);
    else this.set(MONTH, 'month', value);
  }

  private readBareNumber(text: string): void {
    const point = text.indexOf('.');
    if (point >= 0 && !(this.seen & DATE)) this.readDate(text);
    else if (point > 2 || (text.length >= 6 && !(this.seen & DATE && this.seen & TIME))) this.readJoined(text, false);
    else this.readDatePart(text, this.namedMonth);
  }

  private readJoinedTime(text: string): void {
    if (text.length <= 4) splitNumber(text);
    this.readJoined(text, true);
  }

  /** `yymmdd` with a year of any length, `hhmmss` or `hhmm`. */
  private readJoined(text: string, isTime: boolean): void {
    const point = text.indexOf('.');
    const digits = point < 0 ? text : text.slice(0, point);
    const number = (start: number, end?: number): number => parseInt(digits.slice(start, end)) || 0;
    if (point < 0 && !isTime && !this.has(DATE) && digits.length >= 6) {
      this.setDate({ ...this.fields, year: number(0, -4), month: number(-4, -2), day: number(-2) });
      this.shortYear = digits.length === 6;
    } else if (digits.length === 6 || digits.length === 4) {
      const micro = readMicros(text.slice(digits.length));
      this.setTime({ hour: number(0, 2), minute: number(2, 4), second: number(4), micro });
    } else throw new Misread('syntax');
  }

  private readDatePart(text: string, namedMonth: boolean): void {
    if (text[0] === '.') throw new Misread('syntax');
    const { value, rest } = splitNumber(text);
    if (rest) this.fields.micro = readMicros(rest);
    if (text.length === 3 && (this.seen & DATE) === YEAR && value >= 1 && value <= 366) {
      this.dayOfYear = value;
      return this.claim(DAY_OF_YEAR | MONTH | DAY);
    }
    if (this.has(DATE)) return this.readJoined(text, true);
    const long = text.length >= 3;
    if ((this.seen & DATE) === (YEAR | MONTH) && namedMonth && long && this.shortYear) {
      // What was taken for a two-digit year is the day: 08-Jan-1999 under YMD.
      this.set(DAY, 'day', this.fields.year);
      this.fields.year = value;
      this.shortYear = false;
      return;
    }
    const field = this.nextDateField(long, namedMonth);
    this.set({ year: YEAR, month: MONTH, day: DAY }[field], field, value);
    if (field === 'year') this.shortYear = !long;
  }

  private nextDateField(long: boolean, namedMonth: boolean): 'year' | 'month' | 'day' {
    const order = this.context.dateOrder;
    switch (this.seen & DATE) {
      case 0:
        return long || order === 'YMD' ? 'year' : order === 'DMY' ? 'day' : 'month';
      case YEAR:
      case DAY:
        return 'month';
      case MONTH:
        return namedMonth && (long || order === 'YMD') ? 'year' : 'day';
      case YEAR | MONTH:
        return 'day';
      default:
        return 'year';
    }
  }

  private readWord(word: string, next: Token | undefined): void {
    const abbreviation = findAbbreviation(word);
    if (abbreviation) {
      this.claim(ZONE);
      this.zone = abbreviation;
    } else if (word === 'now') {
      const offset = offsetOfInstant(sessionZone(this.context), this.context.now);
      this.setTime(fieldsOf(this.context.now, offset));
      if (this.timeOnly) return;
      this.setDate(fieldsOf(this.context.now, offset));
      this.setOffset(offset);
    } else if (word === 'allballs') {
      this.claim(TIME);
      this.setOffset(0);
    } else if (word === 'am' || word === 'pm') {
      this.claim(MERIDIEM);
      this.meridiem = word;
    } else if (word === 'ad' || word === 'bc') {
      this.claim(ERA);
      this.beforeChrist = word === 'bc';
    } else if (LABELS.has(word)) {
      const timeFollows = (this.timeOnly || this.has(DATE)) && next && next.kind !== 'word' && next.kind !== 'signed';
      if (word === 't' && !timeFollows) throw new Misread('syntax');
      this.label = word;
    } else if (word === 'dst') this.claim(SUMMER);
    else if (word !== 'at' && word !== 'on' && (this.timeOnly || !this.readDateWord(word))) {
      this.claim(ZONE);
      this.zone = findZone(word);
      if (!this.zone) throw new Misread('syntax');
    }
  }

  private readDateWord(word: string): boolean {
    if (MONTH_WORDS.has(word)) this.readMonthName(MONTH_WORDS.get(word)!);
    else if (WEEKDAY_WORDS.has(word)) this.claim(WEEKDAY);
    else if (RELATIVE_DAYS.has(word)) {
      const today = localOf(this.context.now, sessionZone(this.context));
      this.setDate(fieldsOf(today, RELATIVE_DAYS.get(word)! * 86_400));
    } else if (word === 'epoch' || word === 'infinity' || word === '-infinity') {
      this.claim(SPECIAL);
      this.special = word;
    } else return false;
    return true;
  }

  private readMonthName(month: number): void {
    const earlier = this.fields.month;
    // A number taken for the month was the day: 8 January 1999 under MDY.
    if (this.has(MONTH) && !this.namedMonth && earlier >= 1 && earlier <= 31) this.set(DAY, 'day', earlier);
    else this.claim(MONTH);
    this.fields.month = month;
    this.namedMonth = true;
  }

  private settleDate(): void {
    const { fields } = this;
    if (this.has(YEAR) && !this.julian) {
      if (this.shortYear && !this.beforeChrist) fields.year += fields.year < 70 ? 2000 : 1900;
      else if (fields.year <= 0) throw new Misread('field');
      else if (this.beforeChrist) fields.year = 1 - fields.year;
    }
    if (this.has(DAY_OF_YEAR)) {
      const { year, month, day } = fieldsOfDate(daysOf(fields.year, 1, this.dayOfYear));
      Object.assign(fields, { year, month, day });
    }
    if (this.has(MONTH) && (fields.month < 1 || fields.month > 12)) throw new Misread('monthOrDay');
    if (this.has(DAY) && (fields.day < 1 || fields.day > 31)) throw new Misread('monthOrDay');
    if (this.has(DATE) && fields.day > daysInMonth(fields.year, fields.month)) throw new Misread('field');
  }

  private settleTime(): void {
    const { fields } = this;
    if (this.meridiem) {
      if (fields.hour > 12) throw new Misread('field');
      fields.hour = (fields.hour % 12) + (this.meridiem === 'pm' ? 12 : 0);
    }
    if (this.timeOnly && (fields.minute > 59 || fields.second > 60 || isPastMidnight(fields)))
      throw new Misread('field');
  }
}

export function readDateTime(text: string, context: FormatContext): DateTimeReading {
  return new Reader(tokenize(text), context, false).read();
}

export function readTime(text: string, context: FormatContext): Fields {
  return new Reader(tokenize(text), context, true).read().fields;
}
