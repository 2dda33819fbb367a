/** The edges of the domains of logarithms and powers, alike for floats and numeric. Signs are -1, 0, 1 or NaN. */
import { SqlError } from '../../types/errors.ts';

export function checkLogarithm(sign: number): void {
  if (sign === 0) throw new SqlError('2201E', 'cannot take logarithm of zero');
  if (sign < 0) throw new SqlError('2201E', 'cannot take logarithm of a negative number');
}

export function checkPower(baseSign: number, exponentSign: number, fractionalExponent: boolean): void {
  if (baseSign === 0 && exponentSign < 0) throw new SqlError('2201F', 'zero raised to a negative power is undefined');
  if (baseSign < 0 && fractionalExponent)
    throw new SqlError('2201F', 'a negative number raised to a non-integer power yields a complex result');
}

/** C's pow, which unlike JavaScript's gives 1 for a base of 1, and for -1 to an infinite power. */
export function limitPower(base: number, exponent: number): number {
  return base === 1 || (base === -1 && Math.abs(exponent) === Infinity) ? 1 : base ** exponent;
}
