/** Decodes a request of remote read and encodes its answer, on a worker. */
import protobuf from 'protobufjs';
import { compressSync } from 'snappy';
import { defineTask } from '../../runtime/pool.ts';
import { compareText } from '../../types/compare.ts';
import { SqlError } from '../../types/errors.ts';
import { shareArray } from '../../types/shared.ts';
import { T } from '../../types/sql-type.ts';
import { rowsOf, type Batch, type FixedVector } from '../../types/vector.ts';
import { unpack, type Body } from '../bodies.ts';
import { toMicros } from '../epochs.ts';
import { decodeMessage, numberOf, type Long } from '../protobuf.ts';
import { checkMatcher, type Matcher } from './matchers.ts';
import { MATCHER_TYPES, messageType, SAMPLES_RESPONSE, TAGS, type ReadRequest } from './messages.ts';
import { MAX_MILLIS, MIN_MILLIS } from './remote-write.ts';
import { STALE_MARKER } from './samples.ts';
import { NAME_LABEL, type Label } from './series.ts';

const MAX_MATCHERS = 1000;

export interface ReadQuery {
  /** Microseconds. The start is included and the end is not. */
  readonly start: bigint;
  readonly end: bigint;
  readonly matchers: readonly Matcher[];
}

export interface QueryResult {
  /** Rows of id, metric and labels. */
  readonly series: readonly Batch[];
  /** Rows of series, time and value, in the order of the first two. */
  readonly points: readonly Batch[];
}

function microsOf(millis: Long): bigint {
  return toMicros(BigInt(Math.max(MIN_MILLIS, Math.min(numberOf(millis), MAX_MILLIS))), 'ms');
}

export const decodeReadTask = defineTask('decodeRemoteRead', (body: Body): ReadQuery[] => {
  const { queries, acceptedResponseTypes: accepted } = decodeMessage<ReadRequest>(
    messageType('ReadRequest'),
    unpack(body),
  );
  if (accepted.length > 0 && !accepted.includes(SAMPLES_RESPONSE))
    throw new SqlError('0A000', 'remote read answers with samples, and not with streamed chunks');
  if (queries.reduce((sum, { matchers }) => sum + Math.max(1, matchers.length), 0) > MAX_MATCHERS)
    throw new SqlError('54000', `a request may have ${MAX_MATCHERS} matchers`);
  return queries.map(({ start, end, matchers }) => ({
    start: microsOf(start),
    end: microsOf(end) + 1000n,
    matchers: matchers.map(({ type, name, value }) => {
      if (!(type in MATCHER_TYPES)) throw new SqlError('22023', `there is no matcher of type ${type}`);
      const matcher = { type: MATCHER_TYPES[type], name, value };
      checkMatcher(matcher);
      return matcher;
    }),
  }));
});

function labelsOf(metric: string, labels: string): Label[] {
  const others = Object.entries(JSON.parse(labels) as object).map(([name, value]): Label => [name, String(value)]);
  return (metric === '' ? others : [[NAME_LABEL, metric] as const, ...others]).sort(([a], [b]) => compareText(a, b));
}

interface Sample {
  readonly millis: number;
  /** Null for a staleness marker. */
  readonly value: number | null;
}

/** Prometheus has one sample for a millisecond, so of several the last is given. */
function* samplesBySeries(points: readonly Batch[]): Generator<[id: bigint, samples: Sample[]]> {
  let [id, samples]: [bigint, Sample[]] = [0n, []];
  for (const { length, columns } of points) {
    const [ids, times] = columns.map((column) => (column as FixedVector<BigInt64Array>).values);
    const { values, nulls } = columns[2] as FixedVector<Float64Array>;
    for (let row = 0; row < length; row++) {
      if (ids[row] !== id) {
        if (samples.length > 0) yield [id, samples];
        [id, samples] = [ids[row], []];
      }
      const millis = Number((times[row] < 0n ? times[row] - 999n : times[row]) / 1000n);
      if (samples.at(-1)?.millis === millis) samples.pop();
      samples.push({ millis, value: nulls?.[row] ? null : values[row] });
    }
  }
  if (samples.length > 0) yield [id, samples];
}

function encodeSeries(labels: readonly Label[], samples: readonly Sample[]): Uint8Array {
  const out = messageType('LabelSet').encode({ labels: labels.map(([name, value]) => ({ name, value })) });
  for (const { millis, value } of samples) {
    out.uint32(TAGS.sample).fork().uint32(TAGS.value);
    if (value === null) out.fixed32(STALE_MARKER.low).fixed32(STALE_MARKER.high);
    else out.double(value);
    out.uint32(TAGS.timestamp).int64(millis).ldelim();
  }
  return out.finish();
}

export const encodeReadTask = defineTask('encodeRemoteRead', (results: readonly QueryResult[]): Uint8Array => {
  const out = protobuf.Writer.create();
  for (const { series, points } of results) {
    const rows = series.flatMap((batch) => rowsOf(batch, [T.int8, T.text, T.jsonb]) as [bigint, string, string][]);
    const byId = new Map(rows.map(([id, ...names]) => [id, names]));
    out.uint32(TAGS.result).fork();
    for (const [id, samples] of samplesBySeries(points))
      out.uint32(TAGS.series).bytes(encodeSeries(labelsOf(...byId.get(id)!), samples));
    out.ldelim();
  }
  return shareArray(new Uint8Array(compressSync(out.finish())));
});
