import { magnitude } from '../../types/decimal.ts';
import { divisionByZero } from '../../types/errors.ts';
import { checkedInt2, checkedInt4, checkedInt8 } from '../../types/scalars/integers.ts';
import { defineScalar, type Body, type ScalarFunction } from '../definition.ts';
import { operationsOn, type Bodies } from './declare.ts';

export function gcd(a: bigint, b: bigint): bigint {
  while (b !== 0n) [a, b] = [b, a % b];
  return magnitude(a);
}

export function lcm(a: bigint, b: bigint): bigint {
  return a === 0n ? a : magnitude((a / gcd(a, b)) * b);
}

function nonZero<Integer extends number | bigint>(divisor: Integer): Integer {
  if (!divisor) throw divisionByZero();
  return divisor;
}

function narrowBodies(checked: (value: number) => number): Bodies {
  return {
    add: (a: number, b: number) => checked(a + b),
    subtract: (a: number, b: number) => checked(a - b),
    multiply: (a: number, b: number) => checked(a * b),
    divide: (a: number, b: number) => checked(Math.trunc(a / nonZero(b))),
    modulo: (a: number, b: number) => (a % nonZero(b)) | 0,
    plus: (a: number) => a,
    negate: (a: number) => checked(-a),
    abs: (a: number) => checked(Math.abs(a)),
    and: (a: number, b: number) => a & b,
    or: (a: number, b: number) => a | b,
    xor: (a: number, b: number) => a ^ b,
    not: (a: number) => ~a,
  };
}

function shifts(type: 'int2' | 'int4' | 'int8', left: Body, right: Body): ScalarFunction[] {
  const signature = { args: [type, 'int4'], returns: type } as const;
  return [
    defineScalar({ ...signature, name: '<<', doc: 'Shifts the bits left.', body: left }),
    defineScalar({ ...signature, name: '>>', doc: 'Shifts the bits right, keeping the sign.', body: right }),
  ];
}

const shiftRight = (a: number, count: number): number => a >> count;

export const integerFunctions: readonly ScalarFunction[] = [
  ...operationsOn('int2', narrowBodies(checkedInt2)),
  ...operationsOn('int4', {
    ...narrowBodies(checkedInt4),
    gcd: (a: number, b: number) => checkedInt4(Number(gcd(BigInt(a), BigInt(b)))),
    lcm: (a: number, b: number) => checkedInt4(Number(lcm(BigInt(a), BigInt(b)))),
  }),
  ...operationsOn('int8', {
    add: (a: bigint, b: bigint) => checkedInt8(a + b),
    subtract: (a: bigint, b: bigint) => checkedInt8(a - b),
    multiply: (a: bigint, b: bigint) => checkedInt8(a * b),
    divide: (a: bigint, b: bigint) => checkedInt8(a / nonZero(b)),
    modulo: (a: bigint, b: bigint) => a % nonZero(b),
    plus: (a: bigint) => a,
    negate: (a: bigint) => checkedInt8(-a),
    abs: (a: bigint) => checkedInt8(magnitude(a)),
    and: (a: bigint, b: bigint) => a & b,
    or: (a: bigint, b: bigint) => a | b,
    xor: (a: bigint, b: bigint) => a ^ b,
    not: (a: bigint) => ~a,
    gcd: (a: bigint, b: bigint) => checkedInt8(gcd(a, b)),
    lcm: (a: bigint, b: bigint) => checkedInt8(lcm(a, b)),
  }),
  ...shifts('int2', (a: number, count: number) => ((a << count) << 16) >> 16, shiftRight),
  ...shifts('int4', (a: number, count: number) => a << count, shiftRight),
  ...shifts(
    'int8',
    (a: bigint, count: number) => BigInt.asIntN(64, a << BigInt(count & 63)),
    (a: bigint, count: number) => a >> BigInt(count & 63),
  ),
];
