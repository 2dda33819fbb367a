/**
 * LIKE. A pattern is a list of segments between `%`s. Each has a fixed number of characters, so the leftmost
 * place for it is always the best one and nothing is ever retried.
 */
import { SqlError } from '../../types/errors.ts';
import type { PatternCost, Sieve } from '../definition.ts';
import { charLength, TextBuilder, unitsAt, unitsBefore } from '../strings/characters.ts';

/** Literal runs with one `_` between each and the next. */
type Segment = string[];

export type TextTest = (text: string) => boolean;

const MAX_PATTERN_LENGTH = 1_000_000;
/** A search costs up to the text's length times the segment's `_`s, and cannot be cancelled, so it is bounded. */
const BASE_STEPS = 20_000_000;
const STEPS_PER_CHAR = 32;

export function likeCost(pattern: string): PatternCost {
  return pattern.split('_', STEPS_PER_CHAR).length < STEPS_PER_CHAR ? 'low' : 'high';
}

function tooComplex(): SqlError {
  return new SqlError('54000', 'LIKE pattern is too complex');
}

/** Where the segment ends if it begins at `start`, or -1. */
function matchForward(text: string, segment: Segment, start: number): number {
  let at = start;
  for (let i = 0; i < segment.length; i++) {
    if (i > 0) at += unitsAt(text, at);
    if (at > text.length || !text.startsWith(segment[i], at)) return -1;
    at += segment[i].length;
  }
  return at;
}

/** Where the segment begins if it ends with the text, or a negative number. */
function matchBackward(text: string, segment: Segment): number {
  let at = text.length;
  for (let i = segment.length - 1; i >= 0; i--) {
    if (!text.endsWith(segment[i], at)) return -1;
    at -= segment[i].length;
    if (i > 0) at -= unitsBefore(text, at);
  }
  return at;
}

function search(text: string, segment: Segment, from: number): number {
  let allowance = BASE_STEPS + STEPS_PER_CHAR * text.length;
  for (let at = from; at <= text.length; at += unitsAt(text, at)) {
    if ((allowance -= segment.length) < 0) throw tooComplex();
    at = text.indexOf(segment[0], at);
    if (at < 0) break;
    const end = matchForward(text, segment, at);
    if (end >= 0) return end;
  }
  return -1;
}

function testOf(segments: readonly Segment[]): TextTest {
  const first = segments[0];
  const last = segments.at(-1)!;
  if (segments.length === 1) return (text) => matchForward(text, first, 0) === text.length;
  const middle = segments.slice(1, -1);
  if (segments.every((segment) => segment.length === 1)) {
    const [prefix, suffix, inner] = [first[0], last[0], middle[0]?.[0]];
    if (middle.length === 0 && !suffix) return (text) => text.startsWith(prefix);
    if (middle.length === 0 && !prefix) return (text) => text.endsWith(suffix);
    if (middle.length === 1 && !prefix && !suffix) return (text) => text.includes(inner);
  }
  return (text) => {
    let at = matchForward(text, first, 0);
    for (let i = 0; i < middle.length && at >= 0; i++) at = search(text, middle[i], at);
    return at >= 0 && matchBackward(text, last) >= at;
  };
}

/** Undefined when the pattern ends in an escape. */
function segmentsOf(pattern: string): Segment[] | undefined {
  const segments: Segment[] = [['']];
  for (let at = 0; at < pattern.length; at++) {
    const segment = segments.at(-1)!;
    if (pattern[at] === '%') segments.push(['']);
    else if (pattern[at] === '_') segment.push('');
    else if (pattern[at] === '\\' && ++at === pattern.length) return undefined;
    else segment[segment.length - 1] += pattern[at];
  }
  return segments;
}

export function compileLike(pattern: string): TextTest {
  if (pattern.length > MAX_PATTERN_LENGTH) throw tooComplex();
  const segments = segmentsOf(pattern);
  return segments ? testOf(segments) : failOnReaching(pattern.slice(0, -1));
}

/** A `_` is taken for a `%`, which lets too much through. */
export function likeSieve(pattern: string): Sieve | undefined {
  const segments = pattern.length <= MAX_PATTERN_LENGTH ? segmentsOf(pattern) : undefined;
  const parts = segments?.flat() ?? [];
  return parts.length > 1 ? { parts, decides: parts.length === segments!.length } : undefined;
}

/** A dangling escape is an error only for a text that matches up to it. */
function failOnReaching(prefix: string): TextTest {
  const reaches = compileLike(`${prefix}_%`);
  return (text) => {
    if (reaches(text)) throw new SqlError('22025', 'LIKE pattern must not end with escape character');
    return false;
  };
}

export function checkEscape(escape: string): void {
  if (charLength(escape) > 1)
    throw new SqlError('22025', 'invalid escape string', { hint: 'Escape string must be empty or one character.' });
}

/** Rewrites a pattern so that its escape character is the backslash. */
export function likeEscape(pattern: string, escape: string): string {
  checkEscape(escape);
  if (escape === '\\') return pattern;
  const result = new TextBuilder();
  let escaped = false;
  for (const char of pattern) {
    const isEscape: boolean = char === escape && !escaped;
    result.add(isEscape ? '\\' : char === '\\' && !escaped ? '\\\\' : char);
    escaped = isEscape;
  }
  return result.toString();
}
