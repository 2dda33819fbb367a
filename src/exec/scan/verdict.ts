/** Judges a condition for a whole block from its synopsis. A block is skipped only on proof. */
import type { ScalarFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import type { Expr, Quantified } from '../../planner/expr.ts';
import { holds } from '../../planner/operators.ts';
import type { Scan } from '../../planner/plan.ts';
import type { Block, ColumnSynopsis } from '../../storage/block.ts';
import { comparatorOf, type Comparator } from '../../types/compare.ts';
import { SqlError } from '../../types/errors.ts';
import { layoutOf, type SqlType } from '../../types/sql-type.ts';
import type { SqlArray, Value } from '../../types/value.ts';
import { batchOf, valuesOf, vectorOf, type FixedVector } from '../../types/vector.ts';
import { wideningOf } from '../expr/cast.ts';
import { compileExpr, constantOf, positionOf } from '../expr/compile.ts';
import type { Scope } from '../expr/evaluator.ts';
import { asConstantComparison, type ConstantComparison } from '../expr/predicate.ts';

/** For how many of a block's rows the condition is true. */
export type Verdict = 'none' | 'some' | 'all';
export type Summarised = Pick<Block, 'rows' | 'synopsis'>;
export type Judge = (block: Summarised) => Verdict;

type Summary = (block: Summarised) => ColumnSynopsis | undefined;

const INTEGERS = ['int2', 'int4', 'int8'];

export const undecided: Judge = () => 'some';

export function judgeOf(expr: Expr, scan: Scan, scope: Scope): Judge {
  switch (expr.kind) {
    case 'and':
    case 'or': {
      const judges = expr.args.map((arg) => judgeOf(arg, scan, scope));
      const [decisive, neutral] = expr.kind === 'and' ? (['none', 'all'] as const) : (['all', 'none'] as const);
      return (block) => {
        const verdicts = judges.map((judge) => judge(block));
        return verdicts.includes(decisive) ? decisive : verdicts.includes('some') ? 'some' : neutral;
      };
    }
    case 'not': {
      // A condition that is never true may be NULL, and then so is its negation.
      const judge = judgeOf(expr.args[0], scan, scope);
      const opposite = { all: 'none', some: 'some', none: expr.args[0].kind === 'isNull' ? 'all' : 'some' } as const;
      return (block) => opposite[judge(block)];
    }
    case 'isNull': {
      const summary = summaryOf(expr.args[0], scan, scope);
      return (block) => {
        const nulls = summary?.(block)?.nulls;
        return nulls === 0 ? 'none' : nulls === block.rows ? 'all' : 'some';
      };
    }
    case 'column':
      return judgeComparison({ operand: expr, operator: '=', value: true }, scan, scope);
    case 'compare': {
      const comparison = asConstantComparison(expr, scope);
      return comparison ? judgeComparison(comparison, scan, scope) : undecided;
    }
    case 'quantified':
      return expr.operator === '=' && !expr.all ? judgeMembership(expr, scan, scope) : undecided;
    default:
      return undecided;
  }
}

/** The synopsis of a column, or of an expression that never falls as one column rises. */
function summaryOf(expr: Expr, scan: Scan, scope: Scope): Summary | undefined {
  if (expr.kind === 'column') {
    const source = scan.sources[positionOf(expr.id, scan.columns)];
    return (block) => block.synopsis(source);
  }
  const position = risingArgument(expr, scope);
  if (position === undefined || !('args' in expr)) return undefined;
  const inner = summaryOf(expr.args[position], scan, scope);
  if (!inner) return undefined;
  const bound = { kind: 'column', id: -1, name: 'bound', type: expr.args[position].type } as const;
  const evaluate = compileExpr({ ...expr, args: expr.args.with(position, bound) }, [bound], scope);
  return (block) => {
    const synopsis = inner(block);
    if (!synopsis) return undefined;
    try {
      const [min, max] = valuesOf(evaluate(batchOf([[synopsis.min], [synopsis.max]], [bound.type]), null), expr.type);
      return { nulls: synopsis.nulls, min, max };
    } catch (error) {
      if (error instanceof SqlError) return undefined;
      throw error;
    }
  };
}

function risingArgument(expr: Expr, scope: Scope): number | undefined {
  if (expr.kind === 'cast') {
    const from = expr.args[0].type;
    const toDay =
      expr.type.name === 'date' &&
      (from.name === 'timestamp' || (from.name === 'timestamptz' && scope.functions.timeZone === 'UTC'));
    return toDay || wideningOf(from, expr.type) ? 0 : undefined;
  }
  if (expr.kind !== 'call') return undefined;
  const { monotoneIn } = functionByKey<ScalarFunction>(expr.fn);
  return expr.args.every((arg, position) => position === monotoneIn || (constantOf(arg, scope)?.value ?? null) !== null)
    ? monotoneIn
    : undefined;
}

function judgeComparison({ operand, operator, value }: ConstantComparison, scan: Scan, scope: Scope): Judge {
  if (operator === 'distinct' || (operator === 'notDistinct' && value === null)) return undecided;
  if (value === null) return () => 'none';
  const summary = summaryOf(operand, scan, scope);
  if (!summary) return undecided;
  const compare = comparatorOf(operand.type);
  return (block) => {
    const synopsis = summary(block);
    if (!synopsis) return 'some';
    if (synopsis.min === null) return 'none';
    const least = Math.sign(compare(synopsis.min, value));
    const greatest = Math.sign(compare(synopsis.max, value));
    let passing = 0;
    for (let order = least; order <= greatest; order++) passing += Number(holds(operator, order));
    return passing === 0 ? 'none' : passing > greatest - least && synopsis.nulls === 0 ? 'all' : 'some';
  };
}

function judgeMembership({ args: [operand, array] }: Quantified, scan: Scan, scope: Scope): Judge {
  const list = constantOf(array, scope);
  const summary = summaryOf(operand, scan, scope);
  if (!list || !summary) return undecided;
  const compare = comparatorOf(operand.type);
  const members = sortedMembers((list.value as SqlArray | null)?.items ?? [], operand.type);
  const isWhole = INTEGERS.includes(operand.type.name);
  return (block) => {
    const synopsis = summary(block);
    if (!synopsis) return 'some';
    const { min, max, nulls } = synopsis;
    const next = min === null ? members.length : firstNotBelow(members, min, compare);
    if (next === members.length || compare(members[next], max) > 0) return 'none';
    // Distinct integers that reach `max` in so few steps leave none out.
    const isCovered =
      isWhole && members[next] === min && members[next + Number((max as number) - (min as number))] === max;
    return isCovered && nulls === 0 ? 'all' : 'some';
  };
}

/** A join may pass thousands of keys, which a typed array sorts far sooner than a comparator does. */
function sortedMembers(items: readonly Value[], type: SqlType): Value[] {
  const members = [...new Set(items)].filter((item) => item !== null);
  const layout = layoutOf(type);
  if (layout !== 'i32' && layout !== 'i64') return members.sort(comparatorOf(type));
  return [...(vectorOf(members, type) as FixedVector).values.sort()];
}

export function firstNotBelow(sorted: readonly Value[], value: Value, compare: Comparator): number {
  let low = 0;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (compare(sorted[middle], value) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}
