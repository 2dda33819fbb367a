/** Casts of whole vectors. */
import { castBody } from '../../functions/casts.ts';
import type { FunctionContext } from '../../functions/context.ts';
import { steadyGridOf } from '../../functions/dates/truncate.ts';
import type { Cast } from '../../planner/expr.ts';
import { sessionZone } from '../../types/datetime/zone.ts';
import type { SqlType } from '../../types/sql-type.ts';
import { fixedVector, wordsOf, type FixedVector, type Vector } from '../../types/vector.ts';
import type { Evaluator } from './evaluator.ts';
import { lift } from './lift.ts';
import { oncePerBucket } from './times.ts';

function intsToLongs(ints: Int32Array): BigInt64Array {
  const longs = new BigInt64Array(ints.length);
  const words = wordsOf(longs);
  for (let row = 0; row < ints.length; row++) {
    words[2 * row] = ints[row];
    words[2 * row + 1] = ints[row] >> 31;
  }
  return longs;
}

function longsToFloats(longs: BigInt64Array): Float64Array {
  const floats = new Float64Array(longs.length);
  const words = wordsOf(longs);
  for (let row = 0; row < floats.length; row++) floats[row] = words[2 * row + 1] * 2 ** 32 + (words[2 * row] >>> 0);
  return floats;
}

const unchanged = (vector: Vector): Vector => vector;

function converting<From extends Int32Array | BigInt64Array>(
  convert: (values: From) => Float64Array | BigInt64Array,
): (vector: Vector) => Vector {
  return (vector) => fixedVector(convert((vector as FixedVector<From>).values), vector.nulls);
}

/** Casts that cannot fail and need no scalar values, by source and target. */
const WIDENINGS: Readonly<Record<string, (vector: Vector) => Vector>> = {
  'int2 int4': unchanged,
  'float4 float8': unchanged,
  'varchar text': unchanged,
  'name text': unchanged,
  'text varchar': unchanged,
  'int2 int8': converting(intsToLongs),
  'int4 int8': converting(intsToLongs),
  'int2 float8': converting((ints: Int32Array) => new Float64Array(ints)),
  'int4 float8': converting((ints: Int32Array) => new Float64Array(ints)),
  'int8 float8': converting(longsToFloats),
};

export function wideningOf(from: SqlType, to: SqlType): ((vector: Vector) => Vector) | undefined {
  return to.typmod < 0 ? WIDENINGS[`${from.name} ${to.name}`] : undefined;
}

export function compileCast(cast: Cast, arg: Evaluator, context: FunctionContext): Evaluator {
  const from = cast.args[0].type;
  const widen = wideningOf(from, cast.type);
  if (widen) return (batch, rows) => widen(arg(batch, rows));
  const body = castBody(from, cast.type, cast.explicit, context);
  const days = cast.type.name === 'date' && from.name.startsWith('timestamp');
  const grid = days && steadyGridOf('day', from.name === 'timestamp' ? 0 : sessionZone(context).fixedOffset);
  const scalar = { body, argTypes: [from], type: cast.type, strict: true, volatile: false };
  return lift(scalar, [arg], grid ? oncePerBucket(grid) : undefined);
}
