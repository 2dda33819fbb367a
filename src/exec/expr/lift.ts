/** Lifts a scalar body to vectors. */
import type { SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { takeVector } from '../../types/vector-ops.ts';
import { vectorOf, type BytesVector, type Vector } from '../../types/vector.ts';
import { overEntries } from './dictionary.ts';
import { countOf, type Evaluator } from './evaluator.ts';
import { bulkReaderOf } from './text.ts';

export interface ScalarCall {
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
export interface Shortcut {
  (vectors: readonly Vector[], scalar: (values: Vector) => Vector): Vector | undefined;
  /** Makes an `Evaluator.proxy` of the one argument that varies. */
  proxy?: (values: Vector) => Vector | undefined;
}

/** Smaller batches are not worth remembering a dictionary's results for. */
const REMEMBERED_ROWS = 256;

export function lift(call: ScalarCall, args: readonly Evaluator[], shortcut?: Shortcut): Evaluator {
  const varying = args.flatMap((arg, position) => (arg.constant ? [] : [position]));
  const operands = args.map((arg) => arg.constant?.value ?? null);
  const alwaysNull = call.strict && args.some((arg) => arg.constant?.value === null);
  let remembered: { dictionary: BytesVector; results: (Value | undefined)[] } | undefined;

  function applyToRows(vectors: readonly Vector[], count: number): Value[] {
    const { body, strict } = call;
    const readers = vectors.map((vector, index) => bulkReaderOf(vector, call.argTypes[varying[index]]));
    const results = new Array<Value>(count);
    for (let row = 0; row < count; row++) {
      let skip = alwaysNull;
      for (let index = 0; index < readers.length; index++) {
        if ((operands[varying[index]] = readers[index](row)) === null) skip = strict;
      }
      results[row] = skip ? null : body(...operands);
    }
    return results;
  }

  /** The batches of one block share a dictionary, so an entry's result serves them all. */
  function applyToEntries(entries: Vector): Value[] {
    if (entries.kind !== 'dictionary' || entries.length < REMEMBERED_ROWS)
      return applyToRows([entries], entries.length);
    const { dictionary, codes, nulls } = entries;
    if (dictionary !== remembered?.dictionary) {
      if (dictionary.length > 64 * codes.length) return applyToRows([entries], entries.length);
      remembered = { dictionary, results: new Array<Value | undefined>(dictionary.length + 1) };
    }
    const { results } = remembered;
    const slots = nulls ? codes.map((code, row) => (nulls[row] ? dictionary.length : code)) : codes;
    const unknown = new Int32Array(slots.length);
    let count = 0;
    for (let row = 0; row < slots.length; row++) if (results[slots[row]] === undefined) unknown[count++] = row;
    const found = applyToRows([takeVector(entries, unknown.subarray(0, count))], count);
    for (let at = 0; at < count; at++) results[slots[unknown[at]]] = found[at];
    const values = new Array<Value>(slots.length);
    for (let row = 0; row < slots.length; row++) values[row] = results[slots[row]]!;
    return values;
  }

  const scalar = (values: Vector): Vector =>
    overEntries(values, (entries) => vectorOf(applyToEntries(entries), call.type));

  const evaluate: Evaluator = (batch, rows) => {
    const vectors = varying.map((position) => args[position](batch, rows));
    const quick = alwaysNull || vectors.length === 0 ? undefined : shortcut?.(vectors, scalar);
    if (quick) return quick;
    if (vectors.length === 1 && !call.volatile) return scalar(vectors[0]);
    return vectorOf(applyToRows(vectors, countOf(batch, rows)), call.type);
  };
  const proxy = varying.length === 1 ? shortcut?.proxy : undefined;
  if (proxy) evaluate.proxy = (batch, rows) => proxy(args[varying[0]](batch, rows));
  return evaluate;
}
