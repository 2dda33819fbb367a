/** state_agg: the periods that something spent in each of its states, which are texts or integers. */
import { SqlError } from '../../types/errors.ts';
import type { Interval, Value } from '../../types/value.ts';
import type { FunctionContext } from '../context.ts';
import { defineScalar, defineSet, type FunctionDefinition, type TypeSpec } from '../definition.ts';
import { invalidSketch, SKETCH_KINDS } from '../sketches/format.ts';
import { decodeSummary, duration, encodeSummary, wholeNumber } from './codec.ts';
import { bucketSpan } from './define.ts';
import { addReading, defineOrdered, type Fold, type Pending } from './ordered.ts';

/** Each state lasts until the next begins, and the last until `end`. An integer state is kept as its text. */
interface Timeline {
  readonly starts: number[];
  readonly states: string[];
  end: number;
}

type StateFold = Fold<Timeline, string>;
type Period = readonly [state: string, start: number, end: number];

const extend: StateFold['extend'] = (timeline, times, states, from, to) => {
  let current = timeline.states.at(-1);
  for (let at = from; at < to; at++) {
    if (states[at] === current) continue;
    timeline.starts.push(times[at]);
    timeline.states.push((current = states[at]));
  }
  timeline.end = times[to - 1];
};

function stateFold(kind: number): StateFold {
  return {
    kind,
    mayTouch: true,
    start: (time, state) => ({ starts: [time], states: [state], end: time }),
    extend,
    join(timeline, { starts, states, end }) {
      extend(timeline, starts, states, 0, starts.length);
      timeline.end = end;
    },
    span: ({ starts, end }) => [starts[0], end],
    repeated(_, kept, other) {
      if (kept !== other) throw new SqlError('22000', `the state cannot be both "${kept}" and "${other}" at one time`);
    },
    encode({ starts, states, end }) {
      const codes = new Map([...new Set(states)].map((state, code) => [state, code]));
      return encodeSummary(kind, [end].concat(starts.flatMap((start, at) => [start, codes.get(states[at])!])), [
        ...codes.keys(),
      ]);
    },
    decode(bytes) {
      const { numbers, texts } = decodeSummary(bytes, kind, 3, 2);
      const starts = Array.from({ length: numbers.length >> 1 }, (_, at) => numbers[1 + 2 * at]);
      const states = starts.map((_, at) => texts[numbers[2 + 2 * at]] as string | undefined);
      const isValid = (state: string | undefined): state is string =>
        state !== undefined && (kind === SKETCH_KINDS.textStates || /^-?\d{1,19}$/.test(state));
      if (!states.every(isValid)) throw invalidSketch();
      return { starts, states, end: numbers[0] };
    },
  };
}

export const textFold = stateFold(SKETCH_KINDS.textStates);
export const integerFold = stateFold(SKETCH_KINDS.integerStates);

function periodsOf({ starts, states, end }: Timeline): Period[] {
  return states.map((state, at) => [state, starts[at], starts.at(at + 1) ?? end]);
}

function timeInState(timeline: Timeline, wanted: string, [from, to] = [-Infinity, Infinity]): Interval {
  const periods = periodsOf(timeline).filter(([state]) => state === wanted);
  return duration(
    periods.reduce((sum, [, start, end]) => sum + Math.max(0, Math.min(end, to) - Math.max(start, from)), 0),
  );
}

type Bucket = readonly [start: bigint | null, width: Interval | null, prev: Uint8Array | null];

/** Extends the timeline to the ends of its bucket. It begins in the state in which the bucket before it ended. */
function interpolated(
  fold: StateFold,
  bytes: Uint8Array | null,
  [from, width, prev]: Bucket,
  context: FunctionContext,
): Timeline {
  if (!bytes || from === null || !width)
    throw new SqlError('22004', 'a bucket that is interpolated must have some data');
  const [start, end] = bucketSpan(from, width, context);
  const own = fold.decode(bytes);
  const timeline = prev && start < own.starts[0] ? fold.start(start, fold.decode(prev).states.at(-1)!) : own;
  if (timeline !== own) fold.join(timeline, own);
  timeline.end = Math.max(timeline.end, end);
  return timeline;
}

const TIMES = [
  { name: 'start_time', type: 'timestamptz' },
  { name: 'end_time', type: 'timestamptz' },
] as const;
const BUCKET = { args: ['timestamptz', 'interval', 'bytea'], names: ['start', 'interval', 'prev'] } as const;
const INTERPOLATING = { volatility: 'stable', strict: false } as const;
const WHOLE_BUCKET = 'The same over a whole bucket, given the summary of the bucket before it.';

/** TimescaleDB has "int" in the names of those functions for integer states that no argument tells apart. */
function functionsFor(fold: StateFold, type: TypeSpec, int: '' | '_int'): FunctionDefinition[] {
  const valueOf = (state: string): Value => (int ? BigInt.asIntN(64, BigInt(state)) : state);
  const timeline = (of: Timeline): Value[] =>
    periodsOf(of).map(([state, start, end]) => [valueOf(state), wholeNumber(start), wholeNumber(end)]);
  const periods = (of: Timeline, wanted: string | bigint | null): Value[] =>
    periodsOf(of).flatMap(([state, start, end]) =>
      wanted !== null && state === `${wanted}` ? [[wholeNumber(start), wholeNumber(end)]] : [],
    );
  const ofTimeline = { returns: 'record', columns: [{ name: 'state', type }, ...TIMES] } as const;
  const ofPeriods = { returns: 'record', columns: TIMES } as const;
  return [
    ...['state_agg', 'compact_state_agg'].flatMap((name) =>
      defineOrdered(
        {
          name,
          args: ['timestamptz', type],
          argNames: ['ts', 'value'],
          doc: 'A summary of the periods in each state.',
        },
        [fold],
        (state: Pending | null, time: bigint, value: string | bigint) => addReading(state, fold, time, `${value}`),
      ),
    ),
    defineScalar({
      name: 'duration_in',
      args: ['bytea', type, 'timestamptz', 'interval'],
      argNames: ['agg', 'state', 'start', 'interval'],
      defaults: [null, null],
      returns: 'interval',
      ...INTERPOLATING,
      doc: 'The time spent in a state, within a span if one is given.',
      bind:
        ({ context }) =>
        (bytes: Uint8Array | null, state: string | bigint | null, start: bigint | null, width: Interval | null) => {
          if (!bytes || state === null) return bytes ? null : duration(0);
          const span =
            start === null ? undefined : width ? bucketSpan(start, width, context) : [Number(start), Infinity];
          return timeInState(fold.decode(bytes), `${state}`, span as [number, number] | undefined);
        },
    }),
    defineScalar({
      name: 'interpolated_duration_in',
      args: ['bytea', type, ...BUCKET.args],
      argNames: ['agg', 'state', ...BUCKET.names],
      defaults: [null],
      returns: 'interval',
      ...INTERPOLATING,
      doc: WHOLE_BUCKET,
      bind:
        ({ context }) =>
        (bytes: Uint8Array | null, state: string | bigint | null, ...bucket: Bucket) => {
          const whole = interpolated(fold, bytes, bucket, context);
          return state === null ? null : timeInState(whole, `${state}`, bucketSpan(bucket[0]!, bucket[1]!, context));
        },
    }),
    defineSet({
      name: `into${int}_values`,
      args: ['bytea'],
      returns: 'record',
      columns: [
        { name: 'state', type },
        { name: 'duration', type: 'interval' },
      ],
      doc: 'Each state with the time spent in it.',
      body(bytes: Uint8Array) {
        const totals = new Map<string, number>();
        for (const [state, start, end] of periodsOf(fold.decode(bytes)))
          totals.set(state, (totals.get(state) ?? 0) + end - start);
        return [...totals].map(([state, micros]) => [valueOf(state), duration(micros)]);
      },
    }),
    defineSet({
      name: `state${int}_timeline`,
      args: ['bytea'],
      ...ofTimeline,
      doc: 'The periods in order, each with its state.',
      body: (bytes: Uint8Array) => timeline(fold.decode(bytes)),
    }),
    defineSet({
      name: `interpolated_state${int}_timeline`,
      args: ['bytea', ...BUCKET.args],
      argNames: ['agg', ...BUCKET.names],
      defaults: [null],
      ...ofTimeline,
      ...INTERPOLATING,
      doc: WHOLE_BUCKET,
      bind:
        ({ context }) =>
        (bytes: Uint8Array | null, ...bucket: Bucket) =>
          timeline(interpolated(fold, bytes, bucket, context)),
    }),
    defineSet({
      name: 'state_periods',
      args: ['bytea', type],
      argNames: ['agg', 'state'],
      ...ofPeriods,
      doc: 'The periods in one state.',
      body: (bytes: Uint8Array, state: string | bigint) => periods(fold.decode(bytes), state),
    }),
    defineSet({
      name: 'interpolated_state_periods',
      args: ['bytea', type, ...BUCKET.args],
      argNames: ['agg', 'state', ...BUCKET.names],
      defaults: [null],
      ...ofPeriods,
      ...INTERPOLATING,
      doc: WHOLE_BUCKET,
      bind:
        ({ context }) =>
        (bytes: Uint8Array | null, state: string | bigint | null, ...bucket: Bucket) =>
          periods(interpolated(fold, bytes, bucket, context), state),
    }),
    defineScalar({
      name: `state_at${int}`,
      args: ['bytea', 'timestamptz'],
      argNames: ['agg', 'point'],
      returns: type,
      doc: 'The state at a time. It is NULL before the first.',
      body(bytes: Uint8Array, point: bigint) {
        const { starts, states } = fold.decode(bytes);
        const at = starts.findLastIndex((start) => start <= point);
        return at < 0 ? null : valueOf(states[at]);
      },
    }),
  ];
}

export const stateFunctions: readonly FunctionDefinition[] = [
  ...functionsFor(textFold, 'text', ''),
  ...functionsFor(integerFold, 'int8', '_int'),
];
