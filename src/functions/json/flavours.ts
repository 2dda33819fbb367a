/** What differs between json and jsonb in the functions that they share. */
import type { FormatContext } from '../../types/format-context.ts';
import { jsonbObject } from '../../types/json/jsonb.ts';
import {
  elementAt,
  isContainer,
  jsonbField,
  jsonField,
  STRING_PATTERN,
  unquote,
  type JsonMember,
} from '../../types/json/scan.ts';
import type { SqlType } from '../../types/sql-type.ts';
import { rememberLast } from '../remember.ts';
import { toJson, toJsonb, type JsonConverter } from './convert.ts';

export interface Flavour {
  readonly type: 'json' | 'jsonb';
  /** The value without the white space around it, as the scanning functions need it. */
  bare(value: string): string;
  /** Like `bare`, for the functions that decode strings. In PostgreSQL these fail on a bad escape anywhere in json. */
  decodable(value: string): string;
  field(json: string, key: string): string | undefined;
  element(json: string, index: number): string | undefined;
  object(members: readonly JsonMember[]): string;
  converter(type: SqlType, context: FormatContext): JsonConverter;
}

const STRINGS = new RegExp(STRING_PATTERN, 'g');
const quoteKey = rememberLast((key: string) => JSON.stringify(key));

export const JSON_FLAVOUR: Flavour = {
  type: 'json',
  bare: (value) => value.trim(),
  decodable(value) {
    if (value.includes('\\u')) for (const [token] of value.matchAll(STRINGS)) unquote(token);
    return value.trim();
  },
  field: jsonField,
  element: elementAt,
  object: (members) => `{${members.map(([key, value]) => `${JSON.stringify(key)} : ${value}`).join(', ')}}`,
  converter: toJson,
};

export const JSONB_FLAVOUR: Flavour = {
  type: 'jsonb',
  bare: (value) => value,
  decodable: (value) => value,
  field: (jsonb, key) => jsonbField(jsonb, quoteKey(key)),
  // PostgreSQL stores a lone scalar as an array of one, and lets it be indexed so.
  element: (jsonb, index) => elementAt(isContainer(jsonb) ? jsonb : `[${jsonb}]`, index),
  object: jsonbObject,
  converter: toJsonb,
};
