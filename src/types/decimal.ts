/** Exact arithmetic on numeric, with PostgreSQL's limits and result scales. */
import { divisionByZero, invalidText, SqlError } from './errors.ts';
import type { Decimal } from './value.ts';

export const MAX_INTEGER_DIGITS = 131_072;
export const MAX_SCALE = 16_383;
/** An inexact result has at least this many significant digits, and at most `MAX_INEXACT_SCALE` decimals. */
const MIN_SIGNIFICANT_DIGITS = 16;
export const MAX_INEXACT_SCALE = 1000;

export const DECIMAL_ZERO: Decimal = { digits: 0n, scale: 0 };
export const DECIMAL_ONE: Decimal = { digits: 1n, scale: 0 };
export const DECIMAL_NAN: Decimal = { digits: 0n, scale: 0, special: 'NaN' };
export const DECIMAL_INFINITY: Decimal = { digits: 0n, scale: 0, special: 'Infinity' };
export const DECIMAL_MINUS_INFINITY: Decimal = { digits: 0n, scale: 0, special: '-Infinity' };

const SMALL_POWERS = Array.from({ length: 96 }, (_, exponent) => 10n ** BigInt(exponent));

/** The powers that a double holds exactly. */
export const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));

/** `magnitude` is a safe integer. */
export function digitCount(magnitude: number): number {
  let count = 1;
  while (magnitude >= POWERS_OF_TEN[count]) count++;
  return count;
}

export function powerOfTen(exponent: number): bigint {
  return exponent < SMALL_POWERS.length ? SMALL_POWERS[exponent] : 10n ** BigInt(exponent);
}

export function magnitude(integer: bigint): bigint {
  return integer < 0n ? -integer : integer;
}

/** Halves round away from zero. */
export function roundedQuotient(dividend: bigint, divisor: bigint): bigint {
  const doubled = (dividend * 2n) / divisor;
  return (doubled + (doubled < 0n ? -1n : 1n)) / 2n;
}

export function numericOverflow(): SqlError {
  return new SqlError('22003', 'value overflows numeric format');
}

/** Just under 10^MAX_INTEGER_DIGITS, so that nearly every range check is two cheap comparisons. */
const SURELY_FITS = 1n << 435_000n;
const SURELY_FITS_NEGATIVE = -SURELY_FITS;

export function checkedDecimal(digits: bigint, scale: number): Decimal {
  const large = digits > SURELY_FITS || digits < SURELY_FITS_NEGATIVE;
  if (large && magnitude(digits) >= powerOfTen(MAX_INTEGER_DIGITS + scale)) throw numericOverflow();
  return { digits, scale };
}

export function decimalFromInteger(integer: number | bigint): Decimal {
  return { digits: BigInt(integer), scale: 0 };
}

/** For a number that is infinite or NaN, or a zero. */
function limitOf(value: number): Decimal {
  if (value === 0) return DECIMAL_ZERO;
  return value > 0 ? DECIMAL_INFINITY : value < 0 ? DECIMAL_MINUS_INFINITY : DECIMAL_NAN;
}

/** Stands in for an operand beside a special value, where floats and numeric follow the same rules. */
function surrogate(value: Decimal): number {
  return value.special ? Number(value.special) : signOf(value);
}

/** -1, 0 or 1; NaN for NaN. */
export function signOf({ digits, special }: Decimal): number {
  if (special) return Math.sign(Number(special));
  return digits > 0n ? 1 : digits < 0n ? -1 : 0;
}

const FINITE = /^[ \t-\r]*([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?[ \t-\r]*$/i;
const SPECIAL = /^[ \t-\r]*(?:(nan)|([+-]?)inf(?:inity)?)[ \t-\r]*$/i;

export function parseDecimal(text: string): Decimal {
  const match = FINITE.exec(text);
  if (!match) {
    const special = SPECIAL.exec(text);
    if (!special) throw invalidText('numeric', text);
    return special[1] ? DECIMAL_NAN : special[2] === '-' ? DECIMAL_MINUS_INFINITY : DECIMAL_INFINITY;
  }
  const [, sign, whole, fraction = '', exponent = '0'] = match;
  const scale = fraction.length - Number(exponent);
  if (scale > MAX_SCALE || scale <= -(2 ** 30)) throw numericOverflow();
  const written = whole + fraction;
  const first = written.search(/[1-9]/);
  if (first < 0) return { digits: 0n, scale: Math.max(scale, 0) };
  if (written.length - first - scale > MAX_INTEGER_DIGITS) throw numericOverflow();
  const digits = BigInt(sign + written);
  return scale < 0 ? { digits: digits * powerOfTen(-scale), scale: 0 } : { digits, scale };
}

export function formatDecimal({ digits, scale, special }: Decimal): string {
  if (special) return special;
  if (scale === 0) return digits.toString();
  const text = String(magnitude(digits)).padStart(scale + 1, '0');
  return `${digits < 0n ? '-' : ''}${text.slice(0, -scale)}.${text.slice(-scale)}`;
}

/** The nearest double; infinite or zero when out of range. */
export function decimalToNumber({ digits, scale, special }: Decimal): number {
  if (special) return Number(special);
  const approximate = Number(digits);
  const bothExact = scale <= 22 && Number.isSafeInteger(approximate);
  return bothExact ? approximate / Number(SMALL_POWERS[scale]) : Number(`${digits}e-${scale}`);
}

/** The digits of a finite value at a scale no smaller than its own. */
export function digitsAt({ digits, scale }: Decimal, target: number): bigint {
  return target === scale ? digits : digits * powerOfTen(target - scale);
}

function rescale(value: Decimal, wanted: number, divide: (dividend: bigint, divisor: bigint) => bigint): Decimal {
  if (value.special || value.scale === wanted) return value;
  const scale = Math.min(Math.max(wanted, -MAX_INTEGER_DIGITS - 1), MAX_SCALE);
  if (scale >= value.scale) return { digits: digitsAt(value, scale), scale };
  const digits = divide(value.digits, powerOfTen(value.scale - scale));
  return scale < 0 ? checkedDecimal(digits * powerOfTen(-scale), 0) : checkedDecimal(digits, scale);
}

/** Halves round away from zero. A negative scale rounds to the left of the point. */
export function roundDecimal(value: Decimal, scale = 0): Decimal {
  return rescale(value, scale, roundedQuotient);
}

export function truncateDecimal(value: Decimal, scale = 0): Decimal {
  return rescale(value, scale, (dividend, divisor) => dividend / divisor);
}

/** The ceiling for a direction of 1, and the floor for -1. */
export function roundTowards(value: Decimal, direction: 1 | -1): Decimal {
  const moves = signOf(value) === direction;
  return rescale(
    value,
    0,
    (dividend, divisor) => (dividend + (moves ? BigInt(direction) * (divisor - 1n) : 0n)) / divisor,
  );
}

/** Drops the zeros at the end of the fraction. */
export function trimScale(value: Decimal): Decimal {
  if (value.digits === 0n) return value.special ? value : DECIMAL_ZERO;
  const text = value.digits.toString();
  let zeros = 0;
  while (zeros < value.scale && text[text.length - 1 - zeros] === '0') zeros++;
  return truncateDecimal(value, value.scale - zeros);
}

export function negateDecimal(value: Decimal): Decimal {
  return value.special ? limitOf(-surrogate(value)) : { digits: -value.digits, scale: value.scale };
}

export function absDecimal(value: Decimal): Decimal {
  return signOf(value) < 0 ? negateDecimal(value) : value;
}

export function addDecimals(a: Decimal, b: Decimal): Decimal {
  if (a.special || b.special) return limitOf(surrogate(a) + surrogate(b));
  const scale = Math.max(a.scale, b.scale);
  return checkedDecimal(digitsAt(a, scale) + digitsAt(b, scale), scale);
}

export function subtractDecimals(a: Decimal, b: Decimal): Decimal {
  return addDecimals(a, negateDecimal(b));
}

export function multiplyDecimals(a: Decimal, b: Decimal): Decimal {
  if (a.special || b.special) return limitOf(surrogate(a) * surrogate(b));
  const product = checkedDecimal(a.digits * b.digits, a.scale + b.scale);
  return product.scale > MAX_SCALE ? roundDecimal(product, MAX_SCALE) : product;
}

/** This is for steps on the way to a result, which may be larger or finer than a numeric can be. */
export function exactSum(a: Decimal, b: Decimal): Decimal {
  if (a.special || b.special) return addDecimals(a, b);
  const scale = Math.max(a.scale, b.scale);
  return { digits: digitsAt(a, scale) + digitsAt(b, scale), scale };
}

/** Like `exactSum`, this neither rounds nor checks the range. */
export function exactProduct(a: Decimal, b: Decimal): Decimal {
  return a.special || b.special ? multiplyDecimals(a, b) : { digits: a.digits * b.digits, scale: a.scale + b.scale };
}

/** PostgreSQL stores groups of four digits, and chooses scales by the position and value of the first group. */
function leadingGroup({ digits, scale }: Decimal): { weight: number; group: number } {
  if (digits === 0n) return { weight: 0, group: 0 };
  const size = Math.abs(Number(digits));
  const text = size < 1e15 ? undefined : magnitude(digits).toString();
  const count = text?.length ?? digitCount(size);
  const exponent = count - 1 - scale;
  const width = (exponent & 3) + 1;
  if (text) return { weight: exponent >> 2, group: Number(text.slice(0, width)) };
  const group = count < width ? size * POWERS_OF_TEN[width - count] : Math.floor(size / POWERS_OF_TEN[count - width]);
  return { weight: exponent >> 2, group };
}

/** The scale of an inexact result whose first digit is near 10^exponent, and that shows at least `least` decimals. */
export function inexactScale(exponent: number, least: number): number {
  return Math.min(Math.max(MIN_SIGNIFICANT_DIGITS - exponent, least), MAX_INEXACT_SCALE);
}

function quotientScale(a: Decimal, b: Decimal): number {
  const dividend = leadingGroup(a);
  const divisor = leadingGroup(b);
  const weight = dividend.weight - divisor.weight - Number(dividend.group <= divisor.group);
  return inexactScale(weight * 4, Math.max(a.scale, b.scale));
}

function checkDivisor(a: Decimal, b: Decimal): void {
  if (signOf(b) === 0 && a.special !== 'NaN') throw divisionByZero();
}

export function divideDecimals(a: Decimal, b: Decimal, scale = quotientScale(a, b)): Decimal {
  checkDivisor(a, b);
  if (a.special || b.special) return limitOf(surrogate(a) / surrogate(b));
  const shift = scale + b.scale - a.scale;
  const dividend = a.digits * powerOfTen(Math.max(shift, 0));
  return checkedDecimal(roundedQuotient(dividend, b.digits * powerOfTen(Math.max(-shift, 0))), scale);
}

/** The quotient, truncated to an integer. */
export function divideWhole(a: Decimal, b: Decimal): Decimal {
  checkDivisor(a, b);
  if (a.special || b.special) return limitOf(surrogate(a) / surrogate(b));
  const scale = Math.max(a.scale, b.scale);
  return checkedDecimal(digitsAt(a, scale) / digitsAt(b, scale), 0);
}

export function moduloDecimals(a: Decimal, b: Decimal): Decimal {
  checkDivisor(a, b);
  if (a.special || b.special === 'NaN') return DECIMAL_NAN;
  if (b.special) return a;
  const scale = Math.max(a.scale, b.scale);
  return { digits: digitsAt(a, scale) % digitsAt(b, scale), scale };
}

function integerSquareRoot(square: bigint): bigint {
  if (square < 1n << 52n) return BigInt(Math.floor(Math.sqrt(Number(square))));
  // The root of the upper half of the bits gives a start from above that is right to half its length.
  const shift = BigInt(square.toString(16).length - 1);
  let root = (integerSquareRoot(square >> (2n * shift)) + 1n) << shift;
  while (root * root > square) root = (root + square / root) >> 1n;
  return root;
}

export function sqrtDecimal(value: Decimal, scale?: number): Decimal {
  if (signOf(value) < 0) throw new SqlError('2201F', 'cannot take square root of a negative number');
  if (value.special) return value;
  scale ??= inexactScale(leadingGroup(value).weight * 2 + 1, value.scale);
  const working = Math.max(scale + 1, value.scale);
  return roundDecimal({ digits: integerSquareRoot(digitsAt(value, 2 * working)), scale: working }, scale);
}
