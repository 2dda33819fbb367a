/** Turns JSON messages into columns, on a worker. */
import type { SubscriptionSettings } from '../../catalog/objects.ts';
import { defineTask } from '../../runtime/pool.ts';
import { SqlError } from '../../types/errors.ts';
import type { FormatContext, FormatSettings } from '../../types/format-context.ts';
import { textParser } from '../../types/forms.ts';
import { elementsOf, jsonAsText, kindOf } from '../../types/json/scan.ts';
import { shareBatch } from '../../types/shared.ts';
import type { Field, SqlType } from '../../types/sql-type.ts';
import { decodeUtf8 } from '../../types/utf8.ts';
import type { Value } from '../../types/value.ts';
import { asBuffer, batchOf, type Batch, type BytesVector } from '../../types/vector.ts';
import { epochMicros, type EpochUnit } from '../epochs.ts';
import { readObject, reasonOf } from '../json-object.ts';

export interface Message {
  readonly partition: number;
  readonly offset: string;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
}

export interface MessageShape {
  readonly columns: readonly (Field & { readonly hasDefault: boolean })[];
  /** A position in `columns`. */
  readonly timeColumn: number;
  readonly settings: Pick<SubscriptionSettings, 'timestamp_field' | 'timestamp_format'>;
}

/** Messages that leave out the same columns among those that have a default. */
export interface Group {
  /** Positions in `MessageShape.columns`. */
  readonly columns: readonly number[];
  readonly batch: Batch;
  /** For each row, its message's position. */
  readonly messages: readonly number[];
}

export type Rejection = readonly [message: number, reason: string];

const EPOCH_UNITS = { unix: 's', unix_ms: 'ms', unix_us: 'us', unix_ns: 'ns' } as const;
const NUMBER = /^-?\d+(?:\.\d+)?(?:e[-+]?\d+)?$/i;

/** The units do not overlap for times from 1974 to 5137. */
function unitBySize(number: string): EpochUnit {
  const size = Math.abs(Number(number));
  return size < 1e11 ? 's' : size < 1e14 ? 'ms' : size < 1e17 ? 'us' : 'ns';
}

function timeReader(
  type: SqlType,
  format: SubscriptionSettings['timestamp_format'] = 'auto',
  context: FormatContext,
): (json: string) => Value {
  const parse = textParser(type, context);
  return (json) => {
    const text = jsonAsText(json)!;
    const isCount = format !== 'iso8601' && NUMBER.test(text);
    const micros = isCount
      ? epochMicros(text, format === 'auto' ? unitBySize(text) : EPOCH_UNITS[format])
      : /^\d{4}-?\d\d-?\d\d/.test(text) && !(format in EPOCH_UNITS)
        ? parse(text)
        : undefined;
    if (micros === undefined) throw new SqlError('22007', `${json} is not a time in the format ${format}`);
    return micros;
  };
}

/** Whole numbers may be written as `3.0`, and an array fills a column of arrays. */
function valueReader(type: SqlType, context: FormatContext): (json: string) => Value {
  const parse = textParser(type, context);
  if (type.name === 'json' || type.name === 'jsonb') return parse;
  if (type.name === 'timestamp' || type.name === 'timestamptz') return timeReader(type, 'auto', context);
  if (/^int[248]$/.test(type.name)) return (json) => parse(jsonAsText(json)!.replace(/\.0+$/, ''));
  return (json) => parse(type.name === 'array' && kindOf(json) === 'array' ? arrayText(json) : jsonAsText(json)!);
}

function arrayText(json: string): string {
  const element = (item: string): string => {
    if (item === 'null') return 'NULL';
    return kindOf(item) === 'array' ? arrayText(item) : `"${jsonAsText(item)!.replace(/["\\]/g, '\\$&')}"`;
  };
  return `{${elementsOf(json).map(element).join()}}`;
}

/** Gives a row in which the columns that the message does not mention are undefined. */
function rowReader(
  { columns, timeColumn, settings }: MessageShape,
  context: FormatContext,
): (bytes: Buffer) => (Value | undefined)[] {
  const timeField = settings.timestamp_field ?? columns[timeColumn].name;
  const keys = columns.map(({ name }, at) => (at === timeColumn ? timeField : name));
  const readers = columns.map(({ type }, at) =>
    at === timeColumn ? timeReader(type, settings.timestamp_format, context) : valueReader(type, context),
  );
  const wanted = new Set(keys);
  return (bytes) => {
    const members = new Map<string, string>();
    for (const [key, json] of readObject(decodeUtf8(bytes))) {
      if (wanted.has(key)) members.set(key, json);
      else if (!members.has(key.toLowerCase())) members.set(key.toLowerCase(), json);
    }
    if ((members.get(timeField) ?? 'null') === 'null')
      throw new SqlError('22004', `the message has no time in "${timeField}"`);
    return keys.map((key, at) => {
      const json = members.get(key);
      try {
        return json === undefined ? undefined : json === 'null' ? null : readers[at](json);
      } catch (error) {
        throw error instanceof SqlError ? new SqlError(error.code, `"${key}": ${error.message}`, error.fields) : error;
      }
    });
  };
}

export function decodeMessages(
  { nulls, offsets, data, length }: BytesVector,
  shape: MessageShape,
  context: FormatContext,
): { groups: Group[]; rejections: Rejection[] } {
  const read = rowReader(shape, context);
  const positions = [...shape.columns.keys()];
  const defaulted = positions.filter((at) => shape.columns[at].hasDefault);
  const groups = new Map<string, { columns: number[]; rows: Value[][]; messages: number[] }>();
  const rejections: Rejection[] = [];
  for (let message = 0; message < length; message++) {
    try {
      if (nulls?.[message]) throw new SqlError('22004', 'the message has no value');
      const row = read(asBuffer(data.subarray(offsets[message], offsets[message + 1])));
      const absent = defaulted.filter((at) => row[at] === undefined);
      const key = absent.join();
      if (!groups.has(key))
        groups.set(key, { columns: positions.filter((at) => !absent.includes(at)), rows: [], messages: [] });
      const group = groups.get(key)!;
      group.rows.push(group.columns.map((at) => row[at] ?? null));
      group.messages.push(message);
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      rejections.push([message, reasonOf(error)]);
    }
  }
  const finished = Array.from(groups.values(), ({ columns, rows, messages }) => {
    return {
      columns,
      messages,
      batch: shareBatch(
        batchOf(
          rows,
          columns.map((at) => shape.columns[at].type),
        ),
      ),
    };
  });
  return { groups: finished, rejections };
}

export const decodeMessagesTask = defineTask(
  'decodeMessages',
  ({ values, shape, format }: { values: BytesVector; shape: MessageShape; format: FormatSettings }) =>
    decodeMessages(values, shape, format),
);
