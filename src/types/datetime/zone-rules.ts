/** Where offsets come from: the time zone database behind `Intl`, or a POSIX rule. Offsets are seconds east of UTC. */
import { abbreviationOfLongName } from './abbreviations.ts';
import { dayOfWeek, daysInMonth, daysOf, fieldsOfDate, isLeapYear, pad, SECONDS_PER_DAY } from './calendar.ts';

export interface Zone {
  /** Set when the zone has had one offset for all time. */
  readonly fixedOffset?: number;
  offsetAt(utcSeconds: number): number;
  abbreviationAt(utcSeconds: number): string;
  /** An abbreviation says which offset a clock reading has, even where its zone skips or repeats that reading. */
  offsetOfLocal?(localSeconds: number): number;
}

export function fixedZone(offset: number, abbreviation: string): Zone {
  return { fixedOffset: offset, offsetAt: () => offset, abbreviationAt: () => abbreviation };
}

/** `+05`, `+05:45`, `-00:14:44`. */
export function formatOffset(offset: number): string {
  const size = Math.abs(offset);
  const hours = (offset < 0 ? '-' : '+') + pad(Math.floor(size / 3600));
  if (size % 3600 === 0) return hours;
  return `${hours}:${pad(Math.floor(size / 60) % 60)}${size % 60 ? `:${pad(size % 60)}` : ''}`;
}

/** Reads `[+-]h[:m[:s]]`. */
function clockSeconds(text: string): number {
  const [hours, minutes = 0, seconds = 0] = text.split(':').map(Number);
  const size = Math.abs(hours) * 3600 + minutes * 60 + seconds;
  return text.startsWith('-') ? 0 - size : size;
}

/** No zone changed before 1800, and from 2100 on every zone repeats with the calendar, every 400 years. */
const HISTORY_START = daysOf(1800, 1, 1) * SECONDS_PER_DAY;
const CYCLE_START = daysOf(2100, 1, 1) * SECONDS_PER_DAY;
const CYCLE = 146_097 * SECONDS_PER_DAY;
/** About a year. */
const CHUNK = 2 ** 25;
/** About three days; no offset has come and gone in less. */
const PROBE_STEP = 2 ** 18;
/** A recent winter and summer, for periods that `Intl` has no name for. */
const RECENT_SEASONS = [1, 7].map((month) => daysOf(2020, month, 15) * SECONDS_PER_DAY);

interface Period {
  readonly start: number;
  end: number;
  readonly offset: number;
  abbreviation?: string;
}

/** `Intl` gives no list of transitions, so they are found by bisection, a chunk at a time, and kept. */
export class DatabaseZone implements Zone {
  private readonly offsets: Intl.DateTimeFormat;
  private names: Intl.DateTimeFormat | undefined;
  private readonly chunks = new Map<number, Period[]>();
  private recent: Period = { start: 0, end: 0, offset: 0 };

  constructor(private readonly timeZone: string) {
    this.offsets = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset', minute: 'numeric' });
  }

  offsetAt(utcSeconds: number): number {
    return this.periodAt(utcSeconds).offset;
  }

  abbreviationAt(utcSeconds: number): string {
    const period = this.periodAt(utcSeconds);
    return (period.abbreviation ??= this.abbreviate(period));
  }

  private periodAt(utcSeconds: number): Period {
    if (utcSeconds >= this.recent.start && utcSeconds < this.recent.end) return this.recent;
    const at =
      utcSeconds < CYCLE_START
        ? Math.max(utcSeconds, HISTORY_START)
        : CYCLE_START + ((utcSeconds - CYCLE_START) % CYCLE);
    const index = Math.floor(at / CHUNK);
    let periods = this.chunks.get(index);
    if (!periods) this.chunks.set(index, (periods = this.survey(index * CHUNK)));
    let position = 0;
    while (at >= periods[position].end) position++;
    return (this.recent = periods[position]);
  }

  private survey(start: number): Period[] {
    const end = start + CHUNK;
    let period: Period = { start, end, offset: this.probe(start) };
    const periods = [period];
    for (let low = start; low < end - 1;) {
      let high = Math.min(low + PROBE_STEP, end - 1);
      if (this.probe(high) !== period.offset) {
        while (high - low > 1) {
          const middle = Math.floor((low + high) / 2);
          if (this.probe(middle) === period.offset) low = middle;
          else high = middle;
        }
        period.end = high;
        periods.push((period = { start: high, end, offset: this.probe(high) }));
      }
      low = high;
    }
    return periods;
  }

  private probe(utcSeconds: number): number {
    return clockSeconds(this.offsets.format(utcSeconds * 1000).split('GMT')[1]);
  }

  private abbreviate({ start, offset }: Period): string {
    if (offset % 900 !== 0 && offset === this.probe(HISTORY_START)) return 'LMT';
    const names = (this.names ??= new Intl.DateTimeFormat('en-US', { timeZone: this.timeZone, timeZoneName: 'long' }));
    for (const at of [start, ...RECENT_SEASONS]) {
      const abbreviation = abbreviationOfLongName(names.formatToParts(at * 1000).at(-1)!.value);
      if (abbreviation && this.probe(at) === offset) return abbreviation;
    }
    return formatOffset(offset).replaceAll(':', '');
  }
}

const NAME = '(?:<([^>]*)>|([^-+,<\\d]*))';
const CLOCK = '([-+]?\\d{1,3}(?::[0-5]?\\d){0,2})';
const CHANGE = `,(J\\d{1,3}|\\d{1,3}|M(?:1[0-2]|[1-9])\\.[1-5]\\.[0-6])(?:/${CLOCK})?`;
const POSIX_ZONE = new RegExp(`^${NAME}${CLOCK}(?:(?=[^-+,\\d:])${NAME}${CLOCK}?(?:${CHANGE}${CHANGE})?)?$`);
const MAX_POSIX_OFFSET = 7 * SECONDS_PER_DAY;

/** The local time of a yearly change, in seconds. */
function changeRule(date: string, clock = '2'): (year: number) => number {
  const [first, week, weekday] = date.replace(/[JM]/, '').split('.').map(Number);
  const time = clockSeconds(clock);
  const dayIn = (year: number): number => {
    if (date[0] === 'J') return daysOf(year, 1, first) + Number(first > 59 && isLeapYear(year));
    if (date[0] !== 'M') return daysOf(year, 1, first + 1);
    const day = 1 + ((weekday - dayOfWeek(daysOf(year, first, 1)) + 7) % 7) + (week - 1) * 7;
    return daysOf(year, first, day > daysInMonth(year, first) ? day - 7 : day);
  };
  return (year) => dayIn(year) * SECONDS_PER_DAY + time;
}

/** `UTC+3`, `<+05>-05`, `CET-1CEST,M3.5.0,M10.5.0/3`. These count hours west of Greenwich. */
export function posixZone(specification: string): Zone | undefined {
  const match = POSIX_ZONE.exec(specification);
  if (!match) return undefined;
  const standardName = match[1] ?? match[2];
  const summerName = match[4] ?? match[5];
  const standard = 0 - clockSeconds(match[3]);
  if (Math.abs(standard) >= MAX_POSIX_OFFSET) return undefined;
  if (summerName === undefined) return fixedZone(standard, standardName);
  const summer = match[6] ? 0 - clockSeconds(match[6]) : standard + 3600;
  const starts = changeRule(match[7] ?? 'M3.2.0', match[8]);
  const ends = changeRule(match[9] ?? 'M11.1.0', match[10]);
  const isSummer = (utcSeconds: number): boolean => {
    const { year } = fieldsOfDate(Math.floor((utcSeconds + standard) / SECONDS_PER_DAY));
    const start = starts(year) - standard;
    const end = ends(year) - summer;
    return start < end ? utcSeconds >= start && utcSeconds < end : utcSeconds >= start || utcSeconds < end;
  };
  return {
    offsetAt: (utcSeconds) => (isSummer(utcSeconds) ? summer : standard),
    abbreviationAt: (utcSeconds) => (isSummer(utcSeconds) ? summerName : standardName),
  };
}
