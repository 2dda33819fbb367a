/** The options with which a table is published as Apache Iceberg. */
import { DAY } from '../types/datetime/calendar.ts';
import { DEFAULT_FORMAT } from '../types/format-context.ts';
import { textParser } from '../types/forms.ts';
import { parseBoolean } from '../types/scalars/boolean.ts';
import { T } from '../types/sql-type.ts';
import type { Interval } from '../types/value.ts';
import type { Table } from './objects.ts';

export function isPublished({ iceberg = 'false' }: Table['options']): boolean {
  return parseBoolean(iceberg) === true;
}

/** How long a snapshot stays readable once a newer one has been published. */
export function icebergHistoryMs({ iceberg_history: text = '1 hour' }: Table['options']): number {
  const { months, days, micros } = textParser(T.interval, DEFAULT_FORMAT)(text) as Interval;
  return ((30 * months + days) * Number(DAY) + Number(micros)) / 1000;
}
