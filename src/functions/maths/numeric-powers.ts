/**
 * Exponentials, logarithms and powers of numeric. The scale of a result is PostgreSQL's; its digits are worked
 * out with some to spare and then rounded. Intermediate values may have a negative scale.
 */
import { compareDecimals } from '../../types/compare.ts';
import {
  absDecimal,
  addDecimals,
  checkedDecimal,
  DECIMAL_INFINITY,
  DECIMAL_NAN,
  DECIMAL_ONE,
  DECIMAL_ZERO,
  decimalToNumber,
  digitsAt,
  divideDecimals,
  inexactScale,
  magnitude,
  MAX_INEXACT_SCALE,
  MAX_INTEGER_DIGITS,
  negateDecimal,
  numericOverflow,
  parseDecimal,
  powerOfTen,
  roundDecimal,
  signOf,
  subtractDecimals,
  trimScale,
} from '../../types/decimal.ts';
import type { Decimal } from '../../types/value.ts';
import { checkLogarithm, checkPower, limitPower } from './domains.ts';

const SPARE_DIGITS = 24;
/** Beyond this, e^x overflows or counts as zero. */
const MAX_EXP_ARGUMENT = 6000;
const TENTH: Decimal = { digits: 1n, scale: 1 };

/** The power of ten at the first digit. */
function exponentOf({ digits, scale }: Decimal): number {
  return magnitude(digits).toString().length - 1 - scale;
}

/** `value × 10^scale`, truncated. */
function fixed(value: Decimal, scale: number): bigint {
  return scale >= value.scale ? digitsAt(value, scale) : value.digits / powerOfTen(value.scale - scale);
}

function product(a: Decimal, b: Decimal, precision: number): Decimal {
  const exact = { digits: a.digits * b.digits, scale: a.scale + b.scale };
  const scale = Math.min(exact.scale, precision - exponentOf(exact));
  return { digits: fixed(exact, scale), scale };
}

function raise(base: Decimal, exponent: number, precision: number): Decimal {
  if (exponent === 0) return DECIMAL_ONE;
  const root = raise(base, Math.floor(exponent / 2), precision);
  const square = product(root, root, precision);
  return exponent % 2 === 0 ? square : product(square, base, precision);
}

/** To `precision` significant digits: the series for a small fraction of x, raised back. */
function approximateExp(x: Decimal, precision: number): Decimal {
  const parts = 2 ** Math.ceil(Math.log2(Math.abs(decimalToNumber(x)) * 256 + 1));
  const one = powerOfTen(precision);
  const part = fixed(x, precision) / BigInt(parts);
  let sum = one;
  for (let term = part, n = 2n; term !== 0n; term = (term * part) / (one * n++)) sum += term;
  return raise({ digits: sum, scale: precision }, parts, precision);
}

/** ln |x| as a double, for values that a double cannot hold too. */
function roughLn(x: Decimal): number {
  const distance = decimalToNumber(absDecimal(x)) - 1;
  if (Math.abs(distance) < 0.5) return Math.log1p(decimalToNumber(subtractDecimals(absDecimal(x), DECIMAL_ONE)));
  const exponent = exponentOf(x);
  return Math.log(Math.abs(Number(fixed(x, 16 - exponent))) / 1e16) + exponent * Math.LN10;
}

/** To `scale` decimals: an estimate, plus the series for the logarithm of what that leaves, which is nearly 1. */
function approximateLn(x: Decimal, scale: number): Decimal {
  const estimate = parseDecimal(roughLn(x).toFixed(15));
  const one = powerOfTen(scale);
  const rest = fixed(product(x, approximateExp(negateDecimal(estimate), scale), scale), scale);
  const z = ((rest - one) * one) / (rest + one);
  const square = (z * z) / one;
  let sum = 0n;
  for (let term = z, n = 1n; term !== 0n; term = (term * square) / one, n += 2n) sum += term / n;
  return addDecimals(estimate, { digits: 2n * sum, scale });
}

/** Roughly the power of ten at the first digit of ln x. */
function lnExponent(x: Decimal): number {
  const distance = absDecimal(subtractDecimals(x, DECIMAL_ONE));
  if (compareDecimals(distance, TENTH) > 0) return Math.trunc(Math.log10(Math.abs(roughLn(x))));
  return distance.digits === 0n ? 0 : exponentOf(distance);
}

function precisionFor(logarithm: number, scale: number): number {
  return Math.max(Math.ceil(logarithm * Math.LOG10E) + scale, 0) + SPARE_DIGITS;
}

export function expDecimal(x: Decimal): Decimal {
  if (x.special) return signOf(x) < 0 ? DECIMAL_ZERO : x;
  const rough = decimalToNumber(x);
  if (rough >= MAX_EXP_ARGUMENT) throw numericOverflow();
  const scale = inexactScale(Math.trunc(rough * Math.LOG10E), x.scale);
  if (rough <= -MAX_EXP_ARGUMENT) return { digits: 0n, scale };
  return roundDecimal(approximateExp(x, precisionFor(rough, scale)), scale);
}

export function lnDecimal(x: Decimal): Decimal {
  checkLogarithm(signOf(x));
  if (x.special) return x;
  const scale = inexactScale(lnExponent(x), x.scale);
  return roundDecimal(approximateLn(x, scale + SPARE_DIGITS), scale);
}

export function logDecimal(base: Decimal, x: Decimal): Decimal {
  if (base.special === 'NaN' || x.special === 'NaN') return DECIMAL_NAN;
  checkLogarithm(signOf(base));
  checkLogarithm(signOf(x));
  if (base.special) return x.special ? DECIMAL_NAN : DECIMAL_ZERO;
  if (x.special) return DECIMAL_INFINITY;
  const baseExponent = lnExponent(base);
  const exponent = lnExponent(x) - baseExponent;
  const scale = inexactScale(exponent, Math.max(base.scale, x.scale));
  const working = scale + Math.max(-baseExponent, 0) + SPARE_DIGITS;
  return divideDecimals(approximateLn(x, working), approximateLn(base, working + Math.max(exponent, 0)), scale);
}

function integerPower(base: Decimal, exponent: number): Decimal {
  const scale = inexactScale(0, base.scale);
  if (base.digits === 0n) return roundDecimal(exponent === 0 ? DECIMAL_ONE : base, scale);
  const logarithm = roughLn(base) * exponent;
  if (logarithm * Math.LOG10E > MAX_INTEGER_DIGITS + 1) throw numericOverflow();
  if (logarithm * Math.LOG10E + 1 < -scale) return { digits: 0n, scale };
  const raised = raise(base, Math.abs(exponent), precisionFor(logarithm, scale));
  return exponent < 0
    ? divideDecimals(DECIMAL_ONE, raised, scale)
    : checkedDecimal(roundDecimal(raised, scale).digits, scale);
}

/** The base is positive. */
function realPower(base: Decimal, exponent: Decimal): Decimal {
  const exponentDigits = Math.max(exponentOf(exponent), 0);
  const logarithmTo = (digits: number): Decimal =>
    product(approximateLn(base, digits + exponentDigits), exponent, digits);
  const isOne = compareDecimals(base, DECIMAL_ONE) === 0;
  // Checked by size first, so that a huge exponent is refused before a logarithm is worked out to match it.
  const isHuge = !isOne && lnExponent(base) + exponentOf(exponent) > 5;
  const rough = isHuge
    ? Infinity * compareDecimals(base, DECIMAL_ONE) * signOf(exponent)
    : decimalToNumber(roundDecimal(logarithmTo(SPARE_DIGITS), 12));
  if (rough >= MAX_EXP_ARGUMENT) throw numericOverflow();
  if (rough <= -MAX_EXP_ARGUMENT) return { digits: 0n, scale: MAX_INEXACT_SCALE };
  const scale = inexactScale(Math.trunc(rough * Math.LOG10E), Math.max(base.scale, exponent.scale));
  const precision = precisionFor(rough, scale);
  return roundDecimal(isOne ? base : approximateExp(roundDecimal(logarithmTo(precision), precision), precision), scale);
}

/** With a special operand the result is 0, 1 or special, and small floats of the same kind give it. */
function specialPower(base: Decimal, exponent: Decimal, odd: boolean): Decimal {
  const baseSize = base.special ? Infinity : 2 ** Math.sign(compareDecimals(absDecimal(base), DECIMAL_ONE));
  const exponentSize = exponent.special ? Infinity : odd ? 1 : 2;
  return parseDecimal(String(limitPower(signOf(base) * baseSize, signOf(exponent) * exponentSize)));
}

export function powerDecimal(base: Decimal, exponent: Decimal): Decimal {
  const { digits, scale } = trimScale(exponent);
  const odd = scale === 0 && digits % 2n !== 0n;
  checkPower(signOf(base), signOf(exponent), scale > 0);
  if (base.special || exponent.special) return specialPower(base, exponent, odd);
  if (scale === 0 && BigInt.asIntN(32, digits) === digits) return integerPower(base, Number(digits));
  if (base.digits === 0n) return { digits: 0n, scale: inexactScale(0, 0) };
  const size = realPower(absDecimal(base), exponent);
  return base.digits < 0n && odd ? negateDecimal(size) : size;
}
