/** Shorthands for declaring many functions. */
import { defineScalar, type Body, type ScalarFunction, type Signature, type TypeSpec } from './definition.ts';

/** A strict, immutable function or operator. */
export function simple(name: string, args: TypeSpec[], returns: TypeSpec, doc: string, body: Body): ScalarFunction {
  return defineScalar({ name, args, returns, doc, body });
}

/** One overload for each number of arguments from `required` up. The body's own defaults supply the rest. */
export function withOptionalArgs<Definition extends Signature>(required: number, definition: Definition): Definition[] {
  return Array.from({ length: definition.args.length - required + 1 }, (_, extra) => ({
    ...definition,
    args: definition.args.slice(0, required + extra),
  }));
}

export function withAliases<Definition extends Signature>(aliases: string[], definition: Definition): Definition[] {
  return [definition, ...aliases.map((name) => ({ ...definition, name }))];
}
