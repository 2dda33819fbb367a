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
  if (type.name === 'timestamp') return (value) => format(value).replace(' ', 'T');
  if (type.name !== 'timestamptz') return format;
  return (value) =>
    format(value)
      .replace(' ', 'T')
      .replace(/[+-]\d\d(?=$| )/, '$&:00');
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
    const fields = type.fields.map((field) => ({
      key: JSON.stringify(field.name),
      convert: toJson(field.type, context),
    }));
    return (value) =>
      `{${fields.map(({ key, convert }, i) => `${key}:${convert((value as Value[])[i])}`).join(separator)}}`;
  }
  const format = scalarText(type, context);
  if (type.name === 'bool' || isStructured(type)) return format;
  if (!NUMBER_TYPES.includes(type.name)) return (value) => JSON.stringify(format(value));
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
