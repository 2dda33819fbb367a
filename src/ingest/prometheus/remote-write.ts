/**
 * Decodes a request of remote write 1.0, on a worker. Every sample comes with all its labels, which are nine tenths of the
 * bytes. They are only hashed, and are decoded in a second task for the series that the server does not know.
 */
import protobuf from 'protobufjs';
import { defineTask } from '../../runtime/pool.ts';
import { viewOf } from '../../types/byte-ranges.ts';
import { SqlError } from '../../types/errors.ts';
import { shareArray } from '../../types/shared.ts';
import type { Batch } from '../../types/vector.ts';
import { unpack, type Body } from '../bodies.ts';
import { decodeMessage, numberOf, reading, type Reader } from '../protobuf.ts';
import { addToFingerprint } from './fingerprints.ts';
import { messageType, TAGS, type LabelSet } from './messages.ts';
import { SamplesBuilder, STALE_MARKER, type Samples } from './samples.ts';
import { seriesOf, seriesRows, type Series } from './series.ts';

/** The years 1 to 9999. */
export const [MIN_MILLIS, MAX_MILLIS] = [-62_135_596_800_000, 253_402_300_799_999];

/** Reads a message's length, and keeps the reader within it. Returns the limit to restore at its end. */
function enter(reader: Reader): number {
  const outer = reader.len;
  const end = reader.uint32() + reader.pos;
  if (end > outer) throw new RangeError('a message is cut short');
  reader.len = end;
  return outer;
}

function readSample(reader: Reader, view: DataView, samples: SamplesBuilder): void {
  const outer = enter(reader);
  let millis = 0;
  let valueAt = -1;
  while (reader.pos < reader.len) {
    const tag = reader.tag();
    if (tag === TAGS.value) valueAt = reader.skip(8).pos - 8;
    else if (tag === TAGS.timestamp) millis = numberOf(reader.int64());
    else reader.skipType(tag & 7);
  }
  reader.len = outer;
  if (millis < MIN_MILLIS || millis > MAX_MILLIS) return samples.drop(`the timestamp ${millis} is out of range`);
  const value = valueAt < 0 ? 0 : view.getFloat64(valueAt, true);
  const isStale =
    value !== value &&
    view.getInt32(valueAt, true) === STALE_MARKER.low &&
    view.getInt32(valueAt + 4, true) === STALE_MARKER.high;
  samples.add(millis, 0, value, isStale);
}

/** Labels that follow one another, as they nearly always do, are hashed in one piece. */
function readSeries(reader: Reader, view: DataView, samples: SamplesBuilder): void {
  const fingerprint = samples.startSeries();
  let labelsStart = reader.pos;
  let labelsEnd = labelsStart;
  while (reader.pos < reader.len) {
    const start = reader.pos;
    const tag = reader.tag();
    if (tag === TAGS.label) {
      reader.skip(reader.uint32());
      if (start !== labelsEnd) {
        addToFingerprint(samples.fingerprints, fingerprint, view, labelsStart, labelsEnd);
        labelsStart = start;
      }
      labelsEnd = reader.pos;
    } else if (tag === TAGS.sample) {
      readSample(reader, view, samples);
    } else {
      if (tag === TAGS.histogram) samples.drop('native histograms are not supported');
      reader.skipType(tag & 7);
    }
  }
  addToFingerprint(samples.fingerprints, fingerprint, view, labelsStart, labelsEnd);
}

/** `spans` has the offsets at which each series starts and ends. */
export function decodeWriteRequest(bytes: Buffer, seed: Int32Array): Samples & { spans: Int32Array } {
  const [reader, view] = [protobuf.Reader.create(bytes) as Reader, viewOf(bytes)];
  const samples = new SamplesBuilder(seed);
  const spans: number[] = [];
  while (reader.pos < reader.len) {
    const tag = reader.tag();
    if (tag !== TAGS.series) {
      reader.skipType(tag & 7);
      continue;
    }
    const outer = enter(reader);
    const start = reader.pos;
    readSeries(reader, view, samples);
    if (samples.endSeries()) spans.push(start, reader.pos);
    reader.len = outer;
  }
  return { ...samples.finish(), spans: shareArray(new Int32Array(spans)) };
}

export const decodeWriteTask = defineTask('decodeRemoteWrite', ({ body, seed }: { body: Body; seed: Int32Array }) =>
  reading('WriteRequest', () => decodeWriteRequest(unpack(body), seed)),
);

/** Gives the reason instead for labels that cannot be stored. */
function readLabels(bytes: Buffer): Series | string {
  try {
    const { labels } = decodeMessage<LabelSet>(messageType('LabelSet'), bytes);
    if (new Set(labels.map(({ name }) => name)).size < labels.length) return 'a series has one label twice';
    if (labels.some(({ name, value }) => name.includes('\0') || value.includes('\0'))) return 'a label holds a NUL';
    return seriesOf(labels.map(({ name, value }) => [name, value]));
  } catch (error) {
    if (error instanceof SqlError) return 'a label is malformed, or is not UTF-8';
    throw error;
  }
}

export interface DescribedSeries {
  /** `seriesRows` of those that were asked for, but for the invalid ones. */
  readonly rows: Batch;
  /** The reason for each invalid one, by its position among those that were asked for. */
  readonly invalid: ReadonlyMap<number, string>;
}

export const describeSeriesTask = defineTask(
  'describeSeries',
  ({ body, spans }: { body: Body; spans: Int32Array }): DescribedSeries => {
    const bytes = unpack(body);
    const [valid, invalid] = [[] as Series[], new Map<number, string>()];
    for (let at = 0; 2 * at < spans.length; at++) {
      const series = readLabels(bytes.subarray(spans[2 * at], spans[2 * at + 1]));
      if (typeof series === 'string') invalid.set(at, series);
      else valid.push(series);
    }
    return { rows: seriesRows(valid), invalid };
  },
);
