/**
 * The binary form of numeric: four 16-bit fields (group count, weight of the first group, sign, scale),
 * then the digits in groups of four.
 */
import {
  DECIMAL_INFINITY,
  DECIMAL_MINUS_INFINITY,
  DECIMAL_NAN,
  digitsAt,
  magnitude,
  MAX_SCALE,
  powerOfTen,
} from '../decimal.ts';
import { SqlError } from '../errors.ts';
import type { Decimal } from '../value.ts';
import type { BinaryReader } from '../binary-reader.ts';

const NEGATIVE = 0x4000;
const SPECIAL_SIGNS = { NaN: 0xc000, Infinity: 0xd000, '-Infinity': 0xf000 };
const SPECIALS = [DECIMAL_NAN, DECIMAL_INFINITY, DECIMAL_MINUS_INFINITY];

function invalid(field: string): SqlError {
  return new SqlError('22P03', `invalid ${field} in external "numeric" value`);
}

export function readDecimal(reader: BinaryReader): Decimal {
  const count = reader.int16() & 0xffff;
  const weight = reader.int16();
  const sign = reader.int16() & 0xffff;
  const scale = reader.int16() & 0xffff;
  const special = SPECIALS.find((value) => SPECIAL_SIGNS[value.special!] === sign);
  if (!special && sign !== 0 && sign !== NEGATIVE) throw invalid('sign');
  if (scale > MAX_SCALE) throw invalid('scale');
  let text = '0';
  for (let i = 0; i < count; i++) {
    const group = reader.int16();
    if (group < 0 || group > 9999) throw invalid('digit');
    text += String(group).padStart(4, '0');
  }
  if (special) return special;
  const shift = (weight + 1 - count) * 4 + scale;
  const digits = shift >= 0 ? BigInt(text) * powerOfTen(shift) : BigInt(text.slice(0, shift));
  return { digits: sign === NEGATIVE ? -digits : digits, scale };
}

export function writeDecimal(value: Decimal): Uint8Array {
  const fractionGroups = Math.ceil(value.scale / 4);
  const text = value.digits === 0n ? '' : magnitude(digitsAt(value, fractionGroups * 4)).toString();
  const groups = text.padStart(Math.ceil(text.length / 4) * 4, '0').match(/\d{4}/g) ?? ([] as string[]);
  const weight = groups.length === 0 ? 0 : groups.length - fractionGroups - 1;
  while (groups.at(-1) === '0000') groups.pop();
  const sign = value.special ? SPECIAL_SIGNS[value.special] : value.digits < 0n ? NEGATIVE : 0;
  const fields = Uint16Array.from([groups.length, weight, sign, value.scale, ...groups.map(Number)]);
  return Buffer.from(fields.buffer).swap16();
}
