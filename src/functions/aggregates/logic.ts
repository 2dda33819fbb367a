/** Aggregates of truth values and of bits. */
import { defineAggregate, type AggregateFunction } from '../definition.ts';
import { withAliases } from '../overloads.ts';
import { combining } from './reducers.ts';

/** JavaScript's bitwise operators serve numbers of 32 bits and bigints alike. */
const BITWISE: Readonly<Record<string, (a: number, b: number) => number>> = {
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
};

export const logicFunctions: readonly AggregateFunction[] = [
  ...withAliases(
    ['every'],
    defineAggregate({
      name: 'bool_and',
      args: ['bool'],
      returns: 'bool',
      reducer: () => combining<boolean>((a, b) => a && b),
      doc: 'Whether all the values that are not NULL are true.',
    }),
  ),
  defineAggregate({
    name: 'bool_or',
    args: ['bool'],
    returns: 'bool',
    reducer: () => combining<boolean>((a, b) => a || b),
    doc: 'Whether any value is true.',
  }),
  ...Object.entries(BITWISE).flatMap(([operation, combine]) =>
    (['int2', 'int4', 'int8'] as const).map((type) =>
      defineAggregate({
        name: `bit_${operation}`,
        args: [type],
        returns: type,
        reducer: () => combining(combine),
        doc: `The bitwise ${operation.toUpperCase()} of the values that are not NULL.`,
      }),
    ),
  ),
];
