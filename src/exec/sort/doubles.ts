/** Numbers and times as doubles that keep their order, though values that differ may get the same one. */
import { decimalToNumber, POWERS_OF_TEN } from '../../types/decimal.ts';
import { longsToFloats } from '../../types/longs.ts';
import { layoutOf, type SqlType } from '../../types/sql-type.ts';
import type { Decimal } from '../../types/value.ts';
import type { BoxedVector, Vector } from '../../types/vector.ts';

export function hasOrderedDoubles(type: SqlType): boolean {
  return type.name === 'numeric' || ['i32', 'i64', 'f64'].includes(layoutOf(type));
}

function nearestDoubles(vector: Vector): Float64Array {
  if (vector.kind === 'fixed')
    return vector.values instanceof BigInt64Array ? longsToFloats(vector.values) : new Float64Array(vector.values);
  if (vector.kind !== 'decimal')
    return Float64Array.from((vector as BoxedVector).values, (value) =>
      value ? decimalToNumber(value as Decimal) : 0,
    );
  const [doubles, unit] = [new Float64Array(vector.values), POWERS_OF_TEN[vector.scale]];
  for (let row = 0; row < doubles.length; row++) doubles[row] /= unit;
  return doubles;
}

/** NaN, which is above every number, becomes infinity. */
export function orderedDoubles(vector: Vector, forNull: number): Float64Array {
  const [doubles, { nulls }] = [nearestDoubles(vector), vector];
  for (let row = 0; row < doubles.length; row++) {
    if (nulls !== null && nulls[row]) doubles[row] = forNull;
    else if (doubles[row] !== doubles[row]) doubles[row] = Infinity;
  }
  return doubles;
}
