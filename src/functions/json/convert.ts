/** SQL values as JSON. The converters take NULL too, and give JSON's null for it. */
import { nest } from '../../types/containers/array-shape.ts';
import { SqlError } from '../../types/errors.ts';
import type { FormatContext } from '../../types/format-context.ts';
import { textFormatter } from '../../types/forms.ts';
import { parseJsonb } from '../../types/json/jsonb.ts';
import type { SqlType } from '../../types/sql-type.ts';
import type { SqlArray, Value } from '../../types/value.ts';

export type JsonConverter = (value: Value) => string;

const NUMBER_TYPES: readonly SqlType['name'][] = ['int2', 'int4', 'int8', 'float4', 'float8', 'numeric'];

function isStructured({ name, element }: SqlType): boolean {
  return element !== undefined || name === 'record' || name === 'json' || name === 'jsonb';
}

/** Dates and timestamps follow XML Schema, whatever DateStyle says. */
function scalarText(type: SqlType, context: FormatContext): (value: Value) => string {
  if (type.name === 'bool') return String;
  const format = textFormatter(type, { ...context, dateStyle: 'ISO' });
  if (type.name !== 'timestamp' && type.name !== 'timestamptz') return format;
  return (value) => {
    const text = format(value);
    const space = text.indexOf(' ');
    if (space < 0) return text;
    const [end, era] = text.endsWith(' BC') ? [text.length - 3, ' BC'] : [text.length, ''];
    const hasWholeHours = text[end - 3] === '+' || text[end - 3] === '-';
    return `${text.slice(0, space)}T${text.slice(space + 1, end)}${hasWholeHours ? ':00' : ''}${era}`;
  };
}

/** Most text has nothing to escape, and finding that out takes half the time of `JSON.stringify`. */
function quoted(text: string): string {
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code < 0x20 || code === 0x22 || code === 0x5c) return JSON.stringify(text);
  }
  return `"${text}"`;
}

function presentToJson(type: SqlType, context: FormatContext, separator: string): JsonConverter {
  if (type.element) {
    const convert = toJson(type.element, context);
    return (value) => {
      const { items, lengths } = value as SqlArray;
      return nest(
        items.map(convert),
        lengths,
        (parts, dimension) => `[${parts.join(dimension === 0 ? separator : ',')}]`,
      );
    };
  }
  if (type.fields) {
    const keys = type.fields.map(({ name }, at) => `${at === 0 ? '' : separator}${JSON.stringify(name)}:`);
    const converters = type.fields.map((field) => toJson(field.type, context));
    return (value) => {
      const parts = ['{'];
      for (let at = 0; at < keys.length; at++) parts.push(keys[at], converters[at]((value as Value[])[at]));
      parts.push('}');
      return parts.join('');
    };
  }
  const format = scalarText(type, context);
  if (type.name === 'bool' || isStructured(type)) return format;
  if (type.name.startsWith('timestamp')) return (value) => `"${format(value)}"`;
  if (!NUMBER_TYPES.includes(type.name)) return (value) => quoted(format(value));
  if (type.name.startsWith('int')) return format;
  return (value) => {
    const text = format(value);
    return /[NI]/.test(text) ? `"${text}"` : text;
  };
}

/** `separator` goes between the outermost items of an array or fields of a record. */
export function toJson(type: SqlType, context: FormatContext, separator = ','): JsonConverter {
  const convert = presentToJson(type, context, separator);
  return (value) => (value === null ? 'null' : convert(value));
}

export function toJsonb(type: SqlType, context: FormatContext): JsonConverter {
  const convert = toJson(type, context);
  const mayNeedRespelling = type.name !== 'jsonb' && (isStructured(type) || type.name.startsWith('float'));
  return mayNeedRespelling ? (value) => parseJsonb(convert(value)) : convert;
}

/** The text, not yet quoted, of a value that is not NULL and serves as an object's key. */
export function toJsonKey(type: SqlType, context: FormatContext): (value: Value) => string {
  if (!isStructured(type)) return scalarText(type, context);
  return () => {
    throw new SqlError('22023', 'key value must be scalar, not array, composite, or json');
  };
}
