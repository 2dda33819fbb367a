/** Percentiles and the mode. Their values arrive in the order that WITHIN GROUP asks for. */
import { comparatorOf } from '../../types/compare.ts';
import { mapArray } from '../../types/containers/array-shape.ts';
import { addIntervals, multiplyInterval, subtractIntervals } from '../../types/datetime/interval.ts';
import { SqlError } from '../../types/errors.ts';
import { formatFloat4 } from '../../types/scalars/floats.ts';
import type { Interval, SqlArray, Value } from '../../types/value.ts';
import { defineAggregate, type AggregateFunction, type CallSite, type Reducer, type TypeSpec } from '../definition.ts';
import { collecting } from './reducers.ts';

type Percentile = (sorted: readonly Value[], fraction: number) => Value;

function itself(value: Value): Value {
  return value;
}

function checkedFraction(fraction: number): number {
  if (fraction >= 0 && fraction <= 1) return fraction;
  throw new SqlError('22003', `percentile value ${formatFloat4(fraction, 0)} is not between 0 and 1`);
}

function discrete(sorted: readonly Value[], fraction: number): Value {
  return sorted[Math.max(Math.ceil(fraction * sorted.length), 1) - 1];
}

function continuous<Item extends Value>(interpolate: (low: Item, high: Item, share: number) => Item): Percentile {
  return (sorted, fraction) => {
    const position = fraction * (sorted.length - 1);
    const below = Math.floor(position);
    if (below === position) return sorted[below];
    return interpolate(sorted[below] as Item, sorted[below + 1] as Item, position - below);
  };
}

/** The places that either kind of percentile may read. A fraction that is out of range is left for `finish` to report. */
function placesAround(count: number, fractions: SqlArray | number | null): number[] {
  const list = typeof fractions === 'number' ? [fractions] : ((fractions?.items ?? []) as (number | null)[]);
  return list.flatMap((fraction) => {
    if (fraction === null || !(fraction >= 0 && fraction <= 1)) return [];
    const position = fraction * (count - 1);
    return [Math.floor(position), Math.ceil(position), Math.max(Math.ceil(fraction * count), 1) - 1];
  });
}

function percentiles(name: string, doc: string, [one, many]: TypeSpec[], percentile: Percentile): AggregateFunction[] {
  const common = { name, directArgs: 1, orderSensitive: true, keepsInput: true, placesRead: placesAround };
  const at = (sorted: readonly Value[], fraction: Value): Value =>
    fraction === null ? null : percentile(sorted, checkedFraction(fraction as number));
  const atEach = (sorted: readonly Value[], fractions: SqlArray | null): Value =>
    fractions && mapArray(fractions, (fraction) => at(sorted, fraction));
  const single: Reducer<Value[]> = {
    ...collecting(itself, at),
    // A lone fraction is checked even when there are no rows.
    finish: (sorted: Value[], fraction: number | null) => {
      if (fraction !== null) checkedFraction(fraction);
      return sorted.length === 0 ? null : at(sorted, fraction);
    },
  };
  return [
    defineAggregate({ ...common, args: ['float8', one], returns: one, reducer: () => single, doc: `${doc}.` }),
    defineAggregate({
      ...common,
      args: ['float8[]', one],
      returns: many,
      reducer: () => collecting(itself, atEach),
      doc: `${doc}, for each of several fractions.`,
    }),
  ];
}

function mode({ argTypes }: CallSite): Reducer {
  const compare = comparatorOf(argTypes[0]);
  return collecting(itself, (sorted) => {
    let best = { start: 0, length: 0 };
    for (let start = 0, end = 1; end <= sorted.length; end++) {
      if (end < sorted.length && compare(sorted[start], sorted[end]) === 0) continue;
      if (end - start > best.length) best = { start, length: end - start };
      start = end;
    }
    return sorted[best.start];
  });
}

const continuousDoc = 'The value at a fraction of the way through the order, interpolated between its neighbours';

export const orderedSetFunctions: readonly AggregateFunction[] = [
  ...percentiles(
    'percentile_cont',
    continuousDoc,
    ['float8', 'float8[]'],
    continuous<number>((low, high, share) => low + share * (high - low)),
  ),
  ...percentiles(
    'percentile_cont',
    continuousDoc,
    ['interval', 'interval[]'],
    continuous<Interval>((low, high, share) =>
      addIntervals(multiplyInterval(subtractIntervals(high, low), share), low),
    ),
  ),
  ...percentiles(
    'percentile_disc',
    'The first value at or past a fraction of the way through the order',
    ['anyelement', 'anyarray'],
    discrete,
  ),
  defineAggregate({
    name: 'mode',
    args: ['anyelement'],
    returns: 'anyelement',
    directArgs: 0,
    orderSensitive: true,
    reducer: mode,
    doc: 'The most frequent value, and among equally frequent ones the first in the order.',
  }),
];
