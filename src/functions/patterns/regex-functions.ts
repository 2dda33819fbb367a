import { SqlError, unlessRefused } from '../../types/errors.ts';
import { sqlArray, type SqlArray } from '../../types/value.ts';
import {
  defineScalar,
  defineSet,
  type Body,
  type FunctionDefinition,
  type Sieve,
  type TypeSpec,
} from '../definition.ts';
import { simple, withOptionalArgs } from '../overloads.ts';
import { rememberLast } from '../remember.ts';
import { advance, charLength, collect, positionAt, TextBuilder } from '../strings/characters.ts';
import type { TextTest } from './like.ts';
import { matchOperators } from './predicates.ts';
import { compileRegex, regexCost, type Regex, type Spans } from './regex/regex.ts';
import { similarToRegex } from './similar.ts';

type Compile = (pattern: string, flags?: string) => Regex;

/** One for each call site. `refuser` names a function that does not take the `g` flag. */
function compiler(refuser?: string): Compile {
  const withFlags = rememberLast((flags: string) => {
    if (refuser && flags.includes('g')) {
      const hint = refuser === 'regexp_match' ? 'Use the regexp_matches function instead.' : undefined;
      throw new SqlError('22023', `${refuser}() does not support the "global" option`, { hint });
    }
    return rememberLast((pattern: string) => compileRegex(pattern, flags));
  });
  return (pattern, flags = '') => withFlags(flags)(pattern);
}

function tester(flags: string): (pattern: string) => TextTest {
  return (pattern) => {
    const regex = compileRegex(pattern, flags);
    return (text) => regex.test(text);
  };
}

/** A pattern's error is left to the first row that reaches it. */
function regexSieve(pattern: string): Sieve | undefined {
  const literals = unlessRefused(() => compileRegex(pattern))?.literals ?? [];
  return literals.length > 0 ? { parts: ['', ...literals, ''], decides: false } : undefined;
}

function groupText(text: string, spans: Spans, group: number): string | null {
  return spans[2 * group] >= 0 ? text.slice(spans[2 * group], spans[2 * group + 1]) : null;
}

/** The groups, or the whole match when there are none. */
function captured(text: string, spans: Spans): SqlArray {
  const count = spans.length / 2 - 1;
  return sqlArray(
    count === 0 ? [groupText(text, spans, 0)] : Array.from({ length: count }, (_, i) => groupText(text, spans, i + 1)),
  );
}

function firstCapture(text: string, regex: Regex): string | null {
  const spans = regex.first(text);
  return spans ? groupText(text, spans, Math.min(regex.groupCount, 1)) : null;
}

function checkParameter(name: string, value: number, least: number, most = Infinity): void {
  if (value < least || value > most) throw new SqlError('22023', `invalid value for parameter "${name}": ${value}`);
}

/** `start` counts characters from 1. */
function matchesFrom(text: string, regex: Regex, start: number): Iterable<Spans> {
  checkParameter('start', start, 1);
  return start > 1 && start > charLength(text) + 1 ? [] : regex.all(text, advance(text, start - 1));
}

function firstMatch(text: string, regex: Regex): Spans[] {
  const spans = regex.first(text);
  return spans ? [spans] : [];
}

/** The start and end of one group of the nth match. */
function nthSpan(text: string, regex: Regex, start: number, nth: number, group: number): Spans | undefined {
  const matches = matchesFrom(text, regex, start);
  checkParameter('n', nth, 1);
  checkParameter('subexpr', group, 0);
  const index = regex.groupCount === 0 && group === 1 ? 0 : group;
  let seen = 0;
  for (const spans of matches)
    if (++seen === nth) return spans[2 * index] >= 0 ? spans.slice(2 * index, 2 * index + 2) : undefined;
  return undefined;
}

/** Literal text, and the numbers of the groups to put between. */
function parseReplacement(replacement: string): (string | number)[] {
  return replacement.split(/(\\[1-9&\\])/).map((part, index) => {
    if (index % 2 === 0) return part;
    return part[1] === '\\' ? '\\' : part[1] === '&' ? 0 : Number(part[1]);
  });
}

function replacer(): (
  text: string,
  pattern: string,
  replacement: string,
  start: number,
  nth?: number,
  flags?: string,
) => string {
  const compile = compiler();
  const partsOf = rememberLast(parseReplacement);
  return (text, pattern, replacement, start, nth, flags) => {
    const regex = compile(pattern, flags);
    const wanted = nth ?? (regex.global ? 0 : 1);
    checkParameter('n', wanted, 0);
    const result = new TextBuilder();
    let done = 0;
    let seen = 0;
    for (const spans of wanted === 1 && start === 1 ? firstMatch(text, regex) : matchesFrom(text, regex, start)) {
      if (++seen < wanted) continue;
      result.add(text.slice(done, spans[0]));
      for (const part of partsOf(replacement))
        result.add(typeof part === 'string' ? part : (groupText(text, spans, part) ?? ''));
      done = spans[1];
      if (wanted > 0) break;
    }
    result.add(text.slice(done));
    return result.toString();
  };
}

/** An empty match at either end, or straight after another match, does not split. */
function* split(text: string, regex: Regex): Generator<string> {
  let done = 0;
  for (const [start, end] of regex.all(text)) {
    if (start === text.length || end === done) continue;
    yield text.slice(done, start);
    done = end;
  }
  yield text.slice(done);
}

/** A function of a text, a pattern and optional further arguments. */
function regexFunction(
  name: string,
  optional: TypeSpec[],
  returns: TypeSpec,
  doc: string,
  make: (compile: Compile) => Body,
): FunctionDefinition[] {
  return withOptionalArgs(
    2,
    defineScalar({
      name,
      args: ['text', 'text', ...optional],
      returns,
      doc,
      patternCost: regexCost,
      bind: () => make(compiler(name)),
    }),
  );
}

const REPLACE = { name: 'regexp_replace', returns: 'text', patternCost: regexCost } as const;

export const regexFunctions: readonly FunctionDefinition[] = [
  ...matchOperators('~', 'Whether a regular expression matches.', tester(''), regexCost, regexSieve),
  ...matchOperators('~*', 'The same, ignoring the case of ASCII letters.', tester('i'), regexCost),
  ...withOptionalArgs(
    1,
    simple(
      'similar_to_escape',
      ['text', 'text'],
      'text',
      'The regular expression for a SIMILAR TO pattern.',
      similarToRegex,
    ),
  ),
  ...regexFunction(
    'substring',
    [],
    'text',
    'The first group of the first match, or all of it.',
    (compile) => (text: string, pattern: string) => firstCapture(text, compile(pattern)),
  ),
  defineScalar({
    name: 'substring',
    args: ['text', 'text', 'text'],
    returns: 'text',
    doc: 'The marked part of a SIMILAR TO pattern.',
    patternCost: regexCost,
    body: (text: string, pattern: string, escape: string) =>
      firstCapture(text, compileRegex(similarToRegex(pattern, escape))),
  }),
  ...regexFunction(
    'regexp_like',
    ['text'],
    'bool',
    'Whether a regular expression matches.',
    (compile) => (text: string, pattern: string, flags?: string) => compile(pattern, flags).test(text),
  ),
  ...regexFunction(
    'regexp_match',
    ['text'],
    'text[]',
    'The groups of the first match.',
    (compile) => (text: string, pattern: string, flags?: string) => {
      const spans = compile(pattern, flags).first(text);
      return spans ? captured(text, spans) : null;
    },
  ),
  ...regexFunction(
    'regexp_count',
    ['int4', 'text'],
    'int4',
    'The number of matches.',
    (compile) =>
      (text: string, pattern: string, start = 1, flags?: string) => {
        let count = 0;
        for (
          const matches = matchesFrom(text, compile(pattern, flags), start)[Symbol.iterator]();
          !matches.next().done;
        )
          count++;
        return count;
      },
  ),
  ...regexFunction(
    'regexp_instr',
    ['int4', 'int4', 'int4', 'text', 'int4'],
    'int4',
    'Where the nth match, or a group of it, starts or ends; 0 when there is none.',
    (compile) =>
      (text: string, pattern: string, start = 1, nth = 1, end = 0, flags = '', group = 0) => {
        checkParameter('endoption', end, 0, 1);
        return positionAt(text, nthSpan(text, compile(pattern, flags), start, nth, group)?.[end] ?? -1);
      },
  ),
  ...regexFunction(
    'regexp_substr',
    ['int4', 'int4', 'text', 'int4'],
    'text',
    'The nth match, or a group of it.',
    (compile) =>
      (text: string, pattern: string, start = 1, nth = 1, flags = '', group = 0) => {
        const span = nthSpan(text, compile(pattern, flags), start, nth, group);
        return span ? groupText(text, span, 0) : null;
      },
  ),
  ...regexFunction(
    'regexp_split_to_array',
    ['text'],
    'text[]',
    'The parts between matches.',
    (compile) => (text: string, pattern: string, flags?: string) =>
      sqlArray(collect(split(text, compile(pattern, flags)))),
  ),
  ...withOptionalArgs(
    2,
    defineSet({
      name: 'regexp_split_to_table',
      patternCost: regexCost,
      args: ['text', 'text', 'text'],
      returns: 'text',
      doc: 'The parts between matches.',
      bind: () => {
        const compile = compiler('regexp_split_to_table');
        return (text: string, pattern: string, flags?: string) => split(text, compile(pattern, flags));
      },
    }),
  ),
  ...withOptionalArgs(
    2,
    defineSet({
      name: 'regexp_matches',
      patternCost: regexCost,
      args: ['text', 'text', 'text'],
      returns: 'text[]',
      doc: 'The groups of the first match, or with the g flag of every match.',
      bind: () => {
        const compile = compiler();
        return function* (text: string, pattern: string, flags?: string) {
          const regex = compile(pattern, flags);
          for (const spans of regex.all(text)) {
            yield captured(text, spans);
            if (!regex.global) return;
          }
        };
      },
    }),
  ),
  ...withOptionalArgs(
    3,
    defineScalar({
      ...REPLACE,
      args: ['text', 'text', 'text', 'text'],
      doc: 'Replaces the first match, or with the g flag every match.',
      bind: () => {
        const replace = replacer();
        return (text: string, pattern: string, replacement: string, flags?: string) =>
          replace(text, pattern, replacement, 1, undefined, flags);
      },
    }),
  ),
  ...withOptionalArgs(
    4,
    defineScalar({
      ...REPLACE,
      args: ['text', 'text', 'text', 'int4', 'int4', 'text'],
      doc: 'Replaces the nth match from a position on; 0 means all.',
      bind: replacer,
    }),
  ),
];
