/** What a retention needs before it may drop rows: a period that is plainly meant, and a time column that is known. */
import { DAY } from '../types/datetime/calendar.ts';
import { SqlError } from '../types/errors.ts';
import { DEFAULT_FORMAT } from '../types/format-context.ts';
import { textParser } from '../types/forms.ts';
import { quoteIdent, quoteLiteral } from '../types/identifiers.ts';
import { T } from '../types/sql-type.ts';
import type { Interval } from '../types/value.ts';
import type { Table, TableColumn } from './objects.ts';
import { isIntegerType, TIME_UNITS, type TimeAxis } from './time-axis.ts';
import { retentionCandidates } from './time-column.ts';

const UNITS = [
  ['hour', 3_600_000_000n],
  ['minute', 60_000_000n],
] as const;

/** Counts in the largest unit that divides the length, so `90` reads as seconds and `6m` as minutes. */
function inWords(micros: bigint): string {
  const [unit, size] = UNITS.find(([, each]) => micros % each === 0n) ?? ['second', 1_000_000n];
  const count = Number(micros) / Number(size);
  return `${count} ${unit}${count === 1 ? '' : 's'}`;
}

function tooShort(retention: string, micros: bigint): SqlError {
  const message = `invalid value for option "retention": ${retention} is ${inWords(micros)}, and the shortest period is 1 day`;
  return new SqlError('22023', message, { hint: `Spell out the unit, as in '90 days' or '6 months'.` });
}

/**
 * Gives an interval or, where the time is an integer, perhaps a count of its units. Rows go by whole days, so a shorter
 * period cannot be kept, and most often is a slip in the unit.
 */
export function retentionPeriod(retention: string, { type, day, clock }: TimeAxis): Interval | bigint {
  const count = isIntegerType(type) && /^\d+$/.test(retention) ? BigInt(retention) : undefined;
  if (clock !== undefined) {
    if (count) return count;
    throw new SqlError('22023', `invalid value for option "retention": ${retention}`, {
      detail: 'With integer_now_func, the period is a positive integer.',
    });
  }
  if (day === undefined) {
    throw new SqlError('22023', 'a retention on an integer time needs to know what the present time is', {
      hint: `Set the table option time_unit to one of ${Object.keys(TIME_UNITS).join(', ')}, or call set_integer_now_func.`,
    });
  }
  if (count !== undefined) {
    if (count < day) throw tooShort(retention, (count * DAY) / day);
    return count;
  }
  const period = textParser(T.interval, DEFAULT_FORMAT)(retention) as Interval;
  const { months, days, micros } = period;
  const invalid = `invalid value for option "retention": ${retention}`;
  const signs = [months, days, Number(micros)].map(Math.sign);
  if (signs.includes(-1) || !signs.includes(1))
    throw new SqlError('22023', invalid, { detail: 'The interval must be positive.' });
  if (months === 0 && days === 0 && micros < DAY) throw tooShort(retention, micros);
  return period;
}

/** The column by which the table's old rows are dropped. Fails with 42P16 unless it is known. */
export function retentionColumn(table: Table): TableColumn {
  const candidates = retentionCandidates(table);
  if (candidates.length === 1) return candidates[0];
  if (candidates.length === 0) throw new SqlError('42P16', `table "${table.name}" has no time column`);
  const names = candidates.map(({ name }) => quoteIdent(name));
  throw new SqlError('42P16', `the time column of table "${table.name}" could be any of ${names.join(', ')}`, {
    detail: 'Rows are not dropped by a guess.',
    hint: `Name it with the table option time_column, as in WITH or SET (time_column = ${quoteLiteral(names[0])}).`,
  });
}
