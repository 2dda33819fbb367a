/** What the comparison operators mean. */
import type { CompareOperator } from './expr.ts';

/** Bit 0 is the answer when the left is less, bit 1 when they are equal, and bit 2 when it is greater. */
export const TRUTH: Readonly<Record<CompareOperator, number>> = {
  '<': 0b001,
  '=': 0b010,
  '<=': 0b011,
  '>': 0b100,
  '<>': 0b101,
  '>=': 0b110,
  notDistinct: 0b010,
  distinct: 0b101,
};

export function holds(operator: CompareOperator, order: number): boolean {
  return ((TRUTH[operator] >> (Math.sign(order) + 1)) & 1) === 1;
}

/** What each operator of order becomes when its sides are swapped. */
export const MIRRORED: Partial<Record<CompareOperator, CompareOperator>> = {
  '<': '>',
  '<=': '>=',
  '>': '<',
  '>=': '<=',
};

/** The operator that says the same when the sides are swapped. */
export function commuted(operator: CompareOperator): CompareOperator {
  return MIRRORED[operator] ?? operator;
}
