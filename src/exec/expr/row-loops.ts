/**
 * Loops that apply a scalar function to the rows of vectors.
 *
 * One loop that served every function would call through a site that sees them all, so V8 would inline nothing and
 * box every number. Each function therefore gets a copy of the loop, written for the way that its arguments are held.
 * The source is put together from the fixed fragments in this file alone: no value or name of a user's enters it.
 */
import type { SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import type { FixedArray, Vector } from '../../types/vector.ts';
import { eitherNull } from './evaluator.ts';
import { bulkReaderOf } from './text.ts';

/** How a loop gets an argument's value for a row. */
const ACCESSES = {
  constant: (source: string) => source,
  array: (source: string) => `${source}[row]`,
  flags: (source: string) => `${source}[row] !== 0`,
  reader: (source: string) => `${source}(row)`,
};

export interface Operand {
  readonly access: keyof typeof ACCESSES;
  readonly source: Value | FixedArray | ((row: number) => Value);
  readonly nulls: Uint8Array | null;
}

/** Names a function's loop. A polymorphic function has one for each set of types. */
export function loopKey(name: string, types: readonly SqlType[]): string {
  return `${name} ${types.map((type) => type.name).join()} `;
}

export function constantOperand(value: Value): Operand {
  return { access: 'constant', source: value, nulls: null };
}

export function operandOf(vector: Vector, type: SqlType): Operand {
  const { nulls } = vector;
  if (vector.kind !== 'fixed') return { access: 'reader', source: bulkReaderOf(vector, type), nulls };
  return { access: type.name === 'bool' ? 'flags' : 'array', source: vector.values, nulls };
}

/** A loop's body of code, which is given the source of a call's arguments. Those read the variable `row`. */
export interface LoopTemplate {
  readonly parameters: string;
  readonly code: (args: string) => string;
  /** The loops made so far, by function and by the accesses of its arguments. */
  readonly made: Map<string, CompiledLoop>;
}

type CompiledLoop = (operands: readonly Operand[], skipped: Uint8Array | null, ...rest: unknown[]) => unknown;

/** Calls with more arguments or fewer rows than these share one loop. */
const MOST_ARGUMENTS = 6;
const FEWEST_ROWS = 32;
const MOST_LOOPS = 2048;

export function loopTemplate(parameters: string, code: (args: string) => string): LoopTemplate {
  return { parameters, code, made: new Map() };
}

function valueAt({ access, source, nulls }: Operand, row: number): Value {
  if (access === 'constant') return source as Value;
  if (access === 'reader') return (source as (row: number) => Value)(row);
  const value = (source as FixedArray)[row];
  return nulls?.[row] ? null : access === 'flags' ? value !== 0 : value;
}

function compile(template: LoopTemplate, operands: readonly Operand[] | undefined, strict: boolean): CompiledLoop {
  const locals = operands?.map((_, at) => `const { source: source${at}, nulls: nulls${at} } = operands[${at}];`) ?? [];
  const args = operands?.map(({ access }, at) => {
    const value = ACCESSES[access](`source${at}`);
    return strict || access === 'constant' ? value : `nulls${at} !== null && nulls${at}[row] !== 0 ? null : ${value}`;
  });
  const code = template.code(args?.join(', ') ?? '...operands.map((operand) => valueAt(operand, row))');
  // V8 shares the feedback of functions that have the same source, so each copy gets a number of its own.
  const source = `return (operands, skipped, ${template.parameters}) => { ${locals.join(' ')} ${code} } // ${template.made.size}`;
  return new Function('valueAt', source)(valueAt) as CompiledLoop;
}

/**
 * Runs the copy of the loop that belongs to the function named by `key`. For a strict function, `skipped` flags the
 * rows that have a NULL argument.
 */
export function runLoop(
  template: LoopTemplate,
  { key, strict }: { readonly key: string; readonly strict: boolean },
  operands: readonly Operand[],
  rows: number,
  ...rest: unknown[]
): unknown {
  const isSpecialised = operands.length <= MOST_ARGUMENTS && rows >= FEWEST_ROWS;
  let name = isSpecialised ? key : '';
  let skipped: Uint8Array | null = null;
  for (const { access, nulls } of operands) {
    if (isSpecialised) name += access[0];
    if (strict) skipped = eitherNull(skipped, nulls);
  }
  let loop = template.made.get(name);
  if (!loop) {
    if (template.made.size === MOST_LOOPS) template.made.clear();
    template.made.set(name, (loop = compile(template, isSpecialised ? operands : undefined, strict)));
  }
  return loop(operands, skipped, ...rest);
}
