/** heartbeat_agg: when something was alive, given that each heartbeat vouches for a while after it. */
import { addToTimestamp } from '../../types/datetime/interval.ts';
import { SqlError } from '../../types/errors.ts';
import type { Interval, Value } from '../../types/value.ts';
import { defineAggregate, defineScalar, defineSet, type FunctionDefinition } from '../definition.ts';
import { SKETCH_KINDS, unlikeSketches } from '../sketches/format.ts';
import { decodeSummary, duration, encodeSummary, timeIn, wholeNumber } from './codec.ts';
import { accessor, outOfOrder, summarising, type Mergeable } from './define.ts';

type Range = [start: number, end: number];

interface Heartbeats {
  start: number;
  end: number;
  /** How long a heartbeat vouches for. */
  readonly liveness: number;
  /** They may overlap and be in any order until they are tidied. The last may reach past `end`, into a later bucket. */
  ranges: Range[];
  tidyAt: number;
}

const FEWEST_TO_TIDY = 1024;

function tidied(ranges: readonly Range[]): Range[] {
  const result: Range[] = [];
  for (const [start, end] of ranges.toSorted(([a], [b]) => a - b)) {
    const last = result.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else result.push([start, end]);
  }
  return result;
}

function addRange(beats: Heartbeats, start: number, end: number): void {
  const last = beats.ranges.at(-1);
  if (last && start >= last[0] && start <= last[1]) {
    last[1] = Math.max(last[1], end);
  } else if (beats.ranges.push([start, end]) >= beats.tidyAt) {
    beats.ranges = tidied(beats.ranges);
    beats.tidyAt = 2 * beats.ranges.length + FEWEST_TO_TIDY;
  }
}

export const heartbeats: Mergeable<Heartbeats> = {
  decode(bytes) {
    const { numbers } = decodeSummary(bytes, SKETCH_KINDS.heartbeats, 3, 2);
    const [start, end, liveness] = numbers;
    const ranges = Array.from({ length: (numbers.length - 3) / 2 }, (_, at): Range => [
      numbers[3 + 2 * at],
      numbers[4 + 2 * at],
    ]);
    return { start, end, liveness, ranges, tidyAt: FEWEST_TO_TIDY };
  },
  merge(beats, other) {
    if (beats.liveness !== other.liveness) throw unlikeSketches();
    beats.start = Math.min(beats.start, other.start);
    beats.end = Math.max(beats.end, other.end);
    for (const [start, end] of other.ranges) addRange(beats, start, end);
    return beats;
  },
  encode: ({ start, end, liveness, ranges }) =>
    encodeSummary(SKETCH_KINDS.heartbeats, [start, end, liveness].concat(tidied(ranges).flat())),
};

const { decode, encode } = heartbeats;

/** A day is 24 hours here, so that the aggregate is the same in every session and can be in a rollup. */
function after(start: bigint, length: Interval): number {
  return timeIn(addToTimestamp(start, length));
}

function noHeartbeats(from: bigint, length: Interval, vouched: Interval): Heartbeats {
  const [start, end] = [timeIn(from), after(from, length)];
  const liveness = after(from, vouched) - start;
  if (liveness <= 0 || liveness >= end - start)
    throw new SqlError('22023', 'heartbeat_liveness must be positive and shorter than agg_duration');
  return { start, end, liveness, ranges: [], tidyAt: FEWEST_TO_TIDY };
}

function addHeartbeat(
  state: Heartbeats | null,
  beat: bigint,
  from: bigint,
  length: Interval,
  vouched: Interval,
): Heartbeats {
  const [beats, time] = [state ?? noHeartbeats(from, length, vouched), timeIn(beat)];
  if (time < beats.start || time >= beats.end)
    throw new SqlError('22023', 'all heartbeats must lie within agg_duration after agg_start');
  addRange(beats, time, time + beats.liveness);
  return beats;
}

function liveRanges({ start, end, ranges }: Heartbeats): Range[] {
  return ranges
    .map(([from, to]): Range => [Math.max(from, start), Math.min(to, end)])
    .filter(([from, to]) => from < to);
}

function deadRanges(beats: Heartbeats): Range[] {
  const edges = [beats.start].concat(liveRanges(beats).flat(), beats.end);
  const gaps = Array.from({ length: edges.length / 2 }, (_, at): Range => [edges[2 * at], edges[2 * at + 1]]);
  return gaps.filter(([from, to]) => from < to);
}

function totalOf(ranges: readonly Range[]): Interval {
  return duration(ranges.reduce((sum, [start, end]) => sum + end - start, 0));
}

/** The last heartbeat of the bucket before may vouch for the start of this one. */
function interpolated(bytes: Uint8Array, earlier: Uint8Array | null): Heartbeats {
  const beats = decode(bytes);
  if (!earlier) return beats;
  const { end, ranges } = decode(earlier);
  if (end > beats.start) throw outOfOrder();
  return { ...beats, ranges: tidied([...ranges.slice(-1), ...beats.ranges]) };
}

function defineInterpolated(
  name: string,
  returns: 'interval' | 'bytea',
  read: (beats: Heartbeats) => Value,
  doc: string,
): FunctionDefinition {
  const body = (bytes: Uint8Array | null, earlier: Uint8Array | null): Value =>
    bytes && read(interpolated(bytes, earlier));
  return defineScalar({
    name,
    args: ['bytea', 'bytea'],
    argNames: ['agg', 'pred'],
    returns,
    strict: false,
    takesSummary: true,
    body,
    doc,
  });
}

function outsideSpan(): SqlError {
  return new SqlError('22023', 'the time lies outside the span of the heartbeat_agg');
}

const SIDES = [
  ['live', 'uptime', 'num_live_ranges', liveRanges],
  ['dead', 'downtime', 'num_gaps', deadRanges],
] as const;

export const heartbeatFunctions: readonly FunctionDefinition[] = [
  defineAggregate({
    name: 'heartbeat_agg',
    args: ['timestamptz', 'timestamptz', 'interval', 'interval'],
    argNames: ['heartbeat', 'agg_start', 'agg_duration', 'heartbeat_liveness'],
    returns: 'bytea',
    reducer: () => summarising(heartbeats, addHeartbeat),
    doc: 'A summary of when something was live in a span. It is live for heartbeat_liveness after each heartbeat.',
  }),
  ...SIDES.flatMap(([side, total, count, rangesOf]) => [
    defineSet({
      name: `${side}_ranges`,
      args: ['bytea'],
      returns: 'record',
      columns: [
        { name: 'start', type: 'timestamptz' },
        { name: 'end', type: 'timestamptz' },
      ],
      doc: `The periods in which it was ${side}.`,
      body: (bytes: Uint8Array) => rangesOf(decode(bytes)).map((range) => range.map(wholeNumber)),
    }),
    accessor(count, 'int8', (bytes) => BigInt(rangesOf(decode(bytes)).length), 'How many such periods there were.'),
    accessor(total, 'interval', (bytes) => totalOf(rangesOf(decode(bytes))), 'Their length together.'),
    defineInterpolated(
      `interpolated_${total}`,
      'interval',
      (beats) => totalOf(rangesOf(beats)),
      'The same, given the summary of the span before.',
    ),
  ]),
  defineInterpolated(
    'interpolate',
    'bytea',
    encode,
    'The heartbeat_agg with what the summary of the span before it adds.',
  ),
  defineScalar({
    name: 'live_at',
    args: ['bytea', 'timestamptz'],
    argNames: ['agg', 'test'],
    returns: 'bool',
    doc: 'Whether it was live at a time.',
    body(bytes: Uint8Array, time: bigint) {
      const beats = decode(bytes);
      if (time < beats.start || time > beats.end) throw outsideSpan();
      return liveRanges(beats).some(([start, end]) => start <= time && time < end);
    },
  }),
  defineScalar({
    name: 'trim_to',
    args: ['bytea', 'timestamptz', 'interval'],
    argNames: ['agg', 'start', 'duration'],
    defaults: [null, null],
    returns: 'bytea',
    strict: false,
    doc: 'The heartbeat_agg of a part of its span.',
    body(bytes: Uint8Array | null, from: bigint | null, length: Interval | null) {
      if (!bytes) return null;
      const beats = decode(bytes);
      const start = from === null ? beats.start : timeIn(from);
      const end = length ? after(wholeNumber(start), length) : beats.end;
      if (start < beats.start || end > beats.end || end < start) throw outsideSpan();
      return encode({
        ...beats,
        start,
        end,
        ranges: beats.ranges.filter(([first, last]) => last > start && first < end),
      });
    },
  }),
];
