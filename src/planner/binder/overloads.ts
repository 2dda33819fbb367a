/** Chooses among overloads by the steps of the "Type Conversion" chapter of PostgreSQL's manual. */
import type { TypeSpec } from '../../functions/definition.ts';
import { SqlError } from '../../types/errors.ts';
import { withoutModifier } from '../../types/modifiers.ts';
import { arrayOf, sameType, T, type BaseTypeName, type SqlType } from '../../types/sql-type.ts';
import { arrayTypeOf } from './coerce.ts';
import { canCoerce, categoryOf, isPreferred, isUnknown, unify } from './type-rules.ts';

export interface Candidate {
  /** The declared type for each argument, in the order of the call. */
  readonly params: readonly TypeSpec[];
}

/** What the polymorphic parameters of one call stand for. A family that only unknown arguments reach is absent. */
interface Generics {
  readonly element?: SqlType;
  readonly array?: SqlType;
  readonly compatible?: SqlType;
}

export function specOf(type: SqlType): TypeSpec {
  return type.name === 'array' ? `${type.element!.name as BaseTypeName}[]` : type.name;
}

/** Undefined for a pseudo-type. */
function concreteType(spec: TypeSpec): SqlType | undefined {
  if (spec.startsWith('any')) return undefined;
  return spec.endsWith('[]') ? arrayOf(T[spec.slice(0, -2) as BaseTypeName]) : T[spec as BaseTypeName];
}

/** Undefined when the arguments disagree. */
export function inferGenerics(inputs: readonly SqlType[], params: readonly TypeSpec[]): Generics | undefined {
  let element: SqlType | undefined;
  let array: SqlType | undefined;
  const compatibles: SqlType[] = [];
  for (const [index, spec] of params.entries()) {
    if (spec === 'any' || !spec.startsWith('any') || isUnknown(inputs[index])) continue;
    const input = withoutModifier(inputs[index]);
    const isArray = spec === 'anyarray' || spec === 'anycompatiblearray';
    const item = isArray ? input.element : input;
    if (!item) return undefined;
    if (spec.startsWith('anycompatible')) {
      compatibles.push(item);
    } else {
      if (element && !sameType(element, item)) return undefined;
      element ??= item;
      if (isArray) array = array && array.name !== input.name ? arrayOf(item) : (array ?? input);
    }
  }
  if (element?.element && params.includes('anynonarray')) return undefined;
  if (compatibles.length === 0) return { element, array };
  const compatible = unify(compatibles);
  if ('conflict' in compatible || !compatibles.every((type) => canCoerce(type, compatible, 'implicit')))
    return undefined;
  return { element, array, compatible };
}

/** `spec` is not 'any'. */
export function instantiate(spec: TypeSpec, { element, array, compatible = T.text }: Generics): SqlType {
  if (spec === 'anycompatible') return compatible;
  if (spec === 'anycompatiblearray') return arrayTypeOf(compatible);
  const concrete = concreteType(spec);
  if (concrete) return concrete;
  if (!element) throw new SqlError('42804', 'could not determine polymorphic type because input has type unknown');
  return spec === 'anyarray' ? (array ?? arrayTypeOf(element)) : element;
}

function accepts({ params }: Candidate, inputs: readonly SqlType[]): boolean {
  const convertible = params.every((spec, index) => {
    const type = concreteType(spec);
    return !type || canCoerce(inputs[index], type, 'implicit');
  });
  return convertible && inferGenerics(inputs, params) !== undefined;
}

function specCategory(spec: TypeSpec): string {
  const type = concreteType(spec);
  return type ? categoryOf(type) : 'P';
}

function isPreferredSpec(spec: TypeSpec): boolean {
  const type = concreteType(spec);
  return type !== undefined && isPreferred(type);
}

function keepBest<Item extends Candidate>(
  candidates: readonly Item[],
  inputs: readonly SqlType[],
  scores: (spec: TypeSpec, input: SqlType) => boolean,
): Item[] {
  const totals = candidates.map(
    ({ params }) => params.filter((spec, index) => !isUnknown(inputs[index]) && scores(spec, inputs[index])).length,
  );
  const best = Math.max(...totals);
  return candidates.filter((_, index) => totals[index] === best);
}

/** An unknown argument leans to strings, or else to the one category on offer, and within it to the preferred type. */
function narrowByCategory<Item extends Candidate>(candidates: Item[], inputs: readonly SqlType[]): Item[] {
  let kept = candidates;
  for (const [index, input] of inputs.entries()) {
    if (!isUnknown(input)) continue;
    const specs = candidates.map(({ params }) => params[index]);
    const categories = new Set(specs.map(specCategory));
    if (!categories.has('S') && categories.size > 1) return candidates;
    const fitting = specs.filter((spec) => categories.size === 1 || specCategory(spec) === 'S');
    const wanted = fitting.some(isPreferredSpec) ? fitting.filter(isPreferredSpec) : fitting;
    kept = kept.filter(({ params }) => wanted.includes(params[index]));
  }
  return kept.length > 0 ? kept : candidates;
}

export function matchesExactly({ params }: Candidate, inputs: readonly SqlType[]): boolean {
  return params.every((spec, index) => spec === specOf(inputs[index]));
}

/** None when nothing fits, and several when the call is ambiguous. */
export function bestCandidates<Item extends Candidate>(
  candidates: readonly Item[],
  inputs: readonly SqlType[],
): Item[] {
  let kept = candidates.filter((candidate) => accepts(candidate, inputs));
  kept = keepBest(kept, inputs, (spec, input) => spec === specOf(input));
  kept = keepBest(
    kept,
    inputs,
    (spec, input) => spec === specOf(input) || (isPreferredSpec(spec) && specCategory(spec) === categoryOf(input)),
  );
  if (kept.length <= 1) return kept;
  kept = narrowByCategory(kept, inputs);
  const known = inputs.filter((input) => !isUnknown(input));
  if (kept.length === 1 || known.length === 0 || !known.every((type) => sameType(type, known[0]))) return kept;
  const assumed = inputs.map(() => known[0]);
  const last = kept.filter((candidate) => accepts(candidate, assumed));
  return last.length === 1 ? last : kept;
}
