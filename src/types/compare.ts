/** PostgreSQL's ordering and equality of scalar values, in the C collation. */
import { compareJsonb, jsonbKey } from './json/order.ts';
import { layoutOf, type SqlType } from './sql-type.ts';
import type { Decimal, Interval, SqlArray, Value } from './value.ts';
import { asBuffer } from './vector.ts';
import { compareDecimals, compareNumbers, compareText } from './compare-primitives.ts';

export { compareDecimals, compareNumbers, compareText };

/** Negative, zero or positive. Neither value is NULL. */
export type Comparator = (a: Value, b: Value) => number;

/** The length by which intervals compare: a month is 30 days and a day 24 hours. */
export function intervalSpan({ months, days, micros }: Interval): bigint {
  return BigInt(months * 30 + days) * 86_400_000_000n + micros;
}

export function trimPadding(text: string): string {
  let end = text.length;
  while (end > 0 && text.charCodeAt(end - 1) === 32) end--;
  return text.slice(0, end);
}

/** Inside arrays and records, NULL equals NULL and sorts last. */
function compareItems(a: readonly Value[], b: readonly Value[], comparatorAt: (index: number) => Comparator): number {
  const shared = Math.min(a.length, b.length);
  for (let i = 0; i < shared; i++) {
    const order =
      a[i] === null || b[i] === null ? Number(a[i] === null) - Number(b[i] === null) : comparatorAt(i)(a[i], b[i]);
    if (order !== 0) return order;
  }
  return a.length - b.length;
}

function arrayComparator(element: SqlType): (a: SqlArray, b: SqlArray) => number {
  const compare = comparatorOf(element);
  const numeric = (): Comparator => compareNumbers as Comparator;
  return (a, b) =>
    compareItems(a.items, b.items, () => compare) ||
    a.lengths.length - b.lengths.length ||
    compareItems(a.lengths, b.lengths, numeric) ||
    compareItems(a.lowerBounds, b.lowerBounds, numeric);
}

export function comparatorOf(type: SqlType): Comparator {
  if (type.element) return arrayComparator(type.element) as Comparator;
  switch (type.name) {
    case 'numeric':
      return compareDecimals as Comparator;
    case 'interval':
      return (a, b) => compareNumbers(intervalSpan(a as Interval), intervalSpan(b as Interval));
    case 'bpchar':
      return (a, b) => compareText(trimPadding(a as string), trimPadding(b as string));
    case 'bytea':
      return Buffer.compare as Comparator;
    case 'jsonb':
      return compareJsonb as Comparator;
    case 'record': {
      // A record of no known shape is always NULL.
      const comparators = (type.fields ?? []).map((field) => comparatorOf(field.type));
      return (a, b) => compareItems(a as Value[], b as Value[], (index) => comparators[index]);
    }
    default:
      return (layoutOf(type) === 'bytes' ? compareText : compareNumbers) as Comparator;
  }
}

/** Whether values of a bytes-layout type are equal and ordered exactly as their stored bytes are. */
export function ordersAsBytes(type: SqlType): boolean {
  return layoutOf(type) === 'bytes' && type.name !== 'bpchar' && type.name !== 'jsonb';
}

function decimalKey({ digits, scale, special }: Decimal): string {
  if (special) return special;
  if (digits === 0n) return '0';
  const text = digits.toString();
  let end = text.length;
  while (text.charCodeAt(end - 1) === 48) end--;
  return `${text.slice(0, end)}e${text.length - end - scale}`;
}

function itemsKey(items: readonly Value[], keyAt: (index: number) => (value: Value) => string): string {
  return JSON.stringify(items.map((item, index) => (item === null ? null : keyAt(index)(item))));
}

/** Returns a function whose results are equal exactly when the values, which are not NULL, are. */
export function equalityKeyOf(type: SqlType): (value: Value) => string {
  if (type.element) {
    const key = equalityKeyOf(type.element);
    return (value) => {
      const { items, lengths, lowerBounds } = value as SqlArray;
      return `${lengths}:${lowerBounds}${itemsKey(items, () => key)}`;
    };
  }
  switch (type.name) {
    case 'numeric':
      return (value) => decimalKey(value as Decimal);
    case 'interval':
      return (value) => intervalSpan(value as Interval).toString();
    case 'bpchar':
      return (value) => trimPadding(value as string);
    case 'bytea':
      return (value) => asBuffer(value as Uint8Array).toString('latin1');
    case 'jsonb':
      return (value) => jsonbKey(value as string);
    case 'record': {
      const keys = (type.fields ?? []).map((field) => equalityKeyOf(field.type));
      return (value) => itemsKey(value as Value[], (index) => keys[index]);
    }
    default:
      return String;
  }
}
