/** The canonical text that is jsonb's scalar form: keys sorted and unique, one spelling of each string and number. */
import { compareText } from '../compare-primitives.ts';
import { formatDecimal, MAX_SCALE, parseDecimal } from '../decimal.ts';
import { parseJson, type JsonBuilder } from './parse.ts';
import { kindOf, unquote, type JsonMember } from './scan.ts';

const SHORT_TEXT = 128;

/**
 * Concatenation does not copy, so text nested deeply is not copied once for each level. But it keeps an object for each
 * part, so parts are joined unless one of them is nearly all of the text.
 */
export function concatenated(parts: readonly string[], separator: string): string {
  let [total, longest] = [0, 0];
  for (const { length } of parts) [total, longest] = [total + length, Math.max(longest, length)];
  const isLopsided = longest > SHORT_TEXT && total - longest < longest / 4 && parts.length < longest / SHORT_TEXT;
  return isLopsided ? parts.reduce((text, part) => text + separator + part) : parts.join(separator);
}

export function jsonbArray(elements: readonly string[]): string {
  return `[${concatenated(elements, ', ')}]`;
}

/** Printable ASCII other than a quote or a backslash. */
const PLAIN_KEY = /^[ !#-[\]-~]*$/;

interface Member {
  readonly key: string;
  readonly size: number;
  readonly text: string;
}

function memberOf([key, value]: JsonMember): Member {
  return PLAIN_KEY.test(key)
    ? { key, size: key.length, text: `"${key}": ${value}` }
    : { key, size: Buffer.byteLength(key), text: `${JSON.stringify(key)}: ${value}` };
}

function compareMembers(a: Member, b: Member): number {
  return a.size - b.size || compareText(a.key, b.key);
}

/** Shorter keys come first. Of members with the same key, the last one counts. */
export function jsonbObject(members: readonly JsonMember[]): string {
  let all = members.map(memberOf);
  if (all.some((member, index) => index > 0 && compareMembers(all[index - 1], member) >= 0))
    all = all.sort(compareMembers).filter(({ key }, index, sorted) => key !== sorted[index + 1]?.key);
  const parts = all.map(({ text }) => text);
  return `{${concatenated(parts, ', ')}}`;
}

function canonicalScalar(token: string): string {
  if (token[0] === '"') return token.includes('\\') ? JSON.stringify(unquote(token)) : token;
  const respell = kindOf(token) === 'number' && (token.length > MAX_SCALE || /^-0|e/i.test(token));
  return respell ? formatDecimal(parseDecimal(token)) : token;
}

const canonical: JsonBuilder<string> = {
  scalar: canonicalScalar,
  array: jsonbArray,
  condense: (items) => concatenated(items, ', '),
  object: (members) => jsonbObject(members.map(([key, value]) => [unquote(key), value])),
};

export function parseJsonb(text: string): string {
  return parseJson(text, canonical);
}

/** Scalars and keys are their tokens. */
export type JsonTree = string | JsonTree[] | Map<string, JsonTree>;

const tree: JsonBuilder<JsonTree> = {
  scalar: (token) => token,
  array: (items) => items,
  object: (members) => new Map(members),
};

export function treeOf(jsonb: string): JsonTree {
  return parseJson(jsonb, tree);
}
