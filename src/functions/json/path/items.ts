/** What path operators and methods do to single items, which are jsonb texts. */
import {
  absDecimal,
  addDecimals,
  divideDecimals,
  formatDecimal,
  moduloDecimals,
  multiplyDecimals,
  negateDecimal,
  parseDecimal,
  roundTowards,
  subtractDecimals,
  truncateDecimal,
} from '../../../types/decimal.ts';
import { SqlError } from '../../../types/errors.ts';
import { compareJsonb } from '../../../types/json/order.ts';
import { isContainer, jsonAsText, kindOf } from '../../../types/json/scan.ts';
import { decimalFromFloat8 } from '../../../types/scalars/floats.ts';
import type { Decimal } from '../../../types/value.ts';
import type { ArithmeticOperator, Comparison } from './tree.ts';

/** Null is unknown. */
export type Truth = boolean | null;

const ARITHMETIC = {
  '+': addDecimals,
  '-': subtractDecimals,
  '*': multiplyDecimals,
  '/': divideDecimals,
  '%': moduloDecimals,
};

const COMPARISONS: Record<Comparison, (order: number) => boolean> = {
  '==': (order) => order === 0,
  '!=': (order) => order !== 0,
  '<': (order) => order < 0,
  '<=': (order) => order <= 0,
  '>': (order) => order > 0,
  '>=': (order) => order >= 0,
};

const ROUNDINGS = {
  abs: absDecimal,
  floor: (value: Decimal) => roundTowards(value, -1),
  ceiling: (value: Decimal) => roundTowards(value, 1),
};

export function compareItems(operator: Comparison, a: string, b: string): Truth {
  if (kindOf(a) !== kindOf(b)) return a === 'null' || b === 'null' ? operator === '!=' : null;
  return isContainer(a) ? null : COMPARISONS[operator](compareJsonb(a, b));
}

function singleNumber(items: readonly string[], code: string, what: string): Decimal {
  if (items.length === 1 && kindOf(items[0]) === 'number') return parseDecimal(items[0]);
  throw new SqlError(code, `${what} is not a single numeric value`);
}

export function calculate(operator: ArithmeticOperator, left: readonly string[], right: readonly string[]): string {
  const a = singleNumber(left, '22038', `left operand of jsonpath operator ${operator}`);
  const b = singleNumber(right, '22038', `right operand of jsonpath operator ${operator}`);
  return formatDecimal(ARITHMETIC[operator](a, b));
}

export function applySign(operator: '+' | '-', item: string): string {
  if (kindOf(item) !== 'number')
    throw new SqlError('2203B', `operand of unary jsonpath operator ${operator} is not a numeric value`);
  return operator === '+' ? item : formatDecimal(negateDecimal(parseDecimal(item)));
}

export function subscriptOf(items: readonly string[]): number {
  const index = Number(truncateDecimal(singleNumber(items, '22033', 'jsonpath array subscript')).digits);
  if ((index | 0) !== index) throw new SqlError('22033', 'jsonpath array subscript is out of integer range');
  return index;
}

export function roundItem(method: keyof typeof ROUNDINGS, item: string): string {
  if (kindOf(item) !== 'number')
    throw new SqlError('22036', `jsonpath item method .${method}() can only be applied to a numeric value`);
  return formatDecimal(ROUNDINGS[method](parseDecimal(item)));
}

export function doubleItem(item: string): string {
  const kind = kindOf(item);
  if (kind !== 'number' && kind !== 'string')
    throw new SqlError('22036', 'jsonpath item method .double() can only be applied to a string or numeric value');
  const text = jsonAsText(item)!;
  const value = text.trim() === '' ? NaN : Number(text);
  if (Number.isFinite(value)) return kind === 'number' ? item : formatDecimal(decimalFromFloat8(value));
  throw new SqlError(
    '22036',
    kind === 'number'
      ? 'numeric argument of jsonpath item method .double() is out of range for type double precision'
      : 'string argument of jsonpath item method .double() is not a valid representation of a double precision number',
  );
}
