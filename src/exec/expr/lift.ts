/** Lifts a scalar body to vectors. */
import type { SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { readerOf, vectorOf, type Vector } from '../../types/vector.ts';
import { overEntries } from './dictionary.ts';
import { countOf, type Evaluator } from './evaluator.ts';

export interface ScalarCall {
  readonly body: (...args: Value[]) => Value;
  readonly argTypes: readonly SqlType[];
  readonly type: SqlType;
  readonly strict: boolean;
  readonly volatile: boolean;
}

/** A kernel's result, or undefined to leave the batch to the scalar body. Receives the arguments that vary. */
export type Shortcut = (vectors: readonly Vector[]) => Vector | undefined;

export function lift(call: ScalarCall, args: readonly Evaluator[], shortcut?: Shortcut): Evaluator {
  const varying = args.flatMap((arg, position) => (arg.constant ? [] : [position]));
  const operands = args.map((arg) => arg.constant?.value ?? null);
  const alwaysNull = call.strict && args.some((arg) => arg.constant?.value === null);

  function applyToRows(vectors: readonly Vector[], count: number): Vector {
    const { body, strict } = call;
    const readers = vectors.map((vector, index) => readerOf(vector, call.argTypes[varying[index]]));
    const results = new Array<Value>(count);
    for (let row = 0; row < count; row++) {
      let skip = alwaysNull;
      for (let index = 0; index < readers.length; index++) {
        if ((operands[varying[index]] = readers[index](row)) === null) skip = strict;
      }
      results[row] = skip ? null : body(...operands);
    }
    return vectorOf(results, call.type);
  }

  return (batch, rows) => {
    const vectors = varying.map((position) => args[position](batch, rows));
    const quick = alwaysNull ? undefined : shortcut?.(vectors);
    if (quick) return quick;
    if (vectors.length !== 1 || call.volatile) return applyToRows(vectors, countOf(batch, rows));
    return overEntries(vectors[0], (entries) => applyToRows([entries], entries.length));
  };
}
