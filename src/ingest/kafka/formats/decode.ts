/** Turns messages into batches of changes, on a worker. */
import { isAvro, isDebezium } from '../../../catalog/subscriptions.ts';
import { SqlError } from '../../../types/errors.ts';
import type { FormatContext } from '../../../types/format-context.ts';
import { reasonOf } from '../../json-object.ts';
import { bytesAt, type Delivery, type Rejection, type Written } from '../messages.ts';
import { avroDecoder } from './avro.ts';
import { Debezium } from './debezium.ts';
import { Groups, type Group } from './groups.ts';
import { jsonDecoder, type Document } from './json.ts';
import { plainEvents, RowReader, type Events, type Target } from './rows.ts';

export interface DecodeRequest extends Delivery {
  readonly target: Target;
  readonly context: FormatContext;
}

export interface Decoded extends Pick<Written, 'ignored'> {
  readonly groups: readonly Group[];
  readonly rejections: Rejection[];
}

function eventReader({ messages, target, settings, schemas, context }: DecodeRequest): (at: number) => Events {
  const decode = isAvro(settings) ? avroDecoder(schemas) : jsonDecoder();
  const documentOf = (bytes: Buffer | null): Document | undefined => (bytes ? decode(bytes) : undefined);
  const rows = new RowReader(target, settings, context, isDebezium(settings) || settings.events_path !== undefined);
  const debezium = isDebezium(settings) && new Debezium(rows, settings);
  return (at) => {
    const value = documentOf(bytesAt(messages.values, at));
    if (debezium) return { events: [() => debezium.changes(value, () => documentOf(bytesAt(messages.keys, at)))] };
    if (!value) throw new SqlError('22004', 'the message has no value');
    return plainEvents(value.json, rows, settings.events_path);
  };
}

export function decodeMessages(request: DecodeRequest): Decoded {
  const { messages, target, context } = request;
  const [read, groups] = [eventReader(request), new Groups(target, context)];
  const rejections: Rejection[] = [];
  const ignored = new Map<string, number>();
  const count = (names: readonly string[] = []): void =>
    names.forEach((name) => ignored.set(name, (ignored.get(name) ?? 0) + 1));
  const attempt = (message: number, event: number, work: () => void): void => {
    try {
      work();
    } catch (error) {
      // A value that is nested too deeply overflows the stack.
      if (!(error instanceof SqlError || error instanceof RangeError)) throw error;
      rejections.push({ message, event, reason: error instanceof SqlError ? reasonOf(error) : error.message });
    }
  };
  for (let message = 0; message < messages.length; message++) {
    if (messages.unreadable.has(message)) continue;
    attempt(message, 0, () => {
      const { events, ignored: around } = read(message);
      count(around);
      events.forEach((changes, at) => {
        const event = events.length > 1 ? at + 1 : 0;
        attempt(message, event, () => {
          for (const change of changes()) {
            groups.add(change, message, event);
            count(change.ignored);
          }
        });
      });
    });
  }
  return { groups: groups.finish(), rejections, ignored };
}
