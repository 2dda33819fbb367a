import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compareDecimals } from '../../src/types/compare.ts';
import {
  absDecimal,
  addDecimals,
  decimalToNumber,
  divideDecimals,
  divideWhole,
  formatDecimal,
  moduloDecimals,
  multiplyDecimals,
  roundTowards,
  sqrtDecimal,
  subtractDecimals,
} from '../../src/types/decimal.ts';

const decimal = fc.record({ digits: fc.oneof(fc.bigInt(), fc.bigInt(-9999n, 9999n)), scale: fc.nat(30) });
const divisor = decimal.filter(({ digits }) => digits !== 0n);
const check = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: 500 });
const halfUnit = ({ scale }) => ({ digits: 5n, scale: scale + 1 });

test('a whole quotient and a remainder make up the dividend', () => {
  check(decimal, divisor, (a, b) => {
    expect(compareDecimals(addDecimals(multiplyDecimals(divideWhole(a, b), b), moduloDecimals(a, b)), a)).toBe(0);
  });
});

test('a quotient is within half a unit of its last place', () => {
  check(decimal, divisor, (a, b) => {
    const quotient = divideDecimals(a, b);
    const error = absDecimal(subtractDecimals(multiplyDecimals(quotient, b), a));
    expect(compareDecimals(error, multiplyDecimals(halfUnit(quotient), absDecimal(b)))).toBeLessThanOrEqual(0);
  });
});

test('a square root is within half a unit of its last place', () => {
  check(divisor.map(absDecimal), (a) => {
    const root = sqrtDecimal(a);
    const square = (x) => multiplyDecimals(x, x);
    expect(compareDecimals(square(subtractDecimals(root, halfUnit(root))), a)).toBeLessThanOrEqual(0);
    expect(compareDecimals(square(addDecimals(root, halfUnit(root))), a)).toBe(1);
  });
});

test('the floor and the ceiling are the integers on either side', () => {
  check(decimal, (a) => {
    const [floor, ceiling] = [roundTowards(a, -1), roundTowards(a, 1)];
    const gap = Number(ceiling.digits - floor.digits);
    expect([compareDecimals(a, floor), compareDecimals(ceiling, a)]).toEqual([gap, gap]);
  });
});

test('the nearest double is the one that the text reads as', () => {
  check(decimal, (a) => {
    expect(decimalToNumber(a)).toBe(Number(formatDecimal(a)));
  });
});
