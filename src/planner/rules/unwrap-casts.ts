/**
 * Compares a column in its own type rather than widened, so that synopses and kernels apply.
 * Holds only for casts that keep every value distinct and in order.
 */
import type { FunctionContext } from '../../functions/context.ts';
import { powerOfTen } from '../../types/decimal.ts';
import { arrayOf, INTEGER_BITS, T, type SqlType } from '../../types/sql-type.ts';
import { sqlArray, type Decimal, type SqlArray, type Value } from '../../types/value.ts';
import type { Compare, CompareOperator, Expr, Quantified } from '../expr.ts';
import { compare, constant } from './build.ts';

/** The greatest value of the narrow type that is not above the constant. */
interface Floor {
  readonly value: Value;
  readonly exact: boolean;
}

const DAY = 86_400_000_000n;
/** Leaves out the infinities, and is far inside the range of dates. */
const FINITE_TIME = 2n ** 62n;

function floorOfRatio(dividend: bigint, divisor: bigint): { value: bigint; exact: boolean } {
  const remainder = ((dividend % divisor) + divisor) % divisor;
  return { value: (dividend - remainder) / divisor, exact: remainder === 0n };
}

function integerFloor(value: Value, wide: SqlType, bits: number): Floor | undefined {
  let floor: { value: bigint; exact: boolean };
  if (wide.name === 'numeric') {
    const { digits, scale, special } = value as Decimal;
    if (special) return undefined;
    floor = floorOfRatio(digits, powerOfTen(scale));
  } else if (wide.name === 'float8' && bits < 64 && Number.isFinite(value)) {
    floor = { value: BigInt(Math.floor(value as number)), exact: Number.isInteger(value) };
  } else if ((INTEGER_BITS[wide.name] ?? 0) > bits) {
    floor = { value: BigInt(value as number | bigint), exact: true };
  } else {
    return undefined;
  }
  if (BigInt.asIntN(bits, floor.value) !== floor.value) return undefined;
  return bits === 64 ? floor : { value: Number(floor.value), exact: floor.exact };
}

function floorIn(narrow: SqlType, wide: SqlType, value: Value, context: FunctionContext): Floor | undefined {
  if (wide.typmod !== -1) return undefined;
  if (value === null) return { value, exact: true };
  const bits = INTEGER_BITS[narrow.name];
  if (bits) return integerFloor(value, wide, bits);
  const sameClock = wide.name === 'timestamp' || (wide.name === 'timestamptz' && context.timeZone === 'UTC');
  switch (narrow.name) {
    case 'float4':
      return wide.name === 'float8' && Math.fround(value as number) === value ? { value, exact: true } : undefined;
    case 'varchar':
    case 'name':
      return wide.name === 'text' ? { value, exact: true } : undefined;
    case 'timestamp':
      return sameClock ? { value, exact: true } : undefined;
    case 'date': {
      if (!sameClock || (value as bigint) > FINITE_TIME || (value as bigint) < -FINITE_TIME) return undefined;
      const floor = floorOfRatio(value as bigint, DAY);
      return { value: Number(floor.value), exact: floor.exact };
    }
    default:
      return undefined;
  }
}

/** What each operator becomes when the constant lies strictly between its floor and the next value. */
const AGAINST_FLOOR: Partial<Record<CompareOperator, CompareOperator>> = { '<': '<=', '<=': '<=', '>': '>', '>=': '>' };

function bareType({ name }: SqlType): SqlType {
  return T[name as keyof typeof T];
}

export function unwrapComparison(expr: Compare, context: FunctionContext): Expr {
  const [left, right] = expr.args;
  if (left.kind !== 'cast' || right.kind !== 'constant') return expr;
  const [operand] = left.args;
  const floor = floorIn(operand.type, left.type, right.value, context);
  const operator = floor?.exact ? expr.operator : AGAINST_FLOOR[expr.operator];
  if (!floor || !operator) return expr;
  return unwrapComparison(
    compare(operator, operand, constant(floor.value, bareType(operand.type))) as Compare,
    context,
  );
}

export function unwrapList(expr: Quantified, context: FunctionContext): Expr {
  const [left, right] = expr.args;
  if (left.kind !== 'cast' || right.kind !== 'constant' || right.value === null) return expr;
  const [operand] = left.args;
  const floors = (right.value as SqlArray).items.map((item) =>
    item === null ? undefined : floorIn(operand.type, left.type, item, context),
  );
  if (typeof expr.operator !== 'string' || floors.length === 0 || !floors.every((floor) => floor?.exact)) return expr;
  const list = constant(sqlArray(floors.map((floor) => floor!.value)), arrayOf(bareType(operand.type)));
  return { ...expr, args: [operand, list] };
}
