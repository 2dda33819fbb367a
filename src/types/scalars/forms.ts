/** The forms of every type that holds no other. */
import { formatDecimal, parseDecimal } from '../decimal.ts';
import { invalidText, SqlError, unsupported } from '../errors.ts';
import type { FormatContext, ObjectNames } from '../format-context.ts';
import { parseJsonb } from '../json/jsonb.ts';
import { validJson } from '../json/parse.ts';
import type { BaseTypeName } from '../sql-type.ts';
import { packed, packInt32, packInt64, type Forms } from '../type-forms.ts';
import { decodeUtf8, rejectNul } from '../utf8.ts';
import type { Decimal } from '../value.ts';
import { byteOfChar, charFromByte, formatBytea, parseBytea, parseUuid, truncateName, uuidFromHex } from './bytes.ts';
import { formatFloat4, formatFloat8, parseFloat4, parseFloat8 } from './floats.ts';
import { parseInt2, parseInt4, parseInt8, parseOid } from './integers.ts';
import { readDecimal, writeDecimal } from './numeric-binary.ts';
import { dateForms, intervalForms, timeForms, timestampForms, timestamptzForms } from './temporal-forms.ts';

const BOOLEAN = /^[ \t-\r]*(?:(t|tr|true?|y|yes?|on|1)|f|fa|fal|false?|no?|off?|0)[ \t-\r]*$/i;

const bool: Forms<boolean> = {
  parse(text) {
    const match = BOOLEAN.exec(text);
    if (!match) throw invalidText('boolean', text);
    return match[1] !== undefined;
  },
  format: (value) => (value ? 't' : 'f'),
  read: (reader) => reader.uint8() !== 0,
  write: (value) => Uint8Array.of(Number(value)),
};

const int2: Forms<number> = {
  parse: parseInt2,
  format: String,
  read: (reader) => reader.int16(),
  write: (value) => packed(2, (bytes) => bytes.writeInt16BE(value)),
};

const int4: Forms<number> = { parse: parseInt4, format: String, read: (reader) => reader.int32(), write: packInt32 };
const int8: Forms<bigint> = { parse: parseInt8, format: String, read: (reader) => reader.int64(), write: packInt64 };
const oid: Forms<number> = { ...int4, parse: parseOid, read: (reader) => reader.int32() >>> 0 };
const numeric: Forms<Decimal> = { parse: parseDecimal, format: formatDecimal, read: readDecimal, write: writeDecimal };

function float4({ extraFloatDigits }: FormatContext): Forms<number> {
  return {
    parse: parseFloat4,
    format: (value) => formatFloat4(value, extraFloatDigits),
    read: (reader) => reader.float32(),
    write: (value) => packed(4, (bytes) => bytes.writeFloatBE(value)),
  };
}

function float8({ extraFloatDigits }: FormatContext): Forms<number> {
  return {
    parse: parseFloat8,
    format: (value) => formatFloat8(value, extraFloatDigits),
    read: (reader) => reader.float64(),
    write: (value) => packed(8, (bytes) => bytes.writeDoubleBE(value)),
  };
}

/** For a type whose binary form is its text. */
function textual(normalize: (text: string) => string = String): Forms<string> {
  return {
    parse: (text) => normalize(rejectNul(text)),
    format: String,
    read: (reader) => normalize(decodeUtf8(reader.take())),
    write: (text) => Buffer.from(text),
  };
}

const JSONB_VERSION = 1;

const jsonb: Forms<string> = {
  ...textual(parseJsonb),
  read(reader) {
    const version = reader.uint8();
    if (version !== JSONB_VERSION) throw new SqlError('22P03', `unsupported jsonb version number ${version}`);
    return parseJsonb(decodeUtf8(reader.take()));
  },
  write: (text) => Buffer.from(String.fromCharCode(JSONB_VERSION) + text),
};

const char: Forms<string> = {
  ...textual((text) => charFromByte(byteOfChar(text))),
  read: (reader) => charFromByte(reader.uint8()),
  write: (text) => Uint8Array.of(byteOfChar(text)),
};

const uuid: Forms<string> = {
  ...textual(parseUuid),
  read: (reader) => uuidFromHex(reader.take(16).toString('hex')),
  write: (text) => Buffer.from(text.replaceAll('-', ''), 'hex'),
};

function bytea({ byteaOutput }: FormatContext): Forms<Uint8Array> {
  return {
    parse: (text) => parseBytea(rejectNul(text)),
    format: (bytes) => formatBytea(bytes, byteaOutput),
    read: (reader) => new Uint8Array(reader.take()),
    write: (bytes) => bytes,
  };
}

function objectIdentifier(type: BaseTypeName, context: FormatContext): Forms<number> {
  const none = type === 'regoper' || type === 'regoperator' ? '0' : '-';
  function names(): ObjectNames {
    if (!context.objects) throw unsupported(`looking up a ${type} name in this context`);
    return context.objects;
  }
  return {
    ...oid,
    parse: (text) => (text === none ? 0 : /^\d+$/.test(text) ? parseOid(text) : names().oidOf(type, text)),
    format: (value) => (value === 0 ? none : names().nameOf(type, value)),
  };
}

type ScalarTypeName = Exclude<BaseTypeName, 'record' | 'int2vector' | 'oidvector'>;

export function scalarForms(name: ScalarTypeName, typmod: number, context: FormatContext): Forms {
  switch (name) {
    case 'bool':
      return bool;
    case 'int2':
      return int2;
    case 'int4':
      return int4;
    case 'int8':
      return int8;
    case 'oid':
    case 'xid':
      return oid;
    case 'float4':
      return float4(context);
    case 'float8':
      return float8(context);
    case 'numeric':
      return numeric;
    case 'text':
    case 'varchar':
    case 'bpchar':
    case 'unknown':
    case 'aclitem':
    case 'pg_node_tree':
    case 'refcursor':
      return textual();
    case 'name':
      return textual(truncateName);
    case 'void':
      return textual(() => '');
    case 'json':
      return textual(validJson);
    case 'jsonb':
      return jsonb;
    case 'char':
      return char;
    case 'uuid':
      return uuid;
    case 'bytea':
      return bytea(context);
    case 'date':
      return dateForms(context);
    case 'time':
      return timeForms(context);
    case 'timestamp':
      return timestampForms(context);
    case 'timestamptz':
      return timestamptzForms(context);
    case 'interval':
      return intervalForms(context, typmod);
    case 'regproc':
    case 'regprocedure':
    case 'regoper':
    case 'regoperator':
    case 'regclass':
    case 'regtype':
    case 'regnamespace':
    case 'regrole':
      return objectIdentifier(name, context);
  }
}
