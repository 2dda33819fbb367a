/** Writes intervals in each IntervalStyle. */
import type { FormatSettings } from '../format-context.ts';
import type { Interval } from '../value.ts';
import { pad, type Fields } from './calendar.ts';
import { fieldsOfInterval } from './interval.ts';
import { writeFraction } from './write-datetime.ts';

const { abs } = Math;

function unsignedSeconds({ second, micro }: Fields, width: number): string {
  return pad(abs(second), width) + writeFraction(abs(micro));
}

function unsignedClock(fields: Fields, hourWidth: number): string {
  return `${pad(abs(fields.hour), hourWidth)}:${pad(abs(fields.minute))}:${unsignedSeconds(fields, 2)}`;
}

function counted(amount: number, unit: string): string {
  return `${amount} ${unit}${amount === 1 ? '' : 's'}`;
}

function nonZero(amounts: Record<string, number>): [string, number][] {
  return Object.entries(amounts).filter(([, amount]) => amount !== 0);
}

function postgres(fields: Fields, { micros }: Interval): string {
  const parts: string[] = [];
  let afterNegative = false;
  for (const [unit, amount] of nonZero({ year: fields.year, mon: fields.month, day: fields.day })) {
    parts.push((afterNegative && amount > 0 ? '+' : '') + counted(amount, unit));
    afterNegative = amount < 0;
  }
  if (micros !== 0n || parts.length === 0)
    parts.push((micros < 0n ? '-' : afterNegative ? '+' : '') + unsignedClock(fields, 2));
  return parts.join(' ');
}

function verbose(fields: Fields): string {
  const { year, month, day, hour, minute, second, micro } = fields;
  const amounts = nonZero({ year, mon: month, day, hour, min: minute, sec: second * 1e6 + micro });
  if (amounts.length === 0) return '@ 0';
  const sign = Math.sign(amounts[0][1]);
  const parts = amounts.map(([unit, amount]) =>
    unit === 'sec'
      ? `${amount * sign < 0 ? '-' : ''}${unsignedSeconds(fields, 1)} sec${abs(amount) === 1e6 ? '' : 's'}`
      : counted(amount * sign, unit),
  );
  return `@ ${parts.join(' ')}${sign < 0 ? ' ago' : ''}`;
}

function sqlStandard(fields: Fields, { months, days, micros }: Interval): string {
  const negative = months < 0 || days < 0 || micros < 0n;
  const positive = months > 0 || days > 0 || micros > 0n;
  if (!negative && !positive) return '0';
  const yearMonth = `${abs(fields.year)}-${abs(fields.month)}`;
  const clock = unsignedClock(fields, 1);
  if ((negative && positive) || (months !== 0 && (days !== 0 || micros !== 0n))) {
    const sign = (part: number | bigint): string => (part < 0 ? '-' : '+');
    return `${sign(months)}${yearMonth} ${sign(days)}${abs(days)} ${sign(micros)}${clock}`;
  }
  return (negative ? '-' : '') + (months !== 0 ? yearMonth : days !== 0 ? `${abs(days)} ${clock}` : clock);
}

function iso8601(fields: Fields, { micros }: Interval): string {
  const designated = (amounts: Record<string, number>): string =>
    nonZero(amounts)
      .map(([letter, amount]) => `${amount}${letter}`)
      .join('');
  const date = designated({ Y: fields.year, M: fields.month, D: fields.day });
  if (micros === 0n) return date ? `P${date}` : 'PT0S';
  const seconds = fields.second || fields.micro ? `${micros < 0n ? '-' : ''}${unsignedSeconds(fields, 1)}S` : '';
  return `P${date}T${designated({ H: fields.hour, M: fields.minute })}${seconds}`;
}

const WRITERS = { postgres, postgres_verbose: verbose, sql_standard: sqlStandard, iso_8601: iso8601 };

export function writeInterval(interval: Interval, style: FormatSettings['intervalStyle']): string {
  return WRITERS[style](fieldsOfInterval(interval), interval);
}
