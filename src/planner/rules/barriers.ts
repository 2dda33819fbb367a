/**
 * Keeps a reader's expressions away from the rows that a view hides.
 *
 * An expression that can fail tells of the row that it failed on, by its message or just by failing. So only a
 * condition that can fail on no row may pass a barrier. This is stricter than `canFail`, because a reader who is
 * prying chooses the constants, and can use a condition that always fails to ask whether any row reached it.
 */
import { bodyOf, type ScalarFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import { unlessRefused } from '../../types/errors.ts';
import { outputColumns } from '../columns.ts';
import type { Call, ColumnId, Expr } from '../expr.ts';
import type { Limit, Plan } from '../plan.ts';
import { inputsOf, mapInputs, someExpr } from '../traverse.ts';
import { partition } from './build.ts';
import type { Optimization } from './optimization.ts';
import { canFail, readsAny } from './properties.ts';
import { sinkLimit } from './sink-limit.ts';

const LEAKPROOF_FUNCTIONS = new Set(
  'lower upper length char_length btrim ltrim rtrim starts_with strpos isfinite ? ?| ?&'.split(' '),
);
/** These cannot fail on jsonb, which is checked when it is stored, though they can on json. */
const JSONB_OPERATORS = new Set('-> ->> #> #>> @> <@'.split(' '));

/** A valid and simple pattern fails on no text. One that ends in an escape fails on the texts that match the rest. */
function isSafePattern({ fn, args, type }: Call, { functions }: Optimization): boolean {
  const definition = functionByKey<ScalarFunction>(fn);
  const [, pattern] = args;
  if (!definition.sieve || pattern.kind !== 'constant' || typeof pattern.value !== 'string') return false;
  if (pattern.value.endsWith('\\') || definition.patternCost?.(pattern.value) === 'high') return false;
  const site = { argTypes: args.map((arg) => arg.type), returnType: type, context: functions };
  return unlessRefused(() => bodyOf(definition, site)('', pattern.value)) !== undefined;
}

function isLeakproofCall(call: Call, context: Optimization): boolean {
  const { name } = functionByKey(call.fn);
  const types = call.args.map(({ type }) => type.name);
  if (types.includes('bytea')) return false;
  if (LEAKPROOF_FUNCTIONS.has(name) || (JSONB_OPERATORS.has(name) && types[0] === 'jsonb')) return true;
  return isSafePattern(call, context);
}

function isLeakproof(term: Expr, context: Optimization): boolean {
  return !someExpr(term, (node) => {
    switch (node.kind) {
      case 'call':
        return !isLeakproofCall(node, context);
      // The error of an uncorrelated subquery is raised by the first row that reads its result.
      case 'parameter':
        return node.index >= context.parameterCount;
      // A conversion between dates and times fails at the ends of their ranges.
      case 'cast':
        return canFail(node) || node.type.name.startsWith('timestamp');
      default:
        return (node.kind === 'array' || node.kind === 'quantified') && canFail(node);
    }
  });
}

/** Adds the columns that the plan computes in a way that can fail. A condition on one would compute it for hidden rows. */
function addFallibleColumns(plan: Plan, fallible: Set<ColumnId>): void {
  const inputs = inputsOf(plan);
  for (const input of inputs) addFallibleColumns(input, fallible);
  if (plan.kind === 'project' || plan.kind === 'aggregate') {
    for (const { column, expr } of plan.kind === 'project' ? plan.items : plan.keys)
      if (canFail(expr) || readsAny(expr, fallible)) fallible.add(column.id);
  } else if (plan.kind === 'union' || plan.kind === 'setOperation') {
    for (const input of inputs)
      for (const [at, { id }] of outputColumns(input).entries())
        if (fallible.has(id)) fallible.add(plan.columns[at].id);
  }
}

/** Splits conditions on a barrier's output into those that may pass it and those that must stay above it. */
export function splitAtBarrier(barrier: Limit, terms: readonly Expr[], context: Optimization): [Expr[], Expr[]] {
  const fallible = new Set<ColumnId>();
  if (terms.length > 0) addFallibleColumns(barrier.input, fallible);
  return partition(terms, (term) => isLeakproof(term, context) && !readsAny(term, fallible));
}

/** Holds once no later rule moves an expression below a filter or a join. The scan's shortcuts then serve views too. */
export function removeBarriers(root: Plan): Plan {
  if (root.kind === 'limit' && root.barrier) return removeBarriers(root.input);
  const plan = mapInputs(root, removeBarriers);
  return plan === root ? plan : sinkLimit(plan);
}
