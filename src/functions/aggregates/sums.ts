/** count, sum and avg. */
import { addIntervals, divideInterval, ZERO_INTERVAL } from '../../types/datetime/interval.ts';
import { addDecimals, DECIMAL_ZERO, decimalFromInteger, divideDecimals } from '../../types/decimal.ts';
import { checkedFloat } from '../../types/scalars/floats.ts';
import { checkedInt8 } from '../../types/scalars/integers.ts';
import type { BaseTypeName } from '../../types/sql-type.ts';
import type { Decimal, Value } from '../../types/value.ts';
import { defineAggregate, type AggregateFunction, type Reducer } from '../definition.ts';
import { combining, counting } from './reducers.ts';

export function averageOfIntegers(sum: bigint, count: number): Decimal {
  return averageOfDecimals(decimalFromInteger(sum), count);
}

export function averageOfDecimals(sum: Decimal, count: number): Decimal {
  return divideDecimals(sum, decimalFromInteger(count));
}

export function addFloats(a: number, b: number): number {
  return checkedFloat(a + b, a, b);
}

function addFloat4s(a: number, b: number): number {
  return checkedFloat(Math.fround(a + b), a, b);
}

function addIntegers(sum: bigint, value: number | bigint): bigint {
  return sum + BigInt(value);
}

interface Total<Sum> {
  sum: Sum;
  count: number;
}

function totalling<Sum>(
  zero: Sum,
  add: (sum: Sum, value: Sum) => Sum,
  finish: (sum: Sum, count: number) => Value,
): Reducer<Total<Sum>> {
  const include = (total: Total<Sum>, sum: Sum, count: number): Total<Sum> => {
    total.sum = add(total.sum, sum);
    total.count += count;
    return total;
  };
  return {
    start: () => ({ sum: zero, count: 0 }),
    add: (total: Total<Sum>, value: Sum) => include(total, value, 1),
    merge: (total, other) => include(total, other.sum, other.count),
    finish: ({ sum, count }) => (count === 0 ? null : finish(sum, count)),
  };
}

const KERNEL_TYPES: readonly BaseTypeName[] = ['int2', 'int4', 'int8', 'float8', 'numeric'];
const DOCS = { sum: 'The sum of the values that are not NULL.', avg: 'The mean of the values that are not NULL.' };

function declare(name: 'sum' | 'avg', arg: BaseTypeName, returns: BaseTypeName, reducer: Reducer): AggregateFunction {
  const kernel = KERNEL_TYPES.includes(arg) ? name : undefined;
  return defineAggregate({ name, args: [arg], returns, kernel, reducer: () => reducer, doc: DOCS[name] });
}

const count = { name: 'count', returns: 'int8', kernel: 'count', reducer: counting } as const;
const floatAverage = totalling(0, addFloats, (sum, rows) => sum / rows);

export const sumFunctions: readonly AggregateFunction[] = [
  defineAggregate({ ...count, args: [], doc: 'The number of rows, written count(*).' }),
  defineAggregate({ ...count, args: ['any'], doc: 'The number of values that are not NULL.' }),
  declare('sum', 'int2', 'int8', totalling(0n, addIntegers, checkedInt8)),
  declare('sum', 'int4', 'int8', totalling(0n, addIntegers, checkedInt8)),
  declare('sum', 'int8', 'numeric', totalling(0n, addIntegers, decimalFromInteger)),
  declare('sum', 'float4', 'float4', combining(addFloat4s)),
  declare('sum', 'float8', 'float8', combining(addFloats)),
  declare('sum', 'numeric', 'numeric', combining(addDecimals)),
  declare('sum', 'interval', 'interval', combining(addIntervals)),
  ...(['int2', 'int4', 'int8'] as const).map((type) =>
    declare('avg', type, 'numeric', totalling(0n, addIntegers, averageOfIntegers)),
  ),
  declare('avg', 'float4', 'float8', floatAverage),
  declare('avg', 'float8', 'float8', floatAverage),
  declare('avg', 'numeric', 'numeric', totalling(DECIMAL_ZERO, addDecimals, averageOfDecimals)),
  declare('avg', 'interval', 'interval', totalling(ZERO_INTERVAL, addIntervals, divideInterval)),
];
