/** Lifts a scalar body to vectors. */
import { layoutOf, type SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { takeVector } from '../../types/vector-ops.ts';
import {
  constantVector,
  FIXED_ARRAYS,
  fixedVector,
  vectorOf,
  type BytesVector,
  type Vector,
} from '../../types/vector.ts';
import { charged } from './allowance.ts';
import { overEntries } from './dictionary.ts';
import { countOf, type Evaluator } from './evaluator.ts';
import { constantOperand, loopKey, loopTemplate, operandOf, runLoop } from './row-loops.ts';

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
export interface Shortcut {
  (vectors: readonly Vector[], scalar: (values: Vector) => Vector): Vector | undefined;
  /** Makes an `Evaluator.proxy` of the one argument that varies. */
  proxy?: (values: Vector) => Vector | undefined;
}

/** Smaller batches are not worth remembering a dictionary's results for. */
const REMEMBERED_ROWS = 256;

/** Writes each result to `out`, and returns the flags of those that are NULL. */
const APPLY = loopTemplate(
  'count, body, out',
  (args) => `
    let nulls = skipped;
    for (let row = 0; row < count; row++) {
      if (skipped !== null && skipped[row] !== 0) continue;
      const result = body(${args});
      if (result !== null) out[row] = result;
      else (nulls === skipped ? (nulls = new Uint8Array(skipped ?? count)) : nulls)[row] = 1;
    }
    return nulls;`,
);

export function lift(call: ScalarCall, args: readonly Evaluator[], shortcut?: Shortcut): Evaluator {
  const varying = args.flatMap((arg, position) => (arg.constant ? [] : [position]));
  const alwaysNull = call.strict && args.some((arg) => arg.constant?.value === null);
  let remembered: { dictionary: BytesVector; results: (Value | undefined)[] } | undefined;

  const layout = layoutOf(call.type);
  const loop = { key: loopKey(call.key, [call.type, ...call.argTypes]), strict: call.strict };

  // Texts and arrays can be far larger than the arguments that they are made from.
  const isWide = layout === 'bytes' || call.type.name === 'array';
  const body = isWide ? (...values: Value[]): Value => charged(call.body(...values)) : call.body;

  function applyInto(out: unknown, vectors: readonly Vector[], count: number): Uint8Array | null {
    let next = 0;
    const operands = args.map(({ constant }, position) =>
      constant ? constantOperand(constant.value) : operandOf(vectors[next++], call.argTypes[position]),
    );
    return runLoop(APPLY, loop, operands, count, count, body, out) as Uint8Array | null;
  }

  function valuesFor(vectors: readonly Vector[], count: number): Value[] {
    const values = new Array<Value>(count).fill(null);
    applyInto(values, vectors, count);
    return values;
  }

  function applyToRows(vectors: readonly Vector[], count: number): Vector {
    if (layout === 'bytes' || layout === 'boxed') return vectorOf(valuesFor(vectors, count), call.type);
    const values = new FIXED_ARRAYS[layout](count);
    return fixedVector(values, applyInto(values, vectors, count));
  }

  /** The batches of one block share a dictionary, so an entry's result serves them all. */
  function applyToEntries(entries: Vector): Vector {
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
    const found = valuesFor([takeVector(entries, unknown.subarray(0, count))], count);
    for (let at = 0; at < count; at++) results[slots[unknown[at]]] = found[at];
    const values = new Array<Value>(slots.length);
    for (let row = 0; row < slots.length; row++) values[row] = results[slots[row]]!;
    return vectorOf(values, call.type);
  }

  const scalar = (values: Vector): Vector => overEntries(values, applyToEntries);

  const evaluate: Evaluator = (batch, rows) => {
    const vectors = varying.map((position) => args[position](batch, rows));
    if (alwaysNull) return constantVector(null, call.type, countOf(batch, rows));
    const quick = vectors.length === 0 ? undefined : shortcut?.(vectors, scalar);
    if (quick) return quick;
    if (vectors.length === 1 && !call.volatile) return scalar(vectors[0]);
    return applyToRows(vectors, countOf(batch, rows));
  };
  const proxy = varying.length === 1 ? shortcut?.proxy : undefined;
  if (proxy) evaluate.proxy = (batch, rows) => proxy(args[varying[0]](batch, rows));
  return evaluate;
}
