/**
 * Finds the parts of JSON text that is known to be valid, without building a tree. A part is a slice of the
 * text, so a part of canonical jsonb is canonical too. Values have no white space around them.
 */
import { SqlError } from '../errors.ts';
import { invalidJson } from './parse.ts';

export type JsonKind = 'object' | 'array' | 'string' | 'number' | 'boolean' | 'null';
export type JsonMember = readonly [key: string, value: string];

const QUOTE = 0x22;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
/** Setting this bit turns square brackets into braces. */
const BRACE_BIT = 0x20;
const OPEN = 0x7b;
const CLOSE = 0x7d;

/** For regular expressions that must step over strings. */
export const STRING_PATTERN = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;

export function kindOf(json: string): JsonKind {
  switch (json[0]) {
    case '{':
      return 'object';
    case '[':
      return 'array';
    case '"':
      return 'string';
    case 't':
    case 'f':
      return 'boolean';
    case 'n':
      return 'null';
    default:
      return 'number';
  }
}

export function isContainer(json: string): boolean {
  return json[0] === '{' || json[0] === '[';
}

/** The text that a string token stands for. */
export function unquote(token: string): string {
  if (!token.includes('\\')) return token.slice(1, -1);
  const text = JSON.parse(token) as string;
  if (text.includes('\0')) {
    const detail = '\\u0000 cannot be converted to text.';
    throw new SqlError('22P05', 'unsupported Unicode escape sequence', { detail });
  }
  if (!text.isWellFormed()) throw invalidJson('Unicode low surrogate must follow a high surrogate.');
  return text;
}

/** What `->>` gives: a string's content, NULL for null, and otherwise the JSON itself. */
export function jsonAsText(json: string): string | null {
  return json[0] === '"' ? unquote(json) : json === 'null' ? null : json;
}

function skipSpace(json: string, at: number): number {
  while (json.charCodeAt(at) <= 0x20) at++;
  return at;
}

function stringEnd(json: string, at: number): number {
  for (at++; ; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) return at + 1;
    if (code === BACKSLASH) at++;
  }
}

function valueEnd(json: string, at: number): number {
  let code = json.charCodeAt(at);
  if (code === QUOTE) return stringEnd(json, at);
  if ((code | BRACE_BIT) !== OPEN) {
    while (code > 0x20 && code !== COMMA && (code | BRACE_BIT) !== CLOSE) code = json.charCodeAt(++at);
    return at;
  }
  let depth = 0;
  do {
    code = json.charCodeAt(at);
    at = code === QUOTE ? stringEnd(json, at) : at + 1;
    if ((code | BRACE_BIT) === OPEN) depth++;
    else if ((code | BRACE_BIT) === CLOSE) depth--;
  } while (depth > 0);
  return at;
}

/** Steps over one separator and the white space around it. Past the closing bracket, that is the end of the text. */
function nextPart(json: string, at: number): number {
  return skipSpace(json, skipSpace(json, at) + 1);
}

function firstPart(json: string): number {
  const at = skipSpace(json, 1);
  return at === json.length - 1 ? json.length : at;
}

export function elementsOf(array: string): string[] {
  const elements: string[] = [];
  for (let at = firstPart(array); at < array.length;) {
    const end = valueEnd(array, at);
    elements.push(array.slice(at, end));
    at = nextPart(array, end);
  }
  return elements;
}

export function membersOf(object: string): JsonMember[] {
  const parts = elementsOf(object);
  const members: JsonMember[] = [];
  for (let i = 0; i < parts.length; i += 2) members.push([unquote(parts[i]), parts[i + 1]]);
  return members;
}

/** A negative index counts from the end. */
export function elementAt(json: string, index: number): string | undefined {
  if (json[0] !== '[') return undefined;
  if (index < 0) return elementsOf(json).at(index);
  for (let at = firstPart(json); at < json.length; index--) {
    const end = valueEnd(json, at);
    if (index === 0) return json.slice(at, end);
    at = nextPart(json, end);
  }
  return undefined;
}

/** In json, keys may repeat, and the last one counts. */
export function jsonField(json: string, key: string): string | undefined {
  return json[0] === '{' ? membersOf(json).findLast(([name]) => name === key)?.[1] : undefined;
}

/** In jsonb a key has one spelling, `token`, and the separators are ': ' and ', '. */
export function jsonbField(jsonb: string, token: string): string | undefined {
  if (jsonb[0] !== '{') return undefined;
  for (let at = 1; at < jsonb.length - 1;) {
    const start = stringEnd(jsonb, at) + 2;
    const end = valueEnd(jsonb, start);
    if (start - 2 - at === token.length && jsonb.startsWith(token, at)) return jsonb.slice(start, end);
    at = end + 2;
  }
  return undefined;
}
