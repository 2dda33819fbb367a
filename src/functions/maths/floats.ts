import { divisionByZero, SqlError } from '../../types/errors.ts';
import { checkedFloat, floatUnderflow, isInfinite, roundHalfEven } from '../../types/scalars/floats.ts';
import { defineScalar, type ScalarFunction } from '../definition.ts';
import { float8Function, operationsOn, type Bodies } from './declare.ts';
import { checkLogarithm, checkPower, limitPower } from './domains.ts';
import { exp, log, pow } from './elementary.ts';

export const RADIANS_PER_DEGREE = Math.PI / 180;

/** Finite operands other than zero must also give a result other than zero. */
function checkedProduct(result: number, a: number, b: number): number {
  if (result === 0 && a !== 0 && b !== 0 && !isInfinite(a) && !isInfinite(b)) throw floatUnderflow();
  return checkedFloat(result, a, b);
}

function quotient(a: number, b: number): number {
  if (b === 0 && !Number.isNaN(a)) throw divisionByZero();
  return a / b;
}

function arithmetic(narrow: (value: number) => number): Bodies {
  return {
    add: (a: number, b: number) => checkedFloat(narrow(a + b), a, b),
    subtract: (a: number, b: number) => checkedFloat(narrow(a - b), a, b),
    multiply: (a: number, b: number) => checkedProduct(narrow(a * b), a, b),
    divide: (a: number, b: number) => checkedProduct(narrow(quotient(a, b)), a, b),
  };
}

const signs: Bodies = { plus: (a: number) => a, negate: (a: number) => -a, abs: Math.abs };

function sqrt(x: number): number {
  if (x < 0) throw new SqlError('2201F', 'cannot take square root of a negative number');
  return Math.sqrt(x);
}

function logarithm(body: (x: number) => number): (x: number) => number {
  return (x) => {
    checkLogarithm(Math.sign(x));
    return body(x);
  };
}

function power(base: number, exponent: number): number {
  if (Number.isNaN(base) || Number.isNaN(exponent)) return limitPower(base, exponent);
  checkPower(Math.sign(base), Math.sign(exponent), Math.floor(exponent) !== exponent);
  if (isInfinite(base) || isInfinite(exponent)) return limitPower(base, exponent);
  return checkedProduct(pow(base, exponent), base, exponent);
}

const float8Arithmetic = operationsOn('float8', arithmetic(Number));

/** With these, float4 beside an integer or numeric resolves to float8, as in PostgreSQL. */
const mixedArithmetic = float8Arithmetic.flatMap((operator): ScalarFunction[] => [
  { ...operator, args: ['float4', 'float8'], kernel: undefined },
  { ...operator, args: ['float8', 'float4'], kernel: undefined },
]);

export const floatFunctions: readonly ScalarFunction[] = [
  ...operationsOn('float4', { ...arithmetic(Math.fround), ...signs }),
  ...float8Arithmetic,
  ...mixedArithmetic,
  ...operationsOn('float8', {
    ...signs,
    ceil: Math.ceil,
    floor: Math.floor,
    round: roundHalfEven,
    trunc: Math.trunc,
    sign: (x: number) => Math.sign(x) || 0,
    sqrt,
    exp: (x: number) => checkedProduct(exp(x), x, x),
    ln: logarithm(log),
    log10: logarithm(Math.log10),
    power,
  }),
  float8Function('|/', 'The square root.', sqrt),
  ...['||/', 'cbrt'].map((name) => float8Function(name, 'The cube root.', Math.cbrt)),
  float8Function('degrees', 'Converts radians to degrees.', (x) => checkedProduct(x / RADIANS_PER_DEGREE, x, x)),
  float8Function('radians', 'Converts degrees to radians.', (x) => checkedProduct(x * RADIANS_PER_DEGREE, x, x)),
  defineScalar({ name: 'pi', args: [], returns: 'float8', doc: 'The float nearest to π.', body: () => Math.PI }),
];
