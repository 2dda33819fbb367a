/** Casts of whole vectors. */
import { castBody } from '../../functions/casts.ts';
import type { FunctionContext } from '../../functions/context.ts';
import { steadySpanOf } from '../../functions/dates/truncate.ts';
import type { Cast } from '../../planner/expr.ts';
import { sessionZone } from '../../types/datetime/zone.ts';
import { intsToLongs, longsToFloats } from '../../types/longs.ts';
import { numericShape } from '../../types/modifiers.ts';
import { INTEGER_BITS, type SqlType } from '../../types/sql-type.ts';
import { fixedVector, type FixedVector, type Vector } from '../../types/vector.ts';
import { decimalCastOf, roundFloats } from './decimal-casts.ts';
import type { Evaluator } from './evaluator.ts';
import { lift, type Shortcut } from './lift.ts';
import { textCastOf } from './text-casts.ts';
import { oncePerSpan } from './time-spans.ts';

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
  const span = days && steadySpanOf('day', from.name === 'timestamp' ? undefined : sessionZone(context));
  const scalar = { key: 'cast', body, argTypes: [from], type: cast.type, strict: true, volatile: false };
  const convert = textCastOf(from, cast.type, context) ?? decimalCastOf(from, cast.type);
  const shortcut: Shortcut | undefined = span ? oncePerSpan(span) : convert && (([vector]) => convert(vector));
  const places = placesKept(cast.type);
  const evaluate = lift(scalar, [(places !== undefined && arg.rounded?.('round', places)) || arg], shortcut);
  if (from.name === 'float8' && cast.type.name === 'numeric' && places === undefined) {
    evaluate.rounded = (rounding, kept) =>
      rounding === 'round' ? lift(scalar, [arg], ([floats]) => roundFloats(floats, kept)) : undefined;
  }
  return evaluate;
}

/** The decimals that a numeric is rounded to on its way to this type. */
function placesKept({ name, typmod }: SqlType): number | undefined {
  if (INTEGER_BITS[name]) return 0;
  return name === 'numeric' && typmod >= 0 ? numericShape(typmod).scale : undefined;
}
