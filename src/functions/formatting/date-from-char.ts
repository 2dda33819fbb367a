/** The second half of `to_date` and `to_timestamp`: makes a date and a time of the numbers that were found. */
import {
  daysInMonth,
  daysOf,
  fieldsOfDate,
  isoWeekStart,
  isValidDate,
  isValidTimestamp,
  JULIAN_EPOCH,
  microsOf,
  SECONDS_PER_DAY,
} from '../../types/datetime/calendar.ts';
import { roundTimestamp } from '../../types/datetime/forms.ts';
import { Misread, reading } from '../../types/datetime/tokens.ts';
import { offsetOfLocal, type Zone } from '../../types/datetime/zone.ts';
import { SqlError } from '../../types/errors.ts';
import { scanDate, type Scanned } from './date-scan.ts';
import type { DateItem } from './date-template.ts';

function within(value: number, least: number, most: number): number {
  if (value < least || value > most) throw new Misread('field');
  return value;
}

function yearOf({ year = 0, century = 0, yearDigits = 0, beforeChrist }: Scanned): number {
  if (century && (!year || yearDigits <= 2)) {
    const signed = beforeChrist ? -century : century;
    if (!year) return signed > 0 ? (signed - 1) * 100 + 1 : signed * 100 + 1;
    const inCentury = year % 100 || 100;
    return signed > 0 ? (signed - 1) * 100 + inCentury : (signed + 1) * 100 - inCentury + 1;
  }
  const signed = beforeChrist ? -year : year;
  return signed < 0 ? signed + 1 : signed + 0;
}

function dateOf(found: Scanned): number {
  const { calendar, week, weekday, weekOfMonth, julian } = found;
  let { year, month, day } = julian ? fieldsOfDate(julian - JULIAN_EPOCH) : { year: yearOf(found), month: 1, day: 1 };
  if (week && calendar === 'iso')
    ({ year, month, day } = fieldsOfDate(isoWeekStart(year, week) + (weekday ? (weekday === 1 ? 6 : weekday - 2) : 0)));
  day = weekOfMonth ? weekOfMonth * 7 - 6 : found.day || day;
  month = found.month || month;
  const dayOfYear = week && calendar !== 'iso' ? week * 7 - 6 : found.dayOfYear;
  if (dayOfYear && (month <= 1 || day <= 1)) {
    if (!year && !found.beforeChrist)
      throw new SqlError('22007', 'cannot calculate day of year without year information');
    if (calendar === 'iso') return isoWeekStart(year, 1) + dayOfYear - 1;
    const counted = fieldsOfDate(within(daysOf(year, 1, dayOfYear), daysOf(year, 1, 1), daysOf(year, 12, 31)));
    if (month <= 1) month = counted.month;
    if (day <= 1) day = counted.day;
  }
  return daysOf(year, within(month, 1, 12), within(day, 1, daysInMonth(year, month)));
}

function clockOf(found: Scanned): { seconds: number; micro: number } {
  const { secondOfDay = 0, milli = 0, micro = 0 } = found;
  let hour = found.hour || Math.trunc(secondOfDay / 3600);
  if (found.twelveHours) {
    if (hour < 1 || hour > 12) {
      const hint = 'Use the 24-hour clock, or give an hour between 1 and 12.';
      throw new SqlError('22007', `hour "${hour}" is invalid for the 12-hour clock`, { hint });
    }
    hour = (hour % 12) + (found.afternoon ? 12 : 0);
  }
  const minute = found.minute || Math.trunc(secondOfDay / 60) % 60;
  const second = found.second || secondOfDay % 60;
  return {
    seconds: within(hour, 0, 23) * 3600 + within(minute, 0, 59) * 60 + within(second, 0, 59),
    micro: within(milli * 1000 + micro, 0, 999_999),
  };
}

function offsetOf({ offsetSign, offsetHours = 0, offsetMinutes = 0 }: Scanned): number | undefined {
  if (offsetHours < 0 || offsetHours > 15 || offsetMinutes < 0 || offsetMinutes > 59) throw new Misread('displacement');
  return offsetSign && offsetSign * (offsetHours * 3600 + offsetMinutes * 60);
}

function resolve(text: string, found: Scanned): { seconds: number; micro: number; days: number; offset?: number } {
  return reading('timestamp', text, () => ({ ...clockOf(found), days: dateOf(found), offset: offsetOf(found) }));
}

export function toDate(text: string, items: readonly DateItem[]): number {
  const { days } = resolve(text, scanDate(text, items));
  if (!isValidDate(days)) throw new SqlError('22008', `date out of range: "${text}"`);
  return days;
}

export function toTimestamp(text: string, items: readonly DateItem[], zone: Zone): bigint {
  const found = scanDate(text, items);
  const { days, seconds, micro, offset } = resolve(text, found);
  const local = days * SECONDS_PER_DAY + seconds;
  const instant = microsOf(local - (offset ?? offsetOfLocal(zone, local)), micro);
  if (!isValidTimestamp(instant)) throw new SqlError('22008', 'timestamp out of range');
  return roundTimestamp(instant, found.precision ?? -1);
}
