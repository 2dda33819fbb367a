import type { Value } from '../../types/value.ts';
import { defineScalar, type ScalarFunction } from '../definition.ts';

const signature = { args: ['any'], variadic: true, strict: false, returns: 'int4' } as const;

export const nullCountFunctions: readonly ScalarFunction[] = [
  defineScalar({
    ...signature,
    name: 'num_nulls',
    doc: 'How many arguments are NULL.',
    body: (...values: Value[]) => values.filter((value) => value === null).length,
  }),
  defineScalar({
    ...signature,
    name: 'num_nonnulls',
    doc: 'How many arguments are not NULL.',
    body: (...values: Value[]) => values.filter((value) => value !== null).length,
  }),
];
