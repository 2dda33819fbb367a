/** Turns Debezium's envelope, `{"before", "after", "op", "source"}`, into changes of the target's rows. */
import { isDeepStrictEqual } from 'node:util';
import type { SubscriptionSettings } from '../../../catalog/subscriptions.ts';
import { SqlError } from '../../../types/errors.ts';
import { elementsOf, jsonAsText, kindOf, membersOf } from '../../../types/json/scan.ts';
import { numericShape } from '../../../types/modifiers.ts';
import type { SqlType } from '../../../types/sql-type.ts';
import type { Document } from './json.ts';
import * as logical from './logical.ts';
import type { Found } from './paths.ts';
import type { Change, Row, RowReader } from './rows.ts';
import { NUMBER, type ValueReader } from './values.ts';

const BASE64 = /^(?:[A-Za-z\d+/]{4})*(?:[A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/;
const { UNAVAILABLE } = logical;
/** The placeholder may come as text, as bytes, or in an array. */
const PLACEHOLDERS = new Set([
  `"${UNAVAILABLE}"`,
  `["${UNAVAILABLE}"]`,
  `"${btoa(UNAVAILABLE)}"`,
  logical.bytea(`"${btoa(UNAVAILABLE)}"`),
  JSON.stringify([...Buffer.from(UNAVAILABLE)]),
]);

function ifKind(kind: string, rewrite: logical.Rewrite): logical.Rewrite {
  return (json) => (kindOf(json) === kind ? rewrite(json) : json);
}

function guessDecimal({ typmod }: SqlType, mode: SubscriptionSettings['decimal_format']): logical.Rewrite {
  return (json) => {
    if (kindOf(json) !== 'string') return logical.variableDecimal(json);
    const text = jsonAsText(json)!;
    if (mode === 'string' || !BASE64.test(text) || /^infinity$/i.test(text)) return json;
    if (mode !== 'precise' && NUMBER.test(text))
      throw new SqlError('22P02', `${json} may be a number or base64`, { detail: 'Say which with decimal_format.' });
    if (typmod >= 0) return logical.decimal(numericShape(typmod).scale)(json);
    const detail = "Give the column the source's scale, or have the connector send schemas.";
    throw new SqlError('22P02', `${json} is a decimal whose scale the message does not give`, { detail });
  };
}

/** Without a schema, a value is taken to be what Debezium writes for a source column of the target column's type. */
function encodingOf(type: SqlType, settings: SubscriptionSettings): logical.Rewrite | undefined {
  const isMillis = type.typmod >= 0 && type.typmod <= 3;
  switch (type.name) {
    case 'timestamp':
    case 'timestamptz':
      return ifKind('number', (json) => {
        const size = Math.abs(Number(json));
        return logical.timestamp(size < (isMillis ? 3e14 : 1e14) ? 'ms' : size < 3e17 ? 'us' : 'ns')(json);
      });
    case 'date':
      return ifKind('number', logical.date);
    case 'time':
      return ifKind('number', logical.timeOfDay(isMillis ? 'ms' : 'us'));
    case 'interval':
      return ifKind('number', logical.duration);
    case 'numeric':
      return guessDecimal(type, settings.decimal_format);
    case 'bytea':
      return ifKind('string', (json) => (BASE64.test(jsonAsText(json)!) ? logical.bytea(json) : json));
    case 'json':
    case 'jsonb':
      return ifKind('string', logical.embeddedJson);
    case 'array': {
      const element = encodingOf({ ...type.element!, typmod: Math.max(type.typmod, type.element!.typmod) }, settings);
      return element && ifKind('array', (json) => `[${elementsOf(json).map(element)}]`);
    }
    default:
      return undefined;
  }
}

export class Debezium {
  private readonly untyped: readonly ValueReader[];

  constructor(
    private readonly rows: RowReader,
    settings: SubscriptionSettings,
  ) {
    const { columns, timeColumn } = rows.target;
    const hasUnit = (settings.timestamp_format ?? 'auto') !== 'auto';
    this.untyped = rows.readers.map((read, at) => {
      const rewrite = at === timeColumn && hasUnit ? undefined : encodingOf(columns[at].type, settings);
      return rewrite ? (json) => read(rewrite(json)) : read;
    });
  }

  /** A message without a value is a tombstone. Its key is decoded only if it is needed. */
  changes(value: Document | undefined, key: () => Document | undefined): Change[] {
    if (!value || value.json === 'null') {
      const named = key();
      return named ? [{ action: 'delete', row: this.requireKey(this.keyIn(named)) }] : [];
    }
    const {
      op,
      before = 'null',
      after = 'null',
    } = Object.fromEntries(value.json[0] === '{' ? membersOf(value.json) : []);
    if (op === undefined) throw new SqlError('22023', 'the message is not a Debezium envelope: it has no "op"');
    const envelope = this.rows.envelope(value.json);
    const oldKey = this.keyIn({ ...value, json: before });
    if (op === '"d"') return [{ action: 'delete', row: this.requireKey(oldKey ?? this.keyIn(key())) }];
    if (!['"c"', '"r"', '"u"'].includes(op)) throw new SqlError('0A000', `the operation ${op} is not applied`);
    const found = this.rows.find(after, envelope);
    const values = found.values.map((json) => (PLACEHOLDERS.has(json!) ? undefined : json));
    const { key: keyColumns } = this.rows.target;
    const change = this.rows.change(
      keyColumns.length > 0 ? 'upsert' : 'insert',
      { ...found, values },
      this.readers(value),
    );
    if (op === '"u"') this.requireKey(change.row);
    const hasMoved = oldKey && keyColumns.some((at) => !isDeepStrictEqual(oldKey[at], change.row[at]));
    return hasMoved ? [{ action: 'delete', row: oldKey }, change] : [change];
  }

  private readers({ isTyped }: Document): readonly ValueReader[] {
    return isTyped ? this.rows.readers : this.untyped;
  }

  /** A row with only the key's columns, if the object has them all. */
  private keyIn(document: Document | undefined): Row | undefined {
    if (!document || kindOf(document.json) !== 'object') return undefined;
    const { key } = this.rows.target;
    const { values } = this.rows.find(document.json);
    const keyed: Found['values'] = values.map((json, at) => (key.includes(at) ? json : undefined));
    return key.every((at) => (keyed[at] ?? 'null') !== 'null')
      ? this.rows.read(keyed, this.readers(document))
      : undefined;
  }

  /** Returns the row, which has a value for each column of the key. */
  private requireKey(row: Row | undefined): Row {
    const { target, fields } = this.rows;
    if (target.key.length === 0)
      throw new SqlError('55000', 'an update or a delete cannot be applied to a table without a primary key');
    if (row && target.key.every((at) => (row[at] ?? null) !== null)) return row;
    const key = target.key.map((at) => fields[at]).join(', ');
    throw new SqlError('22004', `the message does not name its row by the table's key (${key})`);
  }
}
