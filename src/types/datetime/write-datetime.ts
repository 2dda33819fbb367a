/** Writes finite dates and times in each DateStyle. */
import type { FormatSettings } from '../format-context.ts';
import { DAY_NAMES, dayOfWeek, daysOf, MONTH_NAMES, pad, type Fields } from './calendar.ts';

type Style = Pick<FormatSettings, 'dateStyle' | 'dateOrder'>;

const TWO_DIGITS = Array.from({ length: 100 }, (_, value) => pad(value));

/** With its point and without trailing zeros; empty for 0. */
export function writeFraction(micro: number): string {
  if (micro === 0) return '';
  let width = 6;
  for (; micro % 10 === 0; width--) micro /= 10;
  return `.${pad(micro, width)}`;
}

export function writeClock({ hour, minute, second, micro }: Fields): string {
  return `${TWO_DIGITS[hour] ?? hour}:${TWO_DIGITS[minute]}:${TWO_DIGITS[second]}${writeFraction(micro)}`;
}

function writeYear(year: number): string {
  return year >= 1000 ? String(year) : pad(year > 0 ? year : 1 - year, 4);
}

export function writeEra({ year }: Fields): string {
  return year > 0 ? '' : ' BC';
}

export function writeDay({ year, month, day }: Fields, { dateStyle, dateOrder }: Style): string {
  if (dateStyle === 'ISO') return `${writeYear(year)}-${TWO_DIGITS[month]}-${TWO_DIGITS[day]}`;
  const parts = dateStyle === 'German' || dateOrder === 'DMY' ? [day, month] : [month, day];
  return [pad(parts[0]), pad(parts[1]), writeYear(year)].join({ SQL: '/', German: '.', Postgres: '-' }[dateStyle]);
}

export function writeDayAndClock(fields: Fields, style: Style): string {
  if (style.dateStyle !== 'Postgres') return `${writeDay(fields, style)} ${writeClock(fields)}`;
  const { year, month, day } = fields;
  const weekday = DAY_NAMES[dayOfWeek(daysOf(year, month, day))].slice(0, 3);
  const monthName = MONTH_NAMES[month - 1].slice(0, 3);
  const date = style.dateOrder === 'DMY' ? `${pad(day)} ${monthName}` : `${monthName} ${pad(day)}`;
  return `${weekday} ${date} ${writeClock(fields)} ${writeYear(year)}`;
}
