import {
  absDecimal,
  addDecimals,
  checkedDecimal,
  DECIMAL_NAN,
  decimalFromInteger,
  digitsAt,
  divideDecimals,
  divideWhole,
  moduloDecimals,
  multiplyDecimals,
  negateDecimal,
  numericOverflow,
  roundDecimal,
  roundTowards,
  signOf,
  sqrtDecimal,
  subtractDecimals,
  trimScale,
  truncateDecimal,
} from '../../types/decimal.ts';
import { SqlError } from '../../types/errors.ts';
import type { Decimal } from '../../types/value.ts';
import { defineScalar, type ScalarFunction } from '../definition.ts';
import { operationsOn } from './declare.ts';
import { gcd, lcm } from './integers.ts';
import { expDecimal, lnDecimal, logDecimal, powerDecimal } from './numeric-powers.ts';

/** The largest number whose factorial numeric can hold. */
const MAX_FACTORIAL = 32_177n;
const TEN = decimalFromInteger(10);

function onCommonScale(operation: (a: bigint, b: bigint) => bigint): (a: Decimal, b: Decimal) => Decimal {
  return (a, b) => {
    const scale = Math.max(a.scale, b.scale);
    return a.special || b.special
      ? DECIMAL_NAN
      : checkedDecimal(operation(digitsAt(a, scale), digitsAt(b, scale)), scale);
  };
}

/** Halving the range keeps the factors of each multiplication alike in size. */
function productOfRange(first: bigint, last: bigint): bigint {
  if (first >= last) return first;
  const middle = (first + last) / 2n;
  return productOfRange(first, middle) * productOfRange(middle + 1n, last);
}

function factorial(n: bigint): Decimal {
  if (n < 0n) throw new SqlError('22003', 'factorial of a negative number is undefined');
  if (n > MAX_FACTORIAL) throw numericOverflow();
  return decimalFromInteger(productOfRange(1n, n));
}

const ofTwo = { args: ['numeric', 'numeric'], returns: 'numeric' } as const;
const toPlaces = { args: ['numeric', 'int4'], returns: 'numeric' } as const;

export const numericFunctions: readonly ScalarFunction[] = [
  ...operationsOn('numeric', {
    add: addDecimals,
    subtract: subtractDecimals,
    multiply: multiplyDecimals,
    divide: divideDecimals,
    modulo: moduloDecimals,
    plus: (x: Decimal) => x,
    negate: negateDecimal,
    abs: absDecimal,
    gcd: onCommonScale(gcd),
    lcm: onCommonScale(lcm),
    ceil: (x: Decimal) => roundTowards(x, 1),
    floor: (x: Decimal) => roundTowards(x, -1),
    round: roundDecimal,
    trunc: truncateDecimal,
    sign: (x: Decimal) => (x.special === 'NaN' ? x : decimalFromInteger(signOf(x))),
    sqrt: sqrtDecimal,
    exp: expDecimal,
    ln: lnDecimal,
    log10: (x: Decimal) => logDecimal(TEN, x),
    power: powerDecimal,
  }),
  defineScalar({
    ...ofTwo,
    name: 'log',
    doc: 'The logarithm of the second number to the first as base.',
    body: logDecimal,
  }),
  defineScalar({ ...ofTwo, name: 'div', doc: 'The quotient without its fraction.', body: divideWhole }),
  defineScalar({
    ...toPlaces,
    name: 'round',
    kernel: 'round',
    doc: 'Rounds to so many decimals; a half goes outwards.',
    body: roundDecimal,
  }),
  defineScalar({
    ...toPlaces,
    name: 'trunc',
    kernel: 'trunc',
    doc: 'Keeps only so many decimals.',
    body: truncateDecimal,
  }),
  defineScalar({
    name: 'factorial',
    args: ['int8'],
    returns: 'numeric',
    doc: 'The product of 1 up to the number.',
    body: factorial,
  }),
  defineScalar({
    name: 'scale',
    args: ['numeric'],
    returns: 'int4',
    doc: 'How many decimals the number shows.',
    body: (x: Decimal) => (x.special ? null : x.scale),
  }),
  defineScalar({
    name: 'min_scale',
    args: ['numeric'],
    returns: 'int4',
    doc: 'How many decimals the number needs.',
    body: (x: Decimal) => (x.special ? null : trimScale(x).scale),
  }),
  defineScalar({
    name: 'trim_scale',
    args: ['numeric'],
    returns: 'numeric',
    doc: 'Drops the zeros at the end of the fraction.',
    body: trimScale,
  }),
];
