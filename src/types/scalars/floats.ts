/** Text forms of float4 and float8, and their range checks. */
import { compareDecimals } from '../compare.ts';
import { parseDecimal, powerOfTen } from '../decimal.ts';
import { invalidText, SqlError } from '../errors.ts';
import type { Decimal } from '../value.ts';

interface Precision {
  /** Bits in the significand, and the exponent of its last bit in the smallest value. */
  readonly bits: number;
  readonly minExponent: number;
  /** Decimal digits that always survive a round trip. */
  readonly safeDigits: number;
}

const FLOAT4: Precision = { bits: 24, minExponent: -149, safeDigits: 6 };
const FLOAT8: Precision = { bits: 53, minExponent: -1074, safeDigits: 15 };

export function floatOverflow(): SqlError {
  return new SqlError('22003', 'value out of range: overflow');
}

export function floatUnderflow(): SqlError {
  return new SqlError('22003', 'value out of range: underflow');
}

export function isInfinite(value: number): boolean {
  return value === Infinity || value === -Infinity;
}

export function roundHalfEven(value: number): number {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

const DECIMAL = /^[ \t-\r]*[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?[ \t-\r]*$/i;
const SPECIAL = /^[ \t-\r]*([+-]?)(?:(nan)|inf(?:inity)?)[ \t-\r]*$/i;
const HEXADECIMAL = /^[ \t-\r]*([+-]?)0x(?=\.?[\da-f])([\da-f]*)(?:\.([\da-f]*))?(?:p([+-]?\d+))?[ \t-\r]*$/i;

function parseFloatAs(text: string, typeName: string, nearest: (text: string) => number): number {
  let value: number;
  if (DECIMAL.test(text)) value = nearest(text);
  else {
    const special = SPECIAL.exec(text);
    if (special) return special[2] ? NaN : Number(`${special[1]}Infinity`);
    const hexadecimal = HEXADECIMAL.exec(text);
    if (!hexadecimal) throw invalidText(typeName, text);
    const [, sign, whole, fraction = '', exponent = '0'] = hexadecimal;
    value = nearest(sign + Number(`0x${whole}${fraction}`) * 2 ** (Number(exponent) - 4 * fraction.length));
  }
  if (!Number.isFinite(value) || (value === 0 && /^[^ep1-9]*[1-9]/i.test(text)))
    throw new SqlError('22003', `"${text}" is out of range for type ${typeName}`);
  return value;
}

/** Rounding first to a double can land exactly between two float4 values; the text then breaks the tie. */
function nearestFloat4(text: string): number {
  const double = Number(text);
  const nearest = Math.fround(double);
  const mirrored = 2 * double - nearest;
  if (nearest === double || isInfinite(nearest) || Math.fround(mirrored) !== mirrored) return nearest;
  const side = compareDecimals(parseDecimal(text), parseDecimal(double.toExponential(100)));
  return side === Math.sign(mirrored - nearest) ? mirrored : nearest;
}

export function parseFloat4(text: string): number {
  return parseFloatAs(text, 'real', nearestFloat4);
}

export function parseFloat8(text: string): number {
  return parseFloatAs(text, 'double precision', Number);
}

/** `digits` has a point implied after the first one, and no zeros at its end. */
interface Scientific {
  readonly digits: string;
  readonly exponent: number;
}

function scientific(exponential: string): Scientific {
  const [mantissa, exponent] = exponential.split('e');
  return { digits: mantissa.replace(/\.|\.?0+$/g, '') || '0', exponent: Number(exponent) };
}

/** Rounds a positive value as printf does: an exact half goes to the even digit, where JavaScript would go up. */
function toSignificant(value: number, count: number): string {
  const longer = value.toExponential(count);
  const tie = /[02468]\.?5e/.test(longer) && scientific(value.toExponential(100)).digits.length === count + 1;
  return tie ? longer.replace('5e', 'e') : value.toExponential(count - 1);
}

/** The fewest digits strictly between the midpoints to a positive value's neighbours, found with exact integers. */
function shortestExactly(value: number, { bits, minExponent }: Precision): Scientific {
  const estimate = Math.floor(Math.log2(value));
  const last = Math.max(estimate - Number(2 ** estimate > value) - bits + 1, minExponent);
  const significand = value / 2 ** last;
  const quarter = last >= 2 ? 1n << BigInt(last - 2) : 5n ** BigInt(2 - last);
  const exact = BigInt(significand) * 4n * quarter;
  const low = exact - (significand === 2 ** (bits - 1) && last > minExponent ? quarter : 2n * quarter);
  const high = exact + 2n * quarter;
  for (let unit = powerOfTen(String(high - low).length); ; unit /= 10n) {
    const down = exact - (exact % unit);
    const up = down + unit;
    if (down <= low && up >= high) continue;
    const lean = 2n * (exact - down) - unit;
    const downIsNearer = lean < 0n || (lean === 0n && (down / unit) % 2n === 0n);
    const text = String(up >= high || (down > low && downIsNearer) ? down : up);
    return scientific(`${text}e${text.length - 1 + Math.min(last - 2, 0)}`);
  }
}

/** JavaScript's shortest form may be a midpoint itself, which PostgreSQL's never is; that takes a large integer. */
function shortestFloat8(value: number): Scientific {
  return value < 2 ** 53 ? scientific(value.toExponential()) : shortestExactly(value, FLOAT8);
}

function shortestFloat4(value: number): Scientific {
  const irregular = value >= 2 ** 24 || value < 2 ** -126 || Number.isInteger(Math.log2(value));
  if (irregular) return shortestExactly(value, FLOAT4);
  for (let count = FLOAT4.safeDigits; ; count++) {
    const text = toSignificant(value, count);
    if (nearestFloat4(text) === value) return scientific(text);
  }
}

function layOut({ digits, exponent }: Scientific, fixedBelow: number): string {
  if (exponent < -4 || exponent >= fixedBelow) {
    const fraction = digits.length > 1 ? `.${digits.slice(1)}` : '';
    return `${digits[0]}${fraction}e${exponent < 0 ? '-' : '+'}${String(Math.abs(exponent)).padStart(2, '0')}`;
  }
  if (exponent < 0) return `0.${'0'.repeat(-exponent - 1)}${digits}`;
  if (digits.length <= exponent + 1) return digits.padEnd(exponent + 1, '0');
  return `${digits.slice(0, exponent + 1)}.${digits.slice(exponent + 1)}`;
}

function formatFloat(value: number, precision: Precision, extraDigits: number): string {
  if (value === 0) return Object.is(value, -0) ? '-0' : '0';
  if (!Number.isFinite(value)) return String(value);
  if (value < 0) return `-${formatFloat(-value, precision, extraDigits)}`;
  if (extraDigits > 0)
    return layOut(precision === FLOAT4 ? shortestFloat4(value) : shortestFloat8(value), precision.safeDigits);
  const count = Math.max(precision.safeDigits + extraDigits, 1);
  return layOut(scientific(toSignificant(value, count)), count);
}

/** `extraDigits` is extra_float_digits: above 0, the shortest text that reads back exactly. */
export function formatFloat4(value: number, extraDigits = 1): string {
  return formatFloat(value, FLOAT4, extraDigits);
}

export function formatFloat8(value: number, extraDigits = 1): string {
  const size = Math.abs(value);
  return extraDigits > 0 && size >= 1e-4 && size < 1e15 ? String(value) : formatFloat(value, FLOAT8, extraDigits);
}

/** Keeps 6 significant digits, as the cast does. */
export function decimalFromFloat4(value: number): Decimal {
  return parseDecimal(formatFloat(value, FLOAT4, 0));
}

/** Keeps 15 significant digits, as the cast does. */
export function decimalFromFloat8(value: number): Decimal {
  return parseDecimal(formatFloat(value, FLOAT8, 0));
}

/** The result of an operation on `a` and `b`, unless it has overflowed. */
export function checkedFloat(result: number, a: number, b: number): number {
  if (isInfinite(result) && !isInfinite(a) && !isInfinite(b)) throw floatOverflow();
  return result;
}
