import { defineScalar, type ScalarFunction, type Signature } from '../definition.ts';
import { rememberLast } from '../remember.ts';
import type { TextTest } from './like.ts';

/** A matching operator and its negation, for each string type. A bpchar is matched with its padding. */
export function matchOperators(
  name: string,
  doc: string,
  compile: (pattern: string) => TextTest,
  patternCost: Signature['patternCost'],
  sieveOf?: ScalarFunction['sieve'],
): ScalarFunction[] {
  return (['text', 'bpchar', 'name'] as const).flatMap((type) =>
    [true, false].map((wanted) =>
      defineScalar({
        name: wanted ? name : `!${name}`,
        args: [type, 'text'],
        returns: 'bool',
        doc: wanted ? doc : `The opposite of ${name}.`,
        patternCost,
        sieve(pattern) {
          const sieve = sieveOf?.(pattern);
          return sieve && { ...sieve, negated: !wanted };
        },
        bind: () => {
          const testOf = rememberLast(compile);
          return (text: string, pattern: string) => testOf(pattern)(text) === wanted;
        },
      }),
    ),
  );
}
