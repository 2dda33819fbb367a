/** Arithmetic on whole vectors. Whatever is out of the ordinary is left to the scalar body, which raises the error. */
import { combineLongs, type IntegerOperation as Operation } from '../../runtime/kernels.ts';
import type { SqlType } from '../../types/sql-type.ts';
import { fixedVector, type FixedArray, type FixedVector, type Vector } from '../../types/vector.ts';
import { eitherNull } from './evaluator.ts';

type Nulls = Uint8Array | null;

function combineFloats(operation: Operation, a: Float64Array, b: Float64Array, nulls: Nulls): Float64Array | undefined {
  const out = new Float64Array(a.length);
  const code = OPERATIONS.indexOf(operation);
  for (let row = 0; row < out.length; row++) {
    const x = a[row];
    const y = b[row];
    const result = code === 0 ? x + y : code === 1 ? x - y : code === 2 ? x * y : x / y;
    const underflow = result === 0 && code >= 2 && x !== 0 && y !== 0;
    if ((result - result !== 0 || underflow) && !nulls?.[row]) return undefined;
    out[row] = result;
  }
  return out;
}

function combineInts(
  operation: Operation,
  a: Int32Array,
  b: Int32Array,
  nulls: Nulls,
  limit: number,
): Int32Array | undefined {
  const out = new Int32Array(a.length);
  const code = OPERATIONS.indexOf(operation);
  for (let row = 0; row < out.length; row++) {
    const x = a[row];
    const y = b[row];
    let result: number;
    if (code < 3) result = code === 0 ? x + y : code === 1 ? x - y : x * y;
    else if (y === 0) result = NaN;
    else result = code === 3 ? Math.trunc(x / y) : (x % y) | 0;
    if (!(result < limit && result >= -limit) && !nulls?.[row]) return undefined;
    out[row] = result;
  }
  return out;
}

const OPERATIONS: readonly Operation[] = ['add', 'subtract', 'multiply', 'divide', 'modulo'];

function combine(
  operation: Operation,
  type: SqlType,
  a: FixedArray,
  b: FixedArray,
  nulls: Nulls,
): FixedArray | undefined {
  switch (type.name) {
    case 'float8':
      return operation === 'modulo' ? undefined : combineFloats(operation, a as Float64Array, b as Float64Array, nulls);
    case 'int2':
    case 'int4':
      return combineInts(operation, a as Int32Array, b as Int32Array, nulls, type.name === 'int2' ? 2 ** 15 : 2 ** 31);
    case 'int8':
      return combineLongs(operation, a as BigInt64Array, b as BigInt64Array);
    default:
      return undefined;
  }
}

/** Both operands have the type of the result. */
export function arithmetic(operation: Operation, type: SqlType, left: Vector, right: Vector): Vector | undefined {
  const nulls = eitherNull(left.nulls, right.nulls);
  const values = combine(operation, type, (left as FixedVector).values, (right as FixedVector).values, nulls);
  return values && fixedVector(values, nulls);
}
