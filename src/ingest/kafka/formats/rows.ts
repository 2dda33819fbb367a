/** Turns an event, which is a JSON object, into a row of the target. */
import { pathsOf, type SubscriptionSettings } from '../../../catalog/subscriptions.ts';
import { SqlError } from '../../../types/errors.ts';
import type { FormatContext } from '../../../types/format-context.ts';
import { elementsOf, isContainer, kindOf } from '../../../types/json/scan.ts';
import type { Field } from '../../../types/sql-type.ts';
import type { Value } from '../../../types/value.ts';
import { PathTree, type Found } from './paths.ts';
import { timeReader, valueReader, type ValueReader } from './values.ts';

/** A path that starts so is followed from the top of the message, and not from the event. */
const MESSAGE_ROOT = '$.';

export interface Target {
  readonly columns: readonly (Field & { readonly hasDefault: boolean })[];
  /** These are positions in `columns`. The time column is -1 if there is none. */
  readonly timeColumn: number;
  readonly key: readonly number[];
}

/** The columns that the event does not mention are undefined. */
export type Row = (Value | undefined)[];

export interface Change {
  readonly action: 'insert' | 'upsert' | 'delete';
  readonly row: Row;
  /** The names of the fields that went into no column. */
  readonly ignored?: readonly string[];
}

/** The steps that give a message's changes. Each may fail by itself. */
export interface Events {
  readonly events: readonly (() => readonly Change[])[];
  readonly ignored?: readonly string[];
}

export class RowReader {
  readonly readers: readonly ValueReader[];
  /** For each column, the field as errors name it. */
  readonly fields: readonly string[];
  private readonly inEvent = new PathTree();
  private readonly inMessage = new PathTree();
  private readonly otherFields: number;

  /** With `isWrapped`, an event is only a part of its message. */
  constructor(
    readonly target: Target,
    settings: SubscriptionSettings,
    context: FormatContext,
    isWrapped: boolean,
  ) {
    const { columns, timeColumn } = target;
    const paths = pathsOf(settings);
    if (settings.timestamp_field && timeColumn >= 0) paths.set(columns[timeColumn].name, settings.timestamp_field);
    this.otherFields = columns.findIndex(({ name }) => name === settings.other_fields);
    this.fields = columns.map(({ name }) => [paths.get(name) ?? name].flat().join('.'));
    this.readers = columns.map(({ type }, at) =>
      at === timeColumn ? timeReader(type, settings.timestamp_format, context) : valueReader(type, context),
    );
    columns.forEach(({ name }, at) => {
      if (at === this.otherFields) return;
      const path = paths.get(name) ?? [name];
      if (typeof path !== 'string' || !path.startsWith(MESSAGE_ROOT)) this.inEvent.addPath(path, at);
      else (isWrapped ? this.inMessage : this.inEvent).addPath(path.slice(MESSAGE_ROOT.length), at);
    });
    if (settings.events_path) this.inMessage.addPath(settings.events_path, columns.length);
  }

  /** The fields of the message around its events. The slot after the last column has what `events_path` names. */
  envelope(message: string): Found {
    const found = { values: [], unused: [] };
    this.inMessage.search(message, found);
    return found;
  }

  find(event: string, envelope?: Found): Found {
    if (kindOf(event) !== 'object')
      throw new SqlError('22023', `a JSON object is needed, and this is a JSON ${kindOf(event)}`);
    const found = { values: envelope?.values.slice(0, this.fields.length) ?? [], unused: [] };
    this.inEvent.search(event, found);
    return found;
  }

  read(values: Found['values'], readers = this.readers): Row {
    return this.fields.map((field, at) => {
      const json = values[at];
      try {
        return json === undefined ? undefined : json === 'null' ? null : readers[at](json);
      } catch (error) {
        throw error instanceof SqlError
          ? new SqlError(error.code, `"${field}": ${error.message}`, error.fields)
          : error;
      }
    });
  }

  /** An event that would leave only its time, beside NULLs, is refused. */
  change(action: Change['action'], { values, unused }: Found, readers = this.readers): Change {
    const { columns, timeColumn } = this.target;
    if (this.otherFields >= 0 && unused.length > 0) {
      const rest = `{${unused.map(([path, json]) => `${JSON.stringify(path)}:${json}`).join()}}`;
      return { action, row: this.read(Object.assign([...values], { [this.otherFields]: rest }), readers) };
    }
    const ignored = unused.map(([path]) => path);
    if (
      ignored.length > 0 &&
      !values.some((json, at) => at !== timeColumn && json !== undefined) &&
      columns.some(({ hasDefault }, at) => at !== timeColumn && !hasDefault)
    ) {
      const detail = `It has ${ignored.slice(0, 10).join(', ')}. Name nested fields with the parameter "paths".`;
      throw new SqlError('42703', 'no field of the message matches a column', { detail });
    }
    return { action, row: this.read(values, readers), ignored };
  }
}

/** A message is one event or an array of them, or has either at `events_path`. */
export function plainEvents(message: string, rows: RowReader, eventsPath: string | undefined): Events {
  const { timeColumn } = rows.target;
  const envelope = eventsPath && isContainer(message) ? rows.envelope(message) : undefined;
  const body = eventsPath ? envelope?.values[rows.fields.length] : message;
  if (body === undefined) throw new SqlError('22004', `the message has no events in "${eventsPath}"`);
  const events = (kindOf(body) === 'array' ? elementsOf(body) : [body]).map((event) => () => {
    const found = rows.find(event, envelope);
    if ((found.values[timeColumn] ?? 'null') === 'null')
      throw new SqlError('22004', `the message has no time in "${rows.fields[timeColumn]}"`);
    return [rows.change('insert', found)];
  });
  return { events, ignored: envelope?.unused.map(([path]) => path) };
}
