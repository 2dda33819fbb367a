/** What the functions that read summaries share. */
import { addToTimestamptz } from '../../types/datetime/interval.ts';
import { sessionZone } from '../../types/datetime/zone.ts';
import { SqlError } from '../../types/errors.ts';
import type { Interval, Value } from '../../types/value.ts';
import type { FunctionContext } from '../context.ts';
import { defineScalar, type Body, type Reducer, type ScalarFunction, type TypeSpec } from '../definition.ts';
import { timeIn } from './codec.ts';

/** How the states of one kind of sketch or summary are read, merged and written. */
export interface Mergeable<State = unknown> {
  decode(bytes: Uint8Array): State;
  /** It may change and return `state`, and keeps no part of `other`. */
  merge(state: State, other: State): State;
  encode(state: State): Uint8Array;
}

export interface Point {
  readonly time: number;
  readonly value: number;
}

/** The result is NULL when there are no rows. */
export function summarising<State>(
  { merge, encode }: Mergeable<State>,
  add: (state: State | null, ...args: never[]) => State | null,
): Reducer<State | null> {
  return {
    start: () => null,
    add,
    merge: (state, other) => (state && other ? merge(state, other) : (state ?? structuredClone(other))),
    finish: (state) => state && encode(state),
  };
}

/** Declares a function of one summary. */
export function accessor(
  name: string,
  returns: TypeSpec,
  read: (bytes: Uint8Array) => Value,
  doc: string,
): ScalarFunction {
  return defineScalar({ name, args: ['bytea'], argNames: ['summary'], returns, body: read, doc, takesSummary: true });
}

/** Gives the start and the end of a bucket. Its days and months are those of the session's zone. */
export function bucketSpan(start: bigint, width: Interval, context: FunctionContext): [start: number, end: number] {
  const end = addToTimestamptz(start, width, sessionZone(context));
  if (end < start) throw new SqlError('22023', 'the interval must not be negative');
  return [timeIn(start), timeIn(end)];
}

type Interpolate<Summary> = (
  bytes: Uint8Array,
  span: readonly number[],
  prev: Uint8Array | null,
  next: Uint8Array | null,
) => Summary;

/** Binds a function that reads a summary stretched over its whole bucket. Only `prev` and `next` may be NULL. */
export function overBucket<Summary>(
  interpolate: Interpolate<Summary>,
  read: (summary: Summary, unit: string) => number | null,
): (site: { readonly context: FunctionContext }) => Body {
  return ({ context }) =>
    (
      bytes: Uint8Array | null,
      start: bigint | null,
      width: Interval | null,
      prev: Uint8Array | null,
      next: Uint8Array | null,
      unit: string | null,
    ) =>
      bytes && start !== null && width && unit !== null
        ? read(interpolate(bytes, bucketSpan(start, width, context), prev, next), unit)
        : null;
}

export function onLine(from: Point, to: Point, time: number): Point {
  if (to.time <= from.time) throw outOfOrder();
  return { time, value: ((to.value - from.value) * (time - from.time)) / (to.time - from.time) + from.value };
}

export function outOfOrder(): SqlError {
  return new SqlError('22000', 'the summaries overlap in time, or are not in order', {
    hint: 'Summaries of different series cannot be merged. Group by the series too.',
  });
}

/** Gives the choice that the text names, in any case. */
export function chosen<Choice>(what: string, choices: Readonly<Record<string, Choice>>, text: string): Choice {
  const name = text.trim().toLowerCase();
  if (Object.hasOwn(choices, name)) return choices[name];
  throw new SqlError('22023', `unknown ${what} "${text}"`, { hint: `Give one of ${Object.keys(choices).join(', ')}.` });
}
