/** The text and binary forms of every type. None of the functions returned is ever given NULL. */
import { BinaryReader } from './binary-reader.ts';
import { formatArray, parseArray } from './containers/array-text.ts';
import { readArray, readRecord, writeArray, writeRecord } from './containers/binary.ts';
import { formatRecord, parseRecord } from './containers/record-text.ts';
import { SqlError } from './errors.ts';
import type { FormatContext } from './format-context.ts';
import { thenFit } from './modifiers.ts';
import { scalarForms } from './scalars/forms.ts';
import type { Field, SqlType } from './sql-type.ts';
import type { Forms } from './type-forms.ts';
import { sqlArray, type SqlArray, type Value } from './value.ts';

function arrayForms(element: SqlType, context: FormatContext): Forms<SqlArray> {
  const { format, write } = formsOf(element, context);
  const parse = textParser(element, context);
  const read = binaryParser(element, context);
  return {
    parse: (text) => parseArray(text, parse),
    format: (array) => formatArray(array, format),
    read: (reader) => readArray(reader, element, read),
    write: (array) => writeArray(array, element, write),
  };
}

/** int2vector and oidvector count from 0, and are written with spaces between the numbers. */
function vectorForms(element: SqlType, context: FormatContext): Forms<SqlArray> {
  const parse = textParser(element, context);
  return {
    ...arrayForms(element, context),
    parse: (text) => sqlArray((text.match(/[^ \t-\r]+/g) ?? []).map(parse), 0),
    format: ({ items }) => items.join(' '),
  };
}

function recordForms(fields: readonly Field[], context: FormatContext): Forms<readonly Value[]> {
  const types = fields.map((field) => field.type);
  const forms = types.map((type) => formsOf(type, context));
  const parsers = forms.map(({ parse }, index) => thenFit(parse, types[index]));
  const formatters = forms.map(({ format }) => format);
  const readers = forms.map(({ read }, index) => fromBytes(read, types[index]));
  const writers = forms.map(({ write }) => write);
  return {
    parse: (text) => parseRecord(text, parsers),
    format: (values) => formatRecord(values, formatters),
    read: (reader) => readRecord(reader, types, readers),
    write: (values) => writeRecord(values, types, writers),
  };
}

function refusing(direction: string): () => never {
  return () => {
    throw new SqlError('0A000', `${direction} of anonymous composite types is not implemented`);
  };
}

const shapelessRecord: Forms = {
  parse: refusing('input'),
  format: refusing('output'),
  read: refusing('input'),
  write: refusing('output'),
};

function formsOf({ name, typmod, element, fields }: SqlType, context: FormatContext): Forms {
  switch (name) {
    case 'array':
      return arrayForms(element!, context);
    case 'int2vector':
    case 'oidvector':
      return vectorForms(element!, context);
    case 'record':
      return fields ? recordForms(fields, context) : shapelessRecord;
    default:
      return scalarForms(name, typmod, context);
  }
}

function fromBytes(read: Forms['read'], type: SqlType): (bytes: Buffer) => Value {
  return thenFit((bytes: Buffer) => BinaryReader.whole(bytes, read), type);
}

/** Applies the type's modifier as an assignment does. */
export function textParser(type: SqlType, context: FormatContext): (text: string) => Value {
  return thenFit(formsOf(type, context).parse, type);
}

export function textFormatter(type: SqlType, context: FormatContext): (value: Value) => string {
  return formsOf(type, context).format;
}

/** Applies the type's modifier as an assignment does. The result does not refer to `bytes`. */
export function binaryParser(type: SqlType, context: FormatContext): (bytes: Buffer) => Value {
  return fromBytes(formsOf(type, context).read, type);
}

export function binaryFormatter(type: SqlType, context: FormatContext): (value: Value) => Uint8Array {
  return formsOf(type, context).write;
}
