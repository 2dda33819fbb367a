import { lowerAscii } from '../../types/identifiers.ts';
import { asBuffer } from '../../types/vector.ts';
import { defineScalar, type ScalarFunction, type Sieve } from '../definition.ts';
import { rememberLast } from '../remember.ts';
import { compileLike, likeCost, likeEscape, likeSieve, type TextTest } from './like.ts';
import { matchOperators } from './predicates.ts';

function compileCaseless(pattern: string): TextTest {
  const test = compileLike(lowerAscii(pattern));
  return (text) => test(lowerAscii(text));
}

function caselessSieve(pattern: string): Sieve | undefined {
  const sieve = likeSieve(lowerAscii(pattern));
  return sieve && { ...sieve, caseless: true };
}

function latin1(bytes: Uint8Array): string {
  return asBuffer(bytes).toString('latin1');
}

const ESCAPE = { name: 'like_escape', doc: 'Rewrites a LIKE pattern to use the backslash as its escape.' };

export const likeFunctions: readonly ScalarFunction[] = [
  ...matchOperators('~~', 'LIKE.', compileLike, likeCost, likeSieve),
  ...matchOperators('~~*', 'ILIKE, which ignores the case of ASCII letters.', compileCaseless, likeCost, caselessSieve),
  ...[true, false].map((wanted) =>
    defineScalar({
      name: wanted ? '~~' : '!~~',
      args: ['bytea', 'bytea'],
      returns: 'bool',
      doc: wanted ? 'LIKE, byte by byte.' : 'The opposite of ~~.',
      patternCost: () => 'medium',
      bind: () => {
        const testOf = rememberLast(compileLike);
        return (bytes: Uint8Array, pattern: Uint8Array) => testOf(latin1(pattern))(latin1(bytes)) === wanted;
      },
    }),
  ),
  defineScalar({ ...ESCAPE, args: ['text', 'text'], returns: 'text', body: likeEscape }),
  defineScalar({
    ...ESCAPE,
    args: ['bytea', 'bytea'],
    returns: 'bytea',
    body: (pattern: Uint8Array, escape: Uint8Array) =>
      Buffer.from(likeEscape(latin1(pattern), latin1(escape)), 'latin1'),
  }),
];
