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
import { generatedFunction } from './generated.ts';
import { bulkReaderOf, viewReaderOf } from './text.ts';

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
  return `${name} ${types.map((type) => type.name).join()}`;
}

export function constantOperand(value: Value): Operand {
  return { access: 'constant', source: value, nulls: null };
}

/** With `isBorrowed`, the function keeps nothing of its argument, so a bytea may be a view of the vector. */
export function operandOf(vector: Vector, type: SqlType, isBorrowed = false): Operand {
  const { nulls } = vector;
  if (isBorrowed && type.name === 'bytea') return { access: 'reader', source: viewReaderOf(vector), nulls };
  if (vector.kind !== 'fixed') return { access: 'reader', source: bulkReaderOf(vector, type), nulls };
  return { access: type.name === 'bool' ? 'flags' : 'array', source: vector.values, nulls };
}

/** The source of a loop, which is given that of a call's arguments. Those read the variable `row`. */
export interface LoopTemplate {
  readonly name: string;
  readonly parameters: string;
  readonly code: (args: string) => string;
}

type Loop = (operands: readonly Operand[], skipped: Uint8Array | null, ...rest: unknown[]) => unknown;

/** Calls with more arguments or fewer rows than these share one loop. */
const MOST_ARGUMENTS = 6;
const FEWEST_ROWS = 32;

function valueAt({ access, source, nulls }: Operand, row: number): Value {
  if (access === 'constant') return source as Value;
  if (access === 'reader') return (source as (row: number) => Value)(row);
  const value = (source as FixedArray)[row];
  return nulls?.[row] ? null : access === 'flags' ? value !== 0 : value;
}

function sharedSource({ parameters, code }: LoopTemplate): string {
  return `(operands, skipped, valueAt, ${parameters}) => { ${code('...operands.map((operand) => valueAt(operand, row))')} }`;
}

function ownSource({ parameters, code }: LoopTemplate, operands: readonly Operand[], strict: boolean): string {
  const locals = operands.map((_, at) => `const { source: source${at}, nulls: nulls${at} } = operands[${at}];`);
  const args = operands.map(({ access }, at) => {
    const value = ACCESSES[access](`source${at}`);
    return strict || access === 'constant' ? value : `nulls${at} !== null && nulls${at}[row] !== 0 ? null : ${value}`;
  });
  return `(operands, skipped, valueAt, ${parameters}) => { ${locals.join(' ')} ${code(args.join(', '))} }`;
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
  let skipped: Uint8Array | null = null;
  if (strict) for (const { nulls } of operands) skipped = eitherNull(skipped, nulls);
  const loop =
    operands.length <= MOST_ARGUMENTS && rows >= FEWEST_ROWS
      ? generatedFunction<Loop>(`${template.name} ${key} ${operands.map(({ access }) => access).join()}`, () =>
          ownSource(template, operands, strict),
        )
      : generatedFunction<Loop>(template.name, () => sharedSource(template));
  return loop(operands, skipped, valueAt, ...rest);
}
