/** Lifts a scalar body to vectors. */
import { layoutOf, type SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { constantVector, FIXED_ARRAYS, fixedVector, vectorOf, type Vector } from '../../types/vector.ts';
import { charged, isWideType } from './allowance.ts';
import { oncePerEntry } from './dictionary.ts';
import { countOf, type Evaluator } from './evaluator.ts';
import { constantOperand, loopKey, operandOf, runLoop, type LoopTemplate } from './row-loops.ts';

export interface ScalarCall {
  /** Calls with one key have the same strictness, and bodies that are the same code. */
  readonly key: string;
  readonly body: (...args: Value[]) => Value;
  readonly argTypes: readonly SqlType[];
  readonly type: SqlType;
  readonly strict: boolean;
  readonly volatile: boolean;
}

/**
 * A kernel's result, or undefined to leave the batch to the scalar body. Receives the arguments that vary, and, for
 * when there is just one, a way to run the scalar body on some of its values.
 */
export type Shortcut = (vectors: readonly Vector[], scalar: (values: Vector) => Vector) => Vector | undefined;

/** Writes each result to `out`, and returns the flags of those that are NULL. */
const APPLY: LoopTemplate = {
  name: 'apply',
  parameters: 'count, body, out, charge',
  code: (args) => `
    let nulls = skipped;
    for (let row = 0; row < count; row++) {
      if (skipped !== null && skipped[row] !== 0) continue;
      const result = body(${args});
      if (result !== null) out[row] = charge === null ? result : charge(result);
      else (nulls === skipped ? (nulls = new Uint8Array(skipped ?? count)) : nulls)[row] = 1;
    }
    return nulls;`,
};

export function lift(call: ScalarCall, args: readonly Evaluator[], shortcut?: Shortcut): Evaluator {
  const varying = args.flatMap((arg, position) => (arg.constant ? [] : [position]));
  const alwaysNull = call.strict && args.some((arg) => arg.constant?.value === null);

  const layout = layoutOf(call.type);
  const loop = { key: loopKey(call.key, [call.type, ...call.argTypes]), strict: call.strict };

  function applyInto(out: unknown, vectors: readonly Vector[], count: number): Uint8Array | null {
    let next = 0;
    const operands = args.map(({ constant }, position) =>
      constant
        ? constantOperand(constant.value)
        : operandOf(vectors[next++], call.argTypes[position], layout !== 'boxed'),
    );
    return runLoop(
      APPLY,
      loop,
      operands,
      count,
      count,
      call.body,
      out,
      isWideType(call.type) ? charged : null,
    ) as Uint8Array | null;
  }

  function applyToRows(vectors: readonly Vector[], count: number): Vector {
    if (layout === 'bytes' || layout === 'boxed') {
      const values = new Array<Value>(count).fill(null);
      applyInto(values, vectors, count);
      return vectorOf(values, call.type);
    }
    const values = new FIXED_ARRAYS[layout](count);
    return fixedVector(values, applyInto(values, vectors, count));
  }

  const scalar = oncePerEntry((values) => applyToRows([values], values.length));

  return (batch, rows) => {
    const vectors = varying.map((position) => args[position](batch, rows));
    if (alwaysNull) return constantVector(null, call.type, countOf(batch, rows));
    const quick = vectors.length === 0 ? undefined : shortcut?.(vectors, scalar);
    if (quick) return quick;
    if (vectors.length === 1 && !call.volatile) return scalar(vectors[0]);
    return applyToRows(vectors, countOf(batch, rows));
  };
}
