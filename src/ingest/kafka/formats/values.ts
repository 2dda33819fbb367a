/** Reads a JSON value into a column's type. */
import type { SubscriptionSettings } from '../../../catalog/subscriptions.ts';
import { SqlError } from '../../../types/errors.ts';
import type { FormatContext } from '../../../types/format-context.ts';
import { textParser } from '../../../types/forms.ts';
import { elementsOf, jsonAsText, kindOf } from '../../../types/json/scan.ts';
import type { SqlType } from '../../../types/sql-type.ts';
import type { Value } from '../../../types/value.ts';
import { epochMicros, type EpochUnit } from '../../epochs.ts';

/** The JSON is never `null`. */
export type ValueReader = (json: string) => Value;

const EPOCH_UNITS = { unix: 's', unix_ms: 'ms', unix_us: 'us', unix_ns: 'ns' } as const;
export const NUMBER = /^-?\d+(?:\.\d+)?(?:e[-+]?\d+)?$/i;
/** A date without separators, such as 20240315, which may go on to the minute, the second or a fraction of it. */
const COMPACT_TIME =
  /^((?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]))(?:((?:[01]\d|2[0-3])[0-5]\d)(?:([0-5]\d)(?:(\d{3})|\.(\d+))?)?)?$/;
/** As seconds, a smaller number is a time before March 1973. */
const LEAST_COUNT_IN_TEXT = 1e8;

/** The units do not overlap for times from 1974 to 5137. */
function unitBySize(number: string): EpochUnit {
  const size = Math.abs(Number(number));
  return size < 1e11 ? 's' : size < 1e14 ? 'ms' : size < 1e17 ? 'us' : 'ns';
}

function ambiguous(json: string): SqlError {
  const detail = 'Say which with timestamp_format.';
  return new SqlError('22007', `${json} may be a date or a count since 1970`, { detail });
}

export function timeReader(
  type: SqlType,
  format: SubscriptionSettings['timestamp_format'] = 'auto',
  context: FormatContext,
): ValueReader {
  const parse = textParser(type, context);
  const read = (json: string): Value | undefined => {
    const text = jsonAsText(json)!;
    if (format !== 'auto' && format !== 'iso8601') return epochMicros(text, EPOCH_UNITS[format]);
    const isText = kindOf(json) === 'string';
    const [, date, minute, second, millis, fraction = millis] = COMPACT_TIME.exec(text) ?? [];
    if (date && (isText || format === 'iso8601'))
      return parse(`${date}T${minute ?? '0000'}${second ?? '00'}.${fraction ?? 0}`);
    if (format === 'iso8601' || !NUMBER.test(text)) return /^\d{4}-?\d\d-?\d\d/.test(text) ? parse(text) : undefined;
    // Twelve digits are also the milliseconds of a day in the 1970s, which is the likelier meaning of a number.
    if ((date && (second || !minute)) || (isText && Number(text) < LEAST_COUNT_IN_TEXT && /^\d{4}/.test(text)))
      throw ambiguous(json);
    return epochMicros(text, unitBySize(text));
  };
  return (json) => {
    const micros = read(json);
    if (micros === undefined) throw new SqlError('22007', `${json} is not a time in the format ${format}`);
    return micros;
  };
}

function arrayText(json: string): string {
  const element = (item: string): string => {
    if (item === 'null') return 'NULL';
    return kindOf(item) === 'array' ? arrayText(item) : `"${jsonAsText(item)!.replace(/["\\]/g, '\\$&')}"`;
  };
  return `{${elementsOf(json).map(element).join()}}`;
}

/** Whole numbers may be written as `3.0`, and an array fills a column of arrays. */
export function valueReader(type: SqlType, context: FormatContext): ValueReader {
  const parse = textParser(type, context);
  if (type.name === 'json' || type.name === 'jsonb') return parse;
  if (type.name === 'timestamp' || type.name === 'timestamptz') {
    const read = timeReader(type, 'auto', context);
    return (json) => (/^"-?infinity"$/.test(json) ? parse(jsonAsText(json)!) : read(json));
  }
  if (/^int[248]$/.test(type.name)) return (json) => parse(jsonAsText(json)!.replace(/\.0+$/, ''));
  return (json) => parse(type.name === 'array' && kindOf(json) === 'array' ? arrayText(json) : jsonAsText(json)!);
}
