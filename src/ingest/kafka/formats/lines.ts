/** Parses messages of line protocol, on a worker. They are parsed as one text, so that their points share batches. */
import { SqlError } from '../../../types/errors.ts';
import { parseLines, type ParsedLines, type Precision } from '../../lines/parse.ts';
import { bytesAt, type Messages, type Rejection } from '../messages.ts';

const LINE_FEED = Buffer.from('\n');

export interface LinesRequest {
  readonly messages: Messages;
  readonly precision: Precision;
  /** This is the time of a message that has none. */
  readonly now: bigint;
}

/** Some consecutive messages. */
export interface ParsedRun extends ParsedLines {
  readonly first: number;
  /** Where each message starts in the text that was parsed, and where one more would. */
  readonly starts: Int32Array;
}

/** Which of the run's messages has that byte of its text, from 0. */
export function messageAt(starts: Int32Array, offset: number): number {
  let [low, high] = [0, starts.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (starts[middle] <= offset) low = middle;
    else high = middle;
  }
  return low;
}

function parseRun({ messages, precision, now }: LinesRequest, first: number, end: number): ParsedRun {
  const parts: Buffer[] = [];
  const starts = new Int32Array(end - first + 1);
  for (let at = first; at < end; at++) {
    const text = (messages.unreadable.has(at) ? null : bytesAt(messages.values, at)) ?? Buffer.alloc(0);
    parts.push(text, LINE_FEED);
    starts[at - first + 1] = starts[at - first] + text.length + 1;
  }
  // Kafka's times are in milliseconds. The offset keeps two messages of one millisecond from being taken for repeats.
  const timeAt = (offset: number): bigint => {
    const at = first + messageAt(starts, offset);
    return (messages.times[at] > 0n ? 1000n * messages.times[at] : now) + (messages.offsets[at] % 1000n);
  };
  return { ...parseLines(Buffer.concat(parts), precision, timeAt), first, starts };
}

/** A string that lacks its closing quote may find one in a later message. */
function keepsMessagesApart({ points, rejected, starts }: ParsedRun): boolean {
  const isWithin = (start: number, end: number): boolean => end < starts[messageAt(starts, start) + 1];
  return (
    rejected.every(({ start, end }) => isWithin(start, end)) &&
    points.every(({ spans, length }) =>
      spans.subarray(0, 2 * length).every((start, at) => at % 2 || isWithin(start, spans[at + 1])),
    )
  );
}

export function parseMessages(request: LinesRequest): { runs: ParsedRun[]; rejections: Rejection[] } {
  const { messages } = request;
  const runs: ParsedRun[] = [];
  const rejections: Rejection[] = [];
  const parse = (first: number, end: number): void => {
    try {
      const run = parseRun(request, first, end);
      if (end - first === 1 || keepsMessagesApart(run)) return void runs.push(run);
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      if (end - first === 1) return void rejections.push({ message: first, event: 0, reason: error.message });
    }
    parse(first, (first + end) >> 1);
    parse((first + end) >> 1, end);
  };
  parse(0, messages.length);
  for (let message = 0; message < messages.length; message++)
    if (messages.values.nulls?.[message]) rejections.push({ message, event: 0, reason: 'the message has no value' });
  return { runs, rejections };
}
