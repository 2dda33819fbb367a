import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileLike } from '../../src/functions/patterns/like.ts';
import { backtrackingEngine } from '../../src/functions/patterns/regex/backtrack.ts';
import { linearEngine } from '../../src/functions/patterns/regex/linear.ts';
import { nativeEngine } from '../../src/functions/patterns/regex/native.ts';
import { parseRegex } from '../../src/functions/patterns/regex/parse.ts';
import { compileRegex } from '../../src/functions/patterns/regex/regex.ts';

const runs = { seed: 1, numRuns: 500 };
const stringOf = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((parts) => parts.join(''));
const texts = stringOf('a', 'b', ' ', '🌧');
const failure = (code) => expect.objectContaining({ code });

test('LIKE agrees with the regular expression that it stands for', () => {
  const agrees = fc.property(texts, stringOf('a', 'b', '🌧', '%', '_'), (text, pattern) => {
    const expected = new RegExp(`^${pattern.replaceAll('%', '.*').replaceAll('_', '.')}$`, 'u').test(text);
    expect(compileLike(pattern)(text)).toBe(expected);
  });
  fc.assert(agrees, runs);
});

test('the two regular expression engines find the same match', () => {
  const patterns = stringOf('a', 'b*', '.', '(a|ab)', '(b?a)+', '[^a]{1,2}', '\\m', '\\y', '$', '(?<!a)');
  const agrees = fc.property(texts, patterns, (text, pattern) => {
    const { tree, groupCount } = parseRegex(pattern, '');
    const span = (engine) => engine.searcher(text)(0)?.slice(0, 2);
    expect(span(backtrackingEngine(tree, groupCount))).toEqual(span(linearEngine(tree)));
  });
  fc.assert(agrees, runs);
});

test('patterns that make a backtracker explode are answered', () => {
  const text = 'a'.repeat(50_000);
  expect(compileRegex('(a*)*b').test(text)).toBe(false);
  expect(compileLike(`${'%a'.repeat(100)}%b`)(text)).toBe(false);
});

test('patterns past a limit are refused', () => {
  const text = 'a'.repeat(50_000);
  expect(() => compileRegex('(a*)*\\1b').test(text)).toThrow(failure('54000'));
  expect(() => compileLike(`%${'a_'.repeat(2000)}b%`)(text)).toThrow(failure('54000'));
  expect(() => compileRegex('((a{255}){255}){255}')).toThrow(failure('2201B'));
  expect(() => compileRegex('('.repeat(10_000))).toThrow(failure('2201B'));
});

test("the runtime's engine finds the same match and groups as the linear one", () => {
  const pieces = [
    'a',
    'b*',
    '.',
    '.*',
    '(a|ab)',
    '(a|b)+',
    '(?:ab)?',
    '([^b]+)',
    '(b+?)',
    'a{1,2}',
    '(b|)',
    '\\y',
    '$',
    '^',
  ];
  const agrees = fc.property(texts, stringOf(...pieces), fc.constantFrom('', 'n'), (text, pattern, flags) => {
    const { tree } = parseRegex(pattern, flags);
    const linear = linearEngine(tree);
    const outcome = (engine) => [engine.test(text), engine.searcher(text)(0)];
    expect(outcome(nativeEngine(tree, linear))).toEqual(outcome(linear));
  });
  fc.assert(agrees, { seed: 1, numRuns: 5000 });
});
