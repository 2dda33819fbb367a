/**
 * Summaries that depend on the order of their readings: counters, gauges, time weights and states.
 *
 * Two such summaries can be joined only if one ends before the other begins. Rows come in any order, and a rollup's
 * segments overlap in time, so the readings are kept until the result is wanted. A rollup stores them as they are, in
 * the "open" form, and closes them into a summary only for its history.
 */
import { defineAggregate, type AggregateFunction, type Reducer, type Signature } from '../definition.ts';
import { invalidSketch, SKETCH_KINDS, unlikeSketches } from '../sketches/format.ts';
import { decodeSummary, encodeSummary, timeIn } from './codec.ts';
import { outOfOrder, type Mergeable } from './define.ts';

type Reading = number | string;

export interface Fold<Summary = unknown, Item extends Reading = Reading> {
  readonly kind: number;
  start(time: number, value: Item): Summary;
  /** Adds the readings from `from` up to `to`, of which there is at least one. Each is later than the one before. */
  extend(summary: Summary, times: readonly number[], values: readonly Item[], from: number, to: number): void;
  /** Adds a summary that begins after this one ends. */
  join(summary: Summary, later: Summary): void;
  span(summary: Summary): readonly [first: number, last: number];
  /** Is told of a second reading at one time, which is then left out. */
  repeated?(time: number, kept: Item, other: Item): void;
  /** Set when a summary may begin at the very time at which the one before it ends. */
  readonly mayTouch?: boolean;
  encode(summary: Summary): Uint8Array;
  decode(bytes: Uint8Array): Summary;
}

/** What is known so far of one summary. `closed` holds whole summaries, each as it is stored. */
export interface Pending {
  readonly kind: number;
  readonly times: number[];
  readonly values: Reading[];
  readonly closed: Uint8Array[];
}

/** Two floats, in arrays that grow by half. */
const BYTES_PER_READING = 24;

function pending(kind: number): Pending {
  return { kind, times: [], values: [], closed: [] };
}

function mergePending(state: Pending, other: Pending): Pending {
  if (state.kind !== other.kind) throw unlikeSketches();
  for (let at = 0; at < other.times.length; at++) {
    state.times.push(other.times[at]);
    state.values.push(other.values[at]);
  }
  for (const bytes of other.closed) state.closed.push(bytes);
  return state;
}

/** Gives the first position after `from` whose time does not rise, or is not before `end`. */
function endOfRise(times: readonly number[], from: number, end: number): number {
  let at = from + 1;
  while (at < times.length && times[at] > times[at - 1] && times[at] < end) at++;
  return at;
}

/** Readings at one time are ordered by value, so that the result does not depend on how the rows arrived. */
export function inTimeOrder<Item extends Reading>(times: number[], values: Item[]): [number[], Item[]] {
  if (endOfRise(times, 0, Infinity) >= times.length) return [times, values];
  const byValue = (a: number, b: number): number => (values[a] < values[b] ? -1 : Number(values[a] > values[b]));
  const order = times.map((_, at) => at).sort((a, b) => times[a] - times[b] || byValue(a, b));
  return [order.map((at) => times[at]), order.map((at) => values[at])];
}

/**
 * Folds everything in order of time. What falls inside a summary that is already closed cannot be placed. That is an
 * error unless `isLenient`, as for a late row of a day that is in a rollup's history, which is then left out.
 */
function close(fold: Fold, state: Pending, isLenient: boolean): Uint8Array {
  const [times, values] = inTimeOrder(state.times, state.values);
  const summaries = state.closed.map((bytes) => fold.decode(bytes)).sort((a, b) => fold.span(a)[0] - fold.span(b)[0]);
  let result: unknown;
  let [last, at] = [-Infinity, 0];
  const takeBefore = (end: number): void => {
    while (at < times.length && times[at] < end) {
      if (!(times[at] > last)) {
        if (!isLenient) fold.repeated?.(last, values[at - 1], values[at]);
        at++;
        continue;
      }
      const to = endOfRise(times, at, end);
      if (result === undefined) result = fold.start(times[at], values[at++]);
      if (at < to) fold.extend(result, times, values, at, to);
      [last, at] = [times[to - 1], to];
    }
  };
  for (const summary of summaries) {
    const [first, end] = fold.span(summary);
    takeBefore(first);
    if (first < last || (first === last && !fold.mayTouch)) {
      if (isLenient) continue;
      throw outOfOrder();
    }
    if (result === undefined) result = summary;
    else fold.join(result, summary);
    last = end;
  }
  takeBefore(Infinity);
  if (result === undefined) throw invalidSketch();
  return fold.encode(result);
}

/** The numbers are the kind, the count of closed summaries, the times, and the values or their codes. */
function encodeOpen({ kind, times, values, closed }: Pending): Uint8Array {
  const texts = closed.map((bytes) => Buffer.from(bytes).toString('base64'));
  const codes = new Map<string, number>();
  const numbers = new Float64Array(2 + 2 * times.length);
  numbers.set([kind, closed.length]);
  for (let at = 0; at < times.length; at++) {
    const value = values[at];
    if (typeof value === 'string' && !codes.has(value)) codes.set(value, texts.push(value) - 1);
    numbers[2 + at] = times[at];
    numbers[2 + times.length + at] = typeof value === 'string' ? codes.get(value)! : value;
  }
  return encodeSummary(SKETCH_KINDS.readings, numbers, texts);
}

/** Adds a stored value, open or closed, to the state. */
function addStored(state: Pending | null, bytes: Uint8Array): Pending {
  if (bytes[0] !== SKETCH_KINDS.readings)
    return mergePending(state ?? pending(bytes[0]), { ...pending(bytes[0]), closed: [bytes.slice()] });
  const { numbers, texts } = decodeSummary(bytes, SKETCH_KINDS.readings, 2, 2);
  const [kind, closedCount] = numbers;
  const closed = texts.slice(0, closedCount).map((text) => Buffer.from(text, 'base64'));
  const result = mergePending(state ?? pending(kind), { ...pending(kind), closed });
  const [count, hasTexts] = [numbers.length / 2 - 1, texts.length > closedCount];
  for (let at = 0; at < count; at++) {
    const value = numbers[2 + count + at];
    result.times.push(numbers[2 + at]);
    result.values.push(hasTexts ? (texts[value] ?? '') : value);
  }
  return result;
}

/** For `rollup`, which takes closed summaries. */
export function joining(fold: Fold): Mergeable<Pending> {
  return {
    decode: (bytes) => addStored(null, bytes),
    merge: mergePending,
    encode: (state) => close(fold, state, false),
  };
}

function mergeEither(state: Pending | null, other: Pending | null): Pending | null {
  return other ? mergePending(state ?? pending(other.kind), other) : state;
}

/** Merges what a rollup has stored, and leaves it open. */
export const mergingOpen: Reducer<Pending | null> = {
  start: () => null,
  add: addStored,
  merge: mergeEither,
  finish: (state) => state && encodeOpen(state),
};

export function closeStored(bytes: Uint8Array, foldOf: (kind: number) => Fold): Uint8Array {
  const state = addStored(null, bytes);
  return close(foldOf(state.kind), state, true);
}

export function addReading(state: Pending | null, { kind }: Fold, time: bigint, value: Reading): Pending {
  const result = state ?? pending(kind);
  result.times.push(timeIn(time));
  result.values.push(value);
  return result;
}

/** Declares the aggregate, and its twin in the varve schema that gives the open form for a rollup to store. */
export function defineOrdered(
  signature: Omit<Signature, 'returns'>,
  folds: readonly Fold[],
  add: (state: Pending | null, ...args: never[]) => Pending,
): AggregateFunction[] {
  const shared = { ...signature, returns: 'bytea', keepsInput: true, bytesPerRow: BYTES_PER_READING } as const;
  const open = { ...mergingOpen, add };
  const finish = (state: Pending | null): Uint8Array | null =>
    state &&
    close(
      folds.find(({ kind }) => kind === state.kind)!,
      state,
      false,
    );
  return [
    defineAggregate({ ...shared, reducer: () => ({ ...open, finish }) }),
    defineAggregate({
      ...shared,
      name: `${signature.name}_readings`,
      schema: 'varve',
      reducer: () => open,
      doc: `The readings of ${signature.name}, as a rollup stores them.`,
    }),
  ];
}
