/** The binary forms of dates and times count from 2000, where ours count from 1970; the infinities do not move. */
import {
  checkDate,
  checkTimestamp,
  DAY,
  isFiniteDate,
  isFiniteTimestamp,
  POSTGRES_EPOCH,
  POSTGRES_EPOCH_DAYS,
} from '../datetime/calendar.ts';
import {
  formatDate,
  formatInterval,
  formatTime,
  formatTimestamp,
  formatTimestamptz,
  parseDate,
  parseInterval,
  parseTime,
  parseTimestamp,
  parseTimestamptz,
} from '../datetime/forms.ts';
import { SqlError } from '../errors.ts';
import type { FormatContext } from '../format-context.ts';
import { packInt32, packInt64, type Forms } from '../type-forms.ts';
import type { Interval } from '../value.ts';

export function dateForms(context: FormatContext): Forms<number> {
  return {
    parse: (text) => parseDate(text, context),
    format: (days) => formatDate(days, context),
    read(reader) {
      const days = reader.int32();
      return isFiniteDate(days) ? checkDate(days + POSTGRES_EPOCH_DAYS) : days;
    },
    write: (days) => packInt32(isFiniteDate(days) ? days - POSTGRES_EPOCH_DAYS : days),
  };
}

export function timeForms(context: FormatContext): Forms<bigint> {
  return {
    parse: (text) => parseTime(text, context),
    format: formatTime,
    read(reader) {
      const micros = reader.int64();
      if (micros < 0n || micros > DAY) throw new SqlError('22008', 'time out of range');
      return micros;
    },
    write: packInt64,
  };
}

export function timestampForms(context: FormatContext): Forms<bigint> {
  return {
    parse: (text) => parseTimestamp(text, context),
    format: (local) => formatTimestamp(local, context),
    read(reader) {
      const micros = reader.int64();
      return isFiniteTimestamp(micros) ? checkTimestamp(micros + POSTGRES_EPOCH) : micros;
    },
    write: (micros) => packInt64(isFiniteTimestamp(micros) ? micros - POSTGRES_EPOCH : micros),
  };
}

export function timestamptzForms(context: FormatContext): Forms<bigint> {
  return {
    ...timestampForms(context),
    parse: (text) => parseTimestamptz(text, context),
    format: (instant) => formatTimestamptz(instant, context),
  };
}

export function intervalForms(context: FormatContext, typmod: number): Forms<Interval> {
  return {
    parse: (text) => parseInterval(text, context, typmod),
    format: (interval) => formatInterval(interval, context),
    read: (reader) => ({ micros: reader.int64(), days: reader.int32(), months: reader.int32() }),
    write: ({ micros, days, months }) => Buffer.concat([packInt64(micros), packInt32(days), packInt32(months)]),
  };
}
