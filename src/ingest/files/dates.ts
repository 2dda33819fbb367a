/** Dates and times as people and spreadsheets write them. */
import { daysInMonth } from '../../types/datetime/calendar.ts';
import { epochMicros, isoText, type EpochUnit } from '../epochs.ts';

export const DATE_ORDERS = ['dmy', 'mdy', 'ymd'] as const;
export type DateOrder = (typeof DATE_ORDERS)[number];

export const EPOCHS = ['s', 'ms', 'us', 'ns', 'excel'] as const;
export type Epoch = EpochUnit | 'excel';

/** The quick test for the commonest spelling. The last days of a month take the long way. */
export const PLAIN_DATE =
  /^[12]\d{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])(?:[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,9})?(?:Z|[-+](?:0\d|1[0-4])(?::?[0-5]\d)?)?)?$/;
export const DATE_LENGTH = 'YYYY-MM-DD'.length;

const MAX_LENGTH = 64;
const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const CLOCK = String.raw`(\d\d?):([0-5]\d)(?::([0-5]\d)(?:[.,](\d{1,9}))?)?(?:\s?([ap])\.?m\.?)?`;
const ZONE = String.raw`\s?(?:(z|utc|gmt)|(?:gmt)?([-+](?:0\d|1[0-4])(?::[0-5]\d:[0-5]\d|:?[0-5]\d)?)(?: utc)?)`;
const WITH_CLOCK = new RegExp(String.raw`^(.+?)(?:(?:,?\s+|t)${CLOCK}(?:${ZONE})?)?$`, 'i');
const ONLY_CLOCK = new RegExp(`^${CLOCK}$`, 'i');
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? /i;
const IN_FIGURES = /^(\d{4}|\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d?)$/;
const DAY_THEN_MONTH = /^(?<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ](?<month>[a-z]{3,9})[.,]?[-/ ](?<year>\d{4}|\d\d)$/i;
const MONTH_THEN_DAY = /^(?<month>[a-z]{3,9})\.? (?<day>\d\d?)(?:st|nd|rd|th)?,? (?<year>\d{4})$/i;

/** What a text means under each order; undefined where it is not a date under that one. */
export type DateReadings = Readonly<Record<DateOrder, string | undefined>>;

function isoDate(year: string, month: string, day: string): string | undefined {
  if (year.length === 1 || day.length > 2) return undefined;
  const [m, d] = [Number(month), Number(day)];
  const y = Number(year) + (year.length === 4 ? 0 : Number(year) < 70 ? 2000 : 1900);
  if (y < 1000 || m < 1 || m > 12 || d < 1 || d > daysInMonth(y, m)) return undefined;
  return `${y}-${month.padStart(2, '0')}-${day.padStart(2, '0')}`;
}

function isoClock([hours, minutes, seconds = '00', fraction, half]: readonly string[]): string | undefined {
  // Meters end a day at 24:00.
  const lastHour = minutes === '00' && seconds === '00' && !fraction ? 24 : 23;
  if (Number(hours) > (half ? 12 : lastHour)) return undefined;
  const hour = half ? (Number(hours) % 12) + (half.toLowerCase() === 'p' ? 12 : 0) : Number(hours);
  return `${String(hour).padStart(2, '0')}:${minutes}:${seconds}${fraction ? `.${fraction}` : ''}`;
}

function underAnyOrder(date: string | undefined): DateReadings {
  return { dmy: date, mdy: date, ymd: date };
}

function readDay(text: string): DateReadings | undefined {
  const figures = IN_FIGURES.exec(text);
  if (figures) {
    const [, first, separator, second, third] = figures;
    if (first.length === 4) return underAnyOrder(isoDate(first, second, third));
    // Such as 1.2.10, which is a version.
    if (separator === '.' && third.length < 4 && text.length < 8) return undefined;
    return {
      dmy: isoDate(third, second, first),
      mdy: isoDate(third, first, second),
      ymd: isoDate(first, second, third),
    };
  }
  const named = (DAY_THEN_MONTH.exec(text) ?? MONTH_THEN_DAY.exec(text))?.groups;
  if (!named) return undefined;
  const month = MONTHS.findIndex((name) => name.startsWith(named.month.toLowerCase())) + 1;
  return underAnyOrder(isoDate(named.year, String(month), named.day));
}

/** The readings are in ISO 8601. Undefined when the text is not a date under any order. */
export function readDate(text: string): DateReadings | undefined {
  const parts = text.length <= MAX_LENGTH && WITH_CLOCK.exec(text.replace(WEEKDAY, ''));
  const day = parts && readDay(parts[1]);
  if (!day || !(day.dmy ?? day.mdy ?? day.ymd)) return undefined;
  if (parts[2] === undefined) return day;
  const clock = isoClock(parts.slice(2));
  if (!clock) return undefined;
  const time = ` ${clock}${parts[7] ? 'Z' : (parts[8] ?? '')}`;
  return { dmy: day.dmy && day.dmy + time, mdy: day.mdy && day.mdy + time, ymd: day.ymd && day.ymd + time };
}

export function readClock(text: string): string | undefined {
  const parts = ONLY_CLOCK.exec(text);
  return parts ? isoClock(parts.slice(1)) : undefined;
}

/** A column of nothing but the likes of `2:10` may as well hold scores or durations. */
export const DOUBTFUL_CLOCK = /^\d:\d\d$/;

const SPREADSHEET_DAY_OF_1970 = 25_569;

/** Spreadsheets count days on the local clock, to about a millisecond. The others count from 1970 in UTC. */
export function readEpoch(number: string, epoch: Epoch): string | undefined {
  const micros =
    epoch === 'excel'
      ? epochMicros(String(Math.round((Number(number) - SPREADSHEET_DAY_OF_1970) * 86_400_000)), 'ms')
      : epochMicros(number, epoch);
  return micros === undefined ? undefined : isoText(micros) + (epoch === 'excel' ? '' : 'Z');
}
