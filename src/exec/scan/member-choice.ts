/** Reads conditions on a jsonb column as the members that its object must have, which a GIN index finds. */
import type { Index } from '../../catalog/objects.ts';
import { functionByKey } from '../../functions/registry.ts';
import type { Expr } from '../../planner/expr.ts';
import type { Scan } from '../../planner/plan.ts';
import { keyRanges } from '../../storage/index/key-ranges.ts';
import { MEMBER_TYPES, memberText } from '../../storage/index/member-keys.ts';
import { kindOf, membersOf, unquote } from '../../types/json/scan.ts';
import type { SqlArray, Value } from '../../types/value.ts';
import { constantOf } from '../expr/compile.ts';
import type { Scope } from '../expr/evaluator.ts';
import { asConstantComparison } from '../expr/predicate.ts';
import type { Condition } from './conditions.ts';
import type { IndexChoice } from './index-choice.ts';
import { operandOf } from './membership.ts';

/** The object has this member, with one of these values as its text. */
type Wanted = readonly [name: string, values: readonly Value[]];

/** Reads `column OPERATOR constant`, and gives the constant. */
type OperandReader = (expr: Expr, operator: string) => string | undefined;

/** `column ->> 'name'` compared with a constant or a list. */
function wantedByText(expr: Expr, rightOf: OperandReader, scope: Scope): Wanted | undefined {
  if (expr.kind === 'or') {
    const arms = expr.args.map((arm) => wantedByText(arm, rightOf, scope));
    const name = arms[0]?.[0];
    return arms.every((arm) => arm && arm[0] === name) ? [name!, arms.flatMap((arm) => arm![1])] : undefined;
  }
  if (expr.kind === 'quantified' && expr.operator === '=' && !expr.all) {
    const [name, list] = [rightOf(expr.args[0], '->>'), constantOf(expr.args[1], scope)];
    return name !== undefined && list?.value ? [name, (list.value as SqlArray).items] : undefined;
  }
  const comparison = asConstantComparison(expr, scope);
  const name = comparison?.operator === '=' ? rightOf(comparison.operand, '->>') : undefined;
  return name === undefined ? undefined : [name, [comparison!.value]];
}

/** Only the strings of a pattern have one text: the number 1 is contained in 1.0 too. */
function wantedByContainment(expr: Expr, rightOf: OperandReader): Wanted[] {
  const pattern = rightOf(expr, '@>');
  if (pattern === undefined || kindOf(pattern) !== 'object') return [];
  return membersOf(pattern).flatMap(([name, value]) => (kindOf(value) === 'string' ? [[name, [unquote(value)]]] : []));
}

/** One way to use the index for each member that is wanted. None settles a condition. */
export function memberChoices(index: Index, scan: Scan, conditions: readonly Condition[], scope: Scope): IndexChoice[] {
  const rightOf: OperandReader = (expr, operator) => {
    if (expr.kind !== 'call' || functionByKey(expr.fn).name !== operator) return undefined;
    if (operandOf(expr.args[0], scan)?.source !== index.keys[0].column) return undefined;
    const value = constantOf(expr.args[1], scope)?.value;
    return typeof value === 'string' ? value : undefined;
  };
  const wanted = conditions.flatMap(({ expr }) => {
    const byText = wantedByText(expr, rightOf, scope);
    return byText ? [byText] : wantedByContainment(expr, rightOf);
  });
  return wanted.flatMap(([name, values]) => {
    const texts = new Set(values.flatMap((value) => (value === null ? [] : [memberText(value as string)])));
    if (texts.size === 0) return [];
    const ranges = keyRanges({ prefixes: Array.from(texts, (text) => [memberText(name), text]) }, MEMBER_TYPES);
    return [{ index, ranges, span: texts.size === 1 ? ranges : undefined, open: conditions }];
  });
}
