import { SqlError } from '../../types/errors.ts';
import { sqlArray, type SqlArray } from '../../types/value.ts';
import { defineScalar, defineSet, type FunctionDefinition } from '../definition.ts';
import { simple, withOptionalArgs } from '../overloads.ts';
import { collect } from './characters.ts';

function* splitAt(text: string, delimiter: string): Generator<string> {
  let start = 0;
  for (let at; delimiter && (at = text.indexOf(delimiter, start)) >= 0; start = at + delimiter.length)
    yield text.slice(start, at);
  yield text.slice(start);
}

function countParts(text: string, delimiter: string): number {
  let count = 1;
  for (let at = 0; delimiter && (at = text.indexOf(delimiter, at)) >= 0; at += delimiter.length) count++;
  return count;
}

function splitPart(text: string, delimiter: string, position: number): string {
  if (position === 0) throw new SqlError('22023', 'field position must not be zero');
  let before = position > 0 ? position - 1 : countParts(text, delimiter) + position;
  if (before < 0 || !delimiter) return before === 0 ? text : '';
  let start = 0;
  for (; before > 0; before--) {
    const at = text.indexOf(delimiter, start);
    if (at < 0) return '';
    start = at + delimiter.length;
  }
  const end = text.indexOf(delimiter, start);
  return end < 0 ? text.slice(start) : text.slice(start, end);
}

/** A NULL delimiter splits into characters. */
function* fields(
  text: string | null,
  delimiter: string | null,
  nullText: string | null = null,
): Generator<string | null> {
  if (!text) return;
  for (const part of delimiter === null ? text : splitAt(text, delimiter)) yield part === nullText ? null : part;
}

function fieldArray(text: string | null, delimiter: string | null, nullText?: string | null): SqlArray | null {
  return text === null ? null : sqlArray(collect(fields(text, delimiter, nullText)));
}

const SPLIT = {
  args: ['text', 'text', 'text'],
  strict: false,
  doc: 'Splits at a delimiter; a third argument stands for NULL.',
} as const;

export const splitFunctions: readonly FunctionDefinition[] = [
  simple('split_part', ['text', 'text', 'int4'], 'text', 'The nth field; a negative n counts from the end.', splitPart),
  ...withOptionalArgs(2, defineScalar({ ...SPLIT, name: 'string_to_array', returns: 'text[]', body: fieldArray })),
  ...withOptionalArgs(2, defineSet({ ...SPLIT, name: 'string_to_table', returns: 'text', body: fields })),
];
