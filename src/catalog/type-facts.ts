import { formatType, numericShape } from '../types/modifiers.ts';
import { typeName, type SqlType } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';

const BINARY_DIGITS: Readonly<Partial<Record<SqlType['name'], number>>> = {
  int2: 16,
  int4: 32,
  int8: 64,
  float4: 24,
  float8: 53,
};
const LONGEST_TEXT_BYTES = 2 ** 30;
const LONGEST_CHARACTER_BYTES = 4;

/** The columns by which information_schema describes a type. */
export function typeFacts(type: SqlType): Readonly<Record<string, Value | undefined>> {
  const { name, typmod } = type;
  const [, modifier] = /\((\d+)/.exec(formatType(type)) ?? [];
  const size = modifier === undefined ? undefined : Number(modifier);
  const base = {
    data_type: type.element ? 'ARRAY' : typeName(type),
    udt_name: name === 'array' ? `_${type.element!.name}` : name,
  };
  switch (name) {
    case 'text':
    case 'varchar':
    case 'bpchar':
      return {
        ...base,
        character_maximum_length: size,
        character_octet_length: size ? size * LONGEST_CHARACTER_BYTES : LONGEST_TEXT_BYTES,
      };
    case 'numeric':
      return {
        ...base,
        numeric_precision: size,
        numeric_precision_radix: 10,
        numeric_scale: size && numericShape(typmod).scale,
      };
    case 'date':
      return { ...base, datetime_precision: 0 };
    case 'time':
    case 'timestamp':
    case 'timestamptz':
    case 'interval':
      return {
        ...base,
        datetime_precision: size ?? 6,
        interval_type: /^interval (.*)/.exec(formatType(type))?.[1].toUpperCase(),
      };
    default:
      if (!(name in BINARY_DIGITS)) return base;
      return {
        ...base,
        numeric_precision: BINARY_DIGITS[name],
        numeric_precision_radix: 2,
        numeric_scale: name.startsWith('int') ? 0 : null,
      };
  }
}
