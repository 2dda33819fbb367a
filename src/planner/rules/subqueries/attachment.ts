import { T } from '../../../types/sql-type.ts';
import { columnRef, outputColumns } from '../../columns.ts';
import type { Expr, Subquery } from '../../expr.ts';
import type { Plan } from '../../plan.ts';
import { conjunction, isVolatile, isVolatileNode, mapArgs, somePlan } from '../../traverse.ts';
import {
  caseOf,
  coalesce,
  constant,
  FALSE,
  filter,
  isNull,
  join,
  not,
  optionalConjunction,
  passThrough,
  project,
  TRUE,
} from '../build.ts';
import { newColumn, type Optimization } from '../optimization.ts';
import { canFail, hasSubquery, outputIds } from '../properties.ts';
import { asHashedTest, spellOutAny } from './any.ts';
import { applyTo } from './apply.ts';
import { liftCorrelation } from './lift.ts';

/** Conditions, never NULL, under which an expression is reached. Each is tested only if those before it hold. */
type Guard = readonly Expr[];

/** Grows a plan by a column or a join for each subquery that is evaluated over its rows. */
export class Attachment {
  constructor(
    public plan: Plan,
    private readonly context: Optimization,
  ) {}

  /** Keeps the rows for which `term` is true. */
  require(term: Expr): void {
    const negated = term.kind === 'not';
    const test = term.kind === 'not' ? term.args[0] : term;
    // NOT IN is not an anti join: a NULL on either side makes it unknown.
    if (test.kind === 'subquery' && (test.mode === 'exists' || (test.mode === 'any' && !negated))) {
      const subquery = mapArgs(test, (arg) => this.replaceOuter(arg, test, [])) as Subquery;
      const spelled = subquery.mode === 'any' ? spellOutAny(subquery, false, this.context) : subquery;
      if (spelled.kind === 'subquery' && spelled.mode === 'exists') {
        const lifted = liftCorrelation(withoutShaping(spelled.plan), outputIds(this.plan));
        if (lifted) return void (this.plan = join(negated ? 'anti' : 'semi', this.plan, lifted.plan, lifted.terms));
      }
      term = negated ? not(spelled) : spelled;
    }
    const replaced = this.replace(term);
    this.plan = filter(this.plan, [replaced]);
  }

  /** The same value without subqueries, over the columns that `plan` has afterwards. */
  replace(expr: Expr, guard: Guard = []): Expr {
    if (!hasSubquery(expr)) return expr;
    switch (expr.kind) {
      case 'subquery':
        return this.attach(mapArgs(expr, (arg) => this.replaceOuter(arg, expr, guard)) as Subquery, guard);
      case 'case':
        return { ...expr, args: this.replaceArms(expr.args, guard) };
      case 'coalesce':
        return { ...expr, args: this.replaceInTurn(expr.args, guard, isNull) };
      case 'and':
        return { ...expr, args: this.replaceInTurn(expr.args, guard, (arg) => coalesce(arg, TRUE)) };
      case 'or':
        return { ...expr, args: this.replaceInTurn(expr.args, guard, (arg) => not(coalesce(arg, FALSE))) };
      default:
        return mapArgs(expr, (arg) => this.replace(arg, guard));
    }
  }

  /** In the test of an `any` subquery, the parts over the outer row are computed once for that row. */
  private replaceOuter(test: Expr, subquery: Subquery, guard: Guard): Expr {
    if (!hasSubquery(test) && !isVolatile(test)) return test;
    const inner = outputIds(subquery.plan);
    const readsInner = (expr: Expr): boolean =>
      expr.kind === 'column' ? inner.has(expr.id) : 'args' in expr && expr.args.some(readsInner);
    if (readsInner(test)) return mapArgs(test, (arg) => this.replaceOuter(arg, subquery, guard));
    return this.repeatable(this.replace(test, guard), guard);
  }

  private replaceArms(args: readonly Expr[], guard: Guard): Expr[] {
    const replaced: Expr[] = [];
    for (let arm = 0; arm < args.length - 1; arm += 2) {
      const condition = this.repeatable(this.replace(args[arm], guard), guard);
      const holds = coalesce(condition, FALSE);
      replaced.push(condition, this.replace(args[arm + 1], [...guard, holds]));
      guard = [...guard, not(holds)];
    }
    return [...replaced, this.replace(args[args.length - 1], guard)];
  }

  private replaceInTurn(args: readonly Expr[], guard: Guard, goesOn: (arg: Expr) => Expr): Expr[] {
    const last = args.findLastIndex(hasSubquery);
    return args.map((arg, at) => {
      if (at >= last) return this.replace(arg, guard);
      const replaced = this.repeatable(this.replace(arg, guard), guard);
      guard = [...guard, goesOn(replaced)];
      return replaced;
    });
  }

  /** A guard repeats its conditions, so a volatile one is computed into a column first. */
  private repeatable(expr: Expr, guard: Guard): Expr {
    if (!isVolatile(expr)) return expr;
    const column = newColumn('value', expr.type, this.context);
    this.plan = project(this.plan, [
      ...outputColumns(this.plan).map(passThrough),
      { column, expr: guarded(expr, guard) },
    ]);
    return column;
  }

  private attach(subquery: Subquery, guard: Guard): Expr {
    if (subquery.mode === 'any') return this.attachAny(subquery, guard);
    const { context } = this;
    if (subquery.mode === 'scalar') {
      const column = newColumn('subquery', subquery.type, context);
      const value = project(subquery.plan, [{ column, expr: columnRef(outputColumns(subquery.plan)[0]) }]);
      this.plan = applyTo({ type: 'single', input: this.plan, guard: optionalConjunction(guard) }, value, context);
      return column;
    }
    const column = newColumn('exists', T.bool, context);
    const rows = withoutShaping(subquery.plan);
    const lifted = guard.length === 0 ? liftCorrelation(rows, outputIds(this.plan)) : undefined;
    this.plan = lifted
      ? { ...join('mark', this.plan, lifted.plan, lifted.terms), mark: { column, nullAware: false } }
      : applyTo(
          { type: 'exists', input: this.plan, guard: optionalConjunction(guard), result: column },
          project(rows, []),
          context,
        );
    return column;
  }

  private attachAny(subquery: Subquery, guard: Guard): Expr {
    const key = asHashedTest(subquery);
    if (!key) return this.replace(spellOutAny(subquery, true, this.context), guard);
    const column = newColumn('in', T.bool, this.context);
    const keys = [{ ...key, left: canFail(key.left) ? guarded(key.left, guard) : key.left }];
    this.plan = { ...join('mark', this.plan, subquery.plan, []), keys, mark: { column, nullAware: true } };
    return column;
  }
}

function guarded(expr: Expr, guard: Guard): Expr {
  return guard.length === 0 ? expr : caseOf(conjunction(guard), expr, constant(null, expr.type));
}

/** Strips the nodes that cannot change whether there is a row. */
function withoutShaping(plan: Plan): Plan {
  switch (plan.kind) {
    case 'project':
    case 'sort':
      return withoutShaping(plan.input);
    case 'aggregate':
      return plan.keys.length > 0 && !plan.grouping ? withoutShaping(plan.input) : plan;
    case 'limit': {
      const { count, offset } = plan;
      const keepsOne = !offset && count?.kind === 'constant' && (count.value === null || (count.value as bigint) > 0n);
      return keepsOne && !somePlan(plan, isVolatileNode) ? withoutShaping(plan.input) : plan;
    }
    default:
      return plan;
  }
}
