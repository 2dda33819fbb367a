/** OTLP's values as text and as jsonb. */
import { jsonbArray, jsonbObject, parseJsonb } from '../../types/json/jsonb.ts';
import { jsonAsText } from '../../types/json/scan.ts';
import { bigintOf } from '../protobuf.ts';
import type { AnyValue, Pair, Resource } from './messages.ts';

/** SQL's text holds no NUL and no lone surrogate. Each becomes the replacement character. */
export function storable(text: string): string {
  return text.replaceAll('\0', '\ufffd').toWellFormed();
}

/** Bytes become base64, and a float that JSON cannot hold becomes its name. */
function valueJsonb(value: AnyValue | null): string {
  switch (value?.kind) {
    case 'stringValue':
      return JSON.stringify(storable(value.stringValue));
    case 'boolValue':
      return `${value.boolValue}`;
    case 'intValue':
      return `${bigintOf(value.intValue)}`;
    case 'doubleValue':
      return Number.isFinite(value.doubleValue) ? parseJsonb(`${value.doubleValue}`) : `"${value.doubleValue}"`;
    case 'arrayValue':
      return jsonbArray(value.arrayValue.values.map(valueJsonb));
    case 'kvlistValue':
      return attributesJsonb(value.kvlistValue.values);
    case 'bytesValue':
      return `"${Buffer.from(value.bytesValue).toString('base64')}"`;
    default:
      return 'null';
  }
}

export function attributesJsonb(pairs: readonly Pair[]): string {
  return jsonbObject(pairs.map(({ key, value }) => [storable(key), valueJsonb(value)]));
}

/** A string is itself, and anything else its JSON. */
export function valueText(value: AnyValue | null): string | null {
  return value?.kind === 'stringValue' ? storable(value.stringValue) : jsonAsText(valueJsonb(value));
}

export function attributeText(resource: Resource | null, key: string): string | null {
  return valueText(resource?.attributes.findLast((pair) => pair.key === key)?.value ?? null);
}
