/** Reads intervals: PostgreSQL's and the SQL standard's spellings, then ISO 8601's. */
import { roundHalfEven } from '../scalars/floats.ts';
import type { Interval } from '../value.ts';
import { DAY, HOUR, MINUTE, SECOND } from './calendar.ts';
import { makeInterval } from './interval.ts';
import { Misread, readClock, readFraction, tokenize, type Token } from './tokens.ts';
import { unitNamed, type Unit } from './units.ts';

type Part = 'years' | 'months' | 'days' | 'micros';

const SIZES: Partial<Record<Unit, readonly [Part, bigint]>> = {
  microsecond: ['micros', 1n],
  millisecond: ['micros', 1000n],
  second: ['micros', SECOND],
  minute: ['micros', MINUTE],
  hour: ['micros', HOUR],
  day: ['days', 1n],
  week: ['days', 7n],
  month: ['months', 1n],
  year: ['years', 1n],
  decade: ['years', 10n],
  century: ['years', 100n],
  millennium: ['years', 1000n],
};
const SECOND_UNITS: readonly Unit[] = ['second', 'millisecond', 'microsecond'];

class Total {
  private readonly parts: Record<Part, bigint> = { years: 0n, months: 0n, days: 0n, micros: 0n };

  /** A fraction of a year rounds to months; any other spills into the smaller parts. */
  add(unit: Unit | undefined, whole: bigint, fraction = 0): void {
    const size = unit && SIZES[unit];
    if (!size) throw new Misread('syntax');
    const [part, scale] = size;
    this.addTo(part, whole * scale);
    if (part === 'years') return this.addTo('months', BigInt(roundHalfEven(fraction * Number(scale) * 12)));
    if (part === 'micros') return this.addMicros(fraction * Number(scale));
    const days = fraction * (part === 'months' ? 30 : Number(scale));
    this.addTo('days', BigInt(Math.trunc(days)));
    this.addMicros((days % 1) * Number(DAY));
  }

  /** A clock replaces whatever time the tokens after it gave. */
  setMicros(micros: bigint): void {
    this.parts.micros = 0n;
    this.addTo('micros', micros);
  }

  negate(): void {
    for (const part of Object.keys(this.parts) as Part[]) this.addTo(part, -2n * this.parts[part]);
  }

  toInterval(): Interval {
    const { years, months, days, micros } = this.parts;
    return makeInterval(Number(years * 12n + months), Number(days), micros);
  }

  private addMicros(micros: number): void {
    const rest = micros % 1;
    this.addTo('micros', BigInt(Math.trunc(micros) + (Math.abs(rest) > 0.5 ? Math.sign(rest) : 0)));
  }

  private addTo(part: Part, amount: bigint): void {
    const sum = this.parts[part] + amount;
    if (BigInt.asIntN(part === 'micros' ? 64 : 32, sum) !== sum) throw new Misread('intervalField');
    this.parts[part] = sum;
  }
}

export interface IntervalDialect {
  /** What a final bare number counts. */
  readonly lastUnit: Unit;
  /** MINUTE TO SECOND: `1:30` is a minute and a half. */
  readonly minutesFirst: boolean;
  /** The SQL standard's rule: a lone leading minus applies to every field. */
  readonly leadingSignSpreads: boolean;
}

function clockMicros(text: string, minutesFirst: boolean): bigint {
  const unsigned = text.replace(/^[-+]/, '');
  // PostgreSQL reports a signed clock whose minutes overflow as bad syntax.
  if (unsigned !== text && Number(unsigned.split(':')[1]) > 59) throw new Misread('syntax');
  const { hour, minute, second, micro } = readClock(unsigned, minutesFirst);
  const size = BigInt(hour) * HOUR + BigInt((minute * 60 + second) * 1e6 + micro);
  return text[0] === '-' ? -size : size;
}

/** Units follow their numbers, so the tokens are read from the right. */
function readTokens(tokens: readonly Token[], dialect: IntervalDialect): Total {
  const total = new Total();
  const seen = new Set<Unit>();
  const claim = (units: readonly Unit[]): void => {
    if (units.some((unit) => seen.has(unit))) throw new Misread('syntax');
    for (const unit of units) seen.add(unit);
  };
  const spread =
    dialect.leadingSignSpreads && tokens[0]?.text[0] === '-' && !tokens.slice(1).some(({ text }) => /^[-+]/.test(text));
  let unit: Unit | undefined = dialect.lastUnit;
  let ago = false;
  for (const token of tokens.toReversed()) {
    const text = spread && /^[\d.]/.test(token.text) ? `-${token.text}` : token.text;
    if (token.kind === 'word') {
      unit = unitNamed(text);
      if (text === 'ago') ago = true;
      else if (!unit) throw new Misread('syntax');
    } else if (text.includes(':')) {
      total.setMicros(clockMicros(text, dialect.minutesFirst));
      claim(['hour', 'minute', ...SECOND_UNITS]);
      unit = 'day';
    } else {
      const match = /^([-+]?)(\d*)(?:-(\d*)|(\.\d*))?$/.exec(text);
      if (!match) throw new Misread('syntax');
      const [, minus, digits, months, decimals = ''] = match;
      const sign = minus === '-' ? -1 : 1;
      if (Number(months) > 11) throw new Misread('intervalField');
      if (months !== undefined) unit = 'month';
      const whole = months === undefined ? BigInt(digits) : BigInt(digits) * 12n + BigInt(months);
      const fraction = readFraction(decimals);
      total.add(unit, BigInt(sign) * whole, sign * fraction);
      claim(unit === 'second' && fraction !== 0 ? SECOND_UNITS : [unit!]);
      if (unit === 'hour') unit = 'day';
    }
  }
  if (seen.size === 0) throw new Misread('syntax');
  if (ago) total.negate();
  return total;
}

const MAX_ISO_LENGTH = 1000;
const ISO_NUMBER = /-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?/y;

interface IsoHalf {
  readonly designators: Readonly<Record<string, Unit>>;
  /** Of the alternative form, which gives the three `units` by position. */
  readonly separator: string;
  readonly units: readonly Unit[];
  readonly joinedLength: number;
}

const ISO_DATE: IsoHalf = {
  designators: { Y: 'year', M: 'month', W: 'week', D: 'day' },
  separator: '-',
  units: ['year', 'month', 'day'],
  joinedLength: 8,
};
const ISO_TIME: IsoHalf = {
  designators: { H: 'hour', M: 'minute', S: 'second' },
  separator: ':',
  units: ['hour', 'minute', 'second'],
  joinedLength: 6,
};

function readIsoHalf(text: string, { designators, separator, units, joinedLength }: IsoHalf, total: Total): void {
  const items: { digits: string; value: number; suffix: string }[] = [];
  for (let at = 0; at < text.length; at++) {
    ISO_NUMBER.lastIndex = at;
    const digits = ISO_NUMBER.exec(text)?.[0];
    if (!digits || !Number.isFinite(Number(digits))) throw new Misread('syntax');
    if (Math.abs(Number(digits)) > 1e15) throw new Misread('intervalField');
    items.push({ digits, value: Number(digits), suffix: text.charAt((at += digits.length)) });
  }
  const add = (unit: Unit | undefined, value: number): void => total.add(unit, BigInt(Math.trunc(value)), value % 1);
  if (items.every(({ suffix }) => suffix in designators)) {
    for (const { value, suffix } of items) add(designators[suffix], value);
  } else if (items.some(({ suffix }, index) => suffix !== (index < items.length - 1 ? separator : ''))) {
    throw new Misread('syntax');
  } else if (items.length === 1 && /\d*/.exec(items[0].digits.replace('-', ''))![0].length === joinedLength) {
    const whole = BigInt(Math.trunc(items[0].value));
    [whole / 10_000n, (whole / 100n) % 100n, whole % 100n].forEach((part, index) => total.add(units[index], part));
    total.add(units[2] === 'day' ? 'day' : 'microsecond', 0n, items[0].value % 1);
  } else items.forEach(({ value }, index) => add(units[index], value));
}

export function readInterval(text: string, dialect: IntervalDialect): Interval {
  if (text[0] === 'P' && text.length > 1 && text.length <= MAX_ISO_LENGTH) {
    const total = new Total();
    const [date, time = '', extra] = text.slice(1).split('T', 3);
    if (extra !== undefined) throw new Misread('syntax');
    readIsoHalf(date, ISO_DATE, total);
    readIsoHalf(time, ISO_TIME, total);
    return total.toInterval();
  }
  try {
    return readTokens(tokenize(text), dialect).toInterval();
  } catch (error) {
    throw error instanceof Misread && error.problem === 'field' ? new Misread('intervalField') : error;
  }
}
